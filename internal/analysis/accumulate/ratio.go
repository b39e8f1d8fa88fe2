package accumulate

import (
	"fmt"
	"math"

	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
)

// Values returns a number for each of a block's rows, or NaN for one that does not count.
type Values func(b *Block) []float64

// Only returns x for a row that counts, and NaN for another.
func Only(counts bool, x float64) float64 { return [2]float64{math.NaN(), x}[bit(counts)] }

// Of returns a column as it is.
func Of(c Column) Values { return func(b *Block) []float64 { return b.Column(c) } }

// Map returns a function of each row's value.
func (x Values) Map(f func(x float64) float64) Values {
	return func(b *Block) []float64 {
		mapped := b.scratch(b.stored.rows)
		for row, value := range x(b) {
			mapped[row] = f(value)
		}
		return mapped
	}
}

// With returns a function of each row's two values.
func (x Values) With(y Values, f func(x, y float64) float64) Values {
	return func(b *Block) []float64 {
		mapped, others := b.scratch(b.stored.rows), y(b)
		for row, value := range x(b) {
			mapped[row] = f(value, others[row])
		}
		return mapped
	}
}

// Ones is 1 for every row.
func Ones(b *Block) []float64 { return b.constant(1, b.stored.rows) }

// ratioTotals adds up the rows that count. A row has a numerator a, a denominator b and a weight w.
type ratioTotals struct {
	// above is Σwa, and below is Σwb. negative is the part of Σwb from the rows whose b is under 0.
	above, below, negative sum
	units                  int

	// The rest ignore weights, and serve the rule on rare events. The rarer kind of row is those whose a is not 0 or,
	// in a rate of whole counts, perhaps the misses: Σ(b - a), among Σ|b|.
	nonZero       int
	misses, among float64
	isNoRate      bool
	// zeroBelow counts the rows whose b is 0.
	zeroBelow int
}

func (t *ratioTotals) add(block *Block, above, below []float64) {
	weights := block.Weights()
	for _, rows := range block.units() {
		unitCounts := false
		for row := rows.from; row < rows.to; row++ {
			a, b, w := above[row], below[row], weights[row]
			if math.IsNaN(a) {
				continue
			}
			unitCounts = true
			t.above.add(w * a)
			t.below.add(w * b)
			if b < 0 {
				t.negative.add(w * b)
			}
			t.nonZero += bit(a != 0)
			t.misses += b - a
			t.among += math.Abs(b)
			t.isNoRate = t.isNoRate || a < 0 || a > b || a != math.Trunc(a)
			t.zeroBelow += bit(b == 0)
		}
		t.units += bit(unitCounts)
	}
}

func (t *ratioTotals) merge(other *ratioTotals) {
	t.above.merge(other.above)
	t.below.merge(other.below)
	t.negative.merge(other.negative)
	t.units += other.units
	t.nonZero += other.nonZero
	t.misses += other.misses
	t.among += other.among
	t.isNoRate = t.isNoRate || other.isNoRate
	t.zeroBelow += other.zeroBelow
}

// events returns the kinds of row that the ratio rests on.
func (t *ratioTotals) events() []inference.EventKind {
	misses := t.misses
	if t.isNoRate {
		misses = math.Inf(1)
	}
	return inference.HitsAndMisses(float64(t.nonZero), misses, t.among)
}

// Mean returns the weighted mean of x.
func Mean(t Table, x Values) Fit { return Ratio(t, x, Ones, NoRows) }

// Ratio returns R = Σwa/Σwb, on which a row's influence is w(a - R·b)/Σwb. A row counts unless its a is NaN.
func Ratio(t Table, above, below Values, whyEmpty string) Fit {
	fit, _ := ratio(t, above, below, whyEmpty)
	return fit
}

// meanOfSome is the mean of the rows for which counts is 1. In the others x must be 0, and the note says how many they are.
func meanOfSome(t Table, x, counts Values, whyEmpty, others string) Fit {
	fit, totals := ratio(t, x, counts, whyEmpty)
	if totals.zeroBelow > 0 && fit.Note == "" {
		fit.Note = fmt.Sprintf("leaves out %d %s", totals.zeroBelow, others)
	}
	return fit
}

func ratio(t Table, above, below Values, whyEmpty string) (Fit, *ratioTotals) {
	totals := Reduce(t, func(totals *ratioTotals, b *Block) { totals.add(b, above(b), below(b)) }, (*ratioTotals).merge)
	denominator := totals.below.value()
	if denominator == 0 {
		return undefined(totals.units, whyEmpty), totals
	}
	value := totals.above.value() / denominator
	size := denominator - 2*totals.negative.value() // Σ|wb|, of which each unit has a share

	terms := func(block *Block, terms *unitTerms) {
		as, bs, weights := above(block), below(block), block.Weights()
		for unit, rows := range block.units() {
			var influence, ownSize float64
			unitCounts := false
			for row := rows.from; row < rows.to; row++ {
				if !math.IsNaN(as[row]) {
					unitCounts = true
					influence += weights[row] * (as[row] - value*bs[row])
					ownSize += weights[row] * math.Abs(bs[row])
				}
			}
			terms.influence[unit] = Only(unitCounts, influence/denominator)
			terms.share(unit, 0, ownSize/size)
		}
	}
	fit := Fit{Value: value, table: t, units: totals.units, denominators: 1, events: totals.events(), terms: terms}
	return fit, totals
}

// Adjustment removes from a value y what a covariate x, measured before the experiment, predicts:
//
//	y - Slope·(x - Center)
//
// Differences between the adjusted means have less variance, and the control's mean is unchanged.
type Adjustment struct{ Slope, Center float64 }

// Adjust takes the slope cov(y, x)/var(x) over all arms, or 0 if x is constant, and the first arm's mean x. Both must count in the same rows.
func Adjust(arms []Table, y, x Values) (a Adjustment) {
	all := Concat(arms...)
	meanY, meanX := Mean(all, y).Value, Mean(all, x).Value
	product := func(p Values, meanP float64) float64 {
		return Mean(all, p.With(x, func(p, x float64) float64 { return (p - meanP) * (x - meanX) })).Value
	}
	if extent := ExtentOf(all, x); extent.Low < extent.High {
		a.Slope = product(y, meanY) / product(x, meanX)
	}
	if center := Mean(arms[0], x).Value; !math.IsNaN(center) {
		a.Center = center
	}
	return a
}

// Apply adjusts one value.
func (a Adjustment) Apply(y, x float64) float64 { return y - a.Slope*(x-a.Center) }
