package table

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-faster/jx"
	"github.com/parquet-go/parquet-go"
)

// parquetFile gives each leaf column as text, and a list as a JSON array.
type parquetFile struct {
	file    *parquet.File
	columns []parquetColumn
}

type parquetColumn struct {
	name string
	// text is nil for a column that no cell can hold.
	text   func(parquet.Value) string
	isList bool
	// asked is set once the column's cells are needed. A small file can stand for gigabytes of text in others.
	asked bool
	// bare is set where a list's entries need no quotes.
	bare bool
	// listLevel is the definition level from which a list has an entry. One below, it is empty.
	listLevel int
}

func openParquet(s *source) (*parquetFile, error) {
	if err := s.decompress(); err != nil {
		return nil, err
	}
	f := new(parquetFile)
	return f, guardParquet(func() (err error) {
		if f.file, err = parquet.OpenFile(s.file, s.size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true)); err != nil {
			return err
		}
		for _, field := range f.file.Root().Columns() {
			f.addLeaves(field, 0)
		}
		return nil
	})
}

// guardParquet also catches the panics with which the library meets some damaged files.
func guardParquet(read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			err = fmt.Errorf("cannot be read as Parquet; it may be damaged or cut short: %w", err)
		}
	}()
	return read()
}

func (f *parquetFile) addLeaves(c *parquet.Column, listLevel int) {
	if c.Repeated() {
		listLevel = c.MaxDefinitionLevel()
	}
	if !c.Leaf() {
		for _, child := range c.Columns() {
			f.addLeaves(child, listLevel)
		}
		return
	}
	leaf := parquetColumn{name: strings.Join(c.Path(), "."), isList: c.MaxRepetitionLevel() > 0, listLevel: listLevel}
	if leaf.isList {
		for _, wrapper := range []string{".list.element", ".list.item", ".bag.array_element", ".array"} {
			leaf.name = strings.ReplaceAll(leaf.name, wrapper, "")
		}
	}
	if c.MaxRepetitionLevel() <= 1 {
		leaf.text, leaf.bare = parquetText(c.Type())
	}
	f.columns = append(f.columns, leaf)
}

func (f *parquetFile) headers() (names []string) {
	for _, c := range f.columns {
		names = append(names, c.name)
	}
	return names
}

func (f *parquetFile) scan(p *progress, visit visitor) (left skipped, err error) {
	p.start(f.file.NumRows())
	number := 0
	for _, group := range f.file.RowGroups() {
		err := f.scanGroup(group, p, func(cells []string) error {
			if number++; filledWidth(cells) == 0 {
				left.emptyRows++
				return nil
			}
			for i, cell := range cells {
				if len(cell) > MaxRowBytes {
					return fmt.Errorf("row %d, column %q, is longer than the limit of 1 MiB", number, f.columns[i].name)
				}
			}
			return visit(number, cells)
		})
		if err != nil {
			return left, err
		}
	}
	return left, nil
}

func (f *parquetFile) scanGroup(group parquet.RowGroup, p *progress, visit func([]string) error) error {
	var rows parquet.Rows
	if err := guardParquet(func() error { rows = group.Rows(); return nil }); err != nil {
		return err
	}
	defer rows.Close()
	batch, width := make([]parquet.Row, 256), len(f.columns)
	cells := make([]string, len(batch)*width)
	for more := true; more; {
		var n int
		err := guardParquet(func() (err error) {
			if n, err = rows.ReadRows(batch); errors.Is(err, io.EOF) {
				more, err = false, nil
			}
			for i, row := range batch[:n] {
				for column, values := range row.Range {
					cells[i*width+column] = f.columns[column].cell(values)
				}
			}
			return err
		})
		for i := 0; i < n && err == nil; i++ {
			err = visit(cells[i*width : (i+1)*width])
		}
		if err != nil {
			return err
		}
		p.advance(n)
	}
	return nil
}

// unaskedBytes of a cell tell whether its row is empty.
const unaskedBytes = 64

func (c *parquetColumn) cell(values []parquet.Value) string {
	switch {
	case c.text == nil || len(values) == 0:
		return ""
	case !c.isList && values[0].IsNull(), c.isList && values[0].DefinitionLevel() < c.listLevel-1:
		return ""
	case !c.asked && !c.isList && values[0].Kind() == parquet.ByteArray && len(values[0].ByteArray()) > unaskedBytes:
		return string(values[0].ByteArray()[:unaskedBytes])
	case !c.asked && c.isList:
		return "[]"
	case !c.isList:
		return c.text(values[0])
	case values[0].DefinitionLevel() < c.listLevel:
		return "[]"
	}
	var list jx.Encoder
	list.ArrStart()
	for _, v := range values {
		switch {
		case v.IsNull():
			list.Null()
		case c.bare:
			list.RawStr(c.text(v))
		default:
			list.Str(c.text(v))
		}
	}
	list.ArrEnd()
	return list.String()
}
