package catalog

import (
	"context"
	"fmt"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/store"
)

const appliedFolder = "applied"

// Applied returns the definition that assign apply last recorded for an experiment, as its file had it.
// The error wraps store.ErrNotFound if there is none.
func (c *Catalog) Applied(ctx context.Context, key string) (experiments.Definition, error) {
	d, err := store.GetJSON[experiments.Definition](ctx, c.Store, appliedFolder, key)
	if err != nil {
		return d, fmt.Errorf("what was last applied to %s: %w", key, err)
	}
	return d, nil
}

// RecordApplied changes nothing in the experiment.
func (c *Catalog) RecordApplied(ctx context.Context, key string, d experiments.Definition) error {
	return store.PutJSON(ctx, c.Store, appliedFolder, key, d)
}
