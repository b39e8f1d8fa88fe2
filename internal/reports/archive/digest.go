package archive

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const (
	digestFolder = "digests"
	// digestFormat rises with what a digest must hold. One of another format is made again.
	digestFormat = 2
)

// Digest is the little of an experiment's stored reports that is read across all experiments. It can be made again
// from them.
type Digest struct {
	Format int `json:"format"`
	// Phases has those with a report, in order.
	Phases []PhaseDigest `json:"phases"`
	// Harm is nil unless the latest harm check found some, or raised an alarm.
	Harm *Summary `json:"harm,omitempty"`
}

// PhaseDigest is of the latest report of a phase.
type PhaseDigest struct {
	Summary
	Version int     `json:"version"`
	Days    float64 `json:"days"`
	// Idle is set if it has no unit, or no more units and predictions than the report of a day before.
	Idle    bool     `json:"idle,omitempty"`
	Sources []string `json:"sources,omitempty"`
	// Result is as of the phase's first verdict or, while there is none, of the latest report.
	Result Result `json:"result"`
}

// Result is how the treatments did, in one report.
type Result struct {
	Date     string          `json:"date"`
	AsOf     time.Time       `json:"as_of"`
	Version  int             `json:"version"`
	Decision report.Decision `json:"decision"`
	Arms     []ArmResult     `json:"arms,omitempty"`
}

func (r Result) hasLifts() bool {
	return slices.ContainsFunc(r.Arms, func(arm ArmResult) bool { return arm.Lifts != nil })
}

// ArmResult is one treatment's, with its own decision.
type ArmResult struct {
	Treatment string          `json:"treatment"`
	Decision  report.Decision `json:"decision"`
	Lifts     []Lift          `json:"lifts,omitempty"`
}

// Lift is one metric's.
type Lift struct {
	Metric string `json:"metric"`
	// Use is the metric's name in the library, if it came from there.
	Use    string  `json:"use,omitempty"`
	Kind   string  `json:"kind"`
	Better string  `json:"better"`
	Lift   float64 `json:"lift"`
	SE     float64 `json:"se"`
}

// Of returns nil for a phase with no report.
func (d Digest) Of(phase int) *PhaseDigest {
	if i := slices.IndexFunc(d.Phases, func(p PhaseDigest) bool { return p.Phase == phase }); i >= 0 {
		return &d.Phases[i]
	}
	return nil
}

func isFinal(d report.Decision) bool {
	return d == report.Ship || d == report.Rollback || d == report.Inconclusive
}

// resultOf has no arms for a round that searches, which makes no comparison that anyone chose.
func resultOf(r *report.Report) Result {
	result := Result{Date: r.Date, AsOf: r.AsOf, Version: r.Version, Decision: r.Verdict.Decision}
	if r.Watch != nil || r.Verdict.Decision == report.Invalid || r.Tuning != nil && !r.Tuning.Last {
		return result
	}
	for _, treatment := range r.Treatments() {
		result.Arms = append(result.Arms, ArmResult{treatment, decisionOn(r, treatment), liftsOf(r, treatment)})
	}
	return result
}

func decisionOn(r *report.Report, treatment string) report.Decision {
	v := r.Verdict
	if len(r.Treatments()) == 1 || v.Decision == report.Rollback || v.Variant == treatment {
		return v.Decision
	}
	return cmp.Or(v.Arms[treatment].Decision, report.None)
}

// liftsOf has none for a withheld metric, which would bias the priors of later experiments, or for a triggered one,
// whose lift is over only some units.
func liftsOf(r *report.Report, treatment string) (lifts []Lift) {
	for _, m := range r.Metrics {
		c := m.Comparisons[treatment]
		if c == nil || m.Neutral || r.IsWithheld(m.Name) || m.Trigger != "" {
			continue
		}
		if se := r.LiftSE(c.Difference); c.LiftIsNearNormal() && se > 0 && c.Lift.Defined() {
			lifts = append(lifts, Lift{Metric: m.Name, Kind: m.Kind, Better: m.Better, Lift: float64(c.Lift), SE: se})
		}
	}
	return lifts
}

// noteUses finds the library's metrics in the version that was reported on, since a report does not name them.
func (a *Archive) noteUses(ctx context.Context, key string, result Result) error {
	if !result.hasLifts() {
		return nil
	}
	e, _ := a.Catalog.View().Get(key)
	e.Key = key // a view that lacks it has no version, and so history is read
	reported, err := a.Catalog.Version(ctx, e, result.Version)
	if _, isLost := errors.AsType[*catalog.VersionError](err); isLost {
		return nil
	}
	for _, arm := range result.Arms {
		for i, lift := range arm.Lifts {
			m, _ := reported.BusinessMetric(lift.Metric)
			arm.Lifts[i].Use = m.Use
		}
	}
	return err
}

// digestPhase reads no further report for a Result that known, which may be nil, has from before the changed date.
func (a *Archive) digestPhase(
	ctx context.Context, key string, phase int, known *PhaseDigest, changed string,
) (p PhaseDigest, err error) {
	names, err := a.Names(ctx, key, phase)
	if err != nil {
		return p, err
	}
	latest, err := a.Freshest(ctx, key, Name{Phase: phase})
	if err != nil {
		return p, err
	}
	p = PhaseDigest{Summary: summaryOf(latest), Version: latest.Version, Days: latest.Days, Result: resultOf(latest)}
	for _, s := range latest.Sources {
		p.Sources = append(p.Sources, s.Name)
	}
	if latest.Watch != nil { // which has no first verdict to look for, and says itself when nothing is logged
		p.Idle = slices.Contains(latest.Verdict.Signs, report.NoExposures)
		return p, nil
	}
	if p.Idle, err = a.isIdle(ctx, latest, names); err != nil {
		return p, err
	}
	if known != nil && isFinal(known.Result.Decision) && known.Result.Date < changed {
		p.Result = known.Result
		return p, nil
	}
	for _, name := range names[:len(names)-1] {
		if known != nil && name.Date < changed && name.Date <= known.Date {
			continue // it had no verdict then
		}
		earlier, err := a.Read(ctx, key, name)
		if err != nil {
			return p, err
		}
		if isFinal(earlier.Verdict.Decision) {
			p.Result = resultOf(earlier)
			break
		}
	}
	return p, a.noteUses(ctx, key, p.Result)
}

func (a *Archive) isIdle(ctx context.Context, latest *report.Report, names []Name) (bool, error) {
	const shortestDay = 23 * time.Hour
	activity := func(of *report.Report) (n int) {
		for _, v := range of.Variants {
			n += v.Units + v.LeftOut + v.Predictions + v.Pending
		}
		return n
	}
	for _, name := range slices.Backward(names[max(0, len(names)-3) : len(names)-1]) {
		earlier, err := a.Read(ctx, latest.Experiment, name)
		if err != nil {
			return false, err
		}
		if latest.AsOf.Sub(earlier.AsOf) >= shortestDay {
			return activity(latest) == activity(earlier), nil
		}
	}
	return activity(latest) == 0, nil
}

// updateDigest takes in a report that has changed, or none, and every phase that the digest lacks.
func (a *Archive) updateDigest(ctx context.Context, key string, changed Name) (updated Digest, err error) {
	err = store.UpdateJSON(ctx, a.Store, digestFolder, key, func(d *Digest) error {
		names, err := a.Names(ctx, key, 0)
		if err != nil {
			return err
		}
		updated = Digest{Format: digestFormat}
		if d.Format != digestFormat {
			*d = updated
		}
		for _, name := range slices.CompactFunc(names, func(a, b Name) bool { return a.Phase == b.Phase }) {
			p := d.Of(name.Phase)
			if p == nil || name.Phase == changed.Phase {
				made, err := a.digestPhase(ctx, key, name.Phase, p, changed.Date)
				if p = &made; err != nil {
					return err
				}
			}
			updated.Phases = append(updated.Phases, *p)
		}
		check, err := a.LastHarmCheck(ctx, key)
		if check.Report != nil {
			updated.Harm = new(summaryOf(check.Report))
		}
		*d = updated
		return err
	})
	return updated, err
}
