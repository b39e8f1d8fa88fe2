package archive

import (
	"context"
	"errors"
	"fmt"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const acceptedFolder = "accepted-losses"

func phaseName(key string, phase int) string { return fmt.Sprintf("%s/%d", key, phase) }

// Accepted has, by a loss's ID, how many events have been given up in a phase.
func (a *Archive) Accepted(ctx context.Context, key string, phase int) (map[string]int, error) {
	accepted, err := store.GetJSON[map[string]int](ctx, a.Store, acceptedFolder, phaseName(key, phase))
	if errors.Is(err, store.ErrNotFound) {
		return map[string]int{}, nil
	}
	return accepted, err
}

// Accept lets the verdicts of a phase go on without the events that a report on it lacks. A further loss holds them back again.
func (a *Archive) Accept(ctx context.Context, lacking *report.Report) error {
	accepted, err := a.Accepted(ctx, lacking.Experiment, lacking.Phase)
	if err != nil {
		return err
	}
	for _, l := range lacking.Losses {
		accepted[l.ID] = l.Events
	}
	return store.PutJSON(ctx, a.Store, acceptedFolder, phaseName(lacking.Experiment, lacking.Phase), accepted)
}
