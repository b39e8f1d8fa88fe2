package accumulate

import (
	"math"

	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
)

// Quantiles returns the q-quantile of x in each arm, and its difference from the first arm's.
func Quantiles(arms []Table, x Values, q float64) ([]inference.Estimate, []inference.Difference) {
	estimates, differences := make([]inference.Estimate, len(arms)), make([]inference.Difference, len(arms))
	control := newQuantileArm(arms[0], x, q, Fit.Estimate)
	estimates[0] = control.Estimate
	for arm := 1; arm < len(arms); arm++ {
		treatment := newQuantileArm(arms[arm], x, q, Fit.Estimate)
		estimates[arm], differences[arm] = treatment.Estimate, inference.Independent(control.Estimate, treatment.Estimate)
		if !math.IsNaN(differences[arm].SE) {
			pooled := control.distribution.merged(treatment.distribution).quantile(q)
			differences[arm] = inference.Quantiles(control.Quantile, treatment.Quantile, inference.Independent(control.above(pooled), treatment.above(pooled)))
		}
	}
	return estimates, differences
}

// QuantileWithTerms is one arm's, as from Fit.EstimateWithTerms.
func QuantileWithTerms(t Table, x Values, q float64) inference.Estimate {
	return newQuantileArm(t, x, q, Fit.EstimateWithTerms).Estimate
}

type quantileArm struct {
	*inference.Quantile
	table        Table
	x            Values
	q            float64
	distribution *Distribution
}

// halfAbove is 1 above the limit, 0 below it, and a half at it.
func halfAbove(value, limit float64) float64 {
	return (Indicator(value > limit) + Indicator(value >= limit)) / 2
}

func newQuantileArm(t Table, x Values, q float64, estimate func(Fit) inference.Estimate) quantileArm {
	d, share := Distribute(t, x), undefined(0, NoRows)
	if d.rows > 0 {
		low, high, along := d.locate(q)
		share = Mean(t, x.Map(func(x float64) float64 { return (1-along)*halfAbove(x, low) + along*halfAbove(x, high) })).
			WithEvents(inference.EventKind{Count: float64(d.rows) * min(q, 1-q)})
	}
	return quantileArm{inference.NewQuantile(q, estimate(share), d.quantile), t, x, q, d}
}

// above is the share of rows above a value. Its events are the units at or beyond it, on the thin side.
func (a quantileArm) above(value float64) inference.Estimate {
	_, far := ratio(a.table, a.x.Map(func(x float64) float64 {
		return Only(x == value || (x > value) == (a.q >= 0.5), 1)
	}), Ones, NoRows)
	beyond := far.units
	if a.table.isClustered() { // whose events are counted over rows
		beyond = far.nonZero
	}
	return Mean(a.table, a.x.Map(func(x float64) float64 { return halfAbove(x, value) })).
		WithEvents(inference.EventKind{Count: float64(beyond), Among: float64(a.distribution.rows)}).Estimate()
}
