package metrics

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// CUPED removes from each unit's value y what its covariate x, measured before
// the experiment, predicts. Both are indexed by arm and then unit, control first.
//
//	y - θ·(x - control's mean x),  θ = cov(y, x)/var(x) over all arms, or 0 if x is constant
//
// Differences between the adjusted means have less variance, and the control's mean is unchanged.
func CUPED(y, x [][]float64) [][]float64 {
	allY, allX := slices.Concat(y...), slices.Concat(x...)
	theta, center := 0.0, 0.0
	if len(allX) > 1 && slices.Min(allX) != slices.Max(allX) {
		theta = stat.Covariance(allY, allX, nil) / stat.Variance(allX, nil)
	}
	if len(x[0]) > 0 {
		center = stat.Mean(x[0], nil)
	}
	adjusted := make([][]float64, len(y))
	for arm := range y {
		requireSameLength(len(y[arm]), len(x[arm]))
		adjusted[arm] = make([]float64, len(y[arm]))
		for i := range y[arm] {
			adjusted[arm][i] = y[arm][i] - theta*(x[arm][i]-center)
		}
	}
	return adjusted
}

// Cap returns the q-quantile of the sizes of the non-zero values of all arms, or +Inf
// if there are none. Zeros are left out so that a rare purchase is not capped at 0.
func Cap(arms [][]float64, q float64) float64 {
	nonZero := slices.DeleteFunc(slices.Concat(arms...), func(x float64) bool { return x == 0 })
	if len(nonZero) == 0 {
		return math.Inf(1)
	}
	for i, x := range nonZero {
		nonZero[i] = math.Abs(x)
	}
	return linearQuantile(nonZero, q)
}
