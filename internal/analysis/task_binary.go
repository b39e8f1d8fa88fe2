package analysis

import (
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const curvePoints = 150

type binaryTask struct{ *plan.Plan }

func (t binaryTask) columns() int {
	if t.HasAmounts {
		return int(accumulate.Amount) + 1
	}
	return int(accumulate.Decision) + 1
}

func (t binaryTask) encode(row []float64, _ *Part, o *plan.Output, r *plan.Request) {
	row[accumulate.Answer], row[accumulate.Truth], row[accumulate.Decision] = o.Score, r.Truth.Value, accumulate.Indicator(o.Positive)
	if t.HasAmounts {
		row[accumulate.Amount] = r.Amount
	}
}

func (t binaryTask) models(arms []accumulate.Table) func(int) model {
	return func(arm int) model {
		rows := accumulate.NewBinary(arms[arm])
		if c := t.Costs; c != nil {
			rows.Costs = [4]float64{c.TN, *c.FP, *c.FN, c.TP}
		}
		return model{byName(rows.Fit), func() *report.Model { return t.describe(rows) }}
	}
}

func (t binaryTask) describe(rows *accumulate.Binary) *report.Model {
	confusion, sweep := rows.Confusion(), rows.Sweep()
	m := &report.Model{Confusion: &report.Confusion{Classes: []string{"0", "1"}, Counts: [][]int{confusion[0][:], confusion[1][:]}}}
	if m.ROC, m.PrecisionRecall = sweep.Curves(curvePoints); m.ROC != nil {
		advice := sweep.Advise(accumulate.BestF1, accumulate.BestRecall(t.MaxFPR))
		m.Thresholds = []report.Threshold{threshold(report.BestF1, 0, advice[0]), threshold(report.RecallAtFPR, t.MaxFPR, advice[1])}
	}
	for _, bin := range rows.Calibration() {
		m.Calibration = append(m.Calibration, report.CalibrationBin{Score: bin.MeanScore, Positive: bin.PositiveShare, Predictions: bin.Rows})
	}
	return m
}

func threshold(goal string, maxFPR float64, a accumulate.Advice) report.Threshold {
	rates := func(r accumulate.Rates) report.Rates {
		return report.Rates{Precision: report.Number(r.Precision), Recall: report.Number(r.Recall), F1: report.Number(r.F1), FPR: report.Number(r.FPR)}
	}
	return report.Threshold{Goal: goal, MaxFPR: maxFPR, Threshold: report.Number(a.Threshold), Fitted: rates(a.Fitted), CrossValidated: rates(a.CrossValidated)}
}
