package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/evenhand-ab/evenhand/internal/base/guard"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/synced"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const (
	batchEvents = 100_000
	// batchBytes ends a batch of long rankings or many attributes early.
	batchBytes = 24 << 20
	// fullEvery bounds for how long a look-back can miss a correction.
	fullEvery = 7 * day
)

// load is a pass that fills a generation.
type load struct {
	*pass
	syncer *Syncer
	// last is what reports read meanwhile, or nil.
	last *synced.Load
}

// unexpired leaves out the day that retention has reached too, of which nobody can tell what should be left.
func (p *pass) unexpired() warehouse.Range {
	r := warehouse.AllRows
	if !p.expired.IsZero() {
		r.From = warehouse.Day(p.expired.UnixNano()) + 1
	}
	return r
}

// carried is the range that a look-back leaves as it was.
func (l *load) carried() warehouse.Range {
	return warehouse.Range{From: warehouse.Day(max(0, l.expired.Unix()) * 1e9), Through: warehouse.Day(l.from.UnixNano()) - 1}
}

// lookBack sets from, unless the whole source must be read. It counts from the last sync, so a gap between two loses nothing.
func (l *load) lookBack(ctx context.Context, layout synced.Layout) error {
	if l.LookBack == 0 || l.last == nil || l.Now.Sub(l.last.Full) >= fullEvery || l.last.Layout.Digest() != layout.Digest() {
		return nil
	}
	found, err := l.syncer.Warehouse.CountGeneration(ctx, l.last.Generation, l.unexpired())
	if found >= l.last.Rows.Within(l.unexpired()) {
		l.from = l.last.Began.Add(-time.Duration(l.LookBack)).UTC().Truncate(day)
	}
	return err
}

// fill reads the next batch while ClickHouse takes the last.
func (l *load) fill(ctx context.Context) error {
	inserting, ctx := errgroup.WithContext(ctx)
	inserting.SetLimit(1)
	var batch, spare []event.Event
	size := 0
	insert := func() {
		full := batch
		inserting.Go(func() error {
			return guard.Run(func() error { return l.syncer.Warehouse.Load(ctx, l.generation, full) })
		})
		batch, spare, size = spare[:0], full, 0
	}
	l.keep = func(e *event.Event) error {
		if batch, size = append(batch, *e), size+sizeOf(e); len(batch) == batchEvents || size > batchBytes {
			insert()
		}
		return nil
	}
	err := l.read(ctx)
	if err == nil && len(batch) > 0 {
		insert()
	}
	return cmp.Or(inserting.Wait(), err)
}

func sizeOf(e *event.Event) int {
	const header = 16
	size := len(e.Unit) + len(e.Request) + len(e.Item) + len(e.ID) + len(e.Class)
	for _, item := range e.Items {
		size += header + len(item)
	}
	for _, a := range e.Attributes {
		size += 4*header + len(a.Value)
	}
	return size
}

// run returns what may be published.
func (l *load) run(ctx context.Context, layout synced.Layout, acceptDrop bool) (*synced.Load, error) {
	if err := l.fill(ctx); err != nil {
		return nil, err
	}
	w := l.syncer.Warehouse
	made := &synced.Load{Generation: l.generation, Type: l.Type, Began: l.Now, Full: l.Now, Rows: l.counts, Unknown: slices.Sorted(maps.Keys(l.Unknown)), Layout: layout}
	for _, met := range l.layouts {
		if met.table != "" {
			made.Layout.Columns = append(made.Layout.Columns, met.Columns)
		}
	}
	if !l.from.IsZero() {
		if err := l.carryInto(ctx, made); err != nil {
			return nil, err
		}
	}
	if err := l.refuseSharpDrop(made); err != nil && !acceptDrop {
		return nil, err
	}
	if err := l.eraseLatest(ctx); err != nil {
		return nil, err
	}
	found, err := w.CountGeneration(ctx, l.generation, l.unexpired())
	if expected := made.Rows.Within(l.unexpired()); err == nil && found < expected {
		err = fmt.Errorf("%s has only %s of the %s rows that it was given", w.Place(), report.Count(found), report.Count(expected))
	}
	if err == nil {
		made.Warnings, err = l.warnings(ctx, made)
	}
	return made, err
}

// errMoved has a source read in full, since the row would count at both its times.
var errMoved = errors.New("a row has moved into the look-back")

// carryInto adds the rows from before the look-back.
func (l *load) carryInto(ctx context.Context, made *synced.Load) error {
	w := l.syncer.Warehouse
	moved, err := w.Moved(ctx, l.last.Generation, l.generation, l.carried(), made.Layout.AllHave("id"))
	if moved {
		return errMoved
	}
	if err == nil {
		err = w.Carry(ctx, l.last.Generation, l.generation, l.carried())
	}
	for name, days := range l.last.Rows.Only(l.carried()) {
		for day, rows := range days {
			made.Rows.Add(name, day, rows)
		}
	}
	made.Full, made.Unknown = l.last.Full, slices.Compact(slices.Sorted(slices.Values(append(made.Unknown, l.last.Unknown...))))
	return err
}

// eraseLatest takes out the units that were erased during the load. An erasure that comes later finds their rows by itself.
func (l *load) eraseLatest(ctx context.Context) error {
	erased, err := synced.ReadErased(ctx, l.syncer.Store)
	if l.from.IsZero() { // rows that are carried may be those of an erasure that had only begun
		maps.DeleteFunc(erased, func(hash uint64, _ bool) bool { return l.erased[hash] })
	}
	for some := range slices.Chunk(slices.Collect(maps.Keys(erased)), 100_000) {
		err = errors.Join(err, l.syncer.Warehouse.EraseFrom(ctx, l.generation, some))
	}
	return err
}
