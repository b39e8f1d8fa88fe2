// Package importer stores the rows of a file as events.
package importer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/ingest"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
	"github.com/evenhand-ab/evenhand/internal/files/table"
)

const (
	batchEvents = 100_000
	// batchBytes ends a batch of long rankings early.
	batchBytes = 64 << 20
)

// Request says what to import.
type Request struct {
	Path string
	Type event.Type
	// Experiment is, for outcomes, the one whose predictions, labels and time zone apply.
	Experiment string
	// Name is the outcome's name.
	Name string
	// Columns maps fields and segments to headers. An empty header means that the file lacks the field.
	Columns map[string]string
	// Time is for rows that have none.
	Time string
	// Value is that of every outcome, in a file with no value column.
	Value *float64
	Table table.Options
}

// Destination is the installation that takes the events.
type Destination struct {
	View   *catalog.View
	Writer *ledger.Writer
	// Settle waits for nodes to ship what they had received by then, and returns those that have not.
	Settle func(context.Context, time.Time) ([]ingest.Behind, error)
}

// Import checks every row, and then stores those that are not stored yet. A bad row means that nothing is written.
func Import(ctx context.Context, to Destination, request Request) (*Summary, error) {
	f, err := open(request, to.View, to.Writer.Now())
	if err != nil {
		return nil, err
	}
	defer f.table.Close()
	if f.needsUnits() {
		if err := f.findUnits(ctx, to); err != nil {
			return nil, err
		}
	}
	stored, summary, err := f.check(ctx, to.Writer.Warehouse)
	if err != nil {
		return nil, err
	}
	if summary.Imported > 0 {
		if err := f.write(ctx, to.Writer, stored, to.Writer.Now()); err != nil {
			return nil, fmt.Errorf("%w; some rows may be stored, and importing the file again adds only the rest", err)
		}
	}
	return summary, nil
}

// check reads the whole file, and says of each of its events whether it is already stored.
func (f *file) check(ctx context.Context, w *warehouse.Warehouse) (map[warehouse.Identity]bool, *Summary, error) {
	var (
		stored = map[warehouse.Identity]bool{}
		names  = map[string]bool{}
		tally  tally
	)
	err := f.each(ctx, func(r *record) error {
		if tally.add(r); r.fate == kept {
			stored[warehouse.IdentityOf(&r.Event)], names[r.Name] = false, true
		}
		return nil
	})
	if err != nil {
		return nil, nil, fmt.Errorf("%w; nothing was imported", err)
	}
	tally.distinct = len(stored)
	err = w.Identities(ctx, f.Type, slices.Collect(maps.Keys(names)), func(identity warehouse.Identity) {
		if known, inFile := stored[identity]; inFile && !known {
			stored[identity] = true
			tally.alreadyStored++
		}
	})
	if err != nil {
		return nil, nil, err
	}
	return stored, f.summarise(&tally), nil
}

// write stores rows that share an id too: readers keep the earliest.
func (f *file) write(ctx context.Context, w *ledger.Writer, stored map[warehouse.Identity]bool, now time.Time) error {
	var (
		batch    []event.Event
		size     int
		received = now.UnixNano()
	)
	err := f.each(ctx, func(r *record) error {
		// Of two labels with one time, the one further down the file is then the later.
		r.Received, received = received, received+1
		if r.fate != kept || stored[warehouse.IdentityOf(&r.Event)] {
			return nil
		}
		if batch, size = append(batch, r.Event), size+r.size; len(batch) < batchEvents && size < batchBytes {
			return nil
		}
		full := batch
		batch, size = batch[:0], 0
		return w.Write(ctx, full)
	})
	if err != nil || len(batch) == 0 {
		return err
	}
	return w.Write(ctx, batch)
}
