package document

import (
	"maps"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const driftNote = "KL and PSI are 0 for equal distributions. With no drift, PSI stays under the chance figure " +
	"19 times in 20; less often if a unit's predictions are alike."

// driftSection sets each treatment against the control, and each variant's latest day against its first.
func driftSection(r *report.Report) []Section {
	if r.Drift == nil {
		return nil
	}
	s := Section{
		Title: "Drift in predictions",
		Table: NewTable("of", "from", "KL", "KL reversed", "PSI", "by chance", ""),
		Notes: []string{driftNote},
	}
	for _, treatment := range r.Treatments() {
		if d, measured := r.Drift.Variants[treatment]; measured {
			s.Table.Add(divergenceCells(treatment, r.Control, d)...)
		}
	}
	for _, v := range r.Variants {
		if days := r.Drift.Days[v.Key]; len(days) > 1 {
			last := days[len(days)-1]
			s.Table.Add(divergenceCells(v.Key+" on "+last.Date, days[0].Date, last.Divergence)...)
		}
	}
	s.Charts = drawable(driftChart(r))
	return []Section{s}
}

func divergenceCells(of, from string, d report.Divergence) []Cell {
	cells := []Cell{Text(of), Text(from), Figure(d.KL), Figure(d.KLReverse), Figure(d.PSI)}
	switch {
	case d.ChancePSI == 0:
		return append(cells, undefined, Cell{})
	case d.PSI > d.ChancePSI:
		return append(cells, Figure(d.ChancePSI), Signal("beyond chance"))
	}
	return append(cells, Figure(d.ChancePSI), Signal("within chance"))
}

func driftChart(r *report.Report) Chart {
	chanceByDay := map[float64]float64{}
	series := seriesByVariant(r, func(variant string) (points [][2]float64) {
		if len(r.Drift.Days[variant]) < 2 {
			return nil
		}
		for _, day := range r.Drift.Days[variant] {
			x := dateNumber(day.Date)
			points = append(points, [2]float64{x, day.PSI})
			chanceByDay[x] = max(chanceByDay[x], day.ChancePSI)
		}
		return points
	})
	chart := Chart{
		Title:  "Each day against the first",
		Wide:   true,
		X:      Axis{Dates: true},
		Y:      Axis{Label: "PSI", FromZero: true},
		Series: series,
	}
	var band [][3]float64
	for _, x := range slices.Sorted(maps.Keys(chanceByDay)) {
		if chanceByDay[x] > 0 {
			band = append(band, [3]float64{x, 0, chanceByDay[x]})
		}
	}
	if band != nil {
		chart.Title += ", over the band that chance gives"
		chart.Series[0].Band = band
	}
	return chart
}
