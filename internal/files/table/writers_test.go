package table_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/files/table"
)

// The fixtures here were written by pandas with pyarrow or fastparquet, by XlsxWriter and by openpyxl, from the values
// that the tests expect.

func moment(r *table.Row, c *table.Column) (table.Moment, error) {
	m, _, err := r.Time(c)
	return m, err
}

func TestWhatPandasWritesIsReadOrRefusedWithItsCause(t *testing.T) {
	content := fixture(t, "pandas.parquet")
	halves, _, err := column(t, content, "half", table.Options{}, number)
	require.NoError(t, err)
	require.Equal(t, []any{0.52294921875, nil}, halves) // float(numpy.float16(0.523))

	_, _, err = column(t, content, "took", table.Options{}, number)
	require.ErrorContains(t, err, `column "took" is a duration`)

	_, _, err = column(t, fixture(t, "period.parquet"), "month", table.Options{}, number) // by pandas 3.0
	require.ErrorContains(t, err, `column "month" is a period`)

	rows, _, err := column(t, fixture(t, "empty_day.parquet"), "n", table.Options{}, number)
	require.NoError(t, err)
	require.Empty(t, rows)

	_, _, err = column(t, fixture(t, "old_lz4.parquet"), "n", table.Options{}, number)
	require.ErrorContains(t, err, "the compression LZ4 is not supported")
	require.NotContains(t, err.Error(), "damaged")
}

func TestINT96TakesTheGivenZoneUnlessItHasItsOwn(t *testing.T) {
	berlin := options(t, "--timezone=Europe/Berlin")
	for name, want := range map[string]string{"naive": "2025-03-01T08:30:00Z", "zoned": "2025-03-01T09:30:00Z"} {
		times, _, err := column(t, fixture(t, "pandas.parquet"), name, berlin, moment)
		require.NoError(t, err)
		require.Equal(t, want, times[0].UTC().Format(time.RFC3339), name)
		require.Equal(t, "2025-03-01T09:30:00Z", times[0].Identifying.UTC().Format(time.RFC3339), name)
	}
}

func TestAFormulaThatWasNeverCalculatedIsRefusedWhereItIsRead(t *testing.T) {
	for _, name := range []string{"xlsxwriter.xlsx", "openpyxl.xlsx"} {
		_, _, err := column(t, fixture(t, name), "b", table.Options{}, number)
		require.ErrorContains(t, err, `row 2, column "b": has a formula that was never calculated`)
		others, _, err := column(t, fixture(t, name), "a", table.Options{}, number)
		require.NoError(t, err)
		require.Equal(t, []any{2.0}, others)
	}
	calculated := book{rows: `<row><c t="inlineStr"><is><t>b</t></is></c></row><row><c><f>1-1</f><v>0</v></c></row>`}
	results, _, err := column(t, calculated.zipped(t), "b", table.Options{}, number)
	require.NoError(t, err)
	require.Equal(t, []any{0.0}, results)
}

func TestAWorkbooksTimeKeepsItsMilliseconds(t *testing.T) {
	times, _, err := column(t, fixture(t, "xlsxwriter.xlsx"), "t", table.Options{}, moment)
	require.NoError(t, err)
	require.Equal(t, "2026-03-15T09:30:00.25Z", times[0].Format(time.RFC3339Nano))
	require.Equal(t, "2026-03-15T09:30:00Z", times[0].Identifying.Format(time.RFC3339Nano))
}

func TestADateIsToldFromATimeAtMidnight(t *testing.T) {
	for cells, isDate := range map[string]bool{
		"2026-03-15\n2026-03-16 09:30": true,
		"15 Mar 2026":                  true,
		"20260315":                     true,
		"2026-03-15 00:00:00\n2026-03-16 00:00:00": true,
		"2026-03-15 00:00:00\n2026-03-16 09:30:00": false,
		"2026-03-15T00:00:00Z":                     false,
		"15 Mar 2026 09:30":                        false,
	} {
		times, _, err := column(t, "t\n"+cells+"\n", "t", table.Options{}, moment)
		require.NoError(t, err)
		require.Equal(t, isDate, times[0].IsDate, cells)
	}
}

// The tz database has Santiago's clocks go from 00:00 to 01:00 on that day.
func TestADateWithNoMidnightIsStillThatDay(t *testing.T) {
	times, notes, err := column(t, "t\n2026-09-06\n", "t", options(t, "--timezone=America/Santiago"), moment)
	require.NoError(t, err)
	require.Equal(t, "2026-09-06T01:00:00-03:00", times[0].Format(time.RFC3339))
	require.Equal(t, "2026-09-05T23:00:00-04:00", times[0].Identifying.Format(time.RFC3339))
	require.Len(t, notes, 1, "only the zone is noted")
}

func TestEmptyRowsAreRowsForWhoeverKeepsThem(t *testing.T) {
	keeping := table.Options{KeepsEmptyRows: true, EmptyIsZero: true}
	for content, want := range map[string][]any{
		"x\n1\n\n2\n\n":           {1.0, nil, 2.0, nil},
		"x\n1\n\"\"\n":            {1.0, nil},
		"x\n1\n\n":                {1.0},
		"x,y\n1,1\n,\n":           {1.0},
		"x,y\n1,1\n,\n\n2,2\n,\n": {1.0, nil, 2.0, nil},
	} {
		got, _, err := column(t, content, "x", keeping, number)
		require.NoError(t, err)
		require.Equal(t, want, got, content)
	}
	_, _, err := column(t, "x\n1\n\n\n", "x", keeping, number)
	require.ErrorContains(t, err, "ends in 2 empty rows, which may be zeros or nothing")
}

func TestAFileOfATableWithALogIsRefused(t *testing.T) {
	for log, format := range map[string]string{
		"_delta_log/00000000000000000000.json": "a Delta table",
		".hoodie/hoodie.properties":            "a Hudi table",
		"metadata/00001-a.metadata.json":       "an Iceberg table",
		"metadata/notes.json":                  "",
	} {
		root := t.TempDir()
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, log)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, log), nil, 0o600))
		err := table.RefuseVersioned(filepath.Join(root, "data", "day=1", "part.parquet"))
		if format == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, format)
		}
	}
}
