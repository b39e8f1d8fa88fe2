package catalog

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/store"
)

const appliedFolder = "applied"

// Applied returns the definition that assign apply last recorded for an experiment, as its file had it.
// Where there is none, it is the present one less its ramps, so that the first file to be applied does not undo them.
func (c *Catalog) Applied(ctx context.Context, e experiments.Experiment) (experiments.Definition, error) {
	d, err := store.GetJSON[experiments.Definition](ctx, c.Store, appliedFolder, e.Key)
	if !errors.Is(err, store.ErrNotFound) {
		return d, err
	}
	history, err := c.History(ctx, e.Key)
	d = e.Definition
	for _, entry := range history {
		for _, change := range entry.Changes {
			if change.Field == "traffic" && entry.Action != "ramp" && err == nil {
				d.Traffic = new(float64)
				err = json.Unmarshal(change.To, d.Traffic)
			}
		}
	}
	return d, err
}

// RecordApplied changes nothing in the experiment.
func (c *Catalog) RecordApplied(ctx context.Context, key string, d experiments.Definition) error {
	return store.PutJSON(ctx, c.Store, appliedFolder, key, d)
}
