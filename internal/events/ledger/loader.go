package ledger

import (
	"context"

	"github.com/evenhand-ab/evenhand/internal/base/guard"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

const (
	// A load's batches grow from the first size to the largest. A small one then soon has ClickHouse at work beside it,
	// and a large one leaves few parts to merge. One of 600,000 doubles the memory, and saves little CPU.
	firstBatchRows, largestBatchRows = 100_000, 250_000
	// batchBytes ends a batch of long rankings or many attributes early.
	batchBytes = 24 << 20
)

// loader fills the next batch while ClickHouse takes the last.
type loader struct {
	writer warehouse.Writer
	load   warehouse.Load
	// batches counts those that have been sent.
	batches        uint32
	filling, spare *warehouse.Batch
	// inserted is nil unless an insert is under way.
	inserted chan error
	failure  error
}

func newLoader(w warehouse.Writer, load warehouse.Load) loader {
	return loader{writer: w, load: load, filling: warehouse.NewBatch(), spare: warehouse.NewBatch()}
}

func (l *loader) add(ctx context.Context, e *event.Event) error {
	l.filling.Add(e)
	batchRows := min(firstBatchRows*int(l.batches+1), largestBatchRows)
	if l.filling.Rows() < batchRows && l.filling.Bytes() < batchBytes {
		return nil
	}
	return l.send(ctx)
}

func (l *loader) send(ctx context.Context) error {
	if err := l.wait(); err != nil || l.filling.Rows() == 0 {
		return err
	}
	full := l.filling
	l.filling, l.spare = l.spare, full
	l.filling.Reset()
	l.batches++
	l.inserted = make(chan error, 1)
	go func(number uint32, done chan<- error) {
		done <- guard.Run(func() error { return l.writer.Insert(ctx, l.load, number, full) })
	}(l.batches, l.inserted)
	return nil
}

// wait returns the first failure, once no insert is under way.
func (l *loader) wait() error {
	if l.inserted != nil {
		l.failure = <-l.inserted
		l.inserted = nil
	}
	return l.failure
}

// flush returns once all that was added is stored.
func (l *loader) flush(ctx context.Context) error {
	if err := l.send(ctx); err != nil {
		return err
	}
	return l.wait()
}
