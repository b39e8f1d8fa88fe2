package catalog

import (
	"context"
	"errors"
	"fmt"

	"github.com/evenhand-ab/evenhand/internal/control/store"
)

// migrationsFolder has a document for each Migration that has finished.
const migrationsFolder = "migrations"

// Migration brings documents that an earlier release stored into today's shape, which is all that readers know.
type Migration struct {
	// Name is stored once it has finished, so it must never change.
	Name string
	// Run must be safe to run again after a failure, and in several processes at once.
	Run func(context.Context, store.Store) error
}

// migrate runs the migrations that the store has not had.
func (c *Catalog) migrate(ctx context.Context) error {
	own := Migration{Name: "ramps-from-history", Run: recordRamps}
	for _, m := range append([]Migration{own}, c.Migrations...) {
		done, err := c.hasHad(ctx, m)
		if err != nil {
			return fmt.Errorf("read the store: %w", err)
		}
		if done {
			continue
		}
		err = m.Run(ctx, c.Store) // with no deadline, since a large store may take a while
		if err == nil {
			err = store.PutJSON(ctx, c.Store, migrationsFolder, m.Name, c.Now().UTC())
		}
		if err != nil {
			return fmt.Errorf("migrate the store (%s): %w", m.Name, err)
		}
	}
	return nil
}

func (c *Catalog) hasHad(ctx context.Context, m Migration) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	_, err := c.Store.Get(ctx, migrationsFolder, m.Name)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
