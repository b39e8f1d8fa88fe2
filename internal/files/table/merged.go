package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// maxMerges bounds the memory that a sheet's merged cells take.
const maxMerges = 1_000_000

// mergedCells gives each row of a merged cell its value, which is stored in the first alone.
type mergedCells struct {
	byFirstRow map[int][]mergedCell
	count      int
	// open has those that reach the row being filled.
	open []mergedCell
}

type mergedCell struct {
	column, lastRow int
	value           string
}

// add takes a range such as A2:A5, and returns its column, from 0, and how many further rows get its value.
func (m *mergedCells) add(cells string) (column, copies int, err error) {
	first, last, _ := strings.Cut(cells, ":")
	column, top, badFirst := excelize.CellNameToCoordinates(first)
	_, bottom, badLast := excelize.CellNameToCoordinates(last)
	fillsRows := badFirst == nil && badLast == nil && top < bottom
	if !fillsRows {
		return 0, 0, nil
	}
	m.count++
	if m.count > maxMerges {
		return 0, 0, fmt.Errorf("has more than the limit of %s; %s", count(maxMerges, "merged cell"), saveAsCSV)
	}
	m.byFirstRow[top] = append(m.byFirstRow[top], mergedCell{column: column - 1, lastRow: bottom})
	return column - 1, bottom - top, nil
}

// fill must be given the rows in their order, each at least as wide as the one before.
func (m *mergedCells) fill(row int, cells []string) {
	m.open = slices.DeleteFunc(m.open, func(c mergedCell) bool { return c.lastRow < row })
	for _, c := range m.open {
		cells[c.column] = c.value
	}
	for _, c := range m.byFirstRow[row] {
		if c.column < len(cells) {
			c.value = cells[c.column]
			m.open = append(m.open, c)
		}
	}
}
