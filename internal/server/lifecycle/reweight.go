package lifecycle

import (
	"context"
	"fmt"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Reweight changes the weights within the phase.
// A dry run writes nothing, and its result has the stored version's number.
func (m Manager) Reweight(
	ctx context.Context, request catalog.Request, change experiments.Reweighting, dryRun bool,
) (done Result, err error) {
	done.Moved = new(float64)
	var before experiments.Experiment
	reweight := func(e experiments.Experiment, now time.Time) (next experiments.Experiment, err error) {
		before = e
		if next, *done.Moved, err = e.Reweight(change, now); err != nil || change.At.IsZero() {
			return next, err
		}
		// Units that this service enrolled before then move with their buckets, as at any other change.
		units, err := m.enrolledSince(ctx, e, time.Time{})
		if err == nil && units > 0 {
			madeHere := experiments.Reweighting{Weights: change.Weights, Add: change.Add}
			next, *done.Moved, err = e.Reweight(madeHere, change.At)
		}
		return next, err
	}
	step := m.backdated(ctx, change.At, reweight)
	if dryRun {
		done.Experiment, err = m.Catalog.Try(ctx, request, step)
		done.Experiment.Version = before.Version
	} else {
		done.Experiment, err = m.Catalog.Change(ctx, request, "reweight", step)
	}
	if err != nil {
		return Result{}, err
	}
	done.Warning = m.warning(before, done.Experiment)
	return done, nil
}

// backdated guards a step that takes effect at a past time, unless that is zero: this service must have enrolled
// nobody since.
func (m Manager) backdated(ctx context.Context, at time.Time, step catalog.Step) catalog.Step {
	return func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
		next, err := step(e, now)
		if err != nil || at.IsZero() {
			return next, err
		}
		units, err := m.enrolledSince(ctx, e, at)
		if err != nil || units == 0 {
			return next, err
		}
		return next, &experiments.Error{Field: "at", Conflict: true, Message: fmt.Sprintf(
			"this service has enrolled units since %s (%s of them), so that past cannot be changed; "+
				"leave at out to act now",
			at.UTC().Format(time.RFC3339), report.Count(int(units)))}
	}
}

// enrolledSince counts the units that this service has enrolled in the latest phase.
func (m Manager) enrolledSince(ctx context.Context, e experiments.Experiment, since time.Time) (uint64, error) {
	opened, err := m.Catalog.WhenOpened(ctx, e.Key, e.Phase)
	if err != nil {
		return 0, err
	}
	// No decision here can precede the request that opened the phase, so earlier exposures were loaded from elsewhere.
	if earliest := opened.Add(-time.Duration(plan.Skew)); since.Before(earliest) {
		since = earliest
	}
	behind, err := m.Reporter.Settle(ctx, m.Catalog.Now())
	if err != nil {
		return 0, err
	}
	if len(behind) > 0 {
		return 0, fmt.Errorf("cannot tell whether units were enrolled since then: events have not been shipped by %s",
			behind[0])
	}
	events, err := m.Reporter.Ledger.Snapshot(ctx, scan.Day(max(0, since.Unix())*1e9))
	if err != nil {
		return 0, err
	}
	defer events.Release()
	return events.Enrolled(ctx, e.Key, e.Phase, since)
}
