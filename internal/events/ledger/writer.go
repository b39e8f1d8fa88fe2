package ledger

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// maxNames ends a run whose entry, which is written again after each insert, has grown large.
const maxNames = 2000

// Writer inserts events and counts them. It is for one goroutine at a time.
//
// A failed insert may have left some of its rows, and its retry repeats them. So a failure
// ends the run: the rows of a run's counted batches are then exactly those that it counts.
type Writer struct {
	Store     store.Store
	Warehouse *warehouse.Warehouse
	// Name says who writes, for people.
	Name string
	// Import, if set, marks its runs, so that they can be retracted together.
	Import string
	Now    func() time.Time

	run *Run
	// unpublished holds the runs of which the store has an older count, oldest first.
	unpublished []*Run
}

// NewImportID returns a value for Import.
func NewImportID() string { return fmt.Sprintf("%012x", rand.Uint64N(1<<48)) }

// Insert stores events. Publish must follow.
func (w *Writer) Insert(ctx context.Context, events []event.Event) error {
	if len(events) == 0 {
		return nil
	}
	now, run := w.Now().UTC(), w.run
	if run == nil || warehouse.Day(now.UnixNano()) != warehouse.Day(run.From.UnixNano()) || run.Batches == warehouse.MaxNumber || len(run.Rows) > maxNames {
		run = &Run{ID: 1 + rand.Uint64N(warehouse.MaxRun), Writer: w.Name, Import: w.Import, From: now, Rows: warehouse.Counts{}}
	}
	w.run = nil
	if err := w.Warehouse.Insert(ctx, warehouse.Batch{Run: run.ID, Number: run.Batches + 1}, events); err != nil {
		return err
	}
	w.run, run.Batches, run.Until = run, run.Batches+1, now
	latest := int64(0)
	for i := range events {
		latest = max(latest, events[i].Time)
		run.Rows.Add(events[i].StoredName(), warehouse.Day(events[i].Time), 1)
	}
	if at := time.Unix(0, latest).UTC(); at.After(run.Latest) {
		run.Latest = at
	}
	if last := len(w.unpublished) - 1; last < 0 || w.unpublished[last] != run {
		w.unpublished = append(w.unpublished, run)
	}
	return nil
}

// Publish brings the ledger up to date. After an error, the next call does.
func (w *Writer) Publish(ctx context.Context) error {
	for len(w.unpublished) > 0 {
		if err := store.PutJSON(ctx, w.Store, Folder, w.unpublished[0].name(), w.unpublished[0]); err != nil {
			return fmt.Errorf("write the ledger: %w", err)
		}
		w.unpublished = w.unpublished[1:]
	}
	return nil
}

// Write is Insert and then Publish.
func (w *Writer) Write(ctx context.Context, events []event.Event) error {
	return errors.Join(w.Insert(ctx, events), w.Publish(ctx))
}
