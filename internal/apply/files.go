package apply

import (
	"fmt"
	"io"
	"os"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/strict"
)

const maxFileBytes = 16 << 20

// source is a definition and where it was read.
type source struct {
	where      string
	definition experiments.Definition
}

func read(path string) ([]source, error) { return readFile(path) }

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
