package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/go-faster/jx"
	"github.com/parquet-go/parquet-go"
	parquetformat "github.com/parquet-go/parquet-go/format"

	"github.com/evenhand-ab/evenhand/internal/base/progress"
	"github.com/evenhand-ab/evenhand/internal/files/unpack"
)

// parquetFile gives each leaf column as text, and a list as a JSON array.
type parquetFile struct {
	file    *parquet.File
	columns []parquetColumn
	// leaves has the library's own description of each column.
	leaves []*parquet.Column
	// groups has those that have been measured, and so may be read.
	groups         []rowGroup
	keepsEmptyRows bool
	// current is the row that a pass is at.
	current parquet.Row
}

type rowGroup struct {
	parquet.RowGroup
	batchRows int
}

type parquetColumn struct {
	name string
	// text is nil for a column that no cell can hold, and whyUnread then follows its name in a message.
	text      func(parquet.Value) string
	whyUnread string
	kind      Kind
	// lacksZone is set for INT96 times, unless their writer is known to keep them in UTC.
	lacksZone bool
	isList    bool
	// asked is set once the column's cells are needed. A small file can stand for gigabytes of text in others.
	asked bool
	// bare is set where a list's entries need no quotes.
	bare bool
	// listLevel is the definition level from which a list has an entry. One below, it is empty.
	listLevel int
}

func openParquet(s *source, o Options) (*parquetFile, error) {
	packedBytes := s.size
	if err := s.decompress(); err != nil {
		return nil, err
	}
	f := &parquetFile{keepsEmptyRows: o.KeepsEmptyRows}
	meter := newParquetMeter(s, packedBytes)
	if err := guardParquet(func() error { return f.open(meter) }); err != nil {
		return nil, err
	}
	if o.Uploaded {
		if err := newUploadMeter(packedBytes).add(f.file.NumRows(), 0); err != nil {
			return nil, err
		}
	}
	return f, guardParquet(func() error { return f.measureGroups(meter) })
}

func (f *parquetFile) open(meter *parquetMeter) (err error) {
	if err := meter.checkFooter(); err != nil {
		return err
	}
	s := meter.source
	f.file, err = parquet.OpenFile(s.file, s.size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return err
	}
	for _, field := range f.file.Root().Columns() {
		f.addLeaves(field, 0)
	}
	f.addTypes()
	return nil
}

func (f *parquetFile) measureGroups(meter *parquetMeter) error {
	for i, group := range f.file.Metadata().RowGroups {
		if group.NumRows == 0 {
			continue
		}
		batchRows, err := meter.batchRows(group, f.leaves)
		if err != nil {
			return err
		}
		f.groups = append(f.groups, rowGroup{f.file.RowGroups()[i], batchRows})
	}
	return nil
}

// guardParquet also catches the panics with which the library meets some damaged files.
func guardParquet(read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if tooLarge, ok := errors.AsType[*unpack.TooLargeError](err); ok {
			err = tooLarge
		} else if err != nil && !errors.Is(err, errCodec) {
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
	f.columns = append(f.columns, leaf)
	f.leaves = append(f.leaves, c)
}

// addTypes says how to read each column.
func (f *parquetFile) addTypes() {
	ofArrow, metadata := arrowTypes(f.file), f.file.Metadata()
	// The library has no type for some annotations, so they are read from the footer.
	var elements []parquetformat.SchemaElement
	for _, element := range metadata.Schema[1:] {
		if element.NumChildren.V == 0 {
			elements = append(elements, element)
		}
	}
	for i, leaf := range f.leaves {
		c := &f.columns[i]
		c.whyUnread = "has a Parquet type that cannot be read; store it as text, a number, a timestamp or a flat list"
		_, isHalf := elements[i].LogicalType.Value.(*parquetformat.Float16Type)
		switch {
		case leaf.MaxRepetitionLevel() > 1:
		case ofArrow[c.name].isDuration:
			c.whyUnread = "is a duration, which has no unit as a number; store it as seconds or milliseconds"
		case ofArrow[c.name].isPeriod:
			c.whyUnread = "is a period of pandas, which is stored as a bare count; store it as text or as a date"
		case isHalf:
			c.text, c.bare = halfText, true
		default:
			c.text, c.bare = parquetText(leaf.Type())
		}
		c.kind = Text
		if c.bare && !c.isList {
			c.kind = cmp.Or(map[parquet.Kind]Kind{parquet.Boolean: Boolean}[leaf.Type().Kind()], Digits)
		}
		isInUTC := ofArrow[c.name].hasZone || strings.HasPrefix(metadata.CreatedBy, "parquet-mr") // Spark and Hive
		c.lacksZone = leaf.Type().Kind() == parquet.Int96 && !isInUTC
	}
}

func (f *parquetFile) headers() (names []string) {
	for _, c := range f.columns {
		names = append(names, c.name)
	}
	return names
}

func (f *parquetFile) scan(p *progress.Bar, visit visitor) (left skipped, err error) {
	p.Start(f.file.NumRows())
	outer := f.current // a search through a column may run within a pass
	defer func() { f.current = outer }()
	number := 0
	for _, group := range f.groups {
		err := f.scanGroup(group, p, func(cells []string) error {
			if number++; filledWidth(cells) == 0 && !f.keepsEmptyRows {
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

func (f *parquetFile) scanGroup(group rowGroup, p *progress.Bar, visit func([]string) error) error {
	var rows parquet.Rows
	if err := guardParquet(func() error { rows = group.Rows(); return nil }); err != nil {
		return err
	}
	defer rows.Close()
	batch := make([]parquet.Row, group.batchRows)
	cells := make([]string, len(f.columns))
	for more := true; more; {
		var n int
		err := guardParquet(func() (err error) {
			n, err = rows.ReadRows(batch)
			more = !errors.Is(err, io.EOF)
			if !more {
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
		for _, row := range batch[:n] { // one at a time, since each row's text may repeat a long one of the dictionary
			if err := guardParquet(func() error { f.fill(cells, row); return nil }); err != nil {
				return err
			}
			f.current = row
			if err := visit(cells); err != nil {
				return err
			}
		}
		p.Advance(n)
	}
	return nil
}

func (f *parquetFile) fill(cells []string, row parquet.Row) {
	for column, values := range row.Range {
		cells[column] = f.columns[column].cell(values)
	}
}

// contents hashes the current row's values, since its cells leave out what nobody has asked for.
func (f *parquetFile) contents() (hash uint64) {
	var room [16]byte
	for _, v := range f.current {
		var stored []byte
		if v.Kind() == parquet.ByteArray {
			stored = v.ByteArray()
		} else {
			stored = v.AppendBytes(room[:0])
		}
		hash = chained(hash, xxhash.Sum64(stored[:min(len(stored), MaxRowBytes)]))
		hash = chained(hash, uint64(v.RepetitionLevel()<<8|v.DefinitionLevel()))
	}
	return hash
}

// unaskedCell stands for any value in a column that nobody reads. It only tells that its row is not empty.
const unaskedCell = "?"

// isBlank goes by a text's start, since a small file can repeat a long one in every row.
func isBlank(text []byte) bool {
	const enough = 64
	return len(bytes.TrimFunc(text[:min(len(text), enough)], isInvisible)) == 0
}

func (c *parquetColumn) cell(values []parquet.Value) string {
	switch {
	case c.text == nil || len(values) == 0:
		return ""
	case !c.isList && values[0].IsNull(), c.isList && values[0].DefinitionLevel() < c.listLevel-1:
		return ""
	case !c.asked && !c.isList && values[0].Kind() == parquet.ByteArray && isBlank(values[0].ByteArray()):
		return ""
	case !c.asked:
		return unaskedCell
	case !c.isList:
		return c.text(values[0])
	case values[0].DefinitionLevel() < c.listLevel:
		return "[]"
	}
	var list jx.Encoder
	list.ArrStart()
	for _, v := range values {
		switch {
		case len(list.Bytes()) > MaxRowBytes: // each entry may repeat a long text of the dictionary
			return list.String()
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
