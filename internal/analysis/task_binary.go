package analysis

import (
	"sync"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

const curvePoints = 150

type binarySample struct {
	scores            []float64
	labels, predicted []bool
}

func (s *binarySample) add(o *Output, t *Truth) {
	s.scores, s.predicted, s.labels = push(s.scores, o.Score), push(s.predicted, o.Positive), push(s.labels, t.Value == 1)
}

func (s *binarySample) pick(rows []int32) sample {
	return &binarySample{pick(s.scores, rows), pick(s.labels, rows), pick(s.predicted, rows)}
}

func (s *binarySample) label(row int) float64 { return float64(oneIf(s.labels[row])) }

func (s *binarySample) measure(m *measurement) {
	decisions := metrics.Decisions{Units: m.units, Labels: s.labels, Predicted: s.predicted}
	scores := metrics.Scores{Units: m.units, Labels: s.labels, Scores: s.scores}
	sweep := sync.OnceValue(scores.Sweep)
	if !m.plan.DecidingOnly {
		m.beside(func() { sweep() })
	}
	m.start("accuracy", higher, decisions.Accuracy)
	m.start("balanced_accuracy", higher, decisions.BalancedAccuracy)
	m.start("precision", higher, decisions.Precision)
	m.start("recall", higher, decisions.Recall)
	m.start("f1", higher, decisions.F1)
	m.start("fpr", lower, decisions.FPR)
	// Over unlabelled predictions too: a blocked payment is a positive that never gets a label.
	m.record("positive_rate", neutral|labelFree, shareOfCounted(m.tallies, func(t tally) int32 { return t.positive }))
	// These four are listed here and started last, so that no core waits for the sort.
	auc, ap := m.reserve("auc", higher), m.reserve("average_precision", higher)
	var elevenPoint, area *result
	if m.depth >= allMetrics {
		elevenPoint, area = m.reserve("ap_11point", higher), m.reserve("ap_interpolated", higher)
	}
	m.start("log_loss", lower, scores.LogLoss)
	m.start("brier", lower, scores.Brier)
	m.settleBeside(auc, func() metrics.Estimate { return sweep().AUC() })
	m.settleBeside(ap, func() metrics.Estimate { return sweep().AveragePrecision() })
	if m.depth < allMetrics {
		return
	}
	if m.plan.wants(elevenPoint.name) || m.plan.wants(area.name) {
		m.beside(func() {
			first, second := sweep().InterpolatedAP()
			m.settle(elevenPoint, first)
			m.settle(area, second)
		})
	}
	m.start("ece", lower|descriptive, scores.ECE)
	if m.depth == withDetails && len(s.labels) > 0 {
		describeBinary(m, decisions, scores, sweep())
	}
}

func describeBinary(m *measurement, decisions metrics.Decisions, scores metrics.Scores, sweep *metrics.Sweep) {
	confusion := decisions.Confusion()
	m.model = &report.Model{Confusion: &report.Confusion{Classes: []string{"0", "1"}, Counts: [][]int{confusion[0][:], confusion[1][:]}}}
	if confusion[0] != [2]int{} && confusion[1] != [2]int{} {
		m.model.Thresholds = make([]report.Threshold, 2)
		m.beside(func() { m.model.Thresholds[0] = threshold(report.BestF1, 0, sweep.BestF1()) })
		m.beside(func() {
			m.model.Thresholds[1] = threshold(report.RecallAtFPR, m.plan.MaxFPR, sweep.BestRecall(m.plan.MaxFPR))
		})
	}
	m.model.ROC, m.model.PrecisionRecall = sweep.ROC(curvePoints), sweep.PrecisionRecall(curvePoints)
	for _, bin := range scores.Calibration() {
		m.model.Calibration = append(m.model.Calibration, report.CalibrationBin{Score: bin.MeanScore, Positive: bin.PositiveShare, Predictions: bin.Rows})
	}
}

func threshold(goal string, maxFPR float64, a metrics.Advice) report.Threshold {
	rates := func(r metrics.Rates) report.Rates {
		return report.Rates{Precision: report.Number(r.Precision), Recall: report.Number(r.Recall), F1: report.Number(r.F1), FPR: report.Number(r.FPR)}
	}
	return report.Threshold{Goal: goal, MaxFPR: maxFPR, Threshold: report.Number(a.Threshold), Fitted: rates(a.Fitted), CrossValidated: rates(a.CrossValidated)}
}
