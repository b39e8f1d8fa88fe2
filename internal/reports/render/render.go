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
	// Full asks text and Markdown for every section. The other formats have them all anyway.
	Full bool
	// writeReport is nil for a format that writes a report's prose with writeSections.
	writeReport func(io.Writer, *report.Report) error
	// writeSections is nil for JSON, which is the value itself.
	writeSections func(io.Writer, []document.Section) error
}

var formats = []Format{
	{
		Name:          "text",
		ContentType:   "text/plain; charset=utf-8",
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
func (f Format) Write(w io.Writer, r *report.Report) error {
	switch {
	case f.writeReport != nil:
		return f.writeReport(w, r)
	case f.Full:
		return f.writeSections(w, prose(document.Of(r), document.Full, ""))
	}
	return f.writeSections(w, prose(document.Of(r), document.Brief, "--full"))
}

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

// prose is a document's heading and then its sections, at one length.
// A brief one ends by naming wayToFull, if that has more.
func prose(d *document.Document, length document.Medium, wayToFull string) []document.Section {
	heading := document.Section{Title: d.Heading, Lines: []string{d.Description}}
	sections := slices.Insert(d.Sections(length), 0, heading)
	if length == document.Brief && len(d.Sections(document.Full)) > len(d.Sections(document.Brief)) {
		last := &sections[len(sections)-1]
		last.Notes = append(slices.Clip(last.Notes), "The full report ("+wayToFull+") has more.")
	}
	return sections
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
