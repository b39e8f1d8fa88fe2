package metrics

import "github.com/evenhand-ab/evenhand/internal/analysis/accumulate"

// Classes are a classifier's answers beside the truth, as class numbers from 0.
type Classes struct {
	Units             Units
	Labels, Predicted []int
}

// ClassCount counts one class's rows. Its methods give NaN where they would divide by zero.
type ClassCount struct{ Labelled, Predicted, Right int }

// Precision is the share of the class's predictions that are right.
func (c ClassCount) Precision() float64 { return float64(c.Right) / float64(c.Predicted) }

// Recall is the share of the class's rows that are found.
func (c ClassCount) Recall() float64 { return float64(c.Right) / float64(c.Labelled) }

// F1 is the harmonic mean of the two.
func (c ClassCount) F1() float64 { return 2 * float64(c.Right) / float64(c.Labelled+c.Predicted) }

func (c Classes) rows() *accumulate.Classes {
	requireSameLength(len(c.Labels), len(c.Predicted))
	return accumulate.NewClasses(c.Units.table(len(c.Labels), 2, func(row int, values []float64) {
		values[accumulate.Answer], values[accumulate.Truth] = float64(c.Predicted[row]), float64(c.Labels[row])
	}))
}

// PerClass counts each class up to the highest that occurs.
func (c Classes) PerClass() (counts []ClassCount) {
	for _, count := range c.rows().Rows {
		counts = append(counts, ClassCount(count))
	}
	return counts
}

// Confusion counts rows by label and then by answer. Its size is the square of the number of classes.
func (c Classes) Confusion() [][]int {
	rows := c.rows()
	return rows.Confusion(len(rows.Rows), func(class int) int { return class })
}

// Accuracy is the share of answers that are right.
func (c Classes) Accuracy() Estimate { return estimate(c.rows().Fit("accuracy", 0)) }

// BalancedAccuracy is the mean recall of the classes that occur among the labels.
func (c Classes) BalancedAccuracy() Estimate { return estimate(c.rows().Fit("balanced_accuracy", 0)) }

// MacroPrecision is the mean precision of the classes that occur among labels
// or answers. As in scikit-learn, a class that is never predicted counts as 0.
func (c Classes) MacroPrecision() Estimate { return estimate(c.rows().Fit("macro_precision", 0)) }

// MacroRecall is the mean recall of those classes. One that is never the label counts as 0.
func (c Classes) MacroRecall() Estimate { return estimate(c.rows().Fit("macro_recall", 0)) }

// MacroF1 is the mean F1 of those classes.
func (c Classes) MacroF1() Estimate { return estimate(c.rows().Fit("macro_f1", 0)) }
