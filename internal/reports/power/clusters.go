package power

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
)

// ofClusters allows for what a few clusters of unequal size cost a method: its interval is Student's, and
// each term is inflated by its cluster's share of an arm. Its units are clusters.
type ofClusters struct {
	method
	// smallerShare is the smaller arm's, of the two.
	alpha, smallerShare float64
	// sizeCV is the standard deviation of their sizes over the mean.
	sizeCV float64
}

func (c ofClusters) Power(effect, clusters float64) float64 {
	if clusters*c.smallerShare < float64(plan.LeastClusters)-1e-9 {
		return 0
	}
	// These are each arm's part in the variance, without the cost and with it, and the terms of Welch's degrees of freedom.
	var plain, inflated, spread float64
	for _, inArm := range []float64{clusters * c.smallerShare, clusters * (1 - c.smallerShare)} {
		// A sample of skewed sizes seldom holds the largest, so it is more even than they are.
		squares := c.sizeCV * c.sizeCV
		freedom := (inArm - 1) / (1 + squares*(1-math.Min(0.5, (1+squares)/inArm)))
		plain, inflated, spread = plain+(1+squares)/inArm, inflated+1/freedom, spread+math.Pow(freedom, -3)
	}
	student := distuv.StudentsT{Sigma: 1, Nu: inflated * inflated / spread}
	widening := student.Quantile(1-c.alpha/2) / distuv.UnitNormal.Quantile(1-c.alpha/2) * math.Sqrt(inflated/plain)
	return c.method.Power(effect/widening, clusters)
}

func (c ofClusters) Units(effect, power float64) float64 {
	return math.Ceil(inference.Least(2, 1e12, func(clusters float64) bool { return c.Power(effect, clusters) >= power }))
}

func (c ofClusters) Detectable(clusters, power, furthest float64) float64 {
	size := math.Abs(furthest)
	return math.Copysign(inference.Least(size*1e-12, size, func(effect float64) bool { return c.Power(math.Copysign(effect, furthest), clusters) >= power }), furthest)
}
