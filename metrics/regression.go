package metrics

import (
	"fmt"
	"math"
	"slices"
)

// Regression is a model's numeric answers beside the truth.
type Regression struct {
	Units            Units
	Truth, Predicted []float64
}

func (r Regression) rows() int {
	requireSameLength(len(r.Truth), len(r.Predicted))
	return len(r.Truth)
}

func (r Regression) miss(row int) float64 { return math.Abs(r.Predicted[row] - r.Truth[row]) }

// RMSE is the root of the mean squared error.
func (r Regression) RMSE() Estimate {
	mse := r.Units.mean(r.rows(), func(i int) float64 { return r.miss(i) * r.miss(i) })
	root := math.Sqrt(mse.Value)
	if root == 0 {
		return mse
	}
	return mse.transformed(root, 1/(2*root))
}

// MAE is the mean absolute error.
func (r Regression) MAE() Estimate { return r.Units.mean(r.rows(), r.miss) }

// MAPE is the mean of |error / truth|, as a fraction. Rows whose truth is 0 are left out, and counted in the note.
func (r Regression) MAPE() Estimate {
	counts := func(i int) float64 { return indicator(r.Truth[i] != 0) }
	e := r.Units.ratio(r.rows(), "no truth differs from 0", func(i int) float64 {
		if r.Truth[i] == 0 {
			return 0
		}
		return r.miss(i) / math.Abs(r.Truth[i])
	}, counts)
	if zeros := r.rows() - int(sum(r.rows(), counts)); zeros > 0 && e.Note == "" {
		e.Note = fmt.Sprintf("leaves out %d rows whose truth is 0", zeros)
	}
	return e
}

// TrimLimit returns the largest error that is left once the given share of
// the largest errors, pooled over all the arms, is set aside.
func TrimLimit(share float64, arms ...Regression) float64 {
	var misses []float64
	for _, r := range arms {
		for row := range r.rows() {
			misses = append(misses, r.miss(row))
		}
	}
	if len(misses) == 0 {
		return math.Inf(1)
	}
	slices.Sort(misses)
	return misses[max(0, len(misses)-1-int(share*float64(len(misses))))]
}

// TrimmedRMSE is the RMSE of the rows whose error is at most limit. The limit
// comes from the data, so it has no standard error.
func (r Regression) TrimmedRMSE(limit float64) Estimate {
	kept := func(i int) float64 { return indicator(r.miss(i) <= limit) }
	count := sum(r.rows(), kept)
	if count == 0 {
		return undefined(r.Units.count(r.rows()), "no row is left after trimming")
	}
	squares := sum(r.rows(), func(i int) float64 { return kept(i) * r.miss(i) * r.miss(i) })
	return descriptive(math.Sqrt(squares/count), r.Units.count(r.rows()))
}
