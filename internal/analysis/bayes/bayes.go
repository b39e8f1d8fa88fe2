// Package bayes shrinks a measured lift towards those that a team has seen before. No verdict reads it.
package bayes

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// LeastHistory is how many past experiments a prior is fitted to.
	LeastHistory = 20
	// DefaultScale is the size of a usual lift until there are so many.
	DefaultScale = 0.05

	components, narrowest = 8, -2
	rounds                = 200
)

// Lift is a measured one and its standard error.
type Lift struct{ Value, SE float64 }

// Prior is a mixture of normals around zero, so it does not matter which way is better.
type Prior struct {
	// Experiments counts those that it was fitted to. It is 0 for one that was declared.
	Experiments int       `json:"experiments"`
	Scales      []float64 `json:"scales"`
	Weights     []float64 `json:"weights"`
}

// Declared is the prior before there is a history. Its scales double from half of a usual lift on, and each has half
// the weight of the one before, so that a lift far beyond the usual is believed once it is clearly measured.
func Declared(usualLift float64) Prior {
	var p Prior
	for j := range components {
		p.Scales = append(p.Scales, math.Ldexp(usualLift, j-1))
		p.Weights = append(p.Weights, math.Ldexp(1, -j))
	}
	floats.Scale(1/floats.Sum(p.Weights), p.Weights)
	return p
}

// Fit weighs normals whose scales double, from a quarter of the median error on. Each error must be over 0.
func Fit(past []Lift) Prior {
	p, errs := Prior{Experiments: len(past)}, make([]float64, len(past))
	for i, lift := range past {
		errs[i] = lift.SE
	}
	slices.Sort(errs)
	median := (errs[(len(errs)-1)/2] + errs[len(errs)/2]) / 2
	for j := range components {
		p.Scales, p.Weights = append(p.Scales, math.Ldexp(median, narrowest+j)), append(p.Weights, 1.0/components)
	}
	for range rounds {
		// One further experiment, spread evenly, keeps every weight over 0.
		next := slices.Repeat([]float64{1.0 / components}, components)
		for _, lift := range past {
			floats.Add(next, p.responsibilities(lift))
		}
		p.Weights = floats.ScaleTo(next, 1/float64(len(past)+1), next)
	}
	return p
}

// responsibilities gives each normal's chance of having made a lift.
func (p Prior) responsibilities(lift Lift) []float64 {
	r := make([]float64, len(p.Scales))
	for j, scale := range p.Scales {
		r[j] = math.Log(p.Weights[j]) + distuv.Normal{Sigma: math.Hypot(lift.SE, scale)}.LogProb(lift.Value)
	}
	total := floats.LogSumExp(r)
	for j := range r {
		r[j] = math.Exp(r[j] - total)
	}
	return r
}

// Posterior is what is believed of a true gain, once one has been measured.
type Posterior struct {
	Mean, ChanceOfGain float64
	// ExpectedLoss counts a gain as a loss of 0.
	ExpectedLoss float64
	// Interval holds 95%.
	Interval [2]float64
}

// Given takes a lift that is signed so that more is better.
func (p Prior) Given(gain Lift) (post Posterior) {
	weights, parts := p.responsibilities(gain), make([]distuv.Normal, len(p.Scales))
	for j, scale := range p.Scales {
		both := math.Hypot(gain.SE, scale)
		parts[j] = distuv.Normal{Mu: gain.Value * scale * scale / (both * both), Sigma: gain.SE * scale / both}
		z := parts[j].Mu / parts[j].Sigma
		post.Mean += weights[j] * parts[j].Mu
		post.ChanceOfGain += weights[j] * distuv.UnitNormal.CDF(z)
		post.ExpectedLoss += weights[j] * max(0, parts[j].Sigma*distuv.UnitNormal.Prob(z)-parts[j].Mu*distuv.UnitNormal.CDF(-z))
	}
	for end, share := range [2]float64{0.025, 0.975} {
		low, high := min(gain.Value, 0)-3*gain.SE, max(gain.Value, 0)+3*gain.SE
		for range 60 {
			middle, below := (low+high)/2, 0.0
			for j, part := range parts {
				below += weights[j] * part.CDF(middle)
			}
			if below < share {
				low = middle
			} else {
				high = middle
			}
		}
		post.Interval[end] = high
	}
	post.ChanceOfGain = min(post.ChanceOfGain, 1)
	return post
}
