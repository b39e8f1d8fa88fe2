package table

import (
	"errors"
	"io"
	"strings"

	"github.com/go-faster/jx"
)

// List reads a list of ids: a native list, or a JSON array in a cell. A missing cell is an error.
func (r *Row) List(c *Column) ([]string, error) {
	entries, err := r.entries(c, `["a", "b"]`)
	if err != nil {
		return nil, err
	}
	for i, entry := range entries {
		if entry == "" {
			return nil, r.Errorf(c, "entry %d of the list is empty", i+1)
		}
		if err := r.checkID(c, entry); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// Vector reads a list of finite numbers, written as for List.
func (r *Row) Vector(c *Column) ([]float64, error) {
	entries, err := r.entries(c, "[0.1, 0.2]")
	if err != nil {
		return nil, err
	}
	vector := make([]float64, len(entries))
	for i, entry := range entries {
		var ok bool
		if vector[i], ok = parseFinite(entry); !ok {
			return nil, r.Errorf(c, "entry %d of the list, %.60q, is not a finite number", i+1, entry)
		}
	}
	return vector, nil
}

var errNested = errors.New("nested list")

func (r *Row) entries(c *Column, example string) ([]string, error) {
	text := r.cell(c)
	if !strings.Contains(text, `"`) { // pandas writes ['a', 'b']
		text = strings.ReplaceAll(text, "'", `"`)
	}
	entries := []string{}
	d := jx.DecodeStr(text)
	err := d.Arr(func(d *jx.Decoder) error {
		if next := d.Next(); next == jx.Array || next == jx.Object {
			return errNested
		}
		entry, err := jsonText(d)
		entries = append(entries, entry)
		return err
	})
	if err != nil || !errors.Is(d.Skip(), io.EOF) || !strings.HasSuffix(text, "]") {
		return nil, r.Errorf(c, "%.60q is not a list such as %s", r.cell(c), example)
	}
	return entries, nil
}
