package reporting

import (
	"context"
	"errors"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/search"
)

// Advance returns the step that opens the tuning round that the latest report proposes.
func (r *Reporter) Advance(ctx context.Context) catalog.Step {
	return func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
		latest, err := r.Stored(ctx, e.Key, Latest)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return e, err
		}
		return search.Advance(e, latest, now)
	}
}
