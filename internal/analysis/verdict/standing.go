package verdict

import (
	"cmp"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// standing is where one treatment stands on each condition for shipping. It has won when none is failed or open.
type standing struct {
	arm int
	key string
	// leastGain is the least gain in the primary that the data allow.
	leastGain float64
	// failed, open and met hold a sentence on each condition.
	failed, open, met []string
	// broken names the guardrails among the failed.
	broken []string
	// firm is set if one of the failed rests on no stale source.
	firm bool
	// shortfalls has an entry for each open condition that more units would settle.
	shortfalls []shortfall
	// atFinalLook is set when all this is as of the final look.
	atFinalLook bool
}

func (s *standing) won() bool { return len(s.failed)+len(s.open) == 0 }

func (s *standing) leaveOpen(why string) {
	if !slices.Contains(s.open, why) {
		s.open = append(s.open, why)
	}
}

// view is one way in which the verdict reads a metric for a treatment.
type view struct {
	*Finding
	Result
	// name is the metric's, with the view's where there are several.
	name string
	// rollsBack is false where the harm may come from the choice of rows, or from pooling weeks.
	rollsBack bool
	// againstHarmOnly is set where the view need not show a gain, and is passed over if it cannot decide.
	againstHarmOnly bool
}

// views lists the ways in which a metric must meet its condition.
func (e Evidence) views(f *Finding, arm int) (views []view) {
	whole := view{Finding: f, Result: f.Results[arm], name: f.Name, rollsBack: !f.Results[arm].WeeksDisagree}
	for _, served := range f.OverServedTime {
		whole.name = f.Name + spanWords[plan.AllTime]
		views = append(views, view{served, served.Results[arm], f.Name + spanWords[served.Span], true, served.Span == plan.SurelyServedTime})
	}
	if first := f.OverFirstPredictions; whole.RequestsDiffer {
		// A file with no dates may be sorted by score, and then its first rows mislead too.
		views = append(views, view{first, first.Results[arm], f.Name + overFirstPredictions, whole.rollsBack && (e.Dated() || whole.Signal == report.Worse), false})
		whole.name, whole.rollsBack = f.Name+overAllPredictions, false
	}
	return append(views, whole)
}

func (e Evidence) standings() (all []standing) {
	for arm := 1; arm < len(e.Variants); arm++ {
		s := standing{arm: arm, key: e.Variants[arm].Key, leastGain: math.NaN(), atFinalLook: e.Method == plan.FinalLook}
		primary := e.Findings.Named(e.Primary)
		if result := primary.Results[arm]; result.Undecided == "" {
			s.leastGain = result.gain[0]
		}
		for _, v := range e.views(primary, arm) {
			e.weighPrimary(&s, v)
		}
		e.weighCaveats(&s, primary)
		for _, g := range e.Guardrails {
			f := e.Findings.Named(g.Metric)
			e.weighCaveats(&s, f)
			for _, v := range e.views(f, arm) {
				e.weighGuardrail(&s, v, g)
			}
		}
		all = append(all, s)
	}
	return all
}

func (e Evidence) fail(s *standing, v view, why string) {
	s.failed, s.firm = append(s.failed, why), s.firm || !slices.Contains(e.Stale, v.Name)
}

func (e Evidence) weighPrimary(s *standing, v view) {
	switch says := (sentences{e.Plan, s.arm, v}); {
	case v.Signal == report.Worse && v.rollsBack:
		e.fail(s, v, says.decisive())
	case v.againstHarmOnly:
	case v.Undecided != "":
		s.leaveOpen(says.undecided())
	case v.Signal == report.Better:
		s.met = append(s.met, says.decisive())
	case v.Signal == report.Worse:
		s.leaveOpen(says.decisive())
	default:
		s.fallShort(says.notShown(), v, 0)
	}
}

func (e Evidence) weighGuardrail(s *standing, v view, g experiments.Guardrail) {
	if v.Undecided != "" {
		if !v.againstHarmOnly {
			e.weighRareHarm(s, v, g)
		}
		return
	}
	control, show := v.Control.Value, report.Figure
	margin, share := *cmp.Or(g.AbsoluteMargin, new(0.0)), 0.0
	if g.Margin != nil && control != 0 {
		margin, show = *g.Margin*math.Abs(control), func(harm float64) string { return report.Percent(harm / math.Abs(control)) }
		share = v.signed([2]float64{-margin, -margin})[0] / control
	}
	v.Difference = v.AgainstMargin(share)
	switch gain, says := v.signed(deciding(e.Plan, v.Difference).CI), (sentences{e.Plan, s.arm, v}); {
	case gain[1] < -margin && v.rollsBack:
		if !slices.Contains(s.broken, v.Name) {
			s.broken = append(s.broken, v.Name)
		}
		e.fail(s, v, says.broken(show(-gain[1]), show(margin)))
	case g.AbsoluteMargin != nil && e.Caveats.OnBlockTotals != "" && (v.Kind == string(experiments.Sum) || v.Kind == string(experiments.Count)):
		s.leaveOpen(underWarning(v.Name, e.Caveats.OnBlockTotals))
	case gain[0] > -margin:
		s.met = append(s.met, says.holds(show(margin)))
	case math.IsInf(gain[0], 0):
		s.fallShort(says.wideOpen(), v, -margin)
	default:
		s.fallShort(says.stillOpen(show(-gain[0]), show(margin)), v, -margin)
	}
}

// weighRareHarm can rule out a harm that has no interval. It is at most the treatment's
// rate of the bad result, and at most the control's rate of the good one.
func (e Evidence) weighRareHarm(s *standing, v view, g experiments.Guardrail) {
	design := e.Design.Traits()
	tooFewUnits := min(v.Control.Units, v.Estimates[s.arm].Units) < design.Least
	switch says := (sentences{e.Plan, s.arm, v}); {
	// The bound takes units to be independent, which those of a cluster are not.
	case !TooRare(v.Difference) || tooFewUnits || design.HasClusters || math.IsNaN(v.Value):
		s.leaveOpen(says.guardrailUndecided())
	case v.Kind != string(experiments.Conversion) || g.AbsoluteMargin == nil:
		s.leaveOpen(says.guardrailUndecided() + rareHarmHint)
	default:
		side, lower := s.arm, v.Traits.Has(known.Lower)
		k, n := unitsWith(v.Estimates[s.arm], lower)
		if 2*k > n {
			side = 0
			k, n = unitsWith(v.Control, !lower)
		}
		bound, margin := inference.RateBound(k, n, e.AlphaPerTreatment()), report.Figure(*g.AbsoluteMargin)
		if count := says.rareCount(side, k, n, bound); bound < *g.AbsoluteMargin {
			s.met = append(s.met, says.holds(margin)+count)
		} else {
			s.leaveOpen(says.stillOpen(report.Figure(bound), margin) + count)
		}
	}
}

// unitsWith counts an arm's units that converted, or that did not, and all. Under weights these are as many equal units as would tell the same.
func unitsWith(e inference.Estimate, converted bool) (k, n int) {
	const rounding = 1e-6
	share, units := e.Value, e.WeightedUnits()
	if !converted {
		share = 1 - share
	}
	return int(math.Ceil(share*units - rounding)), int(units + rounding)
}

// weighCaveats leaves a metric open under a warning that could have flattered it.
func (e Evidence) weighCaveats(s *standing, f *Finding) {
	var warning string
	if f.Kind == report.ModelKind {
		warning = e.Caveats.OnPredictions
	}
	if !f.Traits.Has(known.LabelFree) {
		warning = cmp.Or(warning, e.Caveats.OnLabels)
	}
	if f.Results[s.arm].WeeksDisagree {
		s.leaveOpen(weeksDisagree(f.Name))
	}
	if warning != "" {
		s.leaveOpen(underWarning(f.Name, warning))
	}
}
