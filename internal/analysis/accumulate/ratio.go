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

// ratioTotals are of the rows that count.
type ratioTotals struct {
	// negative is the part of below that is.
	above, below, negative sum
	units                  int
	// The rest ignore weights. The rarer kind of row is those that are not zero or, in a rate of whole counts, perhaps the misses.
	nonZero, notBelow int
	misses, among     float64
	isNoRate          bool
}

func (t *ratioTotals) add(b *Block, above, below []float64) {
	weights := b.Weights()
	for _, rows := range b.units() {
		counts := false
		for row := rows.from; row < rows.to; row++ {
			a, d, w := above[row], below[row], weights[row]
			if math.IsNaN(a) {
				continue
			}
			t.above.add(w * a)
			if t.below.add(w * d); d < 0 {
				t.negative.add(w * d)
			}
			t.misses, t.among = t.misses+d-a, t.among+math.Abs(d)
			t.nonZero, t.notBelow, counts = t.nonZero+bit(a != 0), t.notBelow+bit(d == 0), true
			t.isNoRate = t.isNoRate || a < 0 || a > d || a != math.Trunc(a)
		}
		t.units += bit(counts)
	}
}

func (t *ratioTotals) merge(other *ratioTotals) {
	t.above.merge(other.above)
	t.below.merge(other.below)
	t.negative.merge(other.negative)
	t.misses, t.among = t.misses+other.misses, t.among+other.among
	t.units, t.nonZero, t.notBelow, t.isNoRate = t.units+other.units, t.nonZero+other.nonZero, t.notBelow+other.notBelow, t.isNoRate || other.isNoRate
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
	if totals.notBelow > 0 && fit.Note == "" {
		fit.Note = fmt.Sprintf("leaves out %d %s", totals.notBelow, others)
	}
	return fit
}

func ratio(t Table, above, below Values, whyEmpty string) (Fit, *ratioTotals) {
	totals := Reduce(t, func(totals *ratioTotals, b *Block) { totals.add(b, above(b), below(b)) }, (*ratioTotals).merge)
	total, size, misses := totals.below.value(), totals.below.value()-2*totals.negative.value(), totals.misses
	if total == 0 {
		return undefined(totals.units, whyEmpty), totals
	}
	if totals.isNoRate {
		misses = math.Inf(1)
	}
	r := totals.above.value() / total
	return Fit{
		Value: r, table: t, units: totals.units, denominators: 1, events: inference.HitsAndMisses(float64(totals.nonZero), misses, totals.among),
		terms: func(b *Block, terms *unitTerms) {
			as, bs, weights := above(b), below(b), b.Weights()
			for unit, rows := range b.units() {
				influence, share, counts := 0.0, 0.0, false
				for row := rows.from; row < rows.to; row++ {
					if !math.IsNaN(as[row]) {
						influence, share, counts = influence+weights[row]*(as[row]-r*bs[row]), share+weights[row]*math.Abs(bs[row]), true
					}
				}
				if terms.influence[unit] = influence / total; !counts {
					terms.influence[unit] = math.NaN()
				}
				terms.share(unit, 0, share/size)
			}
		},
	}, totals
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
