package table

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"golang.org/x/text/unicode/norm"

	"github.com/evenhand-ab/evenhand/internal/files/setting"
)

// Row is the row that a pass has reached.
type Row struct {
	table *Table
	// ctx is that of the pass, for the search that an ambiguous cell sets off.
	ctx   context.Context
	line  int
	cells []string
	// coming has the cells of this row and the rest of its batch, if it is the first of that.
	coming   []string
	contents uint64
	// Joined has the cells of the columns that are another table's.
	Joined *Row
}

// Keep returns a copy that outlasts the pass, while the table is open.
func (r *Row) Keep() *Row { return &Row{table: r.table, ctx: r.ctx, line: r.line, cells: r.Cells()} }

// EmptyRow stands for one that the table lacks.
func (t *Table) EmptyRow() *Row { return &Row{table: t, cells: make([]string, len(t.names))} }

func (r *Row) holding(c *Column) *Row {
	if c != nil && c.table != r.table {
		return r.Joined
	}
	return r
}

func (r *Row) spelling() setting.Spelling { return r.table.options.Spelling }

// Line returns the line on which the row begins or, in Parquet and queries, the row's number.
func (r *Row) Line() int { return r.line }

// Cells returns every cell as the file has it, in the order of the headers. See Table.NeedAllCells.
func (r *Row) Cells() []string { return slices.Clone(r.cells) }

// Contents is a hash that is equal for the rows of a pass whose cells all are. See Table.NeedContents.
func (r *Row) Contents() uint64 { return r.contents }

// contentsOf takes the cells of the row that a scan is at.
func (t *Table) contentsOf(cells []string) (hash uint64) {
	if file, isParquet := t.format.(*parquetFile); isParquet {
		return file.contents()
	}
	for _, cell := range cells {
		hash = chained(hash, xxhash.Sum64String(trim(cell)))
	}
	return hash
}

// chained adds a part to a hash of several, whose order matters.
func chained(hash, part uint64) uint64 {
	const oddMultiplier = 0x9e3779b97f4a7c15
	return hash*oddMultiplier + part
}

// Errorf returns an error that names the file, the line and, unless it is nil, the column.
func (r *Row) Errorf(c *Column, format string, args ...any) error {
	if r.holding(c).line > 0 {
		r = r.holding(c)
	}
	place := fmt.Sprintf("%s: line %d", r.table.name, r.line)
	if _, ok := r.table.format.(*parquetFile); ok || r.table.isQuery() || r.table.sheet != nil {
		place = fmt.Sprintf("%s: row %d", r.table.name, r.line)
	}
	if c != nil {
		place += fmt.Sprintf(", column %q", c.name)
	}
	return fmt.Errorf("%s: %w", place, fmt.Errorf(format, args...))
}

func (r *Row) cell(c *Column) string {
	if c.table.isQuery() {
		return trim(c.table.query.Row[c.index].String())
	}
	return trim(r.holding(c).cells[c.index])
}

// Text returns a cell, trimmed, with accents and spaces in one form so that texts
// that look the same are equal. NA stays text: it is also a country.
func (r *Row) Text(c *Column) string {
	text := r.cell(c)
	if isASCII(text) {
		return text
	}
	return strings.ReplaceAll(norm.NFC.String(text), "\u00a0", " ")
}

// Missing reports whether a cell is empty or one of the usual marks for no value. A database needs no such marks.
func (r *Row) Missing(c *Column) bool {
	if c.table.isQuery() && r.Kind(c) > Text {
		return false
	}
	text := r.cell(c)
	return text == "" || isMissing(text) && !c.table.isQuery() && !c.table.isSpaced()
}

func (t *Table) isSpaced() bool { return t.options.Fields != nil }

var missingMarks = []string{"NA", "N/A", "#N/A", "<NA>", "NaN", "NaT", "null", "None", `\N`}

func isMissing(text string) bool {
	if text == "" {
		return true
	}
	if len(text) > 4 || isDigit(text[0]) {
		return false
	}
	return slices.ContainsFunc(missingMarks, func(mark string) bool { return strings.EqualFold(text, mark) })
}

// Category returns the name of a class or a variant, or "" for a missing one.
// None is a common name for either. 3.0, as a data frame with gaps writes it, is 3.
func (r *Row) Category(c *Column) string {
	name := r.Text(c)
	switch {
	case r.Missing(c) && !strings.EqualFold(name, "none"):
		return ""
	case strings.HasSuffix(name, "0") && floatID.MatchString(name):
		return name[:strings.IndexAny(name, ".,")]
	}
	return name
}

// ID returns a cell as an id: its text, never read as a number. It refuses an
// empty one, and one that some program has rewritten as a number.
func (r *Row) ID(c *Column) (string, error) {
	id := r.cell(c)
	return id, r.checkID(c, id)
}

var (
	roundedID = regexp.MustCompile(`^-?\d([.,]\d+[eE]\+?|[eE]\+)\d+$`)
	floatID   = regexp.MustCompile(`^-?\d+[.,]0{1,2}$`)
	groupedID = regexp.MustCompile(`^[1-9]\d{0,2}([, \x{a0}\x{202f}]\d{3})+$`)
	// Four groups could be an IP address.
	pointGroupedID = regexp.MustCompile(`^[1-9]\d{0,2}(\.\d{3}){1,2}$`)
)

func (r *Row) checkID(c *Column, id string) error {
	const remedy = "export the column again as text"
	switch {
	case id == "":
		return r.Errorf(c, "is empty, and an id is needed")
	case !isDigit(id[0]) && id[0] != '-', c.table.isSpaced(), !hasByte(id, mayFormatANumber):
		return nil
	case roundedID.MatchString(id):
		return r.Errorf(c, "%.60q is an id that a spreadsheet or a float column has rounded, and its digits are lost; %s", id, remedy)
	case floatID.MatchString(id):
		return r.Errorf(c, "%.60q is an id written as a decimal number, and would not match the same id elsewhere; %s or as integers", id, remedy)
	case groupedID.MatchString(id), c.table.delimiter == ";" && pointGroupedID.MatchString(id):
		return r.Errorf(c, "%.60q is an id written with thousands separators, and would not match the same id elsewhere; %s", id, remedy)
	}
	return nil
}

// trim also removes the invisible characters that copying and fixed-width exports leave.
func trim(text string) string {
	if text == "" || isVisibleASCII(text[0]) && isVisibleASCII(text[len(text)-1]) {
		return text
	}
	return strings.TrimFunc(text, isInvisible)
}

func isInvisible(r rune) bool { return unicode.IsSpace(r) || r == 0 || r == '\u200B' || r == '\uFEFF' }

func isVisibleASCII(b byte) bool { return ' ' < b && b < utf8.RuneSelf }
func isDigit(b byte) bool        { return '0' <= b && b <= '9' }

func mayFormatANumber(b byte) bool {
	return b == '.' || b == ',' || b == '+' || b == ' ' || b >= utf8.RuneSelf
}

func isASCII(text string) bool {
	return !hasByte(text, func(b byte) bool { return b >= utf8.RuneSelf })
}

func isDigits(text string) bool { return !hasByte(text, func(b byte) bool { return !isDigit(b) }) }

// hasByte is inlined with its test. On cells, strings.ContainsAny would add a tenth to an import.
func hasByte(text string, is func(byte) bool) bool {
	for i := range len(text) {
		if is(text[i]) {
			return true
		}
	}
	return false
}

// Respelled is equal for names that differ only in case, a last full stop or the form of a letter.
func Respelled(name string) string {
	return strings.TrimRight(strings.ToLower(norm.NFKC.String(name)), ".")
}
