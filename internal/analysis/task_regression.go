package analysis

import "github.com/evenhand-ab/evenhand/metrics"

const trimmedShare = 0.01

type regressionSample struct{ truth, predicted []float64 }

func (s *regressionSample) add(o *Output, t *Truth) {
	s.truth, s.predicted = push(s.truth, t.Value), push(s.predicted, o.Score)
}

func (s *regressionSample) pick(rows []int32) sample {
	return &regressionSample{pick(s.truth, rows), pick(s.predicted, rows)}
}

func (s *regressionSample) rows(units metrics.Units) metrics.Regression {
	return metrics.Regression{Units: units, Truth: s.truth, Predicted: s.predicted}
}

func (s *regressionSample) label(row int) float64 { return s.truth[row] }

func (s *regressionSample) measure(m *measurement) {
	rows := s.rows(m.units)
	m.record("rmse", lower, rows.RMSE())
	m.record("mae", lower, rows.MAE())
	m.record("mape", lower, rows.MAPE())
	if m.depth < allMetrics || m.plan.DecidingOnly {
		return
	}
	limit := m.pool.figure(func(arms []sample) float64 {
		var all []metrics.Regression
		for _, arm := range arms {
			all = append(all, arm.(*regressionSample).rows(nil))
		}
		return metrics.TrimLimit(trimmedShare, all...)
	})
	m.record("rmse_trimmed", lower|descriptive, rows.TrimmedRMSE(limit))
}
