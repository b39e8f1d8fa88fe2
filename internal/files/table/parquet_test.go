package table_test

import (
	"bytes"
	"runtime"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/files/table"
)

func TestLongParquetCellsCostMemoryOnlyWhenAskedFor(t *testing.T) {
	type row struct {
		Unit string `parquet:"unit"`
		Text string `parquet:"text,dict,zstd"`
	}
	const rows = 300
	long := strings.Repeat("x", 1_000_000)
	var content bytes.Buffer
	w := parquet.NewGenericWriter[row](&content)
	for range rows {
		_, err := w.Write([]row{{"u", long}})
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	units, _, err := column(t, content.String(), "unit", table.Options{}, text)
	runtime.ReadMemStats(&after)
	require.NoError(t, err)
	require.Len(t, units, rows)
	require.Less(t, int(after.TotalAlloc-before.TotalAlloc), rows*len(long)/10)

	file, err := table.Open(write(t, content.String()), table.Options{})
	require.NoError(t, err)
	defer file.Close()
	file.NeedAllCells()
	require.NoError(t, file.Each(t.Context(), func(r *table.Row) error {
		require.Len(t, r.Cells()[1], len(long))
		return nil
	}))
}
