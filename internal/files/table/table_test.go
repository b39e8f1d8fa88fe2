package table_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/evenhand-ab/evenhand/internal/files/table"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// write gives every file one name, since only content may decide the format.
func write(t testing.TB, content string) string {
	path := filepath.Join(t.TempDir(), "data")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func options(t *testing.T, args ...string) (o table.Options) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	o.Flags(flags)
	require.NoError(t, flags.Parse(args))
	return o
}

func gzipped(t testing.TB, content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(content))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.String()
}

// column reads one column of a file with the given method.
func column[T any](t *testing.T, content, name string, o table.Options, read func(*table.Row, *table.Column) (T, error)) (values []T, notes []string, err error) {
	file, err := table.Open(write(t, content), o)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	c, err := file.Column(name)
	if err != nil {
		return nil, nil, err
	}
	err = file.Each(t.Context(), func(r *table.Row) error {
		value, err := read(r, c)
		values = append(values, value)
		return err
	})
	return values, file.Notes(), err
}

func text(r *table.Row, c *table.Column) (string, error) { return r.Text(c), nil }

// number gives nil for a missing cell.
func number(r *table.Row, c *table.Column) (any, error) {
	x, present, err := r.Number(c)
	if !present {
		return nil, err
	}
	return x, err
}

const clean = "unit_id,country,score\n007,NA,0.5\n9007199254740993,Réunion,1234.5\n"

func TestFilesAsPeopleSaveThemReadLikeTheCleanOne(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	require.NoError(t, err)
	jsonLines := `{"unit_id":"007","country":"NA","score":0.5}` + "\n\n" + `{"score":1234.5,"unit_id":9007199254740993,"country":"R\u00e9union","x":NaN}`
	for name, c := range map[string]struct{ content, note string }{
		"clean":            {content: clean},
		"BOM and CRLF":     {content: "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n")},
		"BOM in quotes":    {content: strings.Replace(clean, "unit_id", "\"\uFEFFunit_id\"", 1)},
		"BOM in a cell":    {content: strings.Replace(clean, ",NA", ",\uFEFFNA", 1)},
		"CR":               {content: strings.ReplaceAll(clean, "\n", "\r")},
		"UTF-16 with tabs": {content: utf16},
		"gzip":             {content: gzipped(t, clean)},
		"pipes":            {content: strings.ReplaceAll(clean, ",", "|")},
		"split accent":     {content: strings.ReplaceAll(clean, "é", "e\u0301")},
		"trailing comma":   {content: strings.ReplaceAll(clean, "\n", ",\n")},
		"sep line":         {content: "sep=,\n" + clean},
		"pandas index":     {content: ",unit_id,country,score\n0,007,NA,0.5\n1,9007199254740993,Réunion,1234.5"},
		"spaces, quotes":   {content: "Unit ID , COUNTRY, \"Score\"\n 007, \"NA\" , 0.5\n9007199254740993, Réunion, \"1,234.5\"\n"},
		"decimal commas":   {content: "unit_id;country;score\n007;NA;0,5\n9007199254740993;Réunion;1.234,5\n"},
		"title":            {"Scores, March\n\n" + clean, "Skipped 1 line above the header."},
		"padded title":     {"Score,,\nExported,,\n,,\n" + clean, "Skipped 2 lines above the header."},
		"empty rows":       {clean + "\n , ,\n", "Skipped 2 empty rows."},
		"joined files":     {strings.Replace(clean, "0.5\n", "0.5\n\uFEFFunit_id,country,score\n", 1), "Skipped 1 repeat of the header."},
		"JSON Lines":       {jsonLines, "Skipped 1 empty row."},
		"gzip JSON Lines":  {gzipped(t, "\uFEFF"+jsonLines), "Skipped 1 empty row."},
	} {
		t.Run(name, func(t *testing.T) {
			for _, o := range []table.Options{{}, {Expect: []string{"unit_id", "score"}}} {
				ids, notes, err := column(t, c.content, "unit_id", o, (*table.Row).ID)
				require.NoError(t, err)
				require.Equal(t, []string{"007", "9007199254740993"}, ids)
				require.Equal(t, c.note, strings.Join(notes, " "))
				countries, _, err := column(t, c.content, "country", o, text)
				require.NoError(t, err)
				require.Equal(t, []string{"NA", "Réunion"}, countries)
				scores, _, err := column(t, c.content, "score", o, number)
				require.NoError(t, err)
				require.Equal(t, []any{0.5, 1234.5}, scores)
			}
		})
	}
}

func TestQuotedCellsAndLineNumbers(t *testing.T) {
	content := "Title\na\tb\n\"x\ty\r\n\"\"z\"\"\"\t1\n\n[\"p\", \"q\"]\t2\n"
	cells, _, err := column(t, content, "a", table.Options{}, func(r *table.Row, c *table.Column) ([]any, error) {
		return []any{r.Line(), r.Text(c)}, nil
	})
	require.NoError(t, err)
	require.Equal(t, [][]any{{3, "x\ty\n\"z\""}, {6, `["p", "q"]`}}, cells)
}

func TestFlagsSettleTheLayout(t *testing.T) {
	cells, notes, err := column(t, "a:b\nc:d\n1,2:3\n", "c", options(t, "--delimiter", ":", "--header-line", "2"), text)
	require.NoError(t, err)
	require.Equal(t, []string{"1,2"}, cells)
	require.Equal(t, []string{"Skipped 1 line above the header."}, notes)
}

func TestBadFilesAreRefusedWithTheCause(t *testing.T) {
	long, zipped := strings.Repeat("x", table.MaxRowBytes+10), gzipped(t, "a,b\n"+strings.Repeat("1,2\n", 50_000))
	for want, content := range map[string]string{
		"is empty":                               "\n \n",
		`no column "a"; its columns are "b", "c`: "b,c\n1,2\n",
		`more than one column "a"`:               "a,b,a\n1,2,3\n",
		"line 2 has 3 cells":                     "a,b\n1,2,5\n2,3,5\n",
		"line 3 has 1 cell":                      "a,b\n1,2\n3",
		"line 2 opens a quote that is never":     "a,b\n1,\"2\n3,4\n",
		"line 2 has text after a closing quote":  "a,b\n1,\"2\n3,\"4\"\n",
		"not closed within the limit":            "a,b\n1,\"2\n" + strings.Repeat("3,4\n", 300_000),
		"line 2 is longer than the limit":        "a\n" + long,
		`line 2, column "a": "R\xe9" is not UTF`: "a,b\nR\xe9,1\n",
		"is not UTF-8 text":                      "a\x00,\x00b\x00\n\x00",
		"cannot be read as an .xlsx workbook":    "PK\x03\x04....",
		"cut short":                              zipped[:len(zipped)-20],
		"is one JSON array":                      "[\n {\"a\": 1}]",
		"line 2 cannot be read as JSON Lines":    "{\"a\":1}\n{\"a\":",
		"line 1 cannot be read as JSON Lines":    "// exported\n{\"a\":1}\n",
		"line 3 is a row of totals":              "a,b\nx,2\nTotal,2\n\n",
		"text after the object":                  `{"a":1}{"a":2}`,
		`"a" appears twice`:                      `{"a":1,"a":2}`,
		"cannot be read as Parquet":              "PAR1\x15\x00 and no more",
	} {
		_, _, err := column(t, content, "a", table.Options{}, text)
		require.ErrorContains(t, err, want)
	}
}

func TestFaultsInUnaskedColumnsDoNotMatter(t *testing.T) {
	cells, _, err := column(t, "a,b,b\n1,R\xe9,3\n", "a", table.Options{}, text)
	require.NoError(t, err)
	require.Equal(t, []string{"1"}, cells)
}

func TestJSONMembersMayBeNestedOrAppearLate(t *testing.T) {
	cells, _, err := column(t, strings.Repeat("{\"a\":1}\n", 500)+`{"a":1,"user":{"country":"US"}}`, "user.country", table.Options{}, text)
	require.NoError(t, err)
	require.Equal(t, []string{"", "US"}, cells[499:])
}

func TestStandardInputCanBeReadTwice(t *testing.T) {
	in, out, err := os.Pipe()
	require.NoError(t, err)
	defer func(stdin *os.File) { os.Stdin = stdin }(os.Stdin)
	os.Stdin = in
	_, err = out.WriteString(gzipped(t, "a,b\n1, 2\n"))
	require.NoError(t, err)
	require.NoError(t, out.Close())

	file, err := table.Open("-", table.Options{})
	require.NoError(t, err)
	defer file.Close()
	var rows [][]string
	keep := func(r *table.Row) error {
		rows = append(rows, r.Cells())
		return nil
	}
	require.NoError(t, file.Each(t.Context(), keep))
	require.NoError(t, file.Each(t.Context(), keep))
	require.Equal(t, [][]string{{"1", " 2"}, {"1", " 2"}}, rows)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, file.Each(ctx, keep), context.Canceled)
}

func BenchmarkCSV(b *testing.B) {
	const rows = 100_000
	file, err := table.Open(write(b, "unit,score,time\n"+strings.Repeat("1234567,0.138226,2025-03-01 09:30:00\n", rows)), table.Options{})
	require.NoError(b, err)
	defer file.Close()
	unit, _ := file.Column("unit")
	score, _ := file.Column("score")
	at, _ := file.Column("time")
	for b.Loop() {
		require.NoError(b, file.Each(b.Context(), func(r *table.Row) error {
			_, _ = r.ID(unit)
			_, _, _ = r.Number(score)
			_, _, err := r.Time(at)
			return err
		}))
	}
	b.ReportMetric(float64(b.N*rows)/b.Elapsed().Seconds(), "rows/s")
}

func TestRowsThatAreReadAheadComeInOrderAndBeforeAFault(t *testing.T) {
	const rows = 10_000
	var content strings.Builder
	content.WriteString("n;amount\n")
	for i := range rows {
		fmt.Fprintf(&content, "%d;1,500\n", i)
	}
	content.WriteString("10000;2,5\ncut short\n") // only this settles the decimal mark, by a search within the pass
	file, err := table.Open(testkit.File(t, "a.csv", content.String()), table.Options{})
	require.NoError(t, err)
	defer file.Close()
	amount, err := file.Column("amount")
	require.NoError(t, err)
	visited, sum := 0, 0.0
	err = file.Each(t.Context(), func(row *table.Row) error {
		require.Equal(t, visited+2, row.Line())
		visited++
		x, _, err := row.Number(amount)
		sum += x
		return err
	})
	require.ErrorContains(t, err, "line 10003 has 1 cell")
	require.Equal(t, 1.5*rows+2.5, sum)
	require.ErrorIs(t, file.Each(t.Context(), func(*table.Row) error { return io.ErrNoProgress }), io.ErrNoProgress)
}
