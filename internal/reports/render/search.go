package render

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

func searchSection(r *report.Report) Section {
	t := r.Tuning
	if t == nil {
		return Section{}
	}
	s := Section{Title: "The search", Table: [][]string{{"variant", "parameters", t.Metric + " diff", "standard error", "left out"}}}
	for _, trial := range t.Trials {
		s.Table = append(s.Table, []string{trial.Variant, trial.Settings(), report.Signed(float64(trial.Diff)), figure(trial.SE), leftOut(trial)})
	}
	if best := t.Best; best != nil {
		s.Lines = []string{fmt.Sprintf("The best so far that broke no guardrail is %s, with %s.", best.Variant, best.Settings())}
	}
	for _, next := range t.Next {
		s.Lines = append(s.Lines, "Proposed as "+next.Variant+": "+next.Settings()+".")
	}
	return s
}

// leftOut says why a trial cannot be the best, or is empty.
func leftOut(t report.Trial) string {
	switch {
	case t.Invalid:
		return "invalid round"
	case t.Broken != nil:
		return "broke " + strings.Join(t.Broken, ", ")
	}
	return ""
}

// searchRows has a row for each trial and one for the best, with the parameters in place of a segment's value.
func searchRows(r *report.Report) (rows []metricRows) {
	add := func(segment string, t report.Trial) {
		none := report.Number(math.NaN())
		noInterval := report.Interval{math.NaN(), math.NaN()}
		rows = append(rows, metricRows{segment, t.Settings(), []report.Metric{{
			Name: r.Tuning.Metric, Values: map[string]report.Value{t.Variant: {Value: none, SE: none, Note: leftOut(t)}, r.Control: {Value: none}},
			Comparisons: map[string]*report.Comparison{t.Variant: {Difference: report.Difference{Diff: t.Diff, SE: t.SE, CI: noInterval, P: none, Lift: none, LiftCI: noInterval}}},
		}}, []report.Variant{{Key: t.Variant}}})
	}
	if r.Tuning == nil {
		return nil
	}
	for _, t := range r.Tuning.Trials {
		add("(trial)", t)
	}
	if r.Tuning.Best != nil {
		add("(best)", *r.Tuning.Best)
	}
	return rows
}

// searchBlock plots each arm's difference by round, and against every numeric parameter.
func searchBlock(r *report.Report) block {
	b := plain(searchSection(r))
	if r.Tuning == nil || len(r.Tuning.Trials) == 0 {
		return b
	}
	b.Folded = false
	charts := []Chart{searchChart(r.Tuning, "round", func(t report.Trial) (float64, bool) { return float64(t.Round), true })}
	for _, name := range slices.Sorted(maps.Keys(r.Tuning.Trials[0].Params)) {
		charts = append(charts, searchChart(r.Tuning, name, func(t report.Trial) (float64, bool) {
			x, numeric := t.Params[name].(float64)
			return x, numeric
		}))
	}
	b.Charts = drawable(charts...)
	return b
}

func searchChart(search *report.Tuning, axis string, place func(report.Trial) (float64, bool)) Chart {
	series := []Series{{Name: "tried", Style: 1}, {Name: "broke a guardrail", Style: 2}, {Name: "the last round", Style: 3}}
	for i, t := range search.Trials {
		s := &series[min(len(t.Broken), 1)]
		if search.Last && i == len(search.Trials)-1 {
			s = &series[2]
		}
		if x, placed := place(t); placed && !t.Invalid {
			s.Scatter, s.Points = true, append(s.Points, [2]float64{x, float64(t.Diff)})
			s.Tips = append(s.Tips, fmt.Sprintf("%s, %s: %s", t.Variant, t.Settings(), report.Signed(float64(t.Diff))))
		}
	}
	return Chart{Title: "By " + axis, X: Axis{Label: axis}, Y: Axis{Label: search.Metric + " difference", FromZero: true}, Series: series}
}
