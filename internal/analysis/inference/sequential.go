package inference

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Sequential returns an interval and a p-value that stay valid however often
// they are read while units keep arriving. The interval is tightest near
// plannedUnits, counted over both arms. With N units:
//
//	p = min(1, sqrt(Nρ²+1) · exp(-z²·Nρ² / (2(Nρ²+1))))
//
// Both are of the Cautious difference. z, and the interval's SequentialMultiplier,
// pass between the normal and the t distribution by their tail probability.
func (d Difference) Sequential(alpha float64, plannedUnits int) (Interval, float64) {
	d = d.Cautious()
	oneLook := d.P()
	if math.IsNaN(oneLook) {
		return around(math.NaN(), 0), math.NaN()
	}
	interval := d.within(SequentialMultiplier(d.units, plannedUnits, alpha))
	z := distuv.UnitNormal.Quantile(oneLook / 2)
	return interval, SequentialP(z, d.units, plannedUnits, alpha)
}

// SequentialP is under alpha where a normal z lies beyond the SequentialMultiplier.
func SequentialP(z, units float64, plannedUnits int, alpha float64) float64 {
	information := mixtureInformation(units, plannedUnits, alpha)
	return min(1, math.Sqrt(information+1)*math.Exp(-z*z*information/(2*(information+1))))
}

// SequentialMultiplier is the half-width of a sequential interval in standard errors, for many units:
//
//	sqrt(2(Nρ²+1)/(Nρ²) · ln(sqrt(Nρ²+1)/α)),  ρ² = (-2 ln α + ln(1 - 2 ln α)) / plannedUnits
func SequentialMultiplier(units float64, plannedUnits int, alpha float64) float64 {
	information := mixtureInformation(units, plannedUnits, alpha)
	return math.Sqrt(2 * (information + 1) / information * math.Log(math.Sqrt(information+1)/alpha))
}

// mixtureInformation is Nρ².
func mixtureInformation(units float64, plannedUnits int, alpha float64) float64 {
	return units * (-2*math.Log(alpha) + math.Log(1-2*math.Log(alpha))) / float64(plannedUnits)
}

// HybridAlphas splits alpha as the hybrid method spends it: a fifth on the
// sequential interval, and the rest on one look whose size was fixed beforehand.
func HybridAlphas(alpha float64) (sequence, finalLook float64) { return alpha / 5, 4 * alpha / 5 }

// RateBound returns an upper bound on the rate of an event that k of n units had.
// It is exact for any k, and stays valid however often it is read: the largest p for which
//
//	(n+1) · C(n,k) · p^k · (1-p)^(n-k) ≥ alpha
func RateBound(k, n int, alpha float64) float64 {
	if k >= n {
		return 1
	}
	// The left side is this density, which falls from k/n on.
	density := distuv.Beta{Alpha: float64(k + 1), Beta: float64(n - k + 1)}
	return Least(max(float64(k), 1e-9)/float64(n), 1, func(p float64) bool { return p >= 1 || density.Prob(p) < alpha })
}

// Least bisects on a log scale for the smallest x that is enough.
func Least(low, high float64, enough func(x float64) bool) float64 {
	if !enough(high) {
		return math.Inf(1)
	}
	for high/low > 1+1e-6 {
		if middle := math.Sqrt(low * high); enough(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	return high
}
