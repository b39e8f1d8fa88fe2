package reporting

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/features"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/readers"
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

// Warning says what someone who changes an experiment should know, or is empty.
func (r *Reporter) Warning(ctx context.Context, before, after experiments.Experiment) string {
	if before.Phase == 0 {
		return ""
	}
	now := r.Now()
	warnings := []string{plan.Forfeit(before, after, now)}
	was, is := before.Phases[before.Phase-1].Periods, after.Phases[after.Phase-1].Periods
	switch {
	case after.Winner != before.Winner && after.Winner != "" && after.Weights()[after.Winner] == 0:
		warnings = append(warnings, after.Winner+" was dropped, and every eligible unit now gets it.")
	case after.Phase > before.Phase:
		warnings = append(warnings, BackToTheDefinition(before, after))
	case len(is) > len(was) && !is[len(is)-1].Elsewhere:
		// A store that is away has failed the change already.
		if seen, _ := readers.Of(ctx, r.Store, features.Periods); now.Sub(seen.Last) < lately {
			warnings = append(warnings, outdatedSDKs(features.Periods, seen))
		}
		warnings = append(warnings, r.heldOut(after, is[len(is)-1].Start))
		if after.Allocation == experiments.Thompson {
			warnings = append(warnings, "Thompson sampling will set the shares of the live variants again after a daily report.")
		}
	}
	return strings.Join(slices.DeleteFunc(warnings, func(warning string) bool { return warning == "" }), " ")
}

// heldOut names the experiments from which a holdout took units at a time.
func (r *Reporter) heldOut(holdout experiments.Experiment, at time.Time) string {
	var keys []string
	for _, e := range r.Catalog.View().All {
		if e.Holdout == holdout.Key && e.Phase > 0 &&
			slices.Contains(plan.WithHoldout(e, e.Phase, holdout).Phases[e.Phase-1].Changes, experiments.Change{Time: at, Field: plan.HoldoutChange}) {
			keys = append(keys, e.Key)
		}
	}
	if len(keys) == 0 {
		return ""
	}
	return "A larger control in this holdout takes enrolled units from their variant in " + strings.Join(keys, ", ") + ", which dilutes any effect there."
}

// BackToTheDefinition is the Warning on restarting a phase that was reweighted, or empty.
func BackToTheDefinition(before, after experiments.Experiment) string {
	if len(before.Phases[before.Phase-1].Periods) == 0 {
		return ""
	}
	warning, was, is := "The new phase has the weights of the definition, not those that the last one ended with.", before.Weights(), after.Weights()
	back := slices.DeleteFunc(slices.Sorted(maps.Keys(was)), func(key string) bool { return was[key] > 0 || is[key] == 0 })
	if len(back) > 0 {
		warning += " That brings back what was dropped: " + strings.Join(back, ", ") + "."
	}
	return warning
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
	opened, err := r.whenOpened(ctx, e)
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

// whenOpened returns when the latest phase was asked for, which for a backdated one is after its start.
func (r *Reporter) whenOpened(ctx context.Context, e experiments.Experiment) (opened time.Time, err error) {
	history, err := r.Catalog.History(ctx, e.Key)
	for _, entry := range slices.Backward(history) {
		var version struct{ Phase int }
		if err := json.Unmarshal(entry.Experiment, &version); err != nil || version.Phase != e.Phase {
			return opened, err
		}
		opened = entry.Time
	}
	return opened, err
}
