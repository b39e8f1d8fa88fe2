package reporting

import (
	"context"
	"errors"
	"fmt"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Publish makes a report, and stores it under its phase and date unless keep finds a reason not to. It returns the new
// report either way.
func (r *Reporter) Publish(ctx context.Context, e experiments.Experiment, s Scope) (*report.Report, error) {
	made, err := r.Analyse(ctx, e, s)
	if err != nil {
		return made, err
	}
	if phaseHadBegun := made.Phase <= plan.PhaseAt(e, made.AsOf); !phaseHadBegun {
		return made, nil
	}
	if err := r.keep(ctx, made); err != nil {
		return made, err
	}
	if len(made.Metrics) > 0 { // the table of results has a row for each metric
		r.CopyResults(ctx, made.Experiment, NameOf(made))
	}
	return made, nil
}

// keep stores a report, in the place of any of the same phase and date. There are two exceptions. It drops a report
// that the stored one supersedes. And it withholds one that lacks events which the stored one had. The stored figures
// are then the better ones, but the new report knows of the loss, so it is kept apart for Freshest.
func (r *Reporter) keep(ctx context.Context, made *report.Report) error {
	stored, err := r.Stored(ctx, made.Experiment, NameOf(made))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	switch {
	case stored != nil && supersedes(stored, made):
		return nil
	case stored != nil && made.Vanished() > stored.Vanished():
		err = r.withhold(ctx, made)
	default:
		err = r.put(ctx, made)
	}
	if err != nil {
		return fmt.Errorf("store the report: %w", err)
	}
	return r.noteChange(ctx, made.Experiment, NameOf(made))
}

// supersedes reports whether a reaches later into its day than b or, if both are as of one time, is of a later version.
func supersedes(a, b *report.Report) bool {
	if !a.AsOf.Equal(b.AsOf) {
		return a.AsOf.After(b.AsOf)
	}
	return a.Version > b.Version
}

func (r *Reporter) withhold(ctx context.Context, made *report.Report) error {
	made.Notes = append(made.Notes,
		"This report is not stored: the stored one of "+made.Date+" has events that have since been lost.")
	return store.PutJSON(ctx, r.Store, withheldFolder, phaseName(made.Experiment, made.Phase), made)
}

// put stores a report, and forgets any that was withheld for the same date, unless that one reaches further.
func (r *Reporter) put(ctx context.Context, made *report.Report) error {
	if err := store.PutJSON(ctx, r.Store, folder(made.Experiment), NameOf(made).stored(), made); err != nil {
		return err
	}
	withheld, err := r.withheldFor(ctx, made)
	if err != nil || withheld == nil || supersedes(withheld, made) {
		return err
	}
	return r.Store.Delete(ctx, withheldFolder, phaseName(made.Experiment, made.Phase))
}
