package metrics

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

// cells holds a number for each cell of the confusion matrix.
type cells [4]float64

const (
	tn = iota
	fp
	fn
	tp
)

const (
	noPositives = "no label is positive"
	noNegatives = "no label is negative"
)

func (d *Decisions) cell(row int) int { return fn*bit(d.Labels[row]) + fp*bit(d.Predicted[row]) }

func (d *Decisions) counts() cells {
	requireSameLength(len(d.Labels), len(d.Predicted))
	positives, predicted, both := 0, 0, 0
	for row, label := range d.Labels {
		l, p := bit(label), bit(d.Predicted[row])
		positives, predicted, both = positives+l, predicted+p, both+l&p
	}
	return cells{tn: float64(len(d.Labels) - positives - predicted + both), fp: float64(predicted - both), fn: float64(positives - both), tp: float64(both)}
}

// Confusion counts rows by label and then by answer, negative first.
func (d Decisions) Confusion() [2][2]int {
	c := d.counts()
	return [2][2]int{{int(c[tn]), int(c[fp])}, {int(c[fn]), int(c[tp])}}
}

// rate is a ratio of weighted cell counts.
type rate struct {
	above, below cells
	whyEmpty     string
}

var (
	recall      = rate{cells{tp: 1}, cells{tp: 1, fn: 1}, noPositives}
	specificity = rate{cells{tn: 1}, cells{tn: 1, fp: 1}, noNegatives}
)

// meanOf returns the mean of the rates. Rows in one cell have one influence.
func (d Decisions) meanOf(rates ...rate) Estimate {
	counts, rows := d.counts(), len(d.Labels)
	var (
		value        float64
		influence    cells
		kinds        []eventKind
		denominators []func(unit int) float64
	)
	for _, r := range rates {
		var above, below, hits, misses float64
		for cell, n := range counts {
			above, below = above+n*r.above[cell], below+n*r.below[cell]
			hits += n * indicator(r.above[cell] > 0)
			misses += n * indicator(r.above[cell] == 0 && r.below[cell] > 0)
		}
		if below == 0 {
			return undefined(d.Units.count(rows), r.whyEmpty)
		}
		share := 1 / float64(len(rates))
		value += share * above / below
		for cell := range influence {
			influence[cell] += share * (r.above[cell] - above/below*r.below[cell]) / below
		}
		sizes := d.unitSums(r.below)
		kinds, denominators = append(kinds, hitsAndMisses(hits, misses, below)...), append(denominators, func(unit int) float64 { return sizes[unit] })
	}
	sums := d.unitSums(influence)
	return fromUnitSums(value, sums, sharesOf(len(sums), denominators...)).withEvents(kinds...)
}

// unitSums adds up the number of each row's cell within units.
func (d *Decisions) unitSums(byCell cells) []float64 {
	return d.Units.sums(len(d.Labels), func(row int) float64 { return byCell[d.cell(row)] })
}

// Accuracy is the share of answers that are right.
func (d Decisions) Accuracy() Estimate {
	return d.meanOf(rate{cells{tp: 1, tn: 1}, cells{1, 1, 1, 1}, noRows})
}

// BalancedAccuracy is the mean of the accuracies on positives and on negatives.
func (d Decisions) BalancedAccuracy() Estimate { return d.meanOf(recall, specificity) }

// Precision is TP/(TP+FP).
func (d Decisions) Precision() Estimate {
	return d.meanOf(rate{cells{tp: 1}, cells{tp: 1, fp: 1}, "nothing was predicted positive"})
}

// Recall is TP/(TP+FN).
func (d Decisions) Recall() Estimate { return d.meanOf(recall) }

// F1 is 2TP/(2TP+FP+FN).
func (d Decisions) F1() Estimate {
	return d.meanOf(rate{cells{tp: 2}, cells{tp: 2, fp: 1, fn: 1}, "no label or prediction is positive"})
}

// FPR is the false positive rate, FP/(FP+TN).
func (d Decisions) FPR() Estimate {
	return d.meanOf(rate{cells{fp: 1}, cells{fp: 1, tn: 1}, noNegatives})
}

// PositiveRate is the share of answers that are yes.
func (d Decisions) PositiveRate() Estimate {
	return d.meanOf(rate{cells{tp: 1, fp: 1}, cells{1, 1, 1, 1}, noRows})
}
