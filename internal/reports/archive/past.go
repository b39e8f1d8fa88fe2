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

// PastResult is how a finished experiment's first treatment did on one metric, at its first verdict or else its last report.
type PastResult struct {
	Experiment string          `json:"experiment"`
	Phase      int             `json:"phase"`
	Date       string          `json:"date"`
	Treatment  string          `json:"treatment"`
	Decision   report.Decision `json:"decision"`
	Lift
}

// PastResults returns, by metric and newest first, those of the experiments that had finished by a time.
// Each experiment gives its latest such phase that is not invalid.
func (a *Archive) PastResults(ctx context.Context, by time.Time) (map[string][]PastResult, error) {
	all := a.Catalog.View().All
	digests, err := a.Digests(ctx, all)
	past := map[string][]PastResult{}
	for i := range all {
		if p := lastFinished(&all[i], digests[all[i].Key], by); p != nil {
			for _, lift := range p.Result.Lifts {
				past[lift.Metric] = append(past[lift.Metric], PastResult{all[i].Key, p.Phase, p.Result.Date, p.Result.Treatment, p.Result.Decision, lift})
			}
		}
	}
	for _, results := range past {
		slices.SortStableFunc(results, func(a, b PastResult) int { return cmp.Compare(b.Date, a.Date) })
	}
	return past, err
}

func lastFinished(e *experiments.Experiment, d *Digest, by time.Time) *PhaseDigest {
	if d == nil {
		return nil
	}
	for _, p := range slices.Backward(d.Phases) {
		if p.Phase > e.Phase || p.Verdict.Decision == report.Invalid || p.Result.Lifts == nil {
			continue
		}
		// One that was stopped without a verdict counts too, or the history would hold only clear results.
		end := e.Phases[p.Phase-1].End
		if isFinal(p.Result.Decision) && !p.Result.AsOf.After(by) || !end.IsZero() && !end.After(by) {
			return &p
		}
	}
	return nil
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
	past, err := a.PastResults(ctx, by)
	if err != nil && ctx.Err() == nil { // another experiment's damaged report must not stop this one's
		slog.Warn("the prior leaves out what cannot be read", "experiment", e.Key, "error", err)
	}
	for _, id := range plan.MetricIDs(e.Definition) {
		var lifts []bayes.Lift
		for _, result := range past[id.Name] {
			if result.Kind == id.Kind && result.Experiment != e.Key {
				lifts = append(lifts, bayes.Lift{Value: result.Lift.Lift, SE: result.SE})
			}
		}
		if len(lifts) >= bayes.LeastHistory {
			fitted = append(fitted, metricPrior{id, bayes.Fit(lifts)})
		}
	}
	return fitted, ctx.Err()
}
