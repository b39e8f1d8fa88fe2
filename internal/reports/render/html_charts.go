package render

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

var diagonal = [][2]float64{{0, 0}, {1, 1}}

func shareAxis(label string) Axis { return Axis{Label: label, Max: 1} }

// overlaid gives each variant a line, in the style that it has in every chart.
func overlaid(r *report.Report, points func(variant string) [][2]float64) (series []Series) {
	for i, v := range r.Variants {
		series = append(series, Series{Name: v.Key, Style: i, Points: points(v.Key)})
	}
	return series
}

func modelCharts(r *report.Report) []Chart {
	curves := func(points func(*report.Model) [][2]float64) []Series {
		return overlaid(r, func(variant string) [][2]float64 {
			if m := r.Models[variant]; m != nil {
				return points(m)
			}
			return nil
		})
	}
	precisionRecall := Chart{
		Title: "Precision and recall", Caption: "Higher is better.", X: shareAxis("recall"), Y: shareAxis("precision"),
		Series: withOperatingPoints(r, curves(func(m *report.Model) [][2]float64 { return m.PrecisionRecall }),
			func(p *report.OperatingPoint) (x, y report.Number) { return p.Recall, p.Precision }),
	}
	if r.Task == string(experiments.Ranking) {
		precisionRecall.Caption, precisionRecall.Y = "From the top item to the whole list. Higher is better.", Axis{Label: "precision", FromZero: true}
	}
	return drawable(Chart{
		Title: "ROC", Caption: "Nearer the top left is better. The diagonal is chance.",
		X: shareAxis("false positive rate"), Y: shareAxis("recall"), Guide: diagonal,
		Series: withOperatingPoints(r, curves(func(m *report.Model) [][2]float64 { return m.ROC }),
			func(p *report.OperatingPoint) (x, y report.Number) { return p.FPR, p.Recall }),
	}, precisionRecall, Chart{
		Title: "Calibration", Caption: "On the diagonal, a score is a true probability.",
		X: Axis{Label: "mean score", FromZero: true}, Y: Axis{Label: "share of positives", FromZero: true}, Guide: diagonal,
		Series: curves(calibrationPoints),
	}, scoresChart(r))
}

func withOperatingPoints(r *report.Report, curves []Series, place func(*report.OperatingPoint) (x, y report.Number)) []Series {
	eachValue(r, func(metric string, variant int, v report.Value) {
		if p := v.OperatingPoint; p != nil {
			x, y := place(p)
			curves[variant].Rings = append(curves[variant].Rings, Ring{[2]float64{float64(x), float64(y)}, fmt.Sprintf("%s in %s: threshold %.6g", metric, r.Variants[variant].Key, p.Threshold)})
		}
	})
	return curves
}

func calibrationPoints(m *report.Model) (points [][2]float64) {
	for _, bin := range m.Calibration {
		points = append(points, [2]float64{bin.Score, bin.Positive})
	}
	return points
}

func scoresChart(r *report.Report) Chart {
	if r.Drift == nil {
		return Chart{}
	}
	return Chart{
		Title: "Score distribution", Caption: "All served predictions, labelled or not.",
		X: Axis{Label: "score"}, Y: Axis{Label: "% of predictions", FromZero: true},
		Series: overlaid(r, func(variant string) (points [][2]float64) {
			for bin, share := range r.Drift.Histograms[variant] {
				points = append(points, [2]float64{(r.Drift.Edges[bin] + r.Drift.Edges[bin+1]) / 2, 100 * share})
			}
			return points
		}),
	}
}

func driftChart(r *report.Report) Chart {
	if r.Drift == nil {
		return Chart{}
	}
	chance := map[float64]float64{}
	series := overlaid(r, func(variant string) (points [][2]float64) {
		if days := r.Drift.Days[variant]; len(days) > 1 {
			for _, day := range days {
				x := dayNumber(day.Date)
				points, chance[x] = append(points, [2]float64{x, day.PSI}), max(chance[x], day.ChancePSI)
			}
		}
		return points
	})
	var band [][3]float64
	for _, x := range slices.Sorted(maps.Keys(chance)) {
		if chance[x] > 0 {
			band = append(band, [3]float64{x, 0, chance[x]})
		}
	}
	chart := Chart{Title: "Each day against the first", Wide: true, X: Axis{Dates: true}, Y: Axis{Label: "PSI", FromZero: true}, Series: series}
	if band != nil {
		chart.Title, chart.Series[0].Band = chart.Title+", over the band that chance gives", band
	}
	return chart
}

// dailyBlock gives each treatment a chart of its own on one scale, since overlaid bands cannot be told apart.
func dailyBlock(r *report.Report) block {
	if r.Daily == nil || len(r.Daily.Days) < 2 {
		return block{}
	}
	var charts []Chart
	var series []Series
	for i, treatment := range r.Treatments() {
		series = append(series, dailySeries(r, treatment, i+1))
	}
	var days []float64
	for _, s := range series {
		for _, p := range s.Points {
			days = append(days, p[0])
		}
	}
	looks := finalLookSeries(r)
	for _, look := range looks {
		for _, edge := range look.Band {
			days = append(days, edge[0])
		}
	}
	x, y := Axis{Dates: true}.fitted(days), dailyAxis(slices.Concat(series, looks))
	for i, s := range series {
		charts = append(charts, Chart{Wide: len(series) == 1, X: x, Y: y, Series: []Series{s, looks[i]}, Guide: [][2]float64{{x.Min, 0}, {x.Max, 0}}})
	}
	good := "above"
	if m := r.Metric(r.Daily.Metric); m != nil && m.Better == string(experiments.Lower) {
		good = "below"
	}
	note := fmt.Sprintf("Each point is what that day's report said, on all data until then. The band is its interval (%s): better means wholly %s zero.", intervalName(r), good)
	if look := r.FinalLook; look != nil && look.Status == report.Ahead {
		note += " The final look, at the end of " + look.Date + ", will have a narrower one."
	}
	return block{Charts: drawable(charts...), Section: Section{Title: r.Daily.Metric + ", day by day", Notes: []string{note}}}
}

// finalLookSeries gives each treatment a bar for the final look's interval. They are empty until it is taken.
func finalLookSeries(r *report.Report) []Series {
	const halfWidth = 0.2 // in days
	series, parts := make([]Series, len(r.Treatments())), lookParts(r)
	for i, treatment := range r.Treatments() {
		if parts == nil || parts[0].Metric(r.Daily.Metric) == nil || !slices.Contains(parts[0].Treatments(), treatment) {
			continue
		}
		look, x := parts[0], dayNumber(r.FinalLook.Date)
		d := look.Metric(r.Daily.Metric).Comparisons[treatment].Difference
		if interval := look.Interval(d); interval.Defined() {
			series[i] = Series{
				Name: intervalName(look.Report), Scatter: true, Points: [][2]float64{{x, float64(d.Diff)}},
				Band: [][3]float64{{x - halfWidth, interval[0], interval[1]}, {x + halfWidth, interval[0], interval[1]}},
				Tips: []string{fmt.Sprintf("Final look, %s: %s (%s)", r.FinalLook.Date, report.Signed(float64(d.Diff)), interval)},
			}
		}
	}
	return series
}

func dailySeries(r *report.Report, treatment string, style int) Series {
	s := Series{Name: treatment + " minus " + r.Control, Style: style}
	for _, day := range r.Daily.Days {
		d, measured := day.Comparisons[treatment]
		if !measured || !d.Diff.Defined() {
			continue
		}
		x, interval := dayNumber(day.Date), r.Interval(d)
		s.Points = append(s.Points, [2]float64{x, float64(d.Diff)})
		s.Tips = append(s.Tips, fmt.Sprintf("%s: %s (%s)", day.Date, report.Signed(float64(d.Diff)), interval))
		if interval.Defined() {
			s.Band = append(s.Band, [3]float64{x, interval[0], interval[1]})
		}
	}
	return s
}

// dailyAxis lets the first days' intervals run off the chart: they can be so wide that they flatten the rest.
func dailyAxis(series []Series) Axis {
	const widestShown = 4 // times the latest interval's reach from zero
	var values []float64
	for _, s := range series {
		for _, p := range s.Points {
			values = append(values, p[1])
		}
		for _, b := range s.Band {
			last := s.Band[len(s.Band)-1]
			if limit := widestShown * max(math.Abs(last[1]), math.Abs(last[2])); b[2]-b[1] <= limit {
				values = append(values, b[1], b[2])
			}
		}
	}
	return Axis{Label: "difference", FromZero: true}.fitted(values)
}
