package document

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// searchSection lists and plots the trials of a search on live traffic.
func searchSection(r *report.Report) []Section {
	search := r.Tuning
	if search == nil {
		return nil
	}
	s := Section{
		Title: "The search",
		Table: NewTable("variant", "parameters", search.Metric+" diff", "standard error", "left out"),
	}
	for _, trial := range search.Trials {
		row := trialRow(r, "(trial)", trial)
		s.Rows = append(s.Rows, row)
		s.Table.Add(Text(row.Variant), Text(trial.Settings()), row.Diff, row.DiffSE, Text(row.Note))
	}
	if best := search.Best; best != nil {
		s.Rows = append(s.Rows, trialRow(r, "(best)", *best))
		s.Lines = append(s.Lines,
			fmt.Sprintf("The best so far that broke no guardrail is %s, with %s.", best.Variant, best.Settings()))
	}
	if search.ControlIsBest {
		s.Lines = append(s.Lines,
			"Every point so far has done worse than "+r.Control+": the present settings are best.")
	}
	for _, next := range search.Next {
		s.Lines = append(s.Lines, "Proposed as "+next.Variant+": "+next.Settings()+".")
	}
	s.Charts = searchCharts(search)
	return []Section{s}
}

// trialRow has the parameters in place of a segment's value. Its note says why the trial cannot be the best.
func trialRow(r *report.Report, mark string, trial report.Trial) Row {
	row := factRow(r, mark, trial.Settings(), r.Tuning.Metric, trial.Variant)
	row.Units = Count(0) // a trial does not record them
	row.Compared = true
	row.Diff = Diff(trial.Diff)
	row.DiffSE = Figure(trial.SE)
	switch {
	case trial.Invalid:
		row.Note = "invalid round"
	case trial.Broken != nil:
		row.Note = "broke " + strings.Join(trial.Broken, ", ")
	}
	return row
}

// searchCharts plot each trial's difference by round, and against every numeric parameter.
func searchCharts(search *report.Tuning) []Chart {
	if len(search.Trials) == 0 {
		return nil
	}
	round := func(t report.Trial) (float64, bool) { return float64(t.Round), true }
	charts := []Chart{searchChart(search, "round", round)}
	for _, name := range slices.Sorted(maps.Keys(search.Trials[0].Params)) {
		charts = append(charts, searchChart(search, name, func(t report.Trial) (float64, bool) {
			x, numeric := t.Params[name].(float64)
			return x, numeric
		}))
	}
	return drawable(charts...)
}

func searchChart(search *report.Tuning, axis string, place func(report.Trial) (x float64, placed bool)) Chart {
	tried := Series{Name: "tried", Style: 1, Scatter: true}
	broke := Series{Name: "broke a guardrail", Style: 2, Scatter: true}
	last := Series{Name: "the last round", Style: 3, Scatter: true}
	for i, trial := range search.Trials {
		x, placed := place(trial)
		if !placed || trial.Invalid {
			continue
		}
		series := &tried
		if search.Last && i == len(search.Trials)-1 {
			series = &last
		} else if len(trial.Broken) > 0 {
			series = &broke
		}
		series.Points = append(series.Points, [2]float64{x, float64(trial.Diff)})
		series.Tips = append(series.Tips, fmt.Sprintf("%s, %s: %s", trial.Variant, trial.Settings(), Diff(trial.Diff)))
	}
	return Chart{
		Title:  "By " + axis,
		X:      Axis{Label: axis},
		Y:      Axis{Label: search.Metric + " difference", FromZero: true},
		Series: []Series{tried, broke, last},
	}
}
