package document

import (
	"strconv"
	"time"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// periodsSection is for a phase whose weights have changed, or may.
func periodsSection(r *report.Report) []Section {
	s := Section{
		Title: "Shares by period",
		Table: NewTable(append([]string{"period", "from", "new units"}, variantKeys(r)...)...),
	}
	for _, p := range r.Periods {
		from := p.Start.Format(time.DateOnly + " 15:04 UTC")
		cells := []Cell{Text(strconv.Itoa(p.Period)), Text(from), Count(p.AllUnits())}
		s.Table.Add(append(cells, shareCells(r, p.Shares)...)...)
		for _, v := range r.Variants {
			row := factRow(r, "(period)", p.Start.Format(time.RFC3339), "share", v.Key)
			row.Units = Count(p.Units[v.Key])
			row.Value = Percent(p.Shares[v.Key])
			s.Rows = append(s.Rows, row)
		}
	}
	if len(r.Periods) > 0 {
		s.Notes = []string{"Units are weighted so that both sides of a comparison have the same mix of periods."}
		s.Charts = drawable(sharesChart(r))
	}
	if t := r.Thompson; t != nil {
		s.Lines = []string{"Thompson sampling. " + t.Reason + " The verdict does not read them."}
		if t.Next != nil {
			s.Table.Add(append([]Cell{Text("next"), {}, {}}, shareCells(r, t.Next)...)...)
		}
	}
	return []Section{s}
}

func shareCells(r *report.Report, shares map[string]float64) (cells []Cell) {
	for _, v := range r.Variants {
		if shares[v.Key] > 0 {
			cells = append(cells, Percent(shares[v.Key]))
		} else {
			cells = append(cells, Text("-"))
		}
	}
	return cells
}

func sharesChart(r *report.Report) Chart {
	steps := func(variant string) (points [][2]float64) {
		for i, p := range r.Periods {
			end := r.AsOf
			if i+1 < len(r.Periods) {
				end = r.Periods[i+1].Start
			}
			if share := 100 * p.Shares[variant]; share > 0 {
				points = append(points, [2]float64{dayNumber(p.Start), share}, [2]float64{dayNumber(end), share})
			}
		}
		return points
	}
	return Chart{
		Wide:   true,
		X:      Axis{Dates: true},
		Y:      Axis{Label: "share of new units, %", FromZero: true},
		Series: seriesByVariant(r, steps),
	}
}
