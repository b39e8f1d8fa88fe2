package metrics

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// SampleRatio returns the p-value of Pearson's chi-square test that units fell
// into arms in proportion to the weights. It is NaN without units.
func SampleRatio(units []int, weights []float64) float64 {
	requireSameLength(len(units), len(weights))
	total, chiSquare := 0.0, 0.0
	for _, n := range units {
		total += float64(n)
	}
	if total == 0 || len(units) < 2 {
		return math.NaN()
	}
	unitsPerWeight := total / floats.Sum(weights)
	for i, n := range units {
		expected := unitsPerWeight * weights[i]
		chiSquare += (float64(n) - expected) * (float64(n) - expected) / expected
	}
	return distuv.ChiSquared{K: float64(len(units) - 1)}.Survival(chiSquare)
}

// AdjustP returns Benjamini-Hochberg adjusted p-values, in the order given.
// NaN stays NaN and does not count as a test.
func AdjustP(p []float64) []float64 {
	var order []int
	for i := range p {
		if !math.IsNaN(p[i]) {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(p[a], p[b]) })
	adjusted, lowest := slices.Clone(p), 1.0
	for rank, i := range slices.Backward(order) {
		lowest = min(lowest, p[i]*float64(len(order))/float64(rank+1))
		adjusted[i] = lowest
	}
	return adjusted
}
