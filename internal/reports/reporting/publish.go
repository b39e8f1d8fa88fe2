package reporting

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Publish makes a report and stores it under its phase and date, unless that phase had not begun. It does
// not displace one that reaches later into that day, is of a later version, or had events that have since vanished.
func (r *Reporter) Publish(ctx context.Context, e experiments.Experiment, s Scope) (*report.Report, error) {
	made, err := r.Analyse(ctx, e, s)
	if err != nil || made.Phase > plan.PhaseAt(e, made.AsOf) {
		return made, err
	}
	if err := r.keep(ctx, made); err != nil || len(made.Metrics) == 0 {
		return made, err
	}
	r.CopyResults(ctx, made.Experiment, NameOf(made))
	return made, nil
}

func (r *Reporter) keep(ctx context.Context, made *report.Report) error {
	stored, err := r.Stored(ctx, made.Experiment, NameOf(made))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if stored != nil && cmp.Or(stored.AsOf.Compare(made.AsOf), stored.Version-made.Version) > 0 {
		return nil
	}
	inFolder, name := folder(made.Experiment), NameOf(made).stored()
	if stored != nil && made.Vanished() > stored.Vanished() {
		made.Notes = append(made.Notes, "This report is not stored: the stored one of "+made.Date+" has events that have since been lost.")
		inFolder, name = withheldFolder, phaseName(made.Experiment, made.Phase)
	}
	if err := store.PutJSON(ctx, r.Store, inFolder, name, made); err != nil {
		return fmt.Errorf("store the report: %w", err)
	}
	return r.noteChange(ctx, made.Experiment, NameOf(made))
}
