package reporting

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Reweighted is what came of a change of weights, or would come. After a dry run the Experiment has the stored version's number.
type Reweighted struct {
	Experiment experiments.Experiment
	Moved      float64
	Warning    string
}

// Reweight makes a change of weights, or only tries it.
func (r *Reporter) Reweight(ctx context.Context, request catalog.Request, change experiments.Reweighting, dryRun bool) (done Reweighted, err error) {
	var before experiments.Experiment
	step := r.Backdated(ctx, change.At, func(e experiments.Experiment, now time.Time) (next experiments.Experiment, err error) {
		before = e
		if next, done.Moved, err = e.Reweight(change, now); err != nil || change.At.IsZero() {
			return next, err
		}
		// Units that this service enrolled before then move with their buckets, as at any other change.
		units, err := r.enrolledSince(ctx, e, time.Time{})
		if err == nil && units > 0 {
			next, done.Moved, err = e.Reweight(experiments.Reweighting{Weights: change.Weights, Add: change.Add}, change.At)
		}
		return next, err
	})
	if dryRun {
		done.Experiment, err = r.Catalog.Try(ctx, request, step)
		done.Experiment.Version = before.Version
	} else {
		done.Experiment, err = r.Catalog.Change(ctx, request, "reweight", step)
	}
	if err == nil {
		done.Warning = r.Warning(ctx, before, done.Experiment)
	}
	return done, err
}

// Backdated guards a step that takes effect at a past time, unless that is zero: this service must have enrolled nobody since.
func (r *Reporter) Backdated(ctx context.Context, at time.Time, step catalog.Step) catalog.Step {
	return func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
		next, err := step(e, now)
		if err != nil || at.IsZero() {
			return next, err
		}
		units, err := r.enrolledSince(ctx, e, at)
		if err != nil || units == 0 {
			return next, err
		}
		return next, &experiments.Error{Field: "at", Conflict: true, Message: fmt.Sprintf(
			"this service has enrolled units since %s (%s of them), so that past cannot be changed; leave at out to act now", at.UTC().Format(time.RFC3339), report.Count(int(units)))}
	}
}

// enrolledSince counts the units that this service has enrolled in the latest phase.
func (r *Reporter) enrolledSince(ctx context.Context, e experiments.Experiment, since time.Time) (uint64, error) {
	opened, err := r.whenOpened(ctx, e.Key, e.Phase)
	if err != nil {
		return 0, err
	}
	// No decision here can precede the request that opened the phase, so earlier exposures were loaded from elsewhere.
	if earliest := opened.Add(-time.Duration(plan.Skew)); since.Before(earliest) {
		since = earliest
	}
	behind, err := r.Settle(ctx, r.Now())
	if err != nil {
		return 0, err
	}
	if len(behind) > 0 {
		return 0, fmt.Errorf("cannot tell whether units were enrolled since then: events have not been shipped by %s", behind[0])
	}
	return r.Warehouse.Enrolled(ctx, e.Key, e.Phase, since)
}

// whenOpened returns when a phase was asked for, which for a backdated one is after its start.
func (r *Reporter) whenOpened(ctx context.Context, key string, phase int) (opened time.Time, err error) {
	history, err := r.Catalog.History(ctx, key)
	for _, entry := range slices.Backward(history) {
		var version struct{ Phase int }
		if err := json.Unmarshal(entry.Experiment, &version); err != nil || version.Phase < phase {
			return opened, err
		}
		opened = entry.Time
	}
	return opened, err
}
