package accumulate

import (
	"cmp"
	"fmt"

	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
)

// Sweep is for the metrics of a binary classifier that range over every threshold.
type Sweep struct {
	*levels
	table     Table
	confusion *confusion
	all       byLabel
	// rarer counts the rows of the rarer label.
	rarer float64
}

func newSweep(t Table, c *confusion) *Sweep {
	order := binRows
	if t.fitsSorting() {
		order = sortRows
	}
	w := &Sweep{levels: order(t, Of(Answer), Of(Truth)), table: t, confusion: c, rarer: min(c.rows.dot(&positives), c.rows.dot(&negatives))}
	if w.all = (byLabel{c.rows.dot(&positives), c.rows.dot(&negatives)}); w.weights != nil {
		for at := range w.falling() { // added up as every sweep does, so that each ends at exactly this
			w.all = at.flagged
		}
	}
	return w
}

// influence has two parts: one that a sweep adds up by slot, and a slope for each label that needs the metric's value.
type influence struct {
	bySlot  []float64
	byLabel byLabel
}

// credits adds up influence by slot. Rows come in order of score, so each addition goes to a far
// place in memory; making many in a row lets the processor fetch those places side by side.
type credits struct {
	bySlot  []float64
	waiting int
	slots   [256]int32
	amounts [256]float64
}

// add takes the slopes in the weights of a level's positives and negatives.
func (c *credits) add(l *levels, at *level, positive, negative float64) {
	slopes := [2]float64{negative, positive}
	for i := at.from; i < at.to; i++ {
		c.slots[c.waiting], c.amounts[c.waiting] = l.entries[i].slot, l.weight(i)*slopes[bit(l.entries[i].positive)]
		if c.waiting++; c.waiting == len(c.slots) {
			c.totals()
		}
	}
}

func (c *credits) totals() []float64 {
	for i, slot := range c.slots[:c.waiting] {
		c.bySlot[slot] += c.amounts[i]
	}
	c.waiting = 0
	return c.bySlot
}

// fit has the positives and the negatives as its denominators. It counts only its own
// events: a curve needs enough of both labels in every arm. s is empty for a bootstrap.
func (w *Sweep) fit(value float64, s influence) Fit {
	return Fit{Value: value, table: w.confusion.byUnit, units: w.table.Units(), denominators: 2, events: []inference.EventKind{{Count: w.rarer}}, terms: func(b *Block, terms *unitTerms) {
		if s.bySlot != nil {
			w.spread(b.position, s.bySlot, terms.influence)
		}
		tns, fps, fns, tps := b.Column(tn), b.Column(fp), b.Column(fn), b.Column(tp)
		for unit := range tns {
			own := byLabel{tps[unit] + fns[unit], tns[unit] + fps[unit]}
			terms.influence[unit] += own.positive*s.byLabel.positive + own.negative*s.byLabel.negative
			if terms.share(unit, 0, own.positive/w.all.positive); w.all.negative > 0 {
				terms.share(unit, 1, own.negative/w.all.negative)
			}
		}
	}}
}

func (w *Sweep) lacksALabel() (why string) {
	switch {
	case w.all.positive == 0:
		return noPositives
	case w.all.negative == 0:
		return NoNegatives
	}
	return ""
}

// auc is the chance that a positive outscores a negative, a tie counting half.
// With one row a unit, its variance is DeLong's up to small-sample factors.
func (w *Sweep) auc() Fit {
	if why := w.lacksALabel(); why != "" {
		return undefined(w.table.Units(), why)
	}
	p, n := w.all.positive, w.all.negative
	wins, ties, perPair, credit := 0.0, 0.0, 1/(p*n), credits{bySlot: make([]float64, w.slots)}
	for at := range w.falling() {
		negativesBelow, positivesAbove := n-at.flagged.negative+at.within.negative/2, at.flagged.positive-at.within.positive/2
		wins, ties = wins+at.within.negative*positivesAbove, ties+at.within.negative*at.within.positive
		credit.add(w.levels, at, negativesBelow*perPair, positivesAbove*perPair)
	}
	auc := wins / (p * n)
	f := w.fit(auc, influence{credit.totals(), byLabel{-auc / p, -auc / n}})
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
	// A row changes the precision of every positive at or below its score: of all, less those above.
	// gain and loss sum 1/flagged and precision/flagged over the positives so far.
	total, gain, loss, credit := 0.0, 0.0, 0.0, credits{bySlot: make([]float64, w.slots)}
	for at := range w.falling() {
		perFlagged := 1 / at.flagged.total()
		share, precision := at.within.positive*perFlagged, at.flagged.positive*perFlagged
		credit.add(w.levels, at, (precision-gain+loss)/p, loss/p)
		total, gain, loss = total+at.within.positive*precision, gain+share, loss+share*precision
	}
	ap := total / p
	return w.fit(ap, influence{credit.totals(), byLabel{(gain - loss - ap) / p, -loss / p}})
}

// Point is a point of a curve, x first.
type Point = [2]float64

// Curves go from the highest threshold to the lowest. roc is (false positive rate, recall), and nil without both
// labels; precisionRecall is (recall, precision), and nil without a positive. To have about so many points, they
// keep both ends, and a level whenever the ROC curve has moved far enough.
func (w *Sweep) Curves(points int) (roc, precisionRecall []Point) {
	if w.all.positive == 0 {
		return nil, nil
	}
	perPositive, perNegative, next := 1/w.all.positive, 1/cmp.Or(w.all.negative, 1), 0.0
	roc = []Point{{0, 0}}
	for at := range w.falling() {
		if moved := at.flagged.positive*perPositive + at.flagged.negative*perNegative; moved >= next || at.to == len(w.entries) {
			r := at.flagged.rates(w.all)
			roc, precisionRecall, next = append(roc, Point{r.FPR, r.Recall}), append(precisionRecall, Point{r.Recall, r.Precision}), moved+2/float64(points)
		}
	}
	if w.all.negative == 0 {
		roc = nil
	}
	return roc, precisionRecall
}
