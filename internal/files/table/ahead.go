package table

import (
	"cmp"
	"context"
	"iter"

	"github.com/evenhand-ab/evenhand/internal/base/guard"
	"github.com/evenhand-ab/evenhand/internal/base/progress"
)

// A pass splits a file into cells on a core of its own, a few batches ahead of whoever reads them.
const (
	batchRows    = 1024
	batchBytes   = 256 << 10
	batchesAhead = 4
)

// batch is some rows, in the order of the file.
type batch struct {
	lines []int
	// cells has those of each row in turn.
	cells []string
	// contents is by row, if the table needs it.
	contents []uint64
	bytes    int
}

func (b *batch) add(line int, cells []string) {
	b.lines = append(b.lines, line)
	b.cells = append(b.cells, cells...)
	for _, cell := range cells {
		b.bytes += len(cell) + 1
	}
}

func (b *batch) isFull() bool { return len(b.lines) == batchRows || b.bytes >= batchBytes }

func (b *batch) emptied() *batch {
	return &batch{lines: b.lines[:0], cells: b.cells[:0], contents: b.contents[:0]}
}

// scanAhead is scan by batches. A fault of the file is returned only once the rows before it have been visited.
func (t *Table) scanAhead(ctx context.Context, p *progress.Bar, visit func(*batch) error) (left skipped, err error) {
	ahead, stop := context.WithCancel(ctx)
	filled, spare := make(chan *batch, batchesAhead), make(chan *batch, batchesAhead)
	for range batchesAhead {
		spare <- new(batch)
	}
	defer func() {
		stop()
		for range filled { // waits for the scan to end
		}
	}()
	var scanErr error
	var leftOut skipped
	go func() {
		defer close(filled)
		scanErr = guard.Run(func() (err error) {
			leftOut, err = t.fillBatches(ahead, p, filled, spare)
			return err
		})
	}()
	for b := range filled {
		if err := cmp.Or(ctx.Err(), visit(b)); err != nil {
			return left, err
		}
		spare <- b.emptied()
	}
	return leftOut, scanErr
}

// fillBatches never waits to send, since filled has room for all the batches that there are.
func (t *Table) fillBatches(
	ctx context.Context, p *progress.Bar, filled chan<- *batch, spare <-chan *batch,
) (skipped, error) {
	b := <-spare
	defer func() { filled <- b }()
	return t.scan(ctx, p, func(line int, cells []string) error {
		b.add(line, cells)
		if t.needsContents {
			b.contents = append(b.contents, t.contentsOf(cells))
		}
		if !b.isFull() {
			return nil
		}
		t.scanning.Unlock() // whoever reads the rows may now search a column
		defer t.scanning.Lock()
		select {
		case next := <-spare:
			filled <- b
			b = next
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

// BeginsBatch reports whether the row is the first of some that have been read ahead.
func (r *Row) BeginsBatch() bool { return r.coming != nil }

// Coming gives a column's cells in the batch that the row begins, so that a reader can fetch together what it will
// look up one by one.
func (r *Row) Coming(c *Column) iter.Seq[string] {
	return func(yield func(string) bool) {
		for at := c.index; c.table == r.table && at < len(r.coming); at += len(r.cells) {
			if !yield(trim(r.coming[at])) {
				return
			}
		}
	}
}
