package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

// standing is where one treatment stands. It has won when nothing is lost or open.
type standing struct {
	arm int
	key string
	// bound is the least gain in the primary that the data allow.
	bound float64
	// lost, open and good hold a sentence on each condition.
	lost, open, good []string
	broken           []string
	// shortfalls has an entry for each open condition that more units would settle.
	shortfalls []shortfall
	// atFinalLook is set when all this is as of the final look.
	atFinalLook bool
}

func (s *standing) won() bool { return len(s.lost)+len(s.open) == 0 }

func (s *standing) leaveOpen(why string) {
	if !slices.Contains(s.open, why) {
		s.open = append(s.open, why)
	}
}

// view is one way in which the verdict reads a metric for a treatment.
type view struct {
	*finding
	contrast
	// name is the metric's, with the view's where there are several.
	name string
	// rollsBack is false where the harm may come from the choice of rows, or from pooling weeks.
	rollsBack bool
	// againstHarmOnly is set where the view need not show a gain, and is passed over if it cannot decide.
	againstHarmOnly bool
}

// views lists the ways in which a metric must meet its condition.
func (j judge) views(f *finding, arm int) (views []view) {
	whole := view{finding: f, contrast: f.contrasts[arm], name: f.Name, rollsBack: !f.contrasts[arm].weeksDisagree}
	for _, served := range f.served {
		whole.name = f.Name + " over all time"
		views = append(views, view{served, served.contrasts[arm], f.Name + " " + spanViews[served.span].words, true, served.span == SurelyServedTime})
	}
	if whole.requestsDiffer {
		// A file with no dates may be sorted by score, and then its first rows mislead too.
		views = append(views, view{f.first, f.first.contrasts[arm], f.Name + " over first predictions", whole.rollsBack && (j.dated() || whole.signal == report.Worse), false})
		whole.name, whole.rollsBack = f.Name+" over all predictions", false
	}
	return append(views, whole)
}

func (j judge) standings() (all []standing) {
	for arm := 1; arm < len(j.Variants); arm++ {
		s := standing{arm: arm, key: j.Variants[arm].Key, bound: math.NaN(), atFinalLook: j.isFinalLook}
		primary := findingNamed(j.findings, j.Primary)
		if c := primary.contrasts[arm]; c.undecided == "" {
			s.bound = c.gain[0]
		}
		for _, v := range j.views(primary, arm) {
			j.weighPrimary(&s, v)
		}
		j.noteBlocks(&s, primary)
		for _, g := range j.Guardrails {
			f := findingNamed(j.findings, g.Metric)
			j.noteBlocks(&s, f)
			for _, v := range j.views(f, arm) {
				j.weighGuardrail(&s, v, g)
			}
		}
		all = append(all, s)
	}
	return all
}

func (j judge) weighPrimary(s *standing, v view) {
	figures := fmt.Sprintf("%s, interval %s", report.Signed(v.Value), report.Interval(v.signed(v.gain)))
	decisive := fmt.Sprintf("%s is %s than %s on %s (%s).", s.key, v.signal, j.Variants[0].Key, v.name, figures)
	switch {
	case v.signal == report.Worse && v.rollsBack:
		s.lost = append(s.lost, decisive)
	case v.againstHarmOnly:
	case v.undecided != "":
		s.leaveOpen(v.name + " " + v.undecided)
	case v.signal == report.Better:
		s.good = append(s.good, decisive)
	case v.signal == report.Worse:
		s.leaveOpen(decisive)
	default:
		s.fallShort(fmt.Sprintf("%s is not shown to be better or worse on %s (%s).", s.key, v.name, figures), v, 0)
	}
}

func (j judge) weighGuardrail(s *standing, v view, g experiments.Guardrail) {
	subject := "The guardrail " + v.name
	if len(j.Variants) > 2 {
		subject = "For " + s.key + ", the guardrail " + v.name
	}
	if v.undecided != "" {
		if !v.againstHarmOnly {
			j.weighUndecided(s, v, g, subject)
		}
		return
	}
	control, show := v.estimates[0].Value, report.Figure
	margin, share := *cmp.Or(g.AbsoluteMargin, new(0.0)), 0.0
	if g.Margin != nil && control != 0 {
		margin, show = *g.Margin*math.Abs(control), func(harm float64) string { return report.Percent(harm / math.Abs(control)) }
		share = v.signed([2]float64{-margin, -margin})[0] / control
	}
	v.Difference = v.AgainstMargin(share)
	switch gain := v.signed(j.deciding(v.Difference).CI); {
	case gain[1] < -margin && v.rollsBack:
		if !slices.Contains(s.broken, v.Name) {
			s.broken = append(s.broken, v.Name)
		}
		s.lost = append(s.lost, fmt.Sprintf("%s breaks the guardrail %s: it is worse by at least %s, and the margin is %s.", s.key, v.name, show(-gain[1]), show(margin)))
	case gain[0] > -margin:
		s.good = append(s.good, fmt.Sprintf(guardrailHolds, subject, show(margin)))
	case math.IsInf(gain[0], 0):
		s.fallShort(subject+" is still open: no harm is ruled out so far.", v, -margin)
	default:
		s.fallShort(fmt.Sprintf(guardrailOpen, subject, show(-gain[0]), show(margin)), v, -margin)
	}
}

const (
	guardrailHolds = "%s holds: harm beyond %s is ruled out."
	guardrailOpen  = "%s is still open: harm beyond %s is ruled out so far, and the margin is %s."
)

// weighUndecided can rule out a rare harm with no interval. It is at most the treatment's
// rate of the bad result, and at most the control's rate of the good one.
func (j judge) weighUndecided(s *standing, v view, g experiments.Guardrail, subject string) {
	switch {
	case !tooRare(v.Difference) || min(v.estimates[0].Units, v.estimates[s.arm].Units) < minUnits || math.IsNaN(v.Value):
		s.leaveOpen(subject + " " + v.undecided)
	case v.Kind != string(experiments.Conversion) || g.AbsoluteMargin == nil:
		s.leaveOpen(subject + " " + v.undecided + " A harm this rare can be ruled out as a conversion with an absolute margin.")
	default:
		side, result := s.arm, "bad"
		k, n := v.bad(side), v.estimates[side].Units
		if 2*k > n {
			side, result, n = 0, "good", v.estimates[0].Units
			k = n - v.bad(0)
		}
		bound, margin := metrics.RateBound(k, n, j.alphaPerTreatment()), report.Figure(*g.AbsoluteMargin)
		count := fmt.Sprintf(" In %s, %s of %s units had the %s result, a rate of at most %s.", j.Variants[side].Key, report.Count(k), report.Count(n), result, report.Figure(bound))
		if bound < *g.AbsoluteMargin {
			s.good = append(s.good, fmt.Sprintf(guardrailHolds, subject, margin)+count)
		} else {
			s.leaveOpen(fmt.Sprintf(guardrailOpen, subject, report.Figure(bound), margin) + count)
		}
	}
}

// bad counts an arm's units on the worse side of a conversion.
func (f *finding) bad(arm int) int {
	e := f.estimates[arm]
	converted := int(math.Round(e.Value * float64(e.Units)))
	if f.traits&lower != 0 {
		return converted
	}
	return e.Units - converted
}

// noteBlocks leaves a metric open under a warning that could have flattered it.
func (j judge) noteBlocks(s *standing, f *finding) {
	var warning string
	if f.Kind == report.ModelKind {
		warning = j.blocked.model
	}
	if f.traits&labelFree == 0 {
		warning = cmp.Or(warning, j.blocked.labelled)
	}
	if f.contrasts[s.arm].weeksDisagree {
		s.leaveOpen(f.Name + " decides nothing under the time_consistency warning.")
	}
	if warning != "" {
		s.leaveOpen(fmt.Sprintf("%s cannot decide to ship under the %s warning.", f.Name, warning))
	}
}
