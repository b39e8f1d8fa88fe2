package document

import (
	"iter"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// eachModel goes through the variants that have details, control first.
func eachModel(r *report.Report) iter.Seq2[string, *report.Model] {
	return func(yield func(string, *report.Model) bool) {
		for _, v := range r.Variants {
			if m := r.Models[v.Key]; m != nil && !yield(v.Key, m) {
				return
			}
		}
	}
}

// operatingPoint is where a variant meets the constraint of a metric.
type operatingPoint struct {
	*report.OperatingPoint
	metric, variant string
	// arm is the variant's place in the report.
	arm int
}

func operatingPoints(r *report.Report) (points []operatingPoint) {
	for _, m := range r.Metrics {
		for arm, v := range r.Variants {
			if p := m.Values[v.Key].OperatingPoint; p != nil {
				points = append(points, operatingPoint{OperatingPoint: p, metric: m.Name, variant: v.Key, arm: arm})
			}
		}
	}
	return points
}

func operatingPointsSection(r *report.Report) []Section {
	table := NewTable("metric", "variant", "threshold", "fpr", "recall", "precision", "flagged")
	for _, p := range operatingPoints(r) {
		table.Add(
			Text(p.metric), Text(p.variant), Setting(p.Threshold),
			Figure(p.FPR), Figure(p.Recall), Figure(p.Precision), Figure(p.Flagged),
		)
	}
	const note = "Each variant needs its own threshold. To meet the constraint exactly, only a part of the rows " +
		"with just that score may be flagged. On charts, the points are rings."
	return []Section{{Title: "Operating points", Table: table, Notes: []string{note}}}
}

func thresholdsSection(r *report.Report) []Section {
	table := NewTable("variant", "goal", "threshold", "precision", "recall", "f1", "fpr")
	for variant, m := range eachModel(r) {
		for _, advice := range m.Thresholds {
			goal := "best F1"
			if advice.Goal == report.RecallAtFPR {
				goal = "most recall at FPR " + Percent(advice.MaxFPR).String()
			}
			rates := advice.CrossValidated
			table.Add(
				Text(variant), Text(goal), Figure(advice.Threshold),
				Figure(rates.Precision), Figure(rates.Recall), Figure(rates.F1), Figure(rates.FPR),
			)
		}
	}
	const note = "The rates are cross-validated over five folds of units."
	return []Section{{Title: "Threshold advice", Table: table, Notes: []string{note}}}
}

func classesSection(r *report.Report) []Section {
	table := NewTable("class", "variant", "labelled", "predicted", "precision", "recall", "f1")
	for variant, m := range eachModel(r) {
		for _, c := range m.Classes {
			table.Add(
				Text(c.Class), Text(variant), Count(c.Labelled), Count(c.Predicted),
				Figure(c.Precision), Figure(c.Recall), Figure(c.F1),
			)
		}
	}
	byClass := func(a, b []Cell) int { return strings.Compare(a[0].String(), b[0].String()) }
	slices.SortStableFunc(table.Rows, byClass)
	return []Section{{Title: "Classes", Table: table}}
}

// cocoSection has a column for each detector.
func cocoSection(r *report.Report) []Section {
	table := NewTable("measure")
	for variant, m := range eachModel(r) {
		table.Header = append(table.Header, variant)
		for i, measure := range m.COCO {
			if i == len(table.Rows) {
				table.Add(Text(measure.Name))
			}
			table.Rows[i] = append(table.Rows[i], Figure(measure.Value))
		}
	}
	return []Section{{Title: "COCO summary", Table: table}}
}
