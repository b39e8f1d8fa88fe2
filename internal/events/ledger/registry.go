package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

const siteName = "warehouse"

const storeTimeout = 2 * time.Second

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
	site, err = store.GetJSON[warehouse.Site](ctx, r.Store, stateFolder, siteName)
	if errors.Is(err, store.ErrNotFound) {
		return site, r.MayCreate(), nil
	}
	return site, false, err
}

// Record implements warehouse.Registry. The first release's rows are taken as they stand, once.
func (r Registry) Record(ctx context.Context, site warehouse.Site, ofFirstRelease warehouse.Counts) error {
	if len(ofFirstRelease) > 0 {
		adopted := Entry{Writer: "the first release", Until: r.Now().UTC(), Rows: ofFirstRelease}
		adopted.Origin = warehouse.FromUnknown
		if err := putFirst(ctx, r.Store, entriesFolder, entryName(agelessShelf, 0), adopted); err != nil {
			return err
		}
	}
	return store.PutJSON(ctx, r.Store, stateFolder, siteName, site)
}

// putFirst stores a document unless there is one.
func putFirst(ctx context.Context, s store.Store, folder, name string, value any) error {
	document, err := json.Marshal(value)
	if err == nil {
		err = s.Swap(ctx, folder, name, nil, document)
	}
	if errors.Is(err, store.ErrStale) {
		return nil
	}
	return err
}

// Upgrade implements warehouse.Registry.
func (r Registry) Upgrade(ctx context.Context, run func(context.Context, []warehouse.OldRun) error) error {
	return store.WithLease(ctx, r.Store, "warehouse-upgrade", func(ctx context.Context) error {
		if err := MoveRunsToEntries(ctx, r.Store); err != nil { // a node may have started while its store was away
			return err
		}
		entries, err := (&Ledger{Store: r.Store}).readEntries(ctx, "")
		if err != nil {
			return err
		}
		var runs []warehouse.OldRun
		for _, e := range entries {
			runs = append(runs, warehouse.OldRun{Load: e.Load, Batches: e.Batches})
		}
		return run(ctx, runs)
	})
}

// gapsID is that of the entry which takes the gaps back. No load has it.
const gapsID = 1<<53 - 1

// RecordGaps implements warehouse.Registry. An earlier release could write a row's blank twice, so it takes back no
// more than is really gone.
func (r Registry) RecordGaps(ctx context.Context, gaps []warehouse.Gap) error {
	left, kept := map[warehouse.LoadID]warehouse.Counts{}, map[warehouse.LoadID]warehouse.Counts{}
	for _, g := range gaps {
		if left[g.Load] == nil {
			left[g.Load] = warehouse.Counts{}
			kept[g.Load] = warehouse.Counts{}
		}
		left[g.Load].Add(g.Stream, g.Day, g.Left)
		kept[g.Load].Add(g.Stream, g.Day, g.Kept)
	}
	entries, err := (&Ledger{Store: r.Store}).readEntries(ctx, "")
	if err != nil {
		return err
	}
	record := Entry{Load: warehouse.Load{ID: gapsID, Origin: warehouse.FromUnknown}, Writer: "the upgrade"}
	for _, e := range entries {
		taken := warehouse.Counts{}
		left[e.ID].Each(warehouse.AllRows, func(s warehouse.Stream, day, blanks int) {
			if gone := min(blanks, e.Rows[s][day]-kept[e.ID][s][day]); gone > 0 {
				taken.Add(s, day, gone)
			}
		})
		if len(taken) > 0 {
			record.Withdrew = append(record.Withdrew, warehouse.Withdrawn{Load: e.ID, Rows: taken})
		}
	}
	return putFirst(ctx, r.Store, entriesFolder, entryName(agelessShelf, gapsID), record)
}
