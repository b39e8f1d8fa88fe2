package accumulate

import (
	"math"

	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
)

// correlation is the Matthews correlation of labels and answers, and its slope in the weight of a row with one of each.
// With s the whole weight, c that of right answers, and t and p each class's weight among labels and answers:
//
//	(c·s - Σt·p) / sqrt((s² - Σt²)(s² - Σp²))
func correlation(classes []ClassCount[float64]) (value float64, slope func(label, answer int) float64, whyUndefined string) {
	var rights, totals, products, labelSquares, answerSquares []float64
	var labels, answers int
	for _, n := range classes {
		rights, totals, products = append(rights, n.Right), append(totals, n.Labelled), append(products, n.Labelled*n.Predicted)
		labelSquares, answerSquares = append(labelSquares, n.Labelled*n.Labelled), append(answerSquares, n.Predicted*n.Predicted)
		labels, answers = labels+bit(n.Labelled > 0), answers+bit(n.Predicted > 0)
	}
	switch {
	case labels < 2:
		return 0, nil, "the labels are all of one class"
	case answers < 2:
		return 0, nil, "the answers are all of one class"
	}
	right, all := sumOverClasses(rights), sumOverClasses(totals)
	labelSpread, answerSpread := all*all-sumOverClasses(labelSquares), all*all-sumOverClasses(answerSquares)
	scale := 1 / math.Sqrt(labelSpread*answerSpread)
	value = (right*all - sumOverClasses(products)) * scale
	return value, func(label, answer int) float64 {
		t, p := classes[label], classes[answer]
		return (Indicator(label == answer)*all+right-t.Predicted-p.Labelled)*scale - value*((all-t.Labelled)/labelSpread+(all-p.Predicted)/answerSpread)
	}, ""
}

// mcc has each of the matrix's four margins as a denominator.
func (c *confusion) mcc() Fit {
	w := &c.weight
	value, slope, why := correlation([]ClassCount[float64]{{w[tn] + w[fp], w[tn] + w[fn], w[tn]}, {w[tp] + w[fn], w[tp] + w[fp], w[tp]}})
	if why != "" {
		return undefined(c.byUnit.Units(), why)
	}
	slopes := cells{tn: slope(0, 0), fp: slope(0, 1), fn: slope(1, 0), tp: slope(1, 1)}
	return c.fit(value, slopes, positives, negatives, flagged, cells{tn: 1, fn: 1}).WithEvents(c.events(recall, specificity)...)
}

// mcc has two denominators, the spreads of labels and of answers. A row adds to each by how uncommon its class is.
func (c *Classes) mcc() Fit {
	value, slope, why := correlation(c.Weights)
	if why != "" {
		return undefined(c.table.Units(), why)
	}
	var all, labelSpread, answerSpread float64
	commonest := 0
	for class, n := range c.Weights {
		all, commonest = all+n.Labelled, max(commonest, c.Rows[class].Labelled)
	}
	for _, n := range c.Weights {
		labelSpread, answerSpread = labelSpread+n.Labelled*(all-n.Labelled), answerSpread+n.Predicted*(all-n.Predicted)
	}
	return Fit{
		Value: value, table: c.table, units: c.table.Units(), denominators: 2,
		events: append(c.rightAndWrong(), inference.EventKind{Count: float64(c.table.Rows() - commonest)}),
		terms: func(b *Block, terms *unitTerms) {
			labels, answers, weights := b.Column(Truth), b.Column(Answer), b.Weights()
			for unit, rows := range b.units() {
				var ofLabels, ofAnswers float64
				for row := rows.from; row < rows.to; row++ {
					label, answer, w := int(labels[row]), int(answers[row]), weights[row]
					terms.influence[unit] += w * slope(label, answer)
					ofLabels, ofAnswers = ofLabels+w*(all-c.Weights[label].Labelled), ofAnswers+w*(all-c.Weights[answer].Predicted)
				}
				terms.share(unit, 0, ofLabels/labelSpread)
				terms.share(unit, 1, ofAnswers/answerSpread)
			}
		},
	}
}
