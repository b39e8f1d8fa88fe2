package apply

import (
	"encoding/json"
	"errors"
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

// source is a definition and where it was read.
type source struct {
	where      string
	definition experiments.Definition
	// state is what the file says beside the definition, as one that was copied from the service does.
	state struct {
		Status experiments.Status
		Winner string
	}
}

// files is what some files define.
type files struct {
	experiments []source
	metrics     []metricSource
}

// read returns what is in files, and in all the YAML and JSON files below folders. Holdouts come first. It goes on past a file that it cannot read.
func read(roots []string) (found files, err error) {
	var faults []error
	seen := map[string]bool{}
	for _, root := range roots {
		paths := []string{root}
		if info, err := os.Stat(root); err == nil && info.IsDir() {
			paths, err = definitionFiles(root)
			faults = append(faults, err)
		}
		for _, path := range paths {
			if !seen[filepath.Clean(path)] {
				seen[filepath.Clean(path)], faults = true, append(faults, found.addFile(path))
			}
		}
	}
	slices.SortStableFunc(found.experiments, func(a, b source) int { return min(len(a.definition.Holdout), 1) - min(len(b.definition.Holdout), 1) })
	return found, errors.Join(append(faults, found.checkNames())...)
}

func (f files) checkNames() error {
	keys, names := map[string]string{}, map[string]string{}
	for _, s := range f.experiments {
		if earlier, twice := keys[s.definition.Key]; twice {
			return fmt.Errorf("%s: the key %q is also in %s", s.where, s.definition.Key, earlier)
		}
		keys[s.definition.Key] = s.where
	}
	for _, s := range f.metrics {
		if earlier, twice := names[s.metric.Name]; twice {
			return fmt.Errorf("%s: the metric %q is also in %s", s.where, s.metric.Name, earlier)
		}
		names[s.metric.Name] = s.where
	}
	return nil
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

func (f *files) addFile(path string) (err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return err
		}
		defer file.Close()
	}
	content, err := io.ReadAll(io.LimitReader(file, strict.MaxBytes+1))
	if err != nil {
		return err
	}
	if len(content) > strict.MaxBytes {
		return fmt.Errorf("%s is larger than the limit of %d MiB", path, strict.MaxBytes>>20)
	}
	documents, err := strict.Documents(content)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if len(documents) == 0 {
		return fmt.Errorf("%s holds no definition", path)
	}
	for i, document := range documents {
		where := path
		if len(documents) > 1 {
			where = fmt.Sprintf("%s, document %d", path, i+1)
		}
		if err := f.add(document, where); err != nil {
			return fmt.Errorf("%s: %w", where, err)
		}
	}
	return nil
}

// add takes an experiment, or a document that has only a library.
func (f *files) add(document []byte, where string) error {
	var members map[string]json.RawMessage
	if json.Unmarshal(document, &members) != nil || members["library"] == nil {
		definition, err := strict.Definition(document)
		if err == nil {
			s := source{where: where, definition: definition}
			_ = json.Unmarshal(document, &s.state) // what is not text there was always passed over
			f.experiments = append(f.experiments, s)
		}
		return err
	}
	var only struct {
		Library []experiments.Metric `json:"library"`
	}
	if err := strict.Decode(document, &only); err != nil {
		return err
	}
	for i, m := range only.Library {
		f.metrics = append(f.metrics, metricSource{fmt.Sprintf("%s, library[%d]", where, i), m})
	}
	return nil
}
