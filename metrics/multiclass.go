package metrics

import "slices"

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

// PerClass counts each class up to the highest that occurs.
func (c Classes) PerClass() []ClassCount {
	requireSameLength(len(c.Labels), len(c.Predicted))
	if len(c.Labels) == 0 {
		return nil
	}
	counts := make([]ClassCount, 1+max(slices.Max(c.Labels), slices.Max(c.Predicted)))
	for i, label := range c.Labels {
		counts[label].Labelled++
		counts[c.Predicted[i]].Predicted++
		if label == c.Predicted[i] {
			counts[label].Right++
		}
	}
	return counts
}

// Confusion counts rows by label and then by answer. Its size is the square of the number of classes.
func (c Classes) Confusion() [][]int {
	matrix := make([][]int, len(c.PerClass()))
	for i := range matrix {
		matrix[i] = make([]int, len(matrix))
	}
	for i, label := range c.Labels {
		matrix[label][c.Predicted[i]]++
	}
	return matrix
}

// Accuracy is the share of answers that are right.
func (c Classes) Accuracy() Estimate {
	requireSameLength(len(c.Labels), len(c.Predicted))
	return c.Units.mean(len(c.Labels), func(i int) float64 { return indicator(c.Labels[i] == c.Predicted[i]) })
}

// BalancedAccuracy is the mean recall of the classes that occur among the labels.
func (c Classes) BalancedAccuracy() Estimate { return c.macro(1, 0, false) }

// MacroPrecision is the mean precision of the classes that occur among labels
// or answers. As in scikit-learn, a class that is never predicted counts as 0.
func (c Classes) MacroPrecision() Estimate { return c.macro(0, 1, true) }

// MacroRecall is the mean recall of those classes. One that is never the label counts as 0.
func (c Classes) MacroRecall() Estimate { return c.macro(1, 0, true) }

// MacroF1 is the mean F1 of those classes.
func (c Classes) MacroF1() Estimate { return c.macro(0.5, 0.5, true) }

// macro averages right / (perLabel·labelled + perAnswer·predicted) over classes.
func (c Classes) macro(perLabel, perAnswer float64, emptyCounts bool) Estimate {
	counts := c.PerClass()
	if counts == nil {
		return undefined(0, noRows)
	}
	rates, weights, sizes := make([]float64, len(counts)), make([]float64, len(counts)), make([]float64, len(counts))
	total, classes, right, rarest := 0.0, 0.0, 0, len(c.Labels)
	for class, n := range counts {
		below := perLabel*float64(n.Labelled) + perAnswer*float64(n.Predicted)
		if below > 0 {
			rates[class], weights[class], sizes[class] = float64(n.Right)/below, 1/below, below
		}
		total, right = total+rates[class], right+n.Right
		if below > 0 || emptyCounts && n != (ClassCount{}) {
			// Every class weighs the same, so one stray row can move the mean by a whole class's share.
			classes, rarest = classes+1, min(rarest, n.Labelled)
		}
	}
	rows := len(c.Labels)
	sums := c.Units.sums(rows, func(i int) float64 {
		label, answer := c.Labels[i], c.Predicted[i]
		return ((indicator(label == answer)-perLabel*rates[label])*weights[label] - perAnswer*rates[answer]*weights[answer]) / classes
	})
	return fromUnitSums(total/classes, sums, c.shares(perLabel, perAnswer, sizes)).
		withEvents(append(hitsAndMisses(float64(right), float64(rows-right), float64(rows)), eventKind{count: float64(rarest)})...)
}

// shares are of the classes' denominators, whose sizes are given.
func (c Classes) shares(perLabel, perAnswer float64, sizes []float64) shares {
	byUnit := c.Units.rowsByUnit(len(c.Labels))
	largest, parts, squares := make([]float64, len(byUnit)), make([]float64, len(sizes)), make([]float64, len(sizes))
	for unit, rows := range byUnit {
		for _, row := range rows {
			parts[c.Labels[row]] += perLabel
			parts[c.Predicted[row]] += perAnswer
		}
		for _, row := range rows {
			for _, class := range [2]int{c.Labels[row], c.Predicted[row]} {
				if parts[class] > 0 {
					share := parts[class] / sizes[class]
					largest[unit], squares[class], parts[class] = max(largest[unit], share), squares[class]+share*share, 0
				}
			}
		}
	}
	return shares{1 / slices.Max(squares), func(unit int) float64 { return largest[unit] }}
}
