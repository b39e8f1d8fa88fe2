// Package render writes a report in each of its formats.
package render

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Format is one way to write a result.
type Format struct {
	Name        string
	ContentType string
	// sections is nil for JSON. report is set where a report has a layout of its own.
	sections func(io.Writer, []Section) error
	report   func(io.Writer, *report.Report) error
}

var formats = []Format{
	{Name: "text", ContentType: "text/plain; charset=utf-8", sections: writeText},
	{Name: "json", ContentType: "application/json; charset=utf-8"},
	{Name: "markdown", ContentType: "text/markdown; charset=utf-8", sections: writeMarkdown},
	{Name: "csv", ContentType: "text/csv; charset=utf-8", sections: writeTablesCSV, report: writeCSV},
	{Name: "html", ContentType: "text/html; charset=utf-8", sections: writeSectionsHTML, report: writeHTML},
}

// Write writes a report.
func (f Format) Write(w io.Writer, r *report.Report) error {
	if f.sections != nil { // JSON is a report as it was stored
		r.WithdrawSignals()
	}
	if f.report != nil {
		return f.report(w, r)
	}
	return f.WriteResult(w, r, textSections(r))
}

// WriteResult writes value in JSON, and its sections in any other format.
func (f Format) WriteResult(w io.Writer, value any, sections []Section) error {
	if f.sections == nil {
		return writeJSON(w, value)
	}
	return f.sections(w, sections)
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

// writeJSON writes any value, indented.
func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
