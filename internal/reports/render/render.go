// Package render writes a document out in each format. It chooses layout and escaping, and never what to show:
// that is the job of package document.
package render

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/document"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Format is one way to write a result.
type Format struct {
	Name        string
	ContentType string
	writeReport func(io.Writer, *report.Report) error
	// writeSections is nil for JSON, which is the value itself.
	writeSections func(io.Writer, []document.Section) error
}

var formats = []Format{
	{
		Name:          "text",
		ContentType:   "text/plain; charset=utf-8",
		writeReport:   asDocument(asProse(writeText)),
		writeSections: writeText,
	},
	{
		Name:        "json",
		ContentType: "application/json; charset=utf-8",
		writeReport: func(w io.Writer, r *report.Report) error { return writeJSON(w, r) },
	},
	{
		Name:          "markdown",
		ContentType:   "text/markdown; charset=utf-8",
		writeReport:   asDocument(asProse(writeMarkdown)),
		writeSections: writeMarkdown,
	},
	{
		Name:          "csv",
		ContentType:   "text/csv; charset=utf-8",
		writeReport:   asDocument(writeRowsCSV),
		writeSections: writeTablesCSV,
	},
	{
		Name:          "html",
		ContentType:   "text/html; charset=utf-8",
		writeReport:   asDocument(writeDocumentHTML),
		writeSections: writeSectionsHTML,
	},
}

// Write writes a report.
func (f Format) Write(w io.Writer, r *report.Report) error { return f.writeReport(w, r) }

func asDocument(write func(io.Writer, *document.Document) error) func(io.Writer, *report.Report) error {
	return func(w io.Writer, r *report.Report) error { return write(w, document.Of(r)) }
}

// WriteResult writes a command's result: value in JSON, and its sections in any other format.
func (f Format) WriteResult(w io.Writer, value any, sections []document.Section) error {
	if f.writeSections == nil {
		return writeJSON(w, value)
	}
	return f.writeSections(w, sections)
}

// asProse writes a document as its heading and then its sections of Prose.
func asProse(write func(io.Writer, []document.Section) error) func(io.Writer, *document.Document) error {
	return func(w io.Writer, d *document.Document) error {
		heading := document.Section{Title: d.Heading, Lines: []string{d.Description}}
		return write(w, slices.Insert(d.Sections(document.Prose), 0, heading))
	}
}

// Formats lists every format that people choose from.
func Formats() []Format { return slices.Clone(formats) }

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
	for _, f := range append(Formats(), notebook) {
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
