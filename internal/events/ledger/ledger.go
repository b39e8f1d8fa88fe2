// Package ledger keeps count, in the store, of what has been put in the warehouse.
// Evidence that lay beside the events would be lost with them.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// Folder holds the runs, and the warehouse that they went to. None of it means anything beside another warehouse.
const Folder = "ledger"

// Runs are named by the date on which they began, and these two sort after them all.
const adoptedName, siteName = "adopted", "warehouse"

// Run counts the rows of one writer's inserts, all of which succeeded.
type Run struct {
	ID      uint64 `json:"id"`
	Batches uint32 `json:"batches"`
	// Writer names who made it.
	Writer string `json:"writer"`
	// Import is the batch in an import's summary, or empty.
	Import string    `json:"import,omitempty"`
	From   time.Time `json:"from"`
	Until  time.Time `json:"until"`
	// Latest is the latest time of an event. From and Until are by the writer's clock.
	Latest time.Time        `json:"latest,omitzero"`
	Rows   warehouse.Counts `json:"rows"`
}

func (r *Run) name() string { return fmt.Sprintf("%s/%010x", r.From.UTC().Format(time.DateOnly), r.ID) }

// Registry is the warehouse.Registry of a store.
type Registry struct {
	Store store.Store
	Now   func() time.Time
	// MayCreate says whether this process may make an empty database the store's first warehouse.
	MayCreate func() bool
	// Adopting takes whichever warehouse is given.
	Adopting bool
}

// Known implements warehouse.Registry.
func (r Registry) Known(ctx context.Context) (site warehouse.Site, mayCreate bool, err error) {
	if r.Adopting {
		return site, true, nil
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if site, err = store.GetJSON[warehouse.Site](ctx, r.Store, Folder, siteName); errors.Is(err, store.ErrNotFound) {
		return site, r.MayCreate(), nil
	}
	return site, false, err
}

const storeTimeout = 2 * time.Second

// Record implements warehouse.Registry. The first release's rows are taken as they stand, once.
func (r Registry) Record(ctx context.Context, site warehouse.Site, unbatched warehouse.Counts) error {
	adopted, err := store.GetJSON[Run](ctx, r.Store, Folder, adoptedName)
	if errors.Is(err, store.ErrNotFound) || err == nil && len(adopted.Rows) == 0 {
		err = store.PutJSON(ctx, r.Store, Folder, adoptedName, Run{Writer: "the first release", Until: r.Now().UTC(), Rows: unbatched})
	}
	if err != nil {
		return err
	}
	return store.PutJSON(ctx, r.Store, Folder, siteName, site)
}

// Read returns the runs that have rows in a range.
func Read(ctx context.Context, s store.Store, r warehouse.Range) (runs []Run, err error) {
	names, err := s.Names(ctx, Folder)
	if err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	// A run ends with its day, and no event is more than a day ahead.
	earliest := time.Unix(0, 0).UTC().AddDate(0, 0, r.From-2).Format(time.DateOnly)
	for _, name := range names {
		if name < earliest || name == siteName {
			continue
		}
		run, err := store.GetJSON[Run](ctx, s, Folder, name)
		if err != nil {
			return nil, fmt.Errorf("read the ledger's entry %s: %w", name, err)
		}
		if run.Rows.Within(r) > 0 {
			runs = append(runs, run)
		}
	}
	return runs, nil
}

// Shortfall is rows of a run that the warehouse no longer has.
type Shortfall struct {
	Run
	Missing, Of int
}

// Reconcile sets runs against what the warehouse holds of a range. Read them before
// the events that they are to vouch for, and reconcile after: a loss in between then shows.
func Reconcile(ctx context.Context, w *warehouse.Warehouse, r warehouse.Range, runs []Run) (shortfalls []Shortfall, err error) {
	if len(runs) == 0 {
		return nil, nil
	}
	latest := make([]warehouse.Batch, len(runs))
	for i, run := range runs {
		latest[i] = warehouse.Batch{Run: run.ID, Number: run.Batches}
	}
	found, err := w.CountRuns(ctx, r, latest)
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		if expected := run.Rows.Within(r); found[run.ID] < expected {
			shortfalls = append(shortfalls, Shortfall{run, expected - found[run.ID], expected})
		}
	}
	return shortfalls, nil
}
