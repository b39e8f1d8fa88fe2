package apply

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
)

const maxFileBytes = 16 << 20

// source is a definition and where it was read.
type source struct {
	where      string
	definition experiments.Definition
}

// read returns the definitions in a file, or in all the YAML and JSON files below a folder. Holdouts come first.
func read(root string) (sources []source, err error) {
	paths := []string{root}
	if info, err := os.Stat(root); err == nil && info.IsDir() {
		if paths, err = definitionFiles(root); err != nil {
			return nil, err
		}
	}
	first := map[string]string{}
	for _, path := range paths {
		found, err := readFile(path)
		if err != nil {
			return nil, err
		}
		for _, s := range found {
			if earlier, twice := first[s.definition.Key]; twice {
				return nil, fmt.Errorf("%s: the key %q is also in %s", s.where, s.definition.Key, earlier)
			}
			first[s.definition.Key], sources = s.where, append(sources, s)
		}
	}
	slices.SortStableFunc(sources, func(a, b source) int { return min(len(a.definition.Holdout), 1) - min(len(b.definition.Holdout), 1) })
	return sources, nil
}

func definitionFiles(root string) (paths []string, err error) {
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		hidden := path != "." && strings.HasPrefix(filepath.Base(path), ".")
		switch {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
			paths = append(paths, filepath.Join(root, path))
		}
		return nil
	})
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("%s holds no .yaml, .yml or .json file", root)
	}
	return paths, err
}

func readFile(path string) (sources []source, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxFileBytes>>20)
	}
	documents, err := strict.Documents(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(documents) == 0 {
		return nil, fmt.Errorf("%s holds no definition", path)
	}
	for i, document := range documents {
		s := source{where: path}
		if len(documents) > 1 {
			s.where = fmt.Sprintf("%s, document %d", path, i+1)
		}
		if s.definition, err = strict.Definition(document); err != nil {
			return nil, fmt.Errorf("%s: %w", s.where, err)
		}
		sources = append(sources, s)
	}
	return sources, nil
}
