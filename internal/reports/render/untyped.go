package render

import (
	"strconv"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/document"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Section is a command's result with a table of strings, whose header is its first row. Prefer a document.Section.
type Section struct {
	Title string
	Lines []string
	Table [][]string
	// Typed, if set, takes the place of the other fields.
	Typed *document.Section
}

// Typed gives the sections' strings a type: a number if they parse as one, and text if not.
func Typed(sections []Section) (typed []document.Section) {
	for _, s := range sections {
		if s.Typed != nil {
			typed = append(typed, *s.Typed)
			continue
		}
		table := document.NewTable(s.Table[0]...)
		for _, row := range s.Table[1:] {
			var cells []document.Cell
			for _, text := range row {
				cells = append(cells, typedCell(text))
			}
			table.Add(cells...)
		}
		typed = append(typed, document.Section{Title: s.Title, Lines: s.Lines, Table: table})
	}
	return typed
}

func typedCell(text string) document.Cell {
	number, err := strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64)
	if err == nil && report.Figure(number) == text {
		return document.Figure(number)
	}
	if err == nil && report.Parameter(number) == text {
		return document.Parameter(number)
	}
	return document.Text(text)
}
