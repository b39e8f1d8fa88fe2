package export

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
)

// table writes nothing until it has some rows, so that an early error can still be told.
type table struct {
	newBatch func() batch
	close    func() error
}

// batch lets each core encode rows by itself. Only one batch of a table may flush at a time.
type batch struct {
	add   func(*subject) error
	flush func() error
}

func newCSV(out io.Writer, all columns) table {
	file := bufio.NewWriterSize(out, 1<<16)
	var names []string
	for _, c := range all {
		names = append(names, c.name)
	}
	var header bytes.Buffer
	_ = csv.NewWriter(&header).WriteAll([][]string{render.InertRow(names...)}) // a Buffer takes all
	_, _ = header.WriteTo(file)                                                // close has its error
	return table{close: file.Flush, newBatch: func() batch { return newCSVBatch(file, all) }}
}

func newCSVBatch(file io.Writer, all columns) batch {
	var lines bytes.Buffer
	w := csv.NewWriter(&lines)
	cells := make([]string, len(all))
	return batch{
		add: func(s *subject) error {
			for i, c := range all {
				cells[i] = c.csvCell(s)
			}
			return w.Write(cells)
		},
		flush: func() error {
			w.Flush()
			_, err := lines.WriteTo(file)
			return err
		},
	}
}

func (c column) csvCell(s *subject) string {
	switch {
	case c.spells == scan.Integers:
		return c.text(s) // its sign starts no formula
	case c.text != nil:
		return render.Inert(c.text(s))
	case c.time != nil:
		return time.Unix(0, c.time(s)).UTC().Format(time.RFC3339Nano)
	}
	if x := c.number(s); !math.IsNaN(x) {
		return strconv.FormatFloat(x, 'g', -1, 64)
	}
	return ""
}

// rowsPerGroup bounds what the Parquet writer holds in memory.
const rowsPerGroup = 100_000

// inOrder is a group whose fields are in the order of the columns, and not of the alphabet.
type inOrder struct {
	parquet.Group
	places map[string]int
}

func (g inOrder) Fields() []parquet.Field {
	fields := g.Group.Fields()
	slices.SortFunc(fields, func(a, b parquet.Field) int { return g.places[a.Name()] - g.places[b.Name()] })
	return fields
}

func newParquet(out io.Writer, all columns) table {
	group := inOrder{parquet.Group{}, map[string]int{}}
	for place, c := range all {
		group.Group[c.name] = parquet.Optional(c.parquetType())
		group.places[c.name] = place
	}
	w := parquet.NewWriter(out, parquet.NewSchema("rows", group),
		parquet.MaxRowsPerRowGroup(rowsPerGroup), parquet.Compression(&parquet.Snappy))
	return table{close: w.Close, newBatch: func() batch { return newParquetBatch(w, all) }}
}

func newParquetBatch(w parquet.RowWriter, all columns) batch {
	var values []parquet.Value
	return batch{
		add: func(s *subject) error {
			for place, c := range all {
				value, err := c.parquetValue(s)
				if err != nil {
					return fmt.Errorf("%.60q got a value of another type during the export; try again", c.name)
				}
				definition := 1
				if value.IsNull() {
					definition = 0
				}
				values = append(values, value.Level(0, definition, place))
			}
			return nil
		},
		flush: func() error {
			_, err := w.WriteRows(slices.Collect(slices.Chunk(parquet.Row(values), len(all))))
			values = values[:0]
			return err
		},
	}
}

func (c column) parquetType() parquet.Node {
	switch {
	case c.spells == scan.Booleans:
		return parquet.Leaf(parquet.BooleanType)
	case c.spells == scan.Integers:
		return parquet.Int(64)
	case c.text != nil:
		return parquet.String()
	case c.time != nil:
		return parquet.Timestamp(parquet.Nanosecond)
	}
	return parquet.Leaf(parquet.DoubleType)
}

func (c column) parquetValue(s *subject) (parquet.Value, error) {
	switch {
	case c.time != nil:
		return parquet.Int64Value(c.time(s)), nil
	case c.text != nil:
		return c.parquetValueOf(c.text(s))
	}
	if x := c.number(s); !math.IsNaN(x) {
		return parquet.DoubleValue(x), nil
	}
	return parquet.NullValue(), nil
}

func (c column) parquetValueOf(text string) (parquet.Value, error) {
	switch {
	case text == "":
		return parquet.NullValue(), nil
	case c.spells == scan.Booleans:
		yes, err := strconv.ParseBool(text)
		return parquet.BooleanValue(yes), err
	case c.spells == scan.Integers:
		whole, err := strconv.ParseInt(text, 10, 64)
		return parquet.Int64Value(whole), err
	}
	return parquet.ByteArrayValue([]byte(text)), nil
}
