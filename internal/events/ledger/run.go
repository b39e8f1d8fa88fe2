package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// maxStreams ends a run whose entry, which is written again after each insert, has grown large.
const maxStreams = 2000

// Run inserts the events that a node ships, which count at once. It is for one goroutine at a time.
//
// A failed insert may have left some of its rows, and its retry repeats them. So a failure begins a new load: the rows
// of a load's counted batches are then exactly those that its entry counts.
type Run struct {
	ledger *Ledger
	writer string
	batch  *warehouse.Batch
	erased Erased

	current *Entry
	// unrecorded holds the entries of which the store has an older count, oldest first.
	unrecorded []*Entry
}

// NewRun takes the name of its writer, for people.
func (l *Ledger) NewRun(writer string) *Run {
	return &Run{ledger: l, writer: writer, batch: warehouse.NewBatch()}
}

// Insert stores events, but for those that an erasure keeps out. Record must follow.
func (r *Run) Insert(ctx context.Context, events []event.Event) error {
	if len(events) == 0 {
		return nil
	}
	r.followErasures(ctx)
	added := Entry{Rows: warehouse.Counts{}}
	r.batch.Reset()
	for i := range events {
		if e := &events[i]; !r.erased.Covers(e) {
			e.Live = true
			r.batch.Add(e)
			added.count(e)
		}
	}
	if r.batch.Rows() == 0 {
		return nil
	}
	added.Until = r.ledger.Now().UTC()
	entry := r.entryFor(&added)
	r.current = nil
	if err := r.ledger.Warehouse.Writer().Insert(ctx, entry.Load, entry.Batches+1, r.batch); err != nil {
		return err
	}
	r.current = entry
	entry.Batches++
	entry.Until = added.Until
	entry.Latest = slices.MaxFunc([]time.Time{entry.Latest, added.Latest}, time.Time.Compare)
	added.Rows.Each(warehouse.AllRows, entry.Rows.Add)
	if !slices.Contains(r.unrecorded, entry) {
		r.unrecorded = append(r.unrecorded, entry)
	}
	return nil
}

// followErasures goes on with those that it knows while the store is away. An erasure does not finish until this node
// has shipped, and recorded that.
func (r *Run) followErasures(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout/2)
	defer cancel()
	if latest, err := r.erased.updated(ctx, r.ledger.Store); err == nil {
		r.erased = latest
	}
}

// entryFor returns the current entry, if more rows can be added to it and leave it on its shelf, or else a new one.
func (r *Run) entryFor(added *Entry) *Entry {
	if e := r.current; e != nil {
		isSameDay := scan.Day(e.From.UnixNano()) == scan.Day(added.Until.UnixNano())
		if isSameDay && len(e.Rows) <= maxStreams && (e.isAgeless() || !added.isAgeless()) {
			return e
		}
	}
	load := warehouse.Load{ID: warehouse.NewLoadID(), Origin: warehouse.FromNode}
	return &Entry{Load: load, Writer: r.writer, From: added.Until, Rows: warehouse.Counts{}}
}

// Record brings the ledger up to date. After an error, the next call does.
func (r *Run) Record(ctx context.Context) error {
	for len(r.unrecorded) > 0 {
		if err := r.ledger.Enter(ctx, r.unrecorded[0]); err != nil {
			return err
		}
		r.unrecorded = r.unrecorded[1:]
	}
	return nil
}
