// Command wheel packs the Python client with a build of analyzer, and prints the wheel's path. It is written in Go so
// that a release needs no Python, for whichever platform it is.
//
// Usage, from the repository's root: wheel ANALYZER GOOS/GOARCH VERSION FOLDER
package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

const (
	source       = "sdk/python"
	analyzerPath = "evenhand/bin/analyzer"
)

// platforms has pip's name for each of Go's.
var platforms = map[string]string{
	"linux/amd64":  "manylinux2014_x86_64",
	"linux/arm64":  "manylinux2014_aarch64",
	"darwin/amd64": "macosx_12_0_x86_64",
	"darwin/arm64": "macosx_12_0_arm64",
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 5 {
		log.Fatal("usage: wheel ANALYZER GOOS/GOARCH VERSION FOLDER")
	}
	platform, known := platforms[os.Args[2]]
	if !known {
		log.Print("there is no wheel for this platform")
		return
	}
	path, err := build(os.Args[1], platform, os.Args[3], os.Args[4])
	if err != nil {
		log.Fatal("build the wheel: ", err)
	}
	fmt.Println(path)
}

// project is that table of pyproject.toml.
type project struct {
	Name, Version, Description, License string
	Dependencies, Classifiers           []string
	RequiresPython                      string              `toml:"requires-python"`
	Extras                              map[string][]string `toml:"optional-dependencies"`
}

func readProject(release string) (project, error) {
	var file struct{ Project project }
	text, err := os.ReadFile(filepath.Join(source, "pyproject.toml"))
	if err == nil {
		err = toml.Unmarshal(text, &file)
	}
	// With the release as its local version, pip replaces the wheel of another.
	words := regexp.MustCompile(`[a-z0-9]+`).FindAllString(strings.ToLower(release), -1)
	file.Project.Version += "+" + strings.Join(words, ".")
	return file.Project, err
}

func (p project) metadata() []byte {
	text := fmt.Appendf(nil, "Metadata-Version: 2.4\nName: %s\nVersion: %s\n", p.Name, p.Version)
	text = fmt.Appendf(text, "Summary: %s\n", p.Description)
	text = fmt.Appendf(text, "License-Expression: %s\nLicense-File: LICENSE\n", p.License)
	text = fmt.Appendf(text, "Requires-Python: %s\n", p.RequiresPython)
	for _, classifier := range p.Classifiers {
		text = fmt.Appendf(text, "Classifier: %s\n", classifier)
	}
	for _, dependency := range p.Dependencies {
		text = fmt.Appendf(text, "Requires-Dist: %s\n", dependency)
	}
	for _, extra := range slices.Sorted(maps.Keys(p.Extras)) {
		text = fmt.Appendf(text, "Provides-Extra: %s\n", extra)
		for _, dependency := range p.Extras[extra] {
			text = fmt.Appendf(text, "Requires-Dist: %s; extra == %q\n", dependency, extra)
		}
	}
	return text
}

func build(analyzer, platform, release, folder string) (path string, err error) {
	p, err := readProject(release)
	if err != nil {
		return "", err
	}
	name, tag := p.Name+"-"+p.Version, "py3-none-"+platform
	info := name + ".dist-info/"
	modules, _ := fs.Glob(os.DirFS(source), "evenhand/*.py") // the pattern is valid

	w := newWheel()
	for _, module := range append(modules, "evenhand/py.typed") {
		w.copy(module, filepath.Join(source, module))
	}
	w.copy(analyzerPath, analyzer)
	w.copy(info+"licenses/LICENSE", filepath.Join(source, "LICENSE"))
	w.add(info+"METADATA", p.metadata())
	w.add(info+"WHEEL", []byte("Wheel-Version: 1.0\nGenerator: evenhand\nRoot-Is-Purelib: false\nTag: "+tag+"\n"))
	w.add(info+"RECORD", fmt.Appendf(w.record, "%sRECORD,,\n", info))
	if err := errors.Join(w.err, w.archive.Close()); err != nil {
		return "", err
	}
	path = filepath.Join(folder, name+"-"+tag+".whl")
	return path, os.WriteFile(path, w.content.Bytes(), 0o644)
}

// wheel is a zip file with a record of its files' hashes. It gathers its errors in err.
type wheel struct {
	content *bytes.Buffer
	archive *zip.Writer
	record  []byte
	err     error
}

func newWheel() *wheel {
	content := new(bytes.Buffer)
	return &wheel{content: content, archive: zip.NewWriter(content)}
}

func (w *wheel) copy(name, from string) {
	content, err := os.ReadFile(from)
	w.err = errors.Join(w.err, err)
	w.add(name, content)
}

func (w *wheel) add(name string, content []byte) {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate}
	header.SetMode(0o644)
	if name == analyzerPath {
		header.SetMode(0o755)
	}
	file, err := w.archive.CreateHeader(header)
	if err == nil {
		_, err = file.Write(content)
	}
	w.err = errors.Join(w.err, err)
	hash := sha256.Sum256(content)
	digest := base64.RawURLEncoding.EncodeToString(hash[:])
	w.record = fmt.Appendf(w.record, "%s,sha256=%s,%d\n", name, digest, len(content))
}
