package archive

import (
	"context"
	"errors"
	"fmt"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Keep stores a report under its phase and date, unless keep finds a reason not to, and copies it for dashboards.
func (a *Archive) Keep(ctx context.Context, made *report.Report) error {
	if err := a.keep(ctx, made); err != nil {
		return err
	}
	if len(made.Metrics) > 0 { // the table of results has a row for each metric
		a.CopyResults(ctx, made.Experiment, NameOf(made))
	}
	return nil
}

// keep stores a report, in the place of any of the same phase and date. There are two exceptions. It drops a report
// that the stored one supersedes. And it withholds one that lacks events which the stored one had. The stored figures
// are then the better ones, but the new report knows of the loss, so it is kept apart for Freshest.
func (a *Archive) keep(ctx context.Context, made *report.Report) error {
	stored, err := a.Stored(ctx, made.Experiment, NameOf(made))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	switch {
	case stored != nil && supersedes(stored, made):
		return nil
	case stored != nil && made.Vanished() > stored.Vanished():
		err = a.withhold(ctx, made)
	default:
		err = a.put(ctx, made)
	}
	if err != nil {
		return fmt.Errorf("store the report: %w", err)
	}
	return a.noteChange(ctx, made.Experiment, NameOf(made))
}

// supersedes reports whether a reaches later into its day than b or, if both are as of one time, is of a later version.
func supersedes(a, b *report.Report) bool {
	if !a.AsOf.Equal(b.AsOf) {
		return a.AsOf.After(b.AsOf)
	}
	return a.Version > b.Version
}

func (a *Archive) withhold(ctx context.Context, made *report.Report) error {
	made.Notes = append(made.Notes,
		"This report is not stored: the stored one of "+made.Date+" has events that have since been lost.")
	return store.PutJSON(ctx, a.Store, withheldFolder, phaseName(made.Experiment, made.Phase), made)
}

// put stores a report, and forgets any that was withheld for the same date, unless that one reaches further.
func (a *Archive) put(ctx context.Context, made *report.Report) error {
	if err := store.PutJSON(ctx, a.Store, folder(made.Experiment), NameOf(made).stored(), made); err != nil {
		return err
	}
	withheld, err := a.withheldFor(ctx, made)
	if err != nil || withheld == nil || supersedes(withheld, made) {
		return err
	}
	return a.Store.Delete(ctx, withheldFolder, phaseName(made.Experiment, made.Phase))
}
