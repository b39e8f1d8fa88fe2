package table_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/files/table"
)

// cellsIn makes a file whose column x has the given cells.
func cellsIn(delimiter string, cells ...string) string {
	content := "n" + delimiter + "x\n"
	for _, cell := range cells {
		content += "1" + delimiter + `"` + strings.ReplaceAll(cell, `"`, `""`) + "\"\n"
	}
	return content
}

func TestNumbers(t *testing.T) {
	for _, c := range []struct {
		content string
		flags   []string
		want    []any
	}{
		{cellsIn(",", "True", "no", "Y", "1e-3", "\u22122.5", "+.5"), nil, []any{1.0, 0.0, 1.0, 0.001, -2.5, 0.5}},
		{cellsIn(",", "", "NA", "n/a", "NULL", "nan", "None", `\N`), nil, make([]any, 7)},
		{cellsIn(",", "1.234", "7"), nil, []any{1.234, 7.0}},
		{cellsIn(",", "1,234", "2.5", "1,23,456"), nil, []any{1234.0, 2.5, 123456.0}},
		{cellsIn(",", "1,234", "2,5"), nil, []any{1.234, 2.5}},
		{cellsIn(";", "1.234", "0,125", "1\u00a0234,5", "1,5E-03"), nil, []any{1234.0, 0.125, 1234.5, 0.0015}},
		{cellsIn(";", "1.234", "0.125"), nil, []any{1.234, 0.125}},
		{cellsIn(";", "1,234"), []string{"--decimal", "comma"}, []any{1.234}},
		{cellsIn(";", "1,234"), []string{"--decimal", "point"}, []any{1234.0}},
		{`{"x":1.234}` + "\n" + `{"x":"1,5"}`, []string{"--decimal", "comma"}, []any{1.234, 1.5}},
	} {
		got, _, err := column(t, c.content, "x", options(t, c.flags...), number)
		require.NoError(t, err, c.content)
		require.Equal(t, c.want, got, c.content)
	}
	for content, want := range map[string]string{
		cellsIn(",", "7", "1,234"): `line 3, column "x": "1,234" is 1234 with --decimal point and 1.234 with --decimal comma`,
		cellsIn(";", "1.234", "7"): `"1.234" is 1.234 with --decimal point and 1234 with --decimal comma`,
		cellsIn(";", "1.5", "2,5"): "does not fit the decimal point of line 2",
		cellsIn(",", "inf"):        "not a finite number",
		cellsIn(",", "1e999"):      "not a finite number",
		cellsIn(",", "12%"):        "not a number",
		cellsIn(",", "0x1p2"):      "not a number",
		cellsIn(",", "#DIV/0!"):    "not a number",
	} {
		_, _, err := column(t, content, "x", table.Options{}, number)
		require.ErrorContains(t, err, want)
	}
	got, notes, err := column(t, cellsIn("\t", "1.234"), "x", table.Options{}, number)
	require.NoError(t, err)
	require.Equal(t, []any{1.234}, got)
	require.Contains(t, notes[0], "if it means 1234, give --decimal comma")
}

func TestIDsStayTextUnlessMangled(t *testing.T) {
	ids := []string{"007", "12e345", "192.168.100.200", "1.5", "NA", "-3", "用户7"}
	got, _, err := column(t, cellsIn(";", ids...), "x", table.Options{}, (*table.Row).ID)
	require.NoError(t, err)
	require.Equal(t, ids, got)
	for id, want := range map[string]string{
		" ": "is empty", "1.23457E+15": "has rounded", "1,23457E+15": "has rounded", "1e+05": "has rounded",
		"12.0": "decimal number", "1,001": "thousands", "1.001": "thousands", "1\u00a0001": "thousands",
	} {
		_, _, err := column(t, cellsIn(";", id), "x", table.Options{}, (*table.Row).ID)
		require.ErrorContains(t, err, want, id)
	}
}

func utcTime(r *table.Row, c *table.Column) (string, error) {
	at, _, err := r.Time(c)
	return at.UTC().Format(time.RFC3339Nano), err
}

func TestSpellingsOfOneTime(t *testing.T) {
	o := table.Options{Zone: time.FixedZone("", 3600)}
	for want, spellings := range map[string][]string{
		"2025-03-14T13:30:00Z": {
			"2025-03-14T13:30:00Z", "2025-03-14 19:00:00+05:30", "2025-03-14T08:30:00-0500", "2025-03-14 13:30:00+00", "2025-03-14 13:30:00 UTC",
			"2025-03-14 14:30:00 +0100 CET", "Fri, 14 Mar 2025 13:30:00 GMT", "2025-03-14 14:30:00", "2025-03-14T14:30", "2025/03/14 14:30",
			"14.03.2025 14:30", "3/14/25 2:30 pm", "March 14th, 2025 at 2:30\u202fPM", "20250314143000",
			"1741959000", "1741959000.0", "1741959000000", "1741959000000000", "1741959000000000000",
		},
		"2025-03-14T13:30:00.25Z": {"1741959000.25", "1741959000250", "2025-03-14 14:30:00,250"},
		"2025-03-13T23:00:00Z":    {"2025-03-14", "20250314", "14-MAR-25", "14 March 2025", "Mar 14, 2025", "14-03-2025"},
	} {
		for _, spelling := range spellings {
			at, err := table.ParseTime(spelling, o)
			require.NoError(t, err)
			require.Equal(t, want, at.UTC().Format(time.RFC3339Nano), spelling)
		}
	}
	for spelling, want := range map[string]string{
		"01/02/2025": "--date-order", "45730": "serial number", "1.74196E+12": "rounded", "2025-03-14 08:30:00 CST": "--timezone",
		"2025-02-30": "is not a time", "March 2025": "is not a time", "14:30": "is not a time", "25-03-14": "is not a time", "": "is not a time",
	} {
		_, err := table.ParseTime(spelling, o)
		require.ErrorContains(t, err, want, spelling)
	}
}

func TestDateOrderComesFromTheColumnOrAFlag(t *testing.T) {
	for _, c := range []struct {
		other, want string
		flags       []string
	}{
		{"13/02/2025", "2025-02-01T00:00:00Z", nil},
		{"02/13/2025", "2025-01-02T00:00:00Z", nil},
		{"03/04/2025", "2025-01-02T05:00:00Z", []string{"--date-order", "mdy", "--timezone", "America/New_York"}},
	} {
		got, notes, err := column(t, cellsIn(",", "01/02/2025", c.other), "x", options(t, c.flags...), utcTime)
		require.NoError(t, err)
		require.Equal(t, c.want, got[0])
		require.Contains(t, notes[0], "Times with no offset were read in the time zone")
	}
	_, _, err := column(t, cellsIn(",", "01/01/2025", "01/02/2025"), "x", table.Options{}, utcTime)
	require.ErrorContains(t, err, `line 3, column "x": "01/02/2025" could have the day or the month first; give --date-order`)
	_, _, err = column(t, cellsIn(",", "13/01/2025", "01/13/2025"), "x", table.Options{}, utcTime)
	require.ErrorContains(t, err, "has the month first, but line 2 has the day first")
}

// In 2026, Berlin's clocks skip from 02:00 to 03:00 on 29 March, and go back from 03:00 to 02:00 on 25 October.
func TestATimeThatAClockChangeSkipsOrRepeatsIsWarnedOf(t *testing.T) {
	for time, unclear := range map[string]bool{
		"03-29 01:59": false, "03-29 02:00": true, "03-29 03:00": false, "10-25 01:59": false, "10-25 02:00": true, "10-25 02:59": true, "10-25 03:00": false, "10-25 02:30+01:00": false,
	} {
		_, notes, err := column(t, "x,y\n2026-"+time+",1\n", "x", options(t, "--timezone", "Europe/Berlin"), utcTime)
		require.NoError(t, err)
		require.Equal(t, unclear, strings.Contains(strings.Join(notes, " "), "1 time that a change of the clock skips or repeats, the first on line 2"), time)
	}
}

func TestListsAndVectors(t *testing.T) {
	lists, _, err := column(t, cellsIn(",", `["a", 9007199254740993]`, "['a', 'b']", "[]"), "x", table.Options{}, (*table.Row).List)
	require.NoError(t, err)
	require.Equal(t, [][]string{{"a", "9007199254740993"}, {"a", "b"}, {}}, lists)
	vectors, _, err := column(t, `{"x":[1.234, -2e-1]}`, "x", table.Options{}, (*table.Row).Vector)
	require.NoError(t, err)
	require.Equal(t, [][]float64{{1.234, -0.2}}, vectors)
	for _, cell := range []string{"", "1, 2", "[1 2]", "[[1]]", "[1] x", "[null]"} {
		_, _, err = column(t, cellsIn(",", cell), "x", table.Options{}, (*table.Row).Vector)
		require.ErrorContains(t, err, "list", cell)
	}
}

func fixture(t testing.TB, name string) string {
	content, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return string(content)
}

// pyarrow wrote the fixtures from these values, types.parquet in two row groups.
func TestParquetTypes(t *testing.T) {
	content := fixture(t, "types.parquet")
	for name, want := range map[string][]string{
		"unit": {"9007199254740993", "2"}, "unsigned": {"18446744073709551615", ""}, "variant": {"control", "NA"},
		"score": {"1.234", ""}, "label": {"true", "false"}, "price": {"-12.50", "3"},
		"time": {"2025-03-01T09:30:00.25Z", ""}, "local": {"2025-03-01T09:30:00.25", ""}, "day": {"2025-03-01", ""},
		"items": {`["a","b\"c"]`, "[]"}, "vector": {"[0.5,-1]", ""}, "attributes.country": {"US", ""},
	} {
		got, _, err := column(t, content, name, table.Options{}, text)
		require.NoError(t, err)
		require.Equal(t, want, got, name)
	}
	_, _, err := column(t, content, "rounded", table.Options{}, (*table.Row).ID)
	require.ErrorContains(t, err, `row 1, column "rounded": "9.007199254740992e+15" is an id that`)
	_, _, err = column(t, content, "nested", table.Options{}, text)
	require.ErrorContains(t, err, "Parquet type that cannot be read")

	times, _, err := column(t, gzipped(t, fixture(t, "int96.parquet")), "time", table.Options{}, utcTime)
	require.NoError(t, err)
	require.Equal(t, []string{"2025-03-01T09:30:00.25Z"}, times)
}
