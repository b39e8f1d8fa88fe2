package reporting

import (
	"context"
	"errors"
	"fmt"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const acceptedFolder = "accepted-losses"

// acceptance holds, by a loss's ID, how many events have been given up.
type acceptance map[string]int

func phaseName(key string, phase int) string { return fmt.Sprintf("%s/%d", key, phase) }

func (r *Reporter) accepted(ctx context.Context, key string, phase int) (acceptance, error) {
	accepted, err := store.GetJSON[acceptance](ctx, r.Store, acceptedFolder, phaseName(key, phase))
	if errors.Is(err, store.ErrNotFound) {
		return acceptance{}, nil
	}
	return accepted, err
}

// Accept lets the verdicts of a phase go on without the events that a report on it lacks. A further loss holds them back again.
func (r *Reporter) Accept(ctx context.Context, lacking *report.Report) error {
	accepted, err := r.accepted(ctx, lacking.Experiment, lacking.Phase)
	if err != nil {
		return err
	}
	for _, l := range lacking.Losses {
		accepted[l.ID] = l.Events
	}
	return store.PutJSON(ctx, r.Store, acceptedFolder, phaseName(lacking.Experiment, lacking.Phase), accepted)
}
