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

func (s Scores) meanLoss(loss func(label bool, p float64) float64) Estimate {
	rows := len(s.Scores)
	if !s.areProbabilities() {
		return undefined(s.Units.count(rows), notProbabilities)
	}
	e := s.Units.mean(rows, func(i int) float64 { return loss(s.Labels[i], s.Scores[i]) })
	positives := countTrue(s.Labels)
	e.Events = min(positives, rows-positives)
	return e
}

func countTrue(flags []bool) (n int) {
	for _, flag := range flags {
		n += bit(flag)
	}
	return n
}
