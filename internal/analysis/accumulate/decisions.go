package accumulate

import "github.com/evenhand-ab/evenhand/internal/analysis/inference"

// decisionMetrics are functions of a binary classifier's confusion matrix.
var decisionMetrics = map[string]func(*confusion) Fit{
	"accuracy":          meanOfRates(rate{cells{tp: 1, tn: 1}, everyCell, noRows}),
	"balanced_accuracy": meanOfRates(recall, specificity),
	"precision":         meanOfRates(rate{cells{tp: 1}, flagged, nothingFlagged}),
	"recall":            meanOfRates(recall),
	"f1":                meanOfRates(rate{cells{tp: 2}, cells{tp: 2, fp: 1, fn: 1}, "no label or prediction is positive"}),
	"fpr":               meanOfRates(rate{cells{fp: 1}, negatives, noNegatives}),
	"positive_rate":     meanOfRates(rate{flagged, everyCell, noRows}),
}

// cells holds a number for each cell of the confusion matrix.
type cells [4]float64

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
	noPositives    = "no label is positive"
	noNegatives    = "no label is negative"
	nothingFlagged = "nothing was predicted positive"
)

func (c *cells) dot(other cells) float64 {
	return c[tn]*other[tn] + c[fp]*other[fp] + c[fn]*other[fn] + c[tp]*other[tp]
}

func cellOf(truth, decision float64) int { return int(fn*truth + fp*decision) }

// confusion has each cell's weight, and its number of rows.
type confusion struct {
	table        Table
	weight, rows cells
}

func newConfusion(t Table) *confusion {
	type totals struct {
		weight sums
		rows   Counts
	}
	all := Reduce(t, func(all *totals, b *Block) {
		decisions, weights := b.Column(Decision), b.weights()
		for row, truth := range b.Column(Truth) {
			cell := cellOf(truth, decisions[row])
			all.weight.add(cell, weights[row])
			all.rows.Add(cell, 1)
		}
	}, func(into, from *totals) {
		into.weight.merge(&from.weight)
		into.rows.Merge(&from.rows)
	})
	c := &confusion{table: t}
	for cell := range c.rows {
		c.weight[cell], c.rows[cell] = all.weight.at(cell), float64(all.rows.At(cell))
	}
	return c
}

// fit takes a metric's value, its slope in each cell's weight, and its denominators, none of which may be empty.
func (c *confusion) fit(value float64, slope cells, denominators ...cells) Fit {
	totals := make([]float64, len(denominators))
	for i, d := range denominators {
		totals[i] = c.weight.dot(d)
	}
	return Fit{Value: value, table: c.table, units: c.table.Units(), terms: func(b *Block, terms *unitTerms) {
		truths, decisions, weights := b.Column(Truth), b.Column(Decision), b.weights()
		for unit, rows := range b.units() {
			var own cells
			for row := rows.from; row < rows.to; row++ {
				own[cellOf(truths[row], decisions[row])] += weights[row]
			}
			terms.influence[unit] = own.dot(slope)
			for i, d := range denominators {
				terms.share(unit, i, own.dot(d)/totals[i])
			}
		}
	}}
}

// rate is a ratio of sums over cells.
type rate struct {
	above, below cells
	whyEmpty     string
}

var (
	recall      = rate{cells{tp: 1}, positives, noPositives}
	specificity = rate{cells{tn: 1}, negatives, noNegatives}
)

// events returns the hits and the misses of each rate.
func (c *confusion) events(rates ...rate) (kinds []inference.EventKind) {
	for _, r := range rates {
		var hits, misses float64
		for cell, rows := range c.rows {
			hits, misses = hits+rows*Indicator(r.above[cell] > 0), misses+rows*Indicator(r.above[cell] == 0 && r.below[cell] > 0)
		}
		kinds = append(kinds, inference.HitsAndMisses(hits, misses, c.rows.dot(r.below))...)
	}
	return kinds
}

func meanOfRates(rates ...rate) func(*confusion) Fit {
	return func(c *confusion) Fit {
		var (
			value        float64
			slope        cells
			denominators []cells
		)
		for _, r := range rates {
			above, below, part := c.weight.dot(r.above), c.weight.dot(r.below), 1/float64(len(rates))
			if below == 0 {
				return undefined(c.table.Units(), r.whyEmpty)
			}
			value, denominators = value+part*above/below, append(denominators, r.below)
			for cell := range slope {
				slope[cell] += part * (r.above[cell] - above/below*r.below[cell]) / below
			}
		}
		return c.fit(value, slope, denominators...).WithEvents(c.events(rates...)...)
	}
}
