package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/report"
)

// conclude writes the metrics and the verdict into r.
func (p *Plan) conclude(r *report.Report, findings []*finding, blocked blocks) {
	r.Format, r.Control, r.Task, r.Alpha, r.Paired = report.Format, p.Variants[0].Key, string(p.Task), p.Alpha, p.Paired
	if r.Sequential = p.Schedule != nil; r.Sequential {
		r.Days = math.Floor(p.Schedule.Days*100) / 100
	}
	if treatments := len(p.Variants) - 1; treatments > 1 {
		shownAlso := map[bool]string{true: ", and so are the sequential intervals"}[r.Sequential]
		r.Notes = append(r.Notes, fmt.Sprintf("With %d treatments, the verdict and the words better and worse are at alpha/%[1]d%s.", treatments, shownAlso))
	}
	r.Metrics = shown(findings)
	secondary := slices.DeleteFunc(slices.Clone(r.Metrics), func(m report.Metric) bool { return m.Role != "" })
	adjustP(secondary)
	dropChanceSignals(secondary, p.Alpha)
	r.Verdict = judge{p, findings, blocked}.verdict(r.Health)
}

type judge struct {
	*Plan
	findings []*finding
	blocked  blocks
}

// standing is where one treatment stands. It has won when nothing is lost or open.
type standing struct {
	key              string
	bound            float64 // the least gain in the primary that the data allow
	lost, open, good []string
	broken           []string
	// growth is how many times today's units would settle what is open, if the estimates hold; 0 if unknown.
	growth float64
}

func (j judge) find(name string) *finding {
	if i := slices.IndexFunc(j.findings, func(f *finding) bool { return f.Name == name }); i >= 0 {
		return j.findings[i]
	}
	return nil
}

func (j judge) verdict(health []report.Check) report.Verdict {
	for _, c := range health {
		if c.Status == report.Fail {
			return report.Verdict{Decision: report.Invalid, Reason: fmt.Sprintf("The %s check fails, so the comparison cannot be trusted. %s", c.Check, c.Message)}
		}
	}
	if j.find(j.Primary) == nil || len(j.Variants) < 2 {
		how := "decision.primary"
		if j.Schedule == nil {
			how = "--primary"
		}
		return report.Verdict{Decision: report.None, Reason: "No primary metric is named, so there is no recommendation. Name one with " + how + "."}
	}
	var v report.Verdict
	var alive []standing
	var losses []string
	for arm := 1; arm < len(j.Variants); arm++ {
		s := j.standing(arm)
		if len(s.broken) > 0 {
			if v.Broken == nil {
				v.Broken = map[string][]string{}
			}
			v.Broken[s.key] = s.broken
		}
		if len(s.lost) > 0 {
			losses = append(losses, s.lost...)
		} else {
			alive = append(alive, s)
		}
	}
	if len(alive) == 0 {
		v.Decision, v.Reason = report.Rollback, strings.Join(losses, " ")
		return v
	}
	// Winners first, then by conservative bound. An unknown bound sorts last.
	best := slices.MaxFunc(alive, func(a, b standing) int {
		return cmp.Or(cmp.Compare(min(len(b.open), 1), min(len(a.open), 1)), cmp.Compare(a.bound, b.bound))
	})
	var outlook string
	if v.Decision, outlook = j.decide(best); v.Decision == report.Ship {
		v.Variant = best.key
	}
	v.Reason = strings.TrimSpace(strings.Join(slices.Concat(best.good, best.open, []string{outlook}), " "))
	return v
}

func (j judge) decide(best standing) (decision report.Decision, outlook string) {
	won, s := len(best.open) == 0, j.Schedule
	switch {
	case won && (s == nil || s.Days >= float64(s.MinDays)):
		return report.Ship, ""
	case s == nil:
		return report.Inconclusive, j.unitsOutlook(best)
	case s.Days >= float64(s.MaxDays):
		return report.Inconclusive, fmt.Sprintf("The planned %d days are over.", s.MaxDays)
	case s.DaysToFirstClose > 0:
		return report.Continue, "The first windows close in " + days(s.DaysToFirstClose) + "."
	case s.Ended:
		return report.Continue, fmt.Sprintf("The phase has ended with %s counted, so only late outcomes can change this; restart it to learn more.", days(s.Days))
	case won:
		return report.Continue, fmt.Sprintf("It needs another %s to reach min_days (%d).", days(float64(s.MinDays)-s.Days), s.MinDays)
	}
	return report.Continue, j.unitsOutlook(best)
}

func (j judge) standing(arm int) standing {
	s := standing{key: j.Variants[arm].Key, bound: math.NaN(), growth: 1}
	f := j.find(j.Primary)
	gain, c := f.gains[arm], f.Comparisons[s.key]
	figures := fmt.Sprintf("%s, interval %s", report.Signed(float64(c.Diff)), f.asDifference(gain))
	if why := f.cannotDecide(arm, j.Plan); why != "" {
		s.leaveOpen(why, 0)
	} else {
		switch s.bound = gain[0]; {
		case gain[1] < 0:
			s.lost = append(s.lost, fmt.Sprintf("%s is worse than %s on %s (%s).", s.key, j.Variants[0].Key, f.Name, figures))
		case gain[0] > 0:
			s.good = append(s.good, fmt.Sprintf("%s is better than %s on %s (%s).", s.key, j.Variants[0].Key, f.Name, figures))
		default:
			s.leaveOpen(fmt.Sprintf("%s is not shown to be better or worse on %s (%s).", s.key, f.Name, figures), j.growthToClear(f, arm, 0))
		}
	}
	j.noteBlock(&s, f)
	for _, g := range j.Guardrails {
		j.guard(&s, arm, g)
	}
	return s
}

func (j judge) guard(s *standing, arm int, g experiments.Guardrail) {
	f := j.find(g.Metric)
	j.noteBlock(s, f)
	if why := f.cannotDecide(arm, j.Plan); why != "" {
		s.leaveOpen("Guardrail: "+why, 0)
		return
	}
	size, show := math.Abs(f.estimates[0].Value), report.Figure
	var margin float64
	if g.Margin != nil {
		margin, show = *g.Margin*size, func(harm float64) string { return report.Percent(harm / size) }
	} else {
		margin = *g.AbsoluteMargin
	}
	switch gain := f.gains[arm]; {
	case gain[1] < -margin:
		s.broken = append(s.broken, f.Name)
		s.lost = append(s.lost, fmt.Sprintf("%s breaks the guardrail %s: it is worse by at least %s, and the margin is %s.", s.key, f.Name, show(-gain[1]), show(margin)))
	case gain[0] > -margin:
		s.good = append(s.good, fmt.Sprintf("The guardrail %s holds: harm beyond %s is ruled out.", f.Name, show(margin)))
	default:
		s.leaveOpen(fmt.Sprintf("The guardrail %s is still open: harm beyond %s is ruled out so far, and the margin is %s.", f.Name, show(-gain[0]), show(margin)),
			j.growthToClear(f, arm, -margin))
	}
}

func (j judge) noteBlock(s *standing, f *finding) {
	var warning string
	if f.Kind == report.ModelKind {
		warning = j.blocked.model
	}
	if f.traits&labelFree == 0 {
		warning = cmp.Or(warning, j.blocked.labelled)
	}
	if warning != "" {
		s.leaveOpen(fmt.Sprintf("%s cannot decide to ship under the %s warning.", f.Name, warning), 0)
	}
}

func (s *standing) leaveOpen(why string, growth float64) {
	if !slices.Contains(s.open, why) {
		s.open = append(s.open, why)
	}
	if growth == 0 || s.growth == 0 {
		s.growth = 0
	} else {
		s.growth = max(s.growth, growth)
	}
}

// cannotDecide says why the metric decides nothing for this treatment, or is empty.
func (f *finding) cannotDecide(arm int, p *Plan) string {
	for _, side := range []int{0, arm} {
		switch e, key := f.estimates[side], p.Variants[side].Key; {
		case e.Units == 0 && f.traits&labelFree == 0:
			return fmt.Sprintf("%s is waiting for labels in %s.", f.Name, key)
		case math.IsNaN(e.Value):
			return fmt.Sprintf("%s is undefined in %s: %s.", f.Name, key, e.Note)
		case e.Units < minUnits:
			return fmt.Sprintf("%s needs %d units in each arm, and %s has %d.", f.Name, minUnits, key, e.Units)
		case e.Events < minEvents:
			return fmt.Sprintf("%s needs %d events of the rarer kind in each arm, and %s has %d.", f.Name, minEvents, key, e.Events)
		}
	}
	if math.IsNaN(f.gains[arm][0]) {
		return f.Name + " does not vary between units, so it has no interval."
	}
	return ""
}

// asDifference turns a gain back into treatment minus control.
func (f *finding) asDifference(gain [2]float64) report.Interval {
	if f.traits&lower != 0 {
		return report.Interval{-gain[1], -gain[0]}
	}
	return gain
}
