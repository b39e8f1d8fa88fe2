package analysis

import "github.com/evenhand-ab/evenhand/metrics"

type binarySample struct {
	scores            []float64
	labels, predicted []bool
}

func (s *binarySample) add(o *Output, t *Truth) {
	s.scores, s.predicted, s.labels = append(s.scores, o.Score), append(s.predicted, o.Positive), append(s.labels, t.Value == 1)
}

func (s *binarySample) pick(rows []int32) sample {
	return &binarySample{pick(s.scores, rows), pick(s.labels, rows), pick(s.predicted, rows)}
}

func (s *binarySample) measure(m *measurement) {
	decisions := metrics.Decisions{Units: m.units, Labels: s.labels, Predicted: s.predicted}
	m.record("accuracy", higher, decisions.Accuracy())
	m.record("balanced_accuracy", higher, decisions.BalancedAccuracy())
	m.record("precision", higher, decisions.Precision())
	m.record("recall", higher, decisions.Recall())
	m.record("f1", higher, decisions.F1())
	m.record("fpr", lower, decisions.FPR())
	// Over unlabelled predictions too: a blocked payment is a positive that never gets a label.
	m.record("positive_rate", neutral|labelFree, shareOfCounted(m.tallies, func(t tally) int32 { return t.positive }))

	scores := metrics.Scores{Units: m.units, Labels: s.labels, Scores: s.scores}
	sweep := scores.Sweep()
	m.record("auc", higher, sweep.AUC())
	m.record("average_precision", higher, sweep.AveragePrecision())
	m.record("log_loss", lower, scores.LogLoss())
	m.record("brier", lower, scores.Brier())
}
