package table_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/files/table"
)

// readAll returns every row of a file, and the bytes of memory that reading it asked for.
func readAll(t *testing.T, content string, o table.Options) (rows [][]string, allocated uint64, err error) {
	path := write(t, content)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	file, err := table.Open(path, o)
	if err == nil {
		defer file.Close()
		file.NeedAllCells()
		rows = append(rows, file.Headers())
		err = file.Each(t.Context(), func(r *table.Row) error {
			rows = append(rows, r.Cells())
			return nil
		})
	}
	runtime.ReadMemStats(&after)
	return rows, after.TotalAlloc - before.TotalAlloc, err
}

// requireRefused also requires that the file was not expanded on the way.
func requireRefused(t *testing.T, content string, o table.Options, says string) {
	t.Helper()
	_, allocated, err := readAll(t, content, o)
	require.ErrorContains(t, err, says)
	require.Less(t, allocated, uint64(48<<20))
}

// book is a workbook, given as the XML of its parts. Each of its sheets names the one part.
type book struct {
	sheets                      int
	rows, merges, sharedStrings string
	// declaredSize, if set, is what the archive says that the sheet unpacks to.
	declaredSize uint64
}

func (b book) zipped(t *testing.T) string {
	var sheets strings.Builder
	for i := range max(1, b.sheets) {
		fmt.Fprintf(&sheets, `<sheet name="s%d" r:id="r1"/>`, i)
	}
	const sheetPart = "xl/worksheets/sheet1.xml"
	parts := map[string]string{
		"xl/workbook.xml":            "<workbook><sheets>" + sheets.String() + "</sheets></workbook>",
		"xl/_rels/workbook.xml.rels": `<Relationship Id="r1" Target="worksheets/sheet1.xml"/>`,
		"xl/sharedStrings.xml":       "<sst>" + b.sharedStrings + "</sst>",
		sheetPart:                    "<worksheet><sheetData>" + b.rows + "</sheetData>" + b.merges + "</worksheet>",
	}
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	if b.declaredSize > 0 {
		delete(parts, sheetPart)
		_, err := archive.CreateRaw(&zip.FileHeader{Name: sheetPart, UncompressedSize64: b.declaredSize})
		require.NoError(t, err)
	}
	for name, content := range parts {
		part, err := archive.Create(name)
		require.NoError(t, err)
		_, err = part.Write([]byte(content))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return out.String()
}

func TestAWorkbookIsRefusedBeforeItIsExpanded(t *testing.T) {
	const (
		expands    = "expands to more than the limit of 6"
		sharedCell = `<c t="s"><v>0</v></c>`
		header     = `<row><c><v>name</v></c></row>`
	)
	long := "<si><t>" + strings.Repeat("x", 500_000) + "</t></si>"
	for name, c := range map[string]struct {
		book book
		says string
	}{
		"a long shared string down a column": {
			book{sharedStrings: long, rows: strings.Repeat("<row>"+sharedCell+"</row>", 4000)}, expands,
		},
		"a long shared string along a row": {
			book{sharedStrings: long, rows: "<row>" + strings.Repeat(sharedCell, 4000) + "</row>"},
			"row 1 is longer than the limit of 1 MiB",
		},
		"stray cells": {
			book{rows: header + `<row r="302"><c r="XFD302"><v>1</v></c></row>` +
				`<row r="1048576"><c r="A1048576"><v>1</v></c></row>`},
			expands,
		},
		"a long merged cell": {
			book{
				sharedStrings: long, rows: "<row>" + sharedCell + `</row><row r="4000"/>`,
				merges: `<mergeCell ref="A1:A4000"/>`,
			},
			expands,
		},
		"a large part":      {book{declaredSize: 1 << 30}, expands},
		"a part beyond int": {book{declaredSize: 1 << 63}, expands},
		"many sheets":       {book{sheets: 1001, rows: header}, "the limit is 1000 sheets"},
		"a long tag":        {book{rows: `<row a="` + strings.Repeat("x", 9<<20) + `"/>`}, "longer than the limit"},
		"many cells": {
			book{rows: "<row>" + strings.Repeat(`<c r="A1"><v>1</v></c>`, 20_000) + "</row>"}, "16384 columns",
		},
		"a row beyond the last": {book{rows: `<row r="2000000000"/>`}, "up to 1048576"},
	} {
		t.Run(name, func(t *testing.T) { requireRefused(t, c.book.zipped(t), table.Options{}, c.says) })
	}
}

func TestSheetsThatNameOnePartShareOneLimit(t *testing.T) {
	wide := `<row><c><v>name</v></c></row><row><c r="ALL2"><v>1</v></c></row>` +
		`<row r="10000"><c><v>1</v></c></row>` // 10 MB of commas
	_, err := table.OpenAll(write(t, book{sheets: 10, rows: wide}.zipped(t)), table.Options{})
	require.ErrorContains(t, err, "sheet s6: expands to more than the limit")
}

func TestEachWayToStoreACellIsRead(t *testing.T) {
	rows, _, err := readAll(t, book{
		sharedStrings: `<si><t>unit</t></si><si/>` +
			`<si><r><t>To</t></r> <r><t>kyo</t></r><rPh><t>sound</t></rPh></si><si><t>a_x000D_b_x005F_x0041_</t></si>`,
		rows: `<row><c t="s"><v>0</v></c><c t="inlineStr"><is><t>R&amp;D</t></is></c><c t="s"><v>1</v></c></row>` +
			`<row r="3"><c r="A3" t="s"><v>2</v></c><c r="B3"><f>1+1</f><v>2</v></c></row>` +
			`<row><c r="B4" t="b"><v>1</v></c></row>` +
			`<x:row><x:c t="s"><x:v>3</x:v></x:c><x:c s="1"/></x:row>`,
		merges: `<mergeCell ref="A3:A4"/>`,
	}.zipped(t), table.Options{})
	require.NoError(t, err)
	require.Equal(t, [][]string{{"unit", "R&D"}, {"Tokyo", "2"}, {"Tokyo", "1"}, {"a b_x0041_", ""}}, rows)
}

// repeatedGzip joins copies of one gzip member, which is far quicker than packing their content.
func repeatedGzip(t *testing.T, start, part string, copies int) string {
	return gzipped(t, start) + strings.Repeat(gzipped(t, part), copies)
}

func TestAnUploadIsHeldToWhatItExpandsTo(t *testing.T) {
	uploaded := table.Options{Uploaded: true}
	manyRows := repeatedGzip(t, "unit,value\n", strings.Repeat("u1,1\n", 100_000), 25)
	requireRefused(t, manyRows, uploaded, "rows for an upload of its size")
	longRows := repeatedGzip(t, "", `{"a":"`+strings.Repeat("x", 1_000_000)+"\"}\n", 200)
	requireRefused(t, longRows, uploaded, "expands to more than the limit")
	requireRefused(t, "unit\r"+strings.Repeat("u\r", 3_000_000), uploaded, "the limit of 3,000,000 rows")
}

func TestTheLimitOnRowsIsOnlyForUploadsThatAreSmallForTheirRows(t *testing.T) {
	const rows = 300_000
	sameRows := repeatedGzip(t, "unit\n", strings.Repeat("u1\n", rows), 1)
	read, _, err := readAll(t, sameRows, table.Options{})
	require.NoError(t, err)
	require.Len(t, read, 1+rows)

	distinctRows := []byte("unit\n")
	for unit := range rows {
		distinctRows = fmt.Appendf(distinctRows, "u%d\n", unit)
	}
	read, _, err = readAll(t, gzipped(t, string(distinctRows)), table.Options{Uploaded: true})
	require.NoError(t, err)
	require.Len(t, read, 1+rows)
}

func TestGzipAroundParquetIsBounded(t *testing.T) {
	content := repeatedGzip(t, "PAR1\x00", strings.Repeat("\x00", 1<<20), 1000)
	requireRefused(t, content, table.Options{}, "expands to more than the limit")
}

func TestAFormattedRowAtTheBottomOfASheetCostsNothing(t *testing.T) {
	wide := `<row><c t="inlineStr"><is><t>id</t></is></c><c r="CB1" t="inlineStr"><is><t>last</t></is></c></row>`
	rows, _, err := readAll(t, book{
		rows: wide + `<row r="2" ht="9"/><row><c><v>7</v></c></row><row r="1048576" ht="12.8"/>`,
	}.zipped(t), table.Options{})
	require.NoError(t, err)
	require.Len(t, rows, 2)
	require.Equal(t, "7", rows[1][0])
}
