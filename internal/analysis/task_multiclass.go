package analysis

import (
	"cmp"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/base/dictionary"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

// maxClassesShown bounds a report. Rarer classes share a row and a column of the confusion matrix.
const maxClassesShown = 50

type multiclassSample struct {
	names             *dictionary.Dictionary
	labels, predicted []int
}

func (s *multiclassSample) add(o *Output, t *Truth) {
	label, _ := s.names.Code(t.Class)
	predicted, _ := s.names.Code(o.Class)
	s.labels, s.predicted = push(s.labels, int(label)), push(s.predicted, int(predicted))
}

func (s *multiclassSample) pick(rows []int32) sample {
	return &multiclassSample{s.names, pick(s.labels, rows), pick(s.predicted, rows)}
}

// label is never 0, since no class stands for "nothing happened".
func (s *multiclassSample) label(row int) float64 { return float64(1 + s.labels[row]) }

func (s *multiclassSample) measure(m *measurement) {
	classes := metrics.Classes{Units: m.units, Labels: s.labels, Predicted: s.predicted}
	m.record("accuracy", higher, classes.Accuracy())
	m.record("balanced_accuracy", higher, classes.BalancedAccuracy())
	m.record("macro_precision", higher, classes.MacroPrecision())
	m.record("macro_recall", higher, classes.MacroRecall())
	m.record("macro_f1", higher, classes.MacroF1())
	if m.depth == withDetails && len(s.labels) > 0 {
		m.model = s.describe(classes.PerClass())
	}
}

func (s *multiclassSample) describe(counts []metrics.ClassCount) *report.Model {
	names, order := s.names.Texts, make([]int, len(counts))
	for class := range order {
		order[class] = class
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(counts[b].Labelled-counts[a].Labelled, cmp.Compare(names[a], names[b]))
	})
	shown := order[:min(len(order), maxClassesShown)]
	slices.SortFunc(shown, func(a, b int) int { return cmp.Compare(names[a], names[b]) })

	model, place := &report.Model{Confusion: new(report.Confusion)}, make([]int, len(order))
	for i, class := range order {
		place[class] = min(i, len(shown))
	}
	for _, class := range shown {
		c := counts[class]
		model.Confusion.Classes = append(model.Confusion.Classes, names[class])
		model.Classes = append(model.Classes, report.Class{
			Class: names[class], Labelled: c.Labelled, Predicted: c.Predicted,
			Precision: report.Number(c.Precision()), Recall: report.Number(c.Recall()), F1: report.Number(c.F1()),
		})
	}
	if len(order) > len(shown) {
		model.Confusion.Classes = append(model.Confusion.Classes, "(other)")
	}
	var placed metrics.Classes
	for i, label := range s.labels {
		placed.Labels, placed.Predicted = append(placed.Labels, place[label]), append(placed.Predicted, place[s.predicted[i]])
	}
	model.Confusion.Counts = placed.Confusion()
	return model
}
