package document

import (
	"fmt"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

var diagonal = [][2]float64{{0, 0}, {1, 1}}

func shareAxis(label string) Axis { return Axis{Label: label, Max: 1} }

func curvesSection(r *report.Report) []Section {
	s := Section{Title: "Curves and distributions"}
	s.Charts = drawable(rocChart(r), precisionRecallChart(r), calibrationChart(r), scoresChart(r))
	return []Section{s}
}

// modelCurves gives each variant the line that points takes from its model.
func modelCurves(r *report.Report, points func(*report.Model) [][2]float64) []Series {
	return seriesByVariant(r, func(variant string) [][2]float64 {
		if m := r.Models[variant]; m != nil {
			return points(m)
		}
		return nil
	})
}

func (p operatingPoint) ringAt(x, y report.Number) Ring {
	return Ring{
		At:  [2]float64{float64(x), float64(y)},
		Tip: fmt.Sprintf("%s in %s: threshold %s", p.metric, p.variant, Setting(p.Threshold)),
	}
}

func rocChart(r *report.Report) Chart {
	curves := modelCurves(r, func(m *report.Model) [][2]float64 { return m.ROC })
	for _, p := range operatingPoints(r) {
		curves[p.arm].Rings = append(curves[p.arm].Rings, p.ringAt(p.FPR, p.Recall))
	}
	return Chart{
		Title:   "ROC",
		Caption: "Nearer the top left is better. The diagonal is chance.",
		X:       shareAxis("false positive rate"),
		Y:       shareAxis("recall"),
		Guide:   diagonal,
		Series:  curves,
	}
}

func precisionRecallChart(r *report.Report) Chart {
	curves := modelCurves(r, func(m *report.Model) [][2]float64 { return m.PrecisionRecall })
	for _, p := range operatingPoints(r) {
		curves[p.arm].Rings = append(curves[p.arm].Rings, p.ringAt(p.Recall, p.Precision))
	}
	chart := Chart{
		Title:   "Precision and recall",
		Caption: "Higher is better.",
		X:       shareAxis("recall"),
		Y:       shareAxis("precision"),
		Series:  curves,
	}
	if r.Task == string(experiments.Ranking) {
		chart.Caption = "From the top item to the whole list. Higher is better."
		chart.Y = Axis{Label: "precision", FromZero: true}
	}
	return chart
}

func calibrationChart(r *report.Report) Chart {
	bins := func(m *report.Model) (points [][2]float64) {
		for _, bin := range m.Calibration {
			points = append(points, [2]float64{bin.Score, bin.Positive})
		}
		return points
	}
	return Chart{
		Title:   "Calibration",
		Caption: "On the diagonal, a score is a true probability.",
		X:       Axis{Label: "mean score", FromZero: true},
		Y:       Axis{Label: "share of positives", FromZero: true},
		Guide:   diagonal,
		Series:  modelCurves(r, bins),
	}
}

func scoresChart(r *report.Report) Chart {
	if r.Drift == nil {
		return Chart{}
	}
	histogram := func(variant string) (points [][2]float64) {
		for bin, share := range r.Drift.Histograms[variant] {
			middle := (r.Drift.Edges[bin] + r.Drift.Edges[bin+1]) / 2
			points = append(points, [2]float64{middle, 100 * share})
		}
		return points
	}
	return Chart{
		Title:   "Score distribution",
		Caption: "All served predictions, labelled or not.",
		X:       Axis{Label: "score"},
		Y:       Axis{Label: "% of predictions", FromZero: true},
		Series:  seriesByVariant(r, histogram),
	}
}
