// Package render writes a report in each of its formats.
package render

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/report"
)

// Format is one way to write a report.
type Format struct {
	Name        string
	ContentType string
	Write       func(io.Writer, *report.Report) error
}

var formats = []Format{
	{"text", "text/plain; charset=utf-8", Text},
	{"json", "application/json; charset=utf-8", func(w io.Writer, r *report.Report) error { return JSON(w, r) }},
}

// Names lists the formats, for people.
func Names() string {
	var names []string
	for _, f := range formats {
		names = append(names, f.Name)
	}
	return strings.Join(names, ", ")
}

// ByName returns a format.
func ByName(name string) (Format, error) {
	for _, f := range formats {
		if f.Name == name {
			return f, nil
		}
	}
	return Format{}, fmt.Errorf("%.40q is not one of %s", name, Names())
}

// JSON writes any value, indented.
func JSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
