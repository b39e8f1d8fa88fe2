package metrics

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
)

// Design is a planned comparison of one treatment with the control. Units are counted over both arms.
type Design struct {
	// Variance is SE² times the number of units, in an arm whose value is the control's plus effect.
	Variance func(effect float64) float64
	// ControlShare is the control's share of the two arms' units.
	ControlShare float64
	Alpha        float64
	// Looks is how many evenly spaced times the sequential interval is read; 0 for a fixed horizon.
	Looks int
	// PlannedUnits tunes the sequential interval; 0 tunes it to the last look.
	PlannedUnits int
}

// RateVariance is the Variance of a yes-or-no outcome.
func RateVariance(rate float64) func(effect float64) float64 {
	return func(effect float64) float64 { return (rate + effect) * (1 - rate - effect) }
}

// AUCVariance is the Variance of an AUC with one prediction a unit, for scores
// that are normal with equal spread in both classes after some rising transform.
func AUCVariance(auc, prevalence float64) func(effect float64) float64 {
	normal := distuv.UnitNormal
	return func(effect float64) float64 {
		a := auc + effect
		if a <= 0 || a >= 1 {
			return math.NaN()
		}
		gap := math.Sqrt2 * normal.Quantile(a)
		secondMoment := quad.Fixed(func(z float64) float64 { return normal.Prob(z) * math.Pow(normal.CDF(z+gap), 2) }, -8, 8, 100, nil, 0)
		return (secondMoment - a*a) / (prevalence * (1 - prevalence))
	}
}

// Power returns the chance that the interval comes to exclude zero on the side of the effect.
func (d Design) Power(effect, units float64) float64 { return d.power(effect, units, d.Alpha, 0) }

// Units returns how many units give that power, or +Inf if a trillion do not.
func (d Design) Units(effect, power float64) float64 { return unitsFor(d.Power, effect, power) }

// Detectable returns the smallest effect found with that power, or an infinity
// if none is. It looks from 0 to furthest, whose sign gives the direction.
func (d Design) Detectable(units, power, furthest float64) float64 {
	return detectable(d.Power, units, power, furthest)
}

// Hybrid is a Design that spends its Alpha as the hybrid method does: a fifth on the sequence, and the rest on the final look at the last of its Looks.
type Hybrid Design

// Power returns the chance that the sequence or the final look excludes zero on the side of the effect.
func (h Hybrid) Power(effect, units float64) float64 {
	sequence, finalLook := inference.HybridAlphas(h.Alpha)
	h.Looks = max(h.Looks, 1)
	return Design(h).power(effect, units, sequence, finalLook)
}

// Units is as for a Design.
func (h Hybrid) Units(effect, power float64) float64 { return unitsFor(h.Power, effect, power) }

// Detectable is as for a Design.
func (h Hybrid) Detectable(units, power, furthest float64) float64 {
	return detectable(h.Power, units, power, furthest)
}

// power spends alpha on the Looks, and finalAlpha, which may be 0, on a fixed-horizon one beside the last.
func (d Design) power(effect, units, alpha, finalAlpha float64) float64 {
	normal := distuv.UnitNormal
	control, treatment, share := d.Variance(0), d.Variance(effect), d.ControlShare
	welch := control/share + treatment/(1-share)
	drift := math.Abs(effect) * math.Sqrt(units/welch)
	if d.Looks == 0 || math.IsNaN(drift) {
		return normal.CDF(drift + normal.Quantile(alpha/2))
	}
	caution := math.Sqrt(max(1, (control/(1-share)+treatment/share)/welch))
	planned, looks := d.PlannedUnits, float64(d.Looks)
	if planned == 0 {
		planned = int(units) + 1
	}
	// The sum of the data is a random walk. It wins at the first look at which it passes that look's bar.
	bars := make([]float64, d.Looks)
	for i := range bars {
		look := float64(i + 1)
		multiplier := SequentialMultiplier(int(units*look/looks)+1, planned, alpha)
		if look == looks {
			multiplier = min(multiplier, -normal.Quantile(finalAlpha/2))
		}
		bars[i] = caution*multiplier*math.Sqrt(look) - drift*look/math.Sqrt(looks)
	}
	const walks = 20_000
	random, wins := rand.New(rand.NewPCG(1, 1)), 0.0
	for range walks {
		position, won := 0.0, false
		for _, bar := range bars {
			position += random.NormFloat64()
			won = won || position > bar
		}
		wins += accumulate.Indicator(won)
	}
	return wins / walks
}

func unitsFor(powerAt func(effect, units float64) float64, effect, power float64) float64 {
	return math.Ceil(inference.Least(2, 1e12, func(units float64) bool { return powerAt(effect, units) >= power }))
}

func detectable(powerAt func(effect, units float64) float64, units, power, furthest float64) float64 {
	size := math.Abs(furthest)
	return math.Copysign(inference.Least(size*1e-12, size, func(effect float64) bool {
		return powerAt(math.Copysign(effect, furthest), units) >= power
	}), furthest)
}
