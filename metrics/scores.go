package metrics

import (
	"math"
	"slices"
)

// Scores are a binary classifier's scores beside the truth. A higher score means positive.
type Scores struct {
	Units  Units
	Labels []bool
	Scores []float64
}

// epsilon keeps the log loss of a confident mistake finite, as scikit-learn does.
const epsilon = 0x1p-52

// LogLoss is the mean of -ln(probability given to the true label).
func (s Scores) LogLoss() Estimate {
	return s.meanLoss(func(label bool, p float64) float64 {
		return -math.Log(math.Abs(indicator(!label) - min(max(p, epsilon), 1-epsilon)))
	})
}

// Brier is the mean squared gap between score and label.
func (s Scores) Brier() Estimate {
	return s.meanLoss(func(label bool, p float64) float64 { return (p - indicator(label)) * (p - indicator(label)) })
}

const notProbabilities = "some scores lie outside 0 to 1, so they are not probabilities"

func (s Scores) areProbabilities() bool {
	requireSameLength(len(s.Labels), len(s.Scores))
	return !slices.ContainsFunc(s.Scores, func(p float64) bool { return p < 0 || p > 1 })
}

// meanLoss works out each loss once. It sums their distances from the first, so equal losses show no spread.
func (s Scores) meanLoss(loss func(label bool, p float64) float64) Estimate {
	rows := len(s.Scores)
	units := s.Units.count(rows)
	switch {
	case !s.areProbabilities():
		return undefined(units, notProbabilities)
	case rows == 0:
		return undefined(units, noRows)
	}
	first, sums, sizes := loss(s.Labels[0], s.Scores[0]), make([]float64, units), make([]int32, units)
	for row, p := range s.Scores {
		unit := s.Units.of(row)
		sums[unit] += loss(s.Labels[row], p) - first
		sizes[unit]++
	}
	offset := sum(units, func(unit int) float64 { return sums[unit] }) / float64(rows)
	for unit, size := range sizes {
		sums[unit] = (sums[unit] - offset*float64(size)) / float64(rows)
	}
	positives := countTrue(s.Labels)
	return fromUnitSums(first+offset, sums, sharesOf(units, func(unit int) float64 { return float64(sizes[unit]) })).
		withEvents(hitsAndMisses(float64(positives), float64(rows-positives), float64(rows))...)
}

func countTrue(flags []bool) (n int) {
	for _, flag := range flags {
		n += bit(flag)
	}
	return n
}
