package archive

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/bayes"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const priorsFolder = "priors"

// PastResult is how a treatment of a finished experiment did on one metric, at the first verdict or else in the last
// report.
type PastResult struct {
	Experiment string          `json:"experiment"`
	Phase      int             `json:"phase"`
	Date       string          `json:"date"`
	Treatment  string          `json:"treatment"`
	Decision   report.Decision `json:"decision"`
	Lift
}

// Subject is a metric by its name in its experiments or, with Use in place of that, by its name in the library.
type Subject struct{ Metric, Use string }

// PastResults returns them newest first. Each experiment gives its latest phase that has ended, and is not invalid.
func (a *Archive) PastResults(ctx context.Context) (map[Subject][]PastResult, error) {
	all := a.Catalog.View().All
	digests, err := a.Digests(ctx, all)
	hasEnded := func(_ Result, end time.Time) bool { return !end.IsZero() }
	past := map[Subject][]PastResult{}
	for i := range all {
		p := lastFinished(&all[i], digests[all[i].Key], hasEnded)
		for _, arm := range p.Result.Arms {
			for _, lift := range arm.Lifts {
				result := PastResult{all[i].Key, p.Phase, p.Result.Date, arm.Treatment, arm.Decision, lift}
				past[Subject{Metric: lift.Metric}] = append(past[Subject{Metric: lift.Metric}], result)
				if lift.Use != "" {
					past[Subject{Use: lift.Use}] = append(past[Subject{Use: lift.Use}], result)
				}
			}
		}
	}
	for _, results := range past {
		slices.SortStableFunc(results, func(a, b PastResult) int { return cmp.Compare(b.Date, a.Date) })
	}
	return past, err
}

// lastFinished is empty where no phase with lifts has finished. end is zero for a phase that is open.
func lastFinished(e *experiments.Experiment, d *Digest, hasFinished func(r Result, end time.Time) bool) PhaseDigest {
	if d == nil {
		return PhaseDigest{}
	}
	for _, p := range slices.Backward(d.Phases) {
		isUsable := p.Phase <= e.Phase && p.Verdict.Decision != report.Invalid && p.Result.hasLifts()
		if isUsable && hasFinished(p.Result, e.Phases[p.Phase-1].End) {
			return p
		}
	}
	return PhaseDigest{}
}

// liftsKnownBy returns those of the other experiments that had a verdict or had ended by a time. One that was stopped
// without a verdict counts too, or the history would hold only clear results. Each gives only its first treatment,
// since arms that share a control are not independent.
func (a *Archive) liftsKnownBy(ctx context.Context, by time.Time, key string) (map[plan.MetricID][]bayes.Lift, error) {
	all := a.Catalog.View().All
	digests, err := a.Digests(ctx, all)
	wasKnown := func(r Result, end time.Time) bool {
		return isFinal(r.Decision) && !r.AsOf.After(by) || !end.IsZero() && !end.After(by)
	}
	lifts := map[plan.MetricID][]bayes.Lift{}
	for i := range all {
		arms := lastFinished(&all[i], digests[all[i].Key], wasKnown).Result.Arms
		if arms == nil || all[i].Key == key {
			continue
		}
		for _, lift := range arms[0].Lifts {
			id := plan.MetricID{Name: lift.Metric, Kind: lift.Kind}
			lifts[id] = append(lifts[id], bayes.Lift{Value: lift.Lift, SE: lift.SE})
		}
	}
	return lifts, err
}

type metricPrior struct {
	Metric plan.MetricID `json:"metric"`
	Prior  bayes.Prior   `json:"prior"`
}

// Priors fits those of a phase to what had finished when it was started, once, so that nothing later changes them.
// A metric that is added to the phase afterwards has the declared prior.
func (a *Archive) Priors(
	ctx context.Context, e experiments.Experiment, phase int,
) (map[plan.MetricID]bayes.Prior, error) {
	frozen, err := store.GetJSON[[]metricPrior](ctx, a.Store, priorsFolder, phaseName(e.Key, phase))
	if errors.Is(err, store.ErrNotFound) {
		if frozen, err = a.fitPriors(ctx, e, phase); err == nil && !a.Now().Before(e.Phases[phase-1].Start) {
			err = store.PutJSON(ctx, a.Store, priorsFolder, phaseName(e.Key, phase), frozen)
		}
	}
	priors := map[plan.MetricID]bayes.Prior{}
	for _, p := range frozen {
		priors[p.Metric] = p.Prior
	}
	return priors, err
}

func (a *Archive) fitPriors(
	ctx context.Context, e experiments.Experiment, phase int,
) (fitted []metricPrior, err error) {
	// A backdated phase could know all that had finished when it was asked for.
	by, err := a.Catalog.WhenOpened(ctx, e.Key, phase)
	if start := e.Phases[phase-1].Start; start.After(by) {
		by = start
	}
	if err != nil {
		return nil, err
	}
	past, err := a.liftsKnownBy(ctx, by, e.Key)
	if err != nil && ctx.Err() == nil { // another experiment's damaged report must not stop this one's
		slog.Warn("the prior leaves out what cannot be read", "experiment", e.Key, "error", err)
	}
	for _, id := range plan.MetricIDs(e.Definition) {
		if lifts := past[id]; len(lifts) >= bayes.LeastHistory {
			fitted = append(fitted, metricPrior{id, bayes.Fit(lifts)})
		}
	}
	return fitted, ctx.Err()
}
