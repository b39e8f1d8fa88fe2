// Package metrics measures models and compares them, with intervals that allow
// for many correlated rows from one unit. It does no I/O.
//
// Every metric yields a value and each row's influence ψ on it. Influence is
// summed within each of the G units. With ℓ a unit's largest share of one of
// the metric's denominators, the variance is
//
//	(G-1)/G * Σ (unit sum / (1-ℓ))²
//
// Each term is about what leaving that unit out would change, so a unit with
// many of the rows cannot hide its pull on the value.
//
// Slices that describe the same rows must have the same length, and numbers must be finite.
package metrics

import "github.com/evenhand-ab/evenhand/internal/analysis/inference"

// Estimate is a metric's value in one arm. Its fields are:
//
//	Value  float64 // NaN where the metric is undefined; Note then says why
//	SE     float64 // the standard error, or NaN where there is none
//	Units  int     // the number of units behind the value
//	Events int     // the rarer kind of row, such as the positives; intervals need a few dozen
//	Note   string
type Estimate inference.Estimate

// Summary returns e without the per-unit detail that only Paired needs.
func (e Estimate) Summary() Estimate { return Estimate(inference.Estimate(e).Summary()) }

// Difference is a treatment's estimate minus the control's. A number that cannot be computed is NaN. Its fields are:
//
//	Value, SE    float64
//	Lift, LiftSE float64 // Value as a share of the size of the control's value, and its delta-method standard error
type Difference inference.Difference

// Interval is a closed range, low end first.
type Interval [2]float64

// Independent compares arms that share no unit, by Welch's t. An arm has as many
// degrees of freedom as effective units, less one.
func Independent(control, treatment Estimate) Difference {
	return Difference(inference.Independent(inference.Estimate(control), inference.Estimate(treatment)))
}

// Paired compares two models measured on the same rows, in the same order and
// with the same Units. What the rows share cancels, so the interval is tighter.
func Paired(control, treatment Estimate) Difference {
	return Difference(inference.Paired(inference.Estimate(control), inference.Estimate(treatment)))
}

// P returns the two-sided p-value, valid for one look at the data.
func (d Difference) P() float64 { return inference.Difference(d).P() }

// Interval returns the 1-alpha confidence interval, valid for one look at the data.
func (d Difference) Interval(alpha float64) Interval {
	return Interval(inference.Difference(d).Interval(alpha))
}

// LiftInterval returns the 1-alpha normal interval of the lift.
func (d Difference) LiftInterval(alpha float64) Interval {
	return Interval(inference.Difference(d).LiftInterval(alpha))
}

// Sequential returns an interval and a p-value that stay valid however often they are
// read while units keep arriving. The interval is tightest near plannedUnits, counted over
// both arms. It takes the larger of Welch's error and the one from the pooled variance.
func (d Difference) Sequential(alpha float64, plannedUnits int) (Interval, float64) {
	interval, p := inference.Difference(d).Sequential(alpha, plannedUnits)
	return Interval(interval), p
}

// SequentialMultiplier is the half-width of a sequential interval in standard errors, for many units:
//
//	sqrt(2(Nρ²+1)/(Nρ²) · ln(sqrt(Nρ²+1)/α)),  ρ² = (-2 ln α + ln(1 - 2 ln α)) / plannedUnits
func SequentialMultiplier(units, plannedUnits int, alpha float64) float64 {
	return inference.SequentialMultiplier(float64(units), plannedUnits, alpha)
}
