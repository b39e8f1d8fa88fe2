package accumulate

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
)

// decisionMetrics are functions of a binary classifier's confusion matrix.
var decisionMetrics = map[string]func(*confusion) Fit{
	"accuracy":          meanOfRates(accuracy),
	"balanced_accuracy": meanOfRates(recall, specificity),
	"precision":         meanOfRates(precision),
	"recall":            meanOfRates(recall),
	"f1":                meanOfRates(f1),
	"fpr":               meanOfRates(falsePositiveRate),
	"mcc":               (*confusion).mcc,
	"positive_rate":     meanOfRates(positiveRate),
}

// rate is one sum over the cells, divided by another. Each gives a cell its coefficient.
type rate struct {
	above, below cells
	whyEmpty     string
}

var (
	accuracy          = rate{above: cells{tp: 1, tn: 1}, below: everyCell, whyEmpty: NoRows}
	precision         = rate{above: cells{tp: 1}, below: flagged, whyEmpty: nothingFlagged}
	recall            = rate{above: cells{tp: 1}, below: positives, whyEmpty: noPositives}
	specificity       = rate{above: cells{tn: 1}, below: negatives, whyEmpty: NoNegatives}
	falsePositiveRate = rate{above: cells{fp: 1}, below: negatives, whyEmpty: NoNegatives}
	positiveRate      = rate{above: flagged, below: everyCell, whyEmpty: NoRows}
	f1                = rate{above: cells{tp: 2}, below: cells{tp: 2, fp: 1, fn: 1}, whyEmpty: nothingPositive}
)

// cells holds a number for each cell of the confusion matrix.
type cells [4]float64

// The cells' places. A row's is 2·label + decision.
const (
	tn = iota
	fp
	fn
	tp
)

var (
	everyCell = cells{1, 1, 1, 1}
	positives = cells{tp: 1, fn: 1}
	negatives = cells{tn: 1, fp: 1}
	flagged   = cells{tp: 1, fp: 1}
)

const (
	noPositives     = "no label is positive"
	nothingFlagged  = "nothing was predicted positive"
	nothingPositive = "no label or prediction is positive"
)

func (c *cells) dot(other *cells) float64 {
	return c[tn]*other[tn] + c[fp]*other[fp] + c[fn]*other[fn] + c[tp]*other[tp]
}

// confusion has each cell's weight, and its number of rows.
type confusion struct {
	// byUnit has a column for the weight in each cell.
	byUnit       Table
	weight, rows cells
}

func newConfusion(t Table) *confusion {
	cellOf := func(b *Block) []float64 {
		cell, decisions := b.scratch(b.stored.rows), b.Column(Decision)
		for row, truth := range b.Column(Truth) {
			cell[row] = 2*truth + decisions[row]
		}
		return cell
	}
	c := &confusion{byUnit: perUnit(t, len(cells{}), func(b *Block, sums [][]float64) {
		cell, weights := cellOf(b), b.Weights()
		for unit, rows := range b.units() {
			for row := rows.from; row < rows.to; row++ {
				sums[int(cell[row])][unit] += weights[row]
			}
		}
	})}
	for cell, rows := range count(t, cellOf) {
		c.weight[cell] = Total(c.byUnit, Column(cell))
		c.rows[cell] = float64(rows)
	}
	return c
}

// fit takes a metric's value, its slope in each cell's weight, and its denominators, none of which may be empty.
func (c *confusion) fit(value float64, slope cells, denominators ...cells) Fit {
	totals := make([]float64, len(denominators))
	for i, d := range denominators {
		totals[i] = c.weight.dot(&d)
	}
	return Fit{Value: value, table: c.byUnit, units: c.byUnit.Units(), denominators: len(totals), terms: func(b *Block, terms *unitTerms) {
		tns, fps, fns, tps := b.Column(tn), b.Column(fp), b.Column(fn), b.Column(tp)
		for unit := range tns {
			own := cells{tn: tns[unit], fp: fps[unit], fn: fns[unit], tp: tps[unit]}
			terms.influence[unit] = own.dot(&slope)
			for i := range denominators {
				terms.share(unit, i, own.dot(&denominators[i])/totals[i])
			}
		}
	}}
}

// events returns the hits and the misses of each rate.
func (c *confusion) events(rates ...rate) (kinds []inference.EventKind) {
	for _, r := range rates {
		var hits, misses float64
		for cell, rows := range c.rows {
			hits += rows * Indicator(r.above[cell] > 0)
			misses += rows * Indicator(r.above[cell] == 0 && r.below[cell] > 0)
		}
		kinds = append(kinds, inference.HitsAndMisses(hits, misses, c.rows.dot(&r.below))...)
	}
	return kinds
}

// meanOfRates returns the metric that is the plain mean of some rates. Most metrics are of one.
func meanOfRates(rates ...rate) func(*confusion) Fit {
	return func(c *confusion) Fit {
		var (
			value        float64
			slope        cells
			denominators []cells
		)
		for _, r := range rates {
			above := c.weight.dot(&r.above)
			below := c.weight.dot(&r.below)
			if below == 0 {
				return undefined(c.byUnit.Units(), r.whyEmpty)
			}
			part := 1 / float64(len(rates))
			value += part * above / below
			denominators = append(denominators, r.below)
			for cell := range slope { // the quotient rule gives the rate's slope in each cell's weight
				slope[cell] += part * (r.above[cell] - above/below*r.below[cell]) / below
			}
		}
		return c.fit(value, slope, denominators...).WithEvents(c.events(rates...)...)
	}
}

// cost is that of the mean row. Its events are the rows that differ from the commonest kind, of which dear ones count for more.
func (c *confusion) cost(costs cells) Fit {
	all := c.weight.dot(&everyCell)
	if all == 0 {
		return undefined(0, NoRows)
	}
	mean, usual := c.weight.dot(&costs)/all, costs[floats.MaxIdx(c.rows[:])]
	var slope cells
	var sizes, squares float64
	for cell, cost := range costs {
		slope[cell] = (cost - mean) / all
		sizes, squares = sizes+c.rows[cell]*math.Abs(cost-usual), squares+c.rows[cell]*(cost-usual)*(cost-usual)
	}
	return c.fit(mean, slope, everyCell).WithEvents(inference.EventKind{Count: sizes * sizes / cmp.Or(squares, 1), Among: c.rows.dot(&everyCell)})
}

// NoNegatives is why most metrics are undefined where only positives are logged.
const NoNegatives = "no label is negative"
