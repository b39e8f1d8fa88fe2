package render

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/document"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// notebook is for the Python client, and so is not offered to people. It has every form of one analysis, since a
// second request could see other events.
var notebook = Format{Name: "notebook", ContentType: "application/json; charset=utf-8", writeReport: writeNotebook}

type notebookColumn struct {
	Name string `json:"name"`
	// Type is text, count or number. A column has it even where all its cells are blank.
	Type string `json:"type"`
	// Values are nil where a cell is blank or undefined.
	Values []any `json:"values"`
}

func writeNotebook(w io.Writer, r *report.Report) error {
	d := document.Of(r)
	var text, fullText, page strings.Builder
	err := errors.Join(
		writeText(&text, prose(d, document.Brief, ".full_text")),
		writeText(&fullText, prose(d, document.Full, "")),
		writeDocumentHTML(&page, d))
	if err != nil {
		return err
	}
	header, rows := sheetOf(d)
	columns := make([]notebookColumn, len(header))
	for i, name := range header {
		values := make([]any, len(rows))
		for at, row := range rows {
			values[at] = typedCell(row[i])
		}
		columns[i] = notebookColumn{Name: name, Type: typeOf(name, values), Values: values}
	}
	return json.NewEncoder(w).Encode(map[string]any{
		"report": r, "text": text.String(), "full_text": fullText.String(), "html": page.String(), "columns": columns,
	})
}

func typeOf(column string, values []any) string {
	isText := func(value any) bool {
		_, is := value.(string)
		return is
	}
	switch {
	case slices.Contains(fixedTextColumns, column) || slices.ContainsFunc(values, isText):
		return "text"
	case column == "units":
		return "count"
	}
	return "number"
}

func typedCell(cell document.Cell) any {
	switch {
	case cell.Defined():
		return cell.Number()
	case cell.IsBlank() || cell.IsNumber():
		return nil
	}
	return cell.String()
}
