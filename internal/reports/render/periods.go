package render

import (
	"math"
	"strconv"
	"time"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// periodsSection is for a phase whose weights have changed, or may.
func periodsSection(r *report.Report) Section {
	s := Section{Title: "Shares by period", Table: [][]string{{"period", "from", "new units"}}}
	for _, v := range r.Variants {
		s.Table[0] = append(s.Table[0], v.Key)
	}
	addRow := func(shares map[string]float64, cells ...string) {
		for _, v := range r.Variants {
			if cells = append(cells, "-"); shares[v.Key] > 0 {
				cells[len(cells)-1] = report.Percent(shares[v.Key])
			}
		}
		s.Table = append(s.Table, cells)
	}
	for _, p := range r.Periods {
		addRow(p.Shares, strconv.Itoa(p.Period), p.Start.Format(time.DateOnly+" 15:04 UTC"), report.Count(p.AllUnits()))
	}
	if len(r.Periods) > 0 {
		s.Notes = []string{"Units are weighted so that both sides of a comparison have the same mix of periods."}
	}
	if t := r.Thompson; t != nil {
		if s.Lines = []string{"Thompson sampling. " + t.Reason + " The verdict does not read them."}; t.Next != nil {
			addRow(t.Next, "next", "", "")
		}
	}
	return s
}

func periodsBlock(r *report.Report) block {
	b := plain(periodsSection(r))
	if len(r.Periods) == 0 {
		return b
	}
	day := func(t time.Time) float64 { return float64(t.Unix()) / secondsPerDay }
	chart := Chart{Wide: true, X: Axis{Dates: true}, Y: Axis{Label: "share of new units, %", FromZero: true}}
	for arm, v := range r.Variants {
		steps := Series{Name: v.Key, Style: arm}
		for i, p := range r.Periods {
			end := r.AsOf
			if i+1 < len(r.Periods) {
				end = r.Periods[i+1].Start
			}
			if share := 100 * p.Shares[v.Key]; share > 0 {
				steps.Points = append(steps.Points, [2]float64{day(p.Start), share}, [2]float64{day(end), share})
			}
		}
		chart.Series = append(chart.Series, steps)
	}
	b.Charts, b.Folded = drawable(chart), false
	return b
}

func periodRows(r *report.Report) (rows []metricRows) {
	for _, p := range r.Periods {
		share := report.Metric{Name: "share", Values: map[string]report.Value{}}
		for _, v := range r.Variants {
			share.Values[v.Key] = report.Value{Value: report.Number(p.Shares[v.Key]), SE: report.Number(math.NaN()), Units: p.Units[v.Key]}
		}
		rows = append(rows, metricRows{segment: "(period)", value: p.Start.Format(time.RFC3339), metrics: []report.Metric{share}})
	}
	return rows
}
