package analysis

import (
	"github.com/evenhand-ab/evenhand/internal/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

const curvePoints = 150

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
	if m.full {
		elevenPoint, area := sweep.InterpolatedAP()
		m.record("ap_11point", higher, elevenPoint)
		m.record("ap_interpolated", higher, area)
	}
	m.record("log_loss", lower, scores.LogLoss())
	m.record("brier", lower, scores.Brier())
	if !m.full {
		return
	}
	m.record("ece", lower|descriptive, scores.ECE())
	if len(s.labels) == 0 {
		return
	}
	confusion := decisions.Confusion()
	m.model = &report.Model{
		ROC: sweep.ROC(curvePoints), PrecisionRecall: sweep.PrecisionRecall(curvePoints),
		Confusion: &report.Confusion{Classes: []string{"0", "1"}, Counts: [][]int{confusion[0][:], confusion[1][:]}},
	}
	for _, bin := range scores.Calibration() {
		m.model.Calibration = append(m.model.Calibration, report.CalibrationBin{Score: bin.MeanScore, Positive: bin.PositiveShare, Predictions: bin.Rows})
	}
	if m.model.ROC != nil {
		m.model.Thresholds = []report.Threshold{
			threshold(report.BestF1, 0, sweep.BestF1()), threshold(report.RecallAtFPR, m.plan.MaxFPR, sweep.BestRecall(m.plan.MaxFPR)),
		}
	}
}

func threshold(goal string, maxFPR float64, a metrics.Advice) report.Threshold {
	rates := func(r metrics.Rates) report.Rates {
		return report.Rates{Precision: report.Number(r.Precision), Recall: report.Number(r.Recall), F1: report.Number(r.F1), FPR: report.Number(r.FPR)}
	}
	return report.Threshold{Goal: goal, MaxFPR: maxFPR, Threshold: report.Number(a.Threshold), Fitted: rates(a.Fitted), CrossValidated: rates(a.CrossValidated)}
}
