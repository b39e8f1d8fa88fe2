package metrics

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Metrics with no usable derivative take a bootstrap over units. Beyond
// maxGroups, unit u joins group u % maxGroups, which bounds the cost.
const (
	replicates = 200
	maxGroups  = 500
)

// bootstrapWeights returns how often each group is drawn, by group and then by
// replicate. The draws are seeded, so two models on the same units can be paired.
func bootstrapWeights(units int) [][replicates]float64 {
	weights, random := make([][replicates]float64, min(units, maxGroups)), rand.New(rand.NewPCG(1, 1))
	for replicate := range replicates {
		for range weights {
			weights[random.IntN(len(weights))][replicate]++
		}
	}
	return weights
}

// withBootstrap takes the error terms from the spread of a metric over the replicates.
func (e Estimate) withBootstrap(values [replicates]float64) Estimate {
	terms, defined := deviations(values[:])
	groups := float64(min(e.Units, maxGroups))
	return e.withTerms(terms, math.Sqrt(groups/(groups-1)/float64(defined-1)))
}

// deviations returns each value's distance from the mean. One that is undefined, and so NaN, adds nothing.
func deviations(values []float64) (terms []float64, defined int) {
	numbers := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	mean, terms := stat.Mean(numbers, nil), make([]float64, len(values))
	for i, v := range values {
		if !math.IsNaN(v) {
			terms[i] = v - mean
		}
	}
	return terms, len(numbers)
}
