// Package table reads CSV, TSV, JSON Lines, Parquet and Excel files as people save them.
// Where a cell can be read in two ways and its column does not say which, reading
// stops with a message that names the flag to give.
package table

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/evenhand-ab/evenhand/internal/base/progress"
	"github.com/evenhand-ab/evenhand/internal/files/setting"
)

// Limits on what a file may hold.
const (
	MaxRowBytes  = 1 << 20
	maxColumns   = 10_000
	maxNameBytes = 1024
)

// format is one kind of file.
type format interface {
	headers() []string
	// scan visits each row from the start. Another scan may run inside it.
	scan(*progress.Bar, visitor) (skipped, error)
}

// visitor gets one cell for each header, in a slice that it must not keep.
type visitor func(line int, cells []string) error

// skipped counts what a pass left out.
type skipped struct{ titleLines, emptyRows, repeatedHeaders int }

// Table is an open file. It is not safe for concurrent use.
type Table struct {
	name    string
	options Options
	source  *source
	format  format
	// packedBytes is the size of the file as it came, on which the limits on its expansion depend.
	packedBytes int64
	// delimiter is empty in the formats whose numbers have a type.
	delimiter        string
	names            []string
	asked            []*Column
	passes, lastLine int
	// partitions has the cells of the last columns, which come from the folders that the file lies in.
	partitions []string
	// query is nil in a file, and sheet except in a workbook.
	query   *Query
	sheet   *sheet
	skipped skipped
	// assumed holds a sentence for each thing that was taken for granted.
	assumed       []string
	needsContents bool
	// scanning lets one scan of the format run at a time.
	scanning sync.Mutex
}

// Open reads a file's header. The path "-" means standard input. The format is told from the content.
func Open(path string, o Options) (*Table, error) { return only(OpenAll(path, o)) }

// OpenAll is Open for a file that may be a workbook of several tables.
func OpenAll(path string, o Options) ([]*Table, error) {
	return openAll(NameOf(path), o, func() (*source, error) { return openSource(path) })
}

// NameOf is what messages call the file at a path.
func NameOf(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// OpenAs is Open for a file that messages call by another name than its path.
func OpenAs(name, path string, o Options) (*Table, error) {
	return only(openAll(name, o, func() (*source, error) { return openSource(path) }))
}

// OpenStream is Open for a file that can be read only once. It is copied to the temporary folder.
func OpenStream(name string, content io.Reader, o Options) (*Table, error) {
	return only(openAll(name, o, func() (*source, error) { return spill(content) }))
}

func only(tables []*Table, err error) (*Table, error) {
	switch {
	case err != nil:
		return nil, err
	case len(tables) > 1:
		first := tables[0]
		choice := first.options.Spelling.With(setting.Sheet, strconv.Quote(first.Sheet()))
		err = fmt.Errorf("%s is one of %d sheets, such as %q; say which to read, as with %s",
			first.name, len(tables), tables[1].Sheet(), choice)
		return nil, errors.Join(err, CloseAll(tables))
	}
	return tables[0], nil
}

func openAll(name string, o Options, openBytes func() (*source, error)) ([]*Table, error) {
	s, err := openBytes()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if s.startsWith(zipMagic) {
		defer s.file.Close()
		return openSheets(name, o, s)
	}
	t := &Table{name: name, options: o, packedBytes: s.size}
	if err := t.open(func() (*source, error) { return s, nil }); err != nil {
		return nil, err
	}
	return []*Table{t}, nil
}

func (t *Table) open(openBytes func() (*source, error)) (err error) {
	if t.source, err = openBytes(); err != nil {
		return fmt.Errorf("%s: %w", t.name, err)
	}
	if t.format, err = t.openFormat(); err != nil {
		return errors.Join(fmt.Errorf("%s: %w", t.name, err), t.Close())
	}
	if err := t.takeHeaders(); err != nil {
		return errors.Join(err, t.Close())
	}
	t.addPartitions()
	return nil
}

// CloseAll closes each.
func CloseAll(tables []*Table) (err error) {
	for _, t := range tables {
		err = errors.Join(err, t.Close())
	}
	return err
}

func (t *Table) takeHeaders() error {
	for _, name := range t.format.headers() {
		t.names = append(t.names, trim(name))
	}
	if len(t.names) > maxColumns {
		return fmt.Errorf("%s has more than the limit of %d columns", t.name, maxColumns)
	}
	return nil
}

func (t *Table) openFormat() (format, error) {
	opening, err := t.source.opening()
	if err != nil {
		return nil, err
	}
	looksLikeParquet := strings.HasPrefix(opening, parquetMagic) && strings.ContainsAny(opening, "\x00\x15")
	if looksLikeParquet && t.options.Fields == nil && t.sheet == nil {
		return openParquet(t.source, t.options)
	}
	if t.options.Uploaded {
		if err := t.checkUploadedText(); err != nil {
			return nil, err
		}
	}
	switch {
	case t.options.Fields != nil:
		return &spaced{t.source, t.options.Fields}, nil
	case t.sheet != nil:
	case jsonOpening.MatchString(opening) && t.options.headerLine == 0:
		return openJSONLines(t.source, t.options.KeepsEmptyRows, progress.New(t.options.Progress, "finding columns"))
	}
	if err := refuseForeign(opening); err != nil && t.sheet == nil {
		return nil, err
	}
	d, err := openDelimited(t.source, t.options)
	if err != nil {
		return nil, err
	}
	t.delimiter, t.skipped.titleLines, d.inSheet = d.delimiter, d.titleLines, t.sheet != nil
	return d, nil
}

// Close releases the file.
func (t *Table) Close() error {
	if t.isQuery() {
		return nil
	}
	return t.source.file.Close()
}

// Name is what messages call the file.
func (t *Table) Name() string { return t.name }

// Headers returns the columns' names. That of an unnamed column is empty.
func (t *Table) Headers() []string { return slices.Clone(t.names) }

// NeedAllCells must precede a pass that uses Row.Cells.
func (t *Table) NeedAllCells() {
	for index := range t.names {
		t.needCells(index)
	}
}

// NeedContents must precede a pass that uses Row.Contents.
func (t *Table) NeedContents() { t.needsContents = true }

func (t *Table) needCells(index int) {
	if column := t.parquetColumn(index); column != nil {
		column.asked = true
	}
}

// parquetColumn is nil unless the column at an index is a Parquet file's own.
func (t *Table) parquetColumn(index int) *parquetColumn {
	if file, ok := t.format.(*parquetFile); ok && index < len(file.columns) {
		return &file.columns[index]
	}
	return nil
}

// Each calls visit with every row, from the start, and returns its first error as
// it is. The row is reused, but its texts may be kept.
func (t *Table) Each(ctx context.Context, visit func(*Row) error) error {
	label := "reading"
	if t.passes++; t.passes > 1 {
		label = fmt.Sprintf("reading, pass %d", t.passes)
	}
	p := progress.New(t.options.Progress, label)
	defer p.Finish()
	row := &Row{table: t, ctx: ctx}
	for _, c := range t.asked {
		c.sum, c.unclear = runningSum{}, unclearTimes{}
	}
	visitRow := func(line int, cells []string) error {
		row.line, row.cells, t.lastLine = line, cells, line
		for _, c := range t.asked {
			if err := row.checkCell(c); err != nil {
				return err
			}
		}
		return visit(row)
	}
	visitBatch := func(b *batch) error {
		width := len(t.names)
		row.coming = b.cells
		for i, line := range b.lines {
			if t.needsContents {
				row.contents = b.contents[i]
			}
			if err := visitRow(line, b.cells[i*width:][:width]); err != nil {
				return err
			}
			row.coming = nil
		}
		return nil
	}
	var left skipped
	var err error
	if t.isQuery() { // whose driver holds one row at a time
		left, err = t.scan(ctx, p, visitRow)
	} else {
		left, err = t.scanAhead(ctx, p, visitBatch)
	}
	if err == nil {
		t.skipped = left
	}
	return err
}

// checkCell refuses one that holds no value of any kind.
func (r *Row) checkCell(c *Column) error {
	switch cell := r.cells[c.index]; {
	case cell == uncalculated && r.table.sheet != nil:
		return r.Errorf(c, "has a formula that was never calculated; open the workbook in a spreadsheet and save it, "+
			"or write the values")
	case utf8.ValidString(cell):
		return nil
	case r.table.isQuery():
		return r.Errorf(c, "is binary; turn it into the text that the application sends, as with HEX or BIN_TO_UUID")
	default:
		return r.Errorf(c, "%.60q is not UTF-8; save the file as UTF-8", cell)
	}
}

// scan makes one pass, and names the file in errors that are not visit's own.
func (t *Table) scan(ctx context.Context, p *progress.Bar, visit visitor) (skipped, error) {
	if !t.isQuery() {
		t.scanning.Lock()
		defer t.scanning.Unlock()
	}
	var stopped error
	visit = t.withPartitions(visit)
	untilStopped := visitor(func(line int, cells []string) error {
		if stopped = ctx.Err(); stopped == nil {
			stopped = visit(line, cells)
		}
		return stopped
	})
	if t.options.Uploaded {
		untilStopped = newUploadMeter(t.packedBytes).metered(untilStopped)
	}
	left, err := t.format.scan(p, untilStopped)
	if err != nil && stopped == nil {
		err = fmt.Errorf("%s: %w", t.name, err)
	}
	return left, err
}

// Notes has Assumptions and Warnings.
func (t *Table) Notes() []string { return append(t.Assumptions(), t.Warnings()...) }

// Assumptions says what was skipped or assumed. It is complete after a whole pass.
func (t *Table) Assumptions() (notes []string) {
	for _, s := range []struct {
		n           int
		noun, where string
	}{
		{t.skipped.titleLines, "line", " above the header"},
		{t.skipped.emptyRows, "empty row", ""},
		{t.skipped.repeatedHeaders, "repeat", " of the header"},
	} {
		if s.n > 0 {
			notes = append(notes, "Skipped "+count(s.n, s.noun)+s.where+".")
		}
	}
	return append(notes, t.assumed...)
}

func (t *Table) assume(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(t.assumed, note) {
		t.assumed = append(t.assumed, note)
	}
}

func count(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}
