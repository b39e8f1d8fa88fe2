package accumulate

import (
	"cmp"
	"fmt"

	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
)

// Sweep is for the metrics of a binary classifier that range over every threshold.
type Sweep struct {
	*levels
	table Table
	all   byLabel
	// rarer counts the rows of the rarer label.
	rarer float64
}

func newSweep(t Table, c *confusion) *Sweep {
	order := binRows
	if t.fitsSorting() {
		order = sortRows
	}
	w := &Sweep{levels: order(t, Of(Answer), Of(Truth)), table: t, rarer: min(c.rows.dot(positives), c.rows.dot(negatives))}
	// Added up as every sweep does, so that each ends at exactly this.
	for at := range w.falling() {
		w.all = at.flagged
	}
	return w
}

// slopes holds, by slot, a metric's slope in a row's weight.
type slopes []float64

func (w *Sweep) setSlopes(s slopes, at *level, positive, negative float64) {
	byLabel := [2]float64{negative, positive}
	for _, e := range w.entries[at.from:at.to] {
		s[e.slot] = byLabel[bit(e.positive)]
	}
}

// fit has the positives and the negatives as its denominators. It counts only its own
// events: a curve needs enough of both labels in every arm. s is nil for a bootstrap.
func (w *Sweep) fit(value float64, s slopes) Fit {
	return Fit{Value: value, table: w.table, units: w.table.Units(), events: []inference.EventKind{{Count: w.rarer}}, terms: func(b *Block, terms *unitTerms) {
		labels, weights, slotOf := b.Column(Truth), b.weights(), w.slotsOf(b)
		for unit, rows := range b.units() {
			var own byLabel
			for row := rows.from; row < rows.to; row++ {
				if own = own.plus(byLabel{weights[row] * labels[row], weights[row] * (1 - labels[row])}); s != nil {
					terms.influence[unit] += weights[row] * s[slotOf(unit, row)]
				}
			}
			if terms.share(unit, 0, own.positive/w.all.positive); w.all.negative > 0 {
				terms.share(unit, 1, own.negative/w.all.negative)
			}
		}
	}}
}

// auc is the chance that a positive outscores a negative, a tie counting half.
// With one row a unit, its variance is DeLong's up to small-sample factors.
func (w *Sweep) auc() Fit {
	p, n := w.all.positive, w.all.negative
	switch {
	case p == 0:
		return undefined(w.table.Units(), noPositives)
	case n == 0:
		return undefined(w.table.Units(), noNegatives)
	}
	var wins, ties float64
	for at := range w.falling() {
		wins, ties = wins+at.within.negative*(at.flagged.positive-at.within.positive/2), ties+at.within.negative*at.within.positive
	}
	auc, s := wins/(p*n), make(slopes, w.slots)
	for at := range w.falling() {
		negativesBelow, positivesAbove := n-at.flagged.negative+at.within.negative/2, at.flagged.positive-at.within.positive/2
		w.setSlopes(s, at, (negativesBelow/n-auc)/p, (positivesAbove/p-auc)/n)
	}
	f := w.fit(auc, s)
	if auc < 0.5 {
		f.Note = "under 0.5: the score looks inverted"
	} else if w.binned {
		f.Note = fmt.Sprintf("so many scores are put in bins, which moves it by at most %.2g", ties/(2*p*n))
	}
	return f
}

// averagePrecision is the mean over positives of the precision at their score, without interpolation, as in scikit-learn.
func (w *Sweep) averagePrecision() Fit {
	p := w.all.positive
	if p == 0 {
		return undefined(w.table.Units(), noPositives)
	}
	// A row changes the precision of every positive at or below its score.
	// gain and loss sum 1/flagged and precision/flagged over those positives.
	var total, gain, loss float64
	for at := range w.falling() {
		share, precision := at.within.positive/at.flagged.total(), at.flagged.precision()
		total, gain, loss = total+at.within.positive*precision, gain+share, loss+share*precision
	}
	ap, s := total/p, make(slopes, w.slots)
	for at := range w.falling() {
		share, precision := at.within.positive/at.flagged.total(), at.flagged.precision()
		w.setSlopes(s, at, (precision-ap+gain-loss)/p, -loss/p)
		gain, loss = gain-share, loss-share*precision
	}
	return w.fit(ap, s)
}

// Point is a point of a curve, x first.
type Point = [2]float64

// ROC returns (false positive rate, recall) from the highest threshold to the
// lowest, thinned to about the given number of points; nil without both labels.
func (w *Sweep) ROC(points int) []Point {
	if w.rarer == 0 {
		return nil
	}
	return w.thin([]Point{{0, 0}}, points, func(flagged byLabel) Point {
		return Point{flagged.negative / w.all.negative, flagged.positive / w.all.positive}
	})
}

// PrecisionRecall returns (recall, precision) in the same way; nil without a positive.
func (w *Sweep) PrecisionRecall(points int) []Point {
	if w.all.positive == 0 {
		return nil
	}
	return w.thin(nil, points, func(flagged byLabel) Point { return Point{flagged.positive / w.all.positive, flagged.precision()} })
}

// thin keeps both ends, and a level whenever the ROC curve has moved far enough.
func (w *Sweep) thin(curve []Point, points int, point func(flagged byLabel) Point) []Point {
	perPositive, perNegative, next := 1/w.all.positive, 1/cmp.Or(w.all.negative, 1), 0.0
	for at := range w.falling() {
		if moved := at.flagged.positive*perPositive + at.flagged.negative*perNegative; moved >= next || at.to == len(w.entries) {
			curve, next = append(curve, point(at.flagged)), moved+2/float64(points)
		}
	}
	return curve
}
