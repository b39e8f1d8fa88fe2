package export

import (
	"bufio"
	"encoding/csv"
	"io"
	"math"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/evenhand-ab/evenhand/internal/reports/render"
)

// table writes nothing until it has some rows, so that an early error can still be told.
type table struct {
	write func(*subject) error
	close func() error
}

func newCSV(out io.Writer, all columns) table {
	w, cells := csv.NewWriter(bufio.NewWriterSize(out, 1<<16)), make([]string, len(all))
	for i, c := range all {
		cells[i] = c.name
	}
	_ = w.Write(render.Inert(cells...)) // close has its error
	return table{
		write: func(s *subject) error {
			for i, c := range all {
				cells[i] = c.csvCell(s)
			}
			return w.Write(cells)
		},
		close: func() error { w.Flush(); return w.Error() },
	}
}

func (c column) csvCell(s *subject) string {
	switch {
	case c.text != nil:
		return render.Inert(c.text(s))[0]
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

func newParquet(out io.Writer, all columns) table {
	fields := parquet.Group{}
	for _, c := range all {
		fields[c.name] = parquet.Optional(c.parquetType())
	}
	schema, places := parquet.NewSchema("rows", fields), make([]int, len(all))
	for i, c := range all {
		leaf, _ := schema.Lookup(c.name)
		places[i] = leaf.ColumnIndex
	}
	w, rows := parquet.NewWriter(out, schema, parquet.MaxRowsPerRowGroup(rowsPerGroup), parquet.Compression(&parquet.Snappy)), []parquet.Row{make(parquet.Row, len(all))}
	return table{close: w.Close, write: func(s *subject) error {
		for i, c := range all {
			value, definition := c.parquetValue(s), 1
			if value.IsNull() {
				definition = 0
			}
			rows[0][places[i]] = value.Level(0, definition, places[i])
		}
		_, err := w.WriteRows(rows)
		return err
	}}
}

func (c column) parquetType() parquet.Node {
	switch {
	case c.text != nil:
		return parquet.String()
	case c.time != nil:
		return parquet.Timestamp(parquet.Nanosecond)
	}
	return parquet.Leaf(parquet.DoubleType)
}

func (c column) parquetValue(s *subject) parquet.Value {
	switch {
	case c.time != nil:
		return parquet.Int64Value(c.time(s))
	case c.text != nil:
		if text := c.text(s); text != "" {
			return parquet.ByteArrayValue([]byte(text))
		}
	default:
		if x := c.number(s); !math.IsNaN(x) {
			return parquet.DoubleValue(x)
		}
	}
	return parquet.NullValue()
}
