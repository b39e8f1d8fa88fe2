package metrics

import "github.com/evenhand-ab/evenhand/internal/analysis/accumulate"

// Regression is a model's numeric answers beside the truth.
type Regression struct {
	Units            Units
	Truth, Predicted []float64
}

func (r Regression) table() accumulate.Table { return r.Units.columns(r.Predicted, r.Truth) }

func (r Regression) measure(metric string) Estimate {
	return unlessNaN(r.Truth, unlessNaN(r.Predicted, estimate(accumulate.Regression{Table: r.table()}.Fit(metric, 0))))
}

// RMSE is the root of the mean squared error.
func (r Regression) RMSE() Estimate { return r.measure("rmse") }

// MAE is the mean absolute error.
func (r Regression) MAE() Estimate { return r.measure("mae") }

// MAPE is the mean of |error / truth|, as a fraction. Rows whose truth is 0 are left out, and counted in the note.
func (r Regression) MAPE() Estimate { return r.measure("mape") }

// TrimLimit returns the largest error that is left once the given share of
// the largest errors, pooled over all the arms, is set aside.
func TrimLimit(share float64, arms ...Regression) float64 {
	var all accumulate.Table
	for _, r := range arms {
		all = accumulate.Concat(all, r.table())
	}
	return accumulate.TrimLimit(all, share)
}

// TrimmedRMSE is the RMSE of the rows whose error is at most limit. The limit
// comes from the data, so it has no standard error.
func (r Regression) TrimmedRMSE(limit float64) Estimate {
	return estimate(accumulate.Regression{Table: r.table(), TrimLimit: func() float64 { return limit }}.Fit("rmse_trimmed", 0))
}
