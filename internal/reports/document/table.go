package document

import (
	"slices"

	"github.com/mattn/go-runewidth"
)

// Table is rows of cells under a header. The first cell of a row names it.
type Table struct {
	Header []string
	Rows   [][]Cell
}

// NewTable returns one with no rows.
func NewTable(header ...string) Table { return Table{Header: header} }

// Add appends a row, with a cell for each column.
func (t *Table) Add(cells ...Cell) { t.Rows = append(t.Rows, cells) }

// without returns the table, less the first column of each of some headings.
func (t Table) without(headings ...string) Table {
	for _, heading := range headings {
		column := slices.Index(t.Header, heading)
		t.Header = slices.Delete(slices.Clone(t.Header), column, column+1)
		t.Rows = slices.Clone(t.Rows)
		for i, row := range t.Rows {
			t.Rows[i] = slices.Delete(slices.Clone(row), column, column+1)
		}
	}
	return t
}

// NumberColumns marks the columns to align on the right: those after the first that have no words in them.
func (t Table) NumberColumns() []bool {
	numbers := make([]bool, len(t.Header))
	for column := 1; column < len(numbers); column++ {
		hasWords := func(row []Cell) bool { return !row[column].IsNumber() && !row[column].IsBlank() }
		numbers[column] = !slices.ContainsFunc(t.Rows, hasWords)
	}
	return numbers
}

// orIfLong returns a variant's key, or its role if the key would make a column wide.
func orIfLong(key, role string) string {
	if runewidth.StringWidth(key) > len("treatment") {
		return role
	}
	return key
}
