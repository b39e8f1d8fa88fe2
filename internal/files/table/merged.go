package table

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// mergedCells gives each row of a merged cell its value, which is stored in the first alone.
type mergedCells struct {
	byFirstRow map[int][]mergedCell
	open       []mergedCell
}

type mergedCell struct {
	column, lastRow int
	value           string
}

// findMerged reads a sheet's XML as a stream. The library would hold all of it in memory, and compare each pair of merged cells.
func findMerged(s *source, sheet string) (*mergedCells, error) {
	archive, err := zip.NewReader(s.file, s.size)
	if err != nil {
		return nil, err
	}
	var id, part string
	m := &mergedCells{byFirstRow: map[int][]mergedCell{}}
	return m, errors.Join(
		eachElement(archive, "xl/workbook.xml", "sheet", func(of map[string]string) {
			if strings.EqualFold(of["name"], sheet) {
				id = of["id"]
			}
		}),
		eachElement(archive, "xl/_rels/workbook.xml.rels", "Relationship", func(of map[string]string) {
			if of["Id"] == id {
				part = path.Join("xl", strings.TrimPrefix(of["Target"], "/xl/"))
			}
		}),
		eachElement(archive, part, "mergeCell", func(of map[string]string) {
			first, last, _ := strings.Cut(of["ref"], ":")
			column, top, _ := excelize.CellNameToCoordinates(first) // one that is no range fills nothing
			_, bottom, _ := excelize.CellNameToCoordinates(last)
			m.byFirstRow[top] = append(m.byFirstRow[top], mergedCell{column: column - 1, lastRow: bottom})
		}))
}

// eachElement gives the attributes of those with a name.
func eachElement(archive *zip.Reader, part, name string, visit func(attributes map[string]string)) error {
	file, err := archive.Open(part)
	if err != nil {
		return err
	}
	defer file.Close()
	for decoder := xml.NewDecoder(file); err == nil; {
		var token xml.Token
		token, err = decoder.RawToken()
		if element, is := token.(xml.StartElement); is && element.Name.Local == name {
			attributes := map[string]string{}
			for _, a := range element.Attr {
				attributes[a.Name.Local] = a.Value
			}
			visit(attributes)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// fill must be given the rows in their order.
func (m *mergedCells) fill(row int, cells []string) []string {
	m.open = slices.DeleteFunc(m.open, func(c mergedCell) bool { return c.lastRow < row })
	for _, c := range m.open {
		cells = append(cells, make([]string, max(0, c.column+1-len(cells)))...)
		cells[c.column] = c.value
	}
	for _, c := range m.byFirstRow[row] {
		if c.column >= 0 && c.column < len(cells) {
			c.value = cells[c.column]
			m.open = append(m.open, c)
		}
	}
	return cells
}
