package document

import (
	"fmt"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// watchMark stands in the segment's column of a watch's rows.
const watchMark = "(watch)"

// signsOf says what a watch announces beside its verdict, for a heading.
func signsOf(v report.Verdict) (all []string) {
	words := map[report.Sign]string{
		report.Drifting: "answers drift", report.NoExposures: "logging stopped",
		report.Unjudged: "no longer judged", report.NewBaseline: "new baseline",
	}
	for _, sign := range v.Signs {
		all = append(all, words[sign])
	}
	return all
}

func datesText(d report.Dates) string {
	if d.From == d.Through {
		return d.From
	}
	return d.From + " to " + d.Through
}

// watchSection sets each watched metric against its baseline.
func watchSection(r *report.Report) []Section {
	if r.Watch == nil {
		return nil
	}
	s := Section{
		Title: r.Control + " against its baseline",
		Table: NewTable("metric", "baseline", "last week", "diff", loneIntervalName(r), "margin", ""),
	}
	var notes sharedNotes
	for _, m := range r.Watch.Metrics {
		row := watchedRow(r, m)
		s.Rows = append(s.Rows, row)
		s.Table.Add(Text(m.Name+roleMarks[m.Role]), row.ControlValue, row.Value, row.Diff, row.Shown.Interval,
			Figure(m.Margin), row.Signal)
		notes.add(row.Note, m.Name)
		s.Charts = append(s.Charts, drawable(watchChart(m))...)
	}
	s.Notes = notes.sentences()
	if a := r.Watch.Answers; a != nil && a.Baseline != nil && a.Week.Counts != nil {
		row := factRow(r, watchMark, a.Week.Through, "(psi)", r.Control)
		row.Value = Figure(a.PSI)
		s.Rows = append(s.Rows, row)
		s.Notes = append(s.Notes, fmt.Sprintf("The answers of %s differ from those of %s by a PSI of %s.",
			datesText(a.Week.Dates), datesText(a.Baseline.Dates), row.Value))
	}
	return []Section{s}
}

func watchedRow(r *report.Report, m report.WatchedMetric) Row {
	row := factRow(r, watchMark, m.Week.Through, m.Name, r.Control)
	row.Role, row.Better, row.Units = m.Role, m.Better, Count(m.Week.Units)
	row.Value, row.ValueInterval = Figure(m.Week.Value), Interval(Figure, m.Week.CI)
	row.ControlValue, row.Diff, row.Shown.Interval = undefined, Diff(m.Diff), Interval(Diff, m.CI)
	row.Signal, row.Guardrail.Margin = Signal(m.State), Figure(m.Margin)
	if m.Baseline == nil {
		return row
	}
	row.ControlValue = Figure(m.Baseline.Value)
	row.Note = datesText(m.Week.Dates) + " against " + datesText(m.Baseline.Dates)
	if p := m.Baseline.Prevalence; p != nil {
		row.Note += ", both with " + report.Percent(*p) + " positives"
	}
	return row
}

// watchChart is empty until a metric has two points.
func watchChart(m report.WatchedMetric) Chart {
	if len(m.Days) < 2 {
		return Chart{}
	}
	weeks := Series{Name: "the seven days up to each date", Style: 1}
	for _, day := range m.Days {
		x := dateNumber(day.Through)
		weeks.Points = append(weeks.Points, [2]float64{x, float64(day.Value)})
		weeks.Band = append(weeks.Band, [3]float64{x, day.CI[0], day.CI[1]})
		weeks.Tips = append(weeks.Tips,
			fmt.Sprintf("%s: %s (%s)", day.Through, Figure(day.Value), Interval(Figure, day.CI)))
	}
	chart := Chart{
		Title: m.Name + ", day by day", Wide: true,
		X: Axis{Dates: true}, Y: Axis{Label: m.Name}, Series: []Series{weeks},
	}
	if m.Baseline == nil || !m.Margin.Defined() {
		return chart
	}
	across := func(y report.Number) [][2]float64 {
		return [][2]float64{{weeks.Points[0][0], float64(y)}, {weeks.Points[len(weeks.Points)-1][0], float64(y)}}
	}
	limit := m.Baseline.Value - m.Margin
	if m.Better == string(experiments.Lower) {
		limit = m.Baseline.Value + m.Margin
	}
	chart.Series = append(chart.Series,
		Series{Name: "baseline", Points: across(m.Baseline.Value)},
		Series{Name: "margin", Style: 2, Points: across(limit)})
	return chart
}

// watchFacts gives the first watched metric, or the first that has degraded.
func watchFacts(r *report.Report) (facts []Fact) {
	for _, m := range r.Watch.Metrics {
		if m.Baseline != nil && m.Diff.Defined() && (facts == nil || m.State == report.Degraded) {
			detail := "the baseline is " + Figure(m.Baseline.Value).String()
			facts = []Fact{{Label: m.Name, Value: Figure(m.Week.Value).String(), Detail: detail}}
		}
		if m.State == report.Degraded {
			break
		}
	}
	return append(facts,
		Fact{Label: "Units", Value: Count(r.Units()).String(), Detail: "in the last closed week"},
		Fact{Label: "Days", Value: Count(r.Days).String(), Detail: "in " + report.Percent(r.Watch.Share) + " of units"})
}
