package verdict

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// A watch is read every day for years. Where its intervals are as wide as the margin, the margin alone would let chance
// raise several alarms a year. So harm must also be this unlikely with no change at all.
const chanceOfAnyHarm = 1e-4

// LevelOf returns a lone variant's value of a metric, with what keeps it from being judged.
func (e Evidence) LevelOf(f *Finding) report.Level {
	own, shown := f.Estimates[0], f.Values[e.Variants[0].Key]
	level := report.Level{Value: shown.Value, CI: *shown.CI, Units: own.Units, Events: own.Events}
	switch least := e.Design.Traits().Least; {
	case e.IsInvalid() || e.Withholds(f.Name):
		level.Undecided = "is withheld."
	case own.Units == 0 && !f.Traits.Has(known.LabelFree):
		level.Undecided = "is waiting for labels."
	case own.Units < least:
		level.Undecided = fmt.Sprintf("needs %d units, and has %d.", least, own.Units)
	case math.IsNaN(own.Value):
		level.Undecided = "is undefined: " + own.Note + "."
	case own.Remarks().Doubt != "":
		level.Undecided = "decides nothing: it " + own.Remarks().Doubt + "."
	case own.SE == 0:
		level.CI = report.Interval{own.Value, own.Value}
	case !level.CI.Defined():
		level.Undecided = "rests on too few units."
	}
	return level
}

// Weigh fills in how a metric's week stands against its baseline, and returns a sentence on that. A guardrail keeps its
// own margin where that is the wider.
func Weigh(m *report.WatchedMetric, w *plan.Watch) string {
	none := report.Number(math.NaN())
	m.State, m.Diff, m.Margin, m.CI = report.Continue, none, none, noInterval
	if m.Week.Undecided != "" {
		return m.Name + " " + m.Week.Undecided
	}
	if m.Baseline == nil {
		return m.Name + " has no baseline yet: that takes seven closed days."
	}
	base, week := float64(m.Baseline.Value), float64(m.Week.Value)
	allowed := w.Margin * math.Abs(base)
	for _, g := range w.Definition.Decision.Guardrails {
		if g.Metric == m.Name {
			allowed = max(allowed, marginOf(g).of(base))
		}
	}
	reach := math.Hypot(m.Baseline.CI[1]-m.Baseline.CI[0], m.Week.CI[1]-m.Week.CI[0]) / 2
	m.Diff, m.Margin = report.Number(week-base), report.Number(allowed)
	m.CI = report.Interval{week - base - reach, week - base + reach}
	harm := m.Harm()
	figures := fmt.Sprintf("%s against a baseline of %s (%s, interval %s)",
		report.Figure(week), report.Figure(base), report.Signed(week-base), m.CI)
	widening := distuv.UnitNormal.Quantile(chanceOfAnyHarm/2) / distuv.UnitNormal.Quantile(plan.WatchAlpha/2)
	// Like an arm's, a week's events are also its share of the others'.
	events := max(m.Week.Events, m.Baseline.Events*m.Week.Rows/max(1, m.Baseline.Rows))
	switch {
	case harm > allowed && events < minEvents:
		return fmt.Sprintf("%s needs %d events of the rarer kind, and counts %d.", m.Name, minEvents, events)
	case harm-reach > allowed && harm > reach*widening:
		m.State = report.Degraded
		return fmt.Sprintf("%s has degraded beyond its margin of %s: it is %s.",
			m.Name, report.Figure(allowed), figures)
	}
	m.State = report.Steady
	if harm > allowed {
		return fmt.Sprintf("%s is %s, which may be beyond its margin, but is not shown to be.", m.Name, figures)
	}
	return fmt.Sprintf("%s is %s.", m.Name, figures)
}

// WatchEvidence is what a watch's verdict rests on.
type WatchEvidence struct {
	// Weeks has the evidence of the last week, for each window.
	Weeks []Evidence
	// Said follows the metrics of the report's Watch.
	Said      []string
	signs     []report.Sign
	signsSaid []string
}

// Announce adds a sign, with any sentence on it.
func (e *WatchEvidence) Announce(sign report.Sign, sentence string) {
	if !slices.Contains(e.signs, sign) {
		e.signs = append(e.signs, sign)
	}
	if sentence != "" {
		e.signsSaid = append(e.signsSaid, sentence)
	}
}

// Conclude gives a report that has its Watch and its checks a verdict.
func (e *WatchEvidence) Conclude(r *report.Report) {
	said := map[report.Decision][]string{}
	for i, m := range r.Watch.Metrics {
		said[m.State] = append(said[m.State], e.Said[i])
	}
	v := report.Verdict{Signs: e.signs}
	var holds []string
	for _, week := range e.Weeks {
		if c, failed := week.failedCheck(); failed {
			r.Verdict = report.Verdict{Decision: report.Invalid, Reason: checkFails(c)}
			return
		}
		v.HeldBy = append(v.HeldBy, week.heldBy()...)
		holds = append(holds, week.explainHolds()...)
	}
	v.HeldBy = slices.Compact(slices.Sorted(slices.Values(v.HeldBy)))
	v.Held = v.HeldBy != nil
	var ending string
	switch {
	case len(r.Watch.Metrics) == 0:
		v.Decision = report.None
		ending = "No deciding metric is a model metric, a mean, a quantile or a ratio, so there is none to watch."
	case said[report.Degraded] != nil:
		v.Decision = report.Degraded
		ending = "This compares times, not arms: it says that something has changed, and not why."
	case said[report.Continue] != nil:
		v.Decision = report.Continue
	default:
		v.Decision = report.Steady
	}
	sentences := slices.Concat(said[report.Degraded], e.signsSaid, holds, said[report.Continue], said[report.Steady])
	v.Reason = strings.TrimSpace(strings.Join(sentences, " ") + " " + ending)
	r.Verdict = v
}
