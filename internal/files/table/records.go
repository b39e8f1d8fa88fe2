package table

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// records splits delimited text into cells. encoding/csv does not serve: it has
// no limit on a row, and it takes a quote inside a cell, as in a JSON list in
// TSV, only in a mode where an unclosed quote silently swallows the rows after it.
type records struct {
	lines     *lines
	delimiter string
	// line is where the last record began, and size how long it has grown.
	line, size int
	cells      []string
	quoted     []byte
}

// next returns the cells of a record, in a slice that the next call overwrites, or io.EOF.
func (r *records) next() ([]string, error) {
	line, err := r.lines.next()
	if err != nil {
		return nil, err
	}
	r.line, r.size, r.cells = r.lines.number, len(line), r.cells[:0]
	rest := string(line)
	for more := true; more; {
		var cell string
		if inside, isQuoted := strings.CutPrefix(r.skipSpaces(rest), `"`); isQuoted {
			if cell, rest, err = r.unquote(inside); err != nil {
				return nil, err
			}
			if rest, more = strings.CutPrefix(r.skipSpaces(rest), r.delimiter); !more && rest != "" {
				return nil, fmt.Errorf(`line %d has text after a closing quote; a quote inside a quoted cell is written ""`, r.line)
			}
		} else {
			cell, rest, more = strings.Cut(rest, r.delimiter)
		}
		r.cells = append(r.cells, cell)
	}
	return r.cells, nil
}

func (r *records) skipSpaces(text string) string {
	if r.delimiter == " " {
		return text
	}
	return strings.TrimLeft(text, " ")
}

// unquote reads up to the closing quote, on further lines if need be.
func (r *records) unquote(text string) (cell, rest string, err error) {
	r.quoted = r.quoted[:0]
	for {
		before, after, found := strings.Cut(text, `"`)
		switch {
		case found && strings.HasPrefix(after, `"`):
			r.quoted, text = append(append(r.quoted, before...), '"'), after[1:]
		case found && len(r.quoted) == 0:
			return before, after, nil
		case found:
			return string(r.quoted) + before, after, nil
		default:
			r.quoted = append(append(r.quoted, before...), '\n')
			if text, err = r.continuation(); err != nil {
				return "", "", err
			}
		}
	}
}

func (r *records) continuation() (string, error) {
	line, err := r.lines.next()
	if errors.Is(err, io.EOF) {
		return "", fmt.Errorf("line %d opens a quote that is never closed", r.line)
	}
	if r.size += len(line) + 1; r.size > MaxRowBytes {
		return "", fmt.Errorf("line %d opens a quote that is not closed within the limit of 1 MiB", r.line)
	}
	return string(line), err
}
