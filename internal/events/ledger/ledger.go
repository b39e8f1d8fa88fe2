// Package ledger keeps count, in the store, of what has been put in the warehouse, and says which of it counts.
// Evidence that lay beside the events would be lost with them.
//
// Rows come in loads. A node's Run counts as it goes. Any other load is part of a Change, which is written unseen,
// checked, and published by one write to the manifest. So are the rows that a change takes back, which a Sweep deletes
// afterwards. A reader takes a Snapshot, which has each change wholly or not at all, and can Prove that no row of it
// has gone.
package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// Ledger is the one way to an installation's events. It is safe for concurrent use, also between processes.
type Ledger struct {
	Store     store.Store
	Warehouse *warehouse.Warehouse
	Now       func() time.Time
}

const (
	// entriesFolder has a document for each Entry.
	entriesFolder = "loads"
	// stateFolder has the manifest, and the warehouse that it is about.
	stateFolder = "ledger"
)

// WarehouseFolders are those of the store that mean nothing beside another warehouse.
func WarehouseFolders() []string { return []string{entriesFolder, stateFolder, pinsFolder} }

// readOrZero returns the zero value for a document that is not there.
func readOrZero[T any](ctx context.Context, s store.Store, folder, name string) (T, error) {
	value, err := store.GetJSON[T](ctx, s, folder, name)
	if errors.Is(err, store.ErrNotFound) {
		return value, nil
	}
	return value, err
}
