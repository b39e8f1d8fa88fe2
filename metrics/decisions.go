package metrics

import "github.com/evenhand-ab/evenhand/internal/analysis/accumulate"

// Decisions are a binary classifier's yes-or-no answers beside the truth.
type Decisions struct {
	Units     Units
	Labels    []bool
	Predicted []bool
}

// AtLeast returns, for each score, whether it reaches the threshold.
func AtLeast(scores []float64, threshold float64) []bool {
	predicted := make([]bool, len(scores))
	for i, score := range scores {
		predicted[i] = score >= threshold
	}
	return predicted
}

func (d Decisions) rows() *accumulate.Binary {
	requireSameLength(len(d.Labels), len(d.Predicted))
	return accumulate.NewBinary(d.Units.table(len(d.Labels), 3, func(row int, values []float64) {
		values[accumulate.Truth], values[accumulate.Decision] = accumulate.Indicator(d.Labels[row]), accumulate.Indicator(d.Predicted[row])
	}))
}

// Confusion counts rows by label and then by answer, negative first.
func (d Decisions) Confusion() [2][2]int { return d.rows().Confusion() }

// Accuracy is the share of answers that are right.
func (d Decisions) Accuracy() Estimate { return estimate(d.rows().Fit("accuracy", 0)) }

// BalancedAccuracy is the mean of the accuracies on positives and on negatives.
func (d Decisions) BalancedAccuracy() Estimate { return estimate(d.rows().Fit("balanced_accuracy", 0)) }

// Precision is TP/(TP+FP).
func (d Decisions) Precision() Estimate { return estimate(d.rows().Fit("precision", 0)) }

// Recall is TP/(TP+FN).
func (d Decisions) Recall() Estimate { return estimate(d.rows().Fit("recall", 0)) }

// F1 is 2TP/(2TP+FP+FN).
func (d Decisions) F1() Estimate { return estimate(d.rows().Fit("f1", 0)) }

// FPR is the false positive rate, FP/(FP+TN).
func (d Decisions) FPR() Estimate { return estimate(d.rows().Fit("fpr", 0)) }

// PositiveRate is the share of answers that are yes.
func (d Decisions) PositiveRate() Estimate { return estimate(d.rows().Fit("positive_rate", 0)) }
