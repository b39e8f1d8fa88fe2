package metrics

import (
	"math"
	"slices"
	"sort"
)

const z95 = 1.959963984540054

// Quantile returns the q-quantile of x over rows. It interpolates the
// mid-distribution F(x-) + P(x)/2 between distinct values, so it moves smoothly
// even when values are whole milliseconds.
//
// The standard error maps the 95% interval of the share below the quantile back
// to values, and divides its width by 3.92. It misleads near a gap in the values,
// such as between cache hits and misses, so compare arms with Quantiles.
func Quantile(x []float64, q float64, units Units) Estimate {
	return newQuantileArm(x, q, units).estimate
}

// Quantiles returns each arm's q-quantile, and its difference from the first arm's.
// x and units are indexed by arm.
//
// A difference's p-values test whether the arms differ in their share of rows
// above their pooled quantile, ties counting half. Its intervals map each arm's
// interval on a share back to values, combine the two, and hold 0 inside
// exactly when that test does not reject. Its Events are the units at or beyond
// the pooled quantile, on the thin side.
func Quantiles(x [][]float64, q float64, units []Units) ([]Estimate, []Difference) {
	estimates, differences := make([]Estimate, len(x)), make([]Difference, len(x))
	control := newQuantileArm(x[0], q, units[0])
	estimates[0] = control.estimate
	for arm := 1; arm < len(x); arm++ {
		treatment := newQuantileArm(x[arm], q, units[arm])
		estimates[arm], differences[arm] = treatment.estimate, compareQuantiles(control, treatment)
	}
	return estimates, differences
}

// quantileArm is one arm's rows and their quantile.
type quantileArm struct {
	x        []float64
	units    Units
	sorted   midDistribution
	q        float64
	estimate Estimate
	// shareSE is the error of the share of rows below the quantile.
	shareSE float64
}

// halfAbove is 1 above the limit, 0 below it, and a half at it.
func halfAbove(value, limit float64) float64 {
	return (indicator(value > limit) + indicator(value >= limit)) / 2
}

func newQuantileArm(x []float64, q float64, units Units) *quantileArm {
	a := &quantileArm{x: x, units: units, q: q, estimate: undefined(0, noRows)}
	if len(x) == 0 {
		return a
	}
	a.sorted = slices.Clone(x)
	slices.Sort(a.sorted)
	low, high, along := a.sorted.locate(q)
	share := units.mean(len(x), func(i int) float64 { return (1-along)*halfAbove(x[i], low) + along*halfAbove(x[i], high) })
	share.Events, share.kinds, a.shareSE = int(float64(len(x))*min(q, 1-q)), nil, share.SE
	slope := 0.0
	if share.SE > 0 {
		down, up := a.reach(z95)
		slope = (down + up) / (2 * z95 * share.SE)
	}
	a.estimate = share.transformed(a.sorted.at(q), slope)
	return a
}

// reach is how far the quantile moves when its share moves by so many standard errors.
func (a *quantileArm) reach(multiplier float64) (down, up float64) {
	value, move := a.sorted.at(a.q), min(multiplier, math.MaxFloat64)*a.shareSE
	return value - a.sorted.at(a.q-move), a.sorted.at(a.q+move) - value
}

// above is the share of rows above a value. Its events are the units at or beyond it, on the thin side.
func (a *quantileArm) above(value float64) Estimate {
	reaches := make([]bool, a.estimate.Units)
	for row, x := range a.x {
		if x == value || (x > value) == (a.q >= 0.5) {
			reaches[a.units.of(row)] = true
		}
	}
	share := a.units.mean(len(a.x), func(i int) float64 { return halfAbove(a.x[i], value) })
	return share.withEvents(eventKind{float64(countTrue(reaches)), float64(len(a.x))}).Summary()
}

// quantilePair is what a Difference of quantiles rests on.
type quantilePair struct {
	control, treatment *quantileArm
	// above is the difference in the share of rows above the pooled quantile.
	above         Difference
	controlScale  float64
	againstMargin bool
}

func compareQuantiles(control, treatment *quantileArm) Difference {
	d := Independent(control.estimate, treatment.estimate)
	if math.IsNaN(d.SE) {
		return d
	}
	pooled := control.sorted.merged(treatment.sorted).at(control.q)
	above := Independent(control.above(pooled), treatment.above(pooled))
	d.quantiles = &quantilePair{control: control, treatment: treatment, above: above, controlScale: 1}
	d.degreesOfFreedom, d.events = above.degreesOfFreedom, above.events
	return d
}

func (p *quantilePair) interval(multiplier float64) Interval {
	controlDown, controlUp := p.control.reach(multiplier)
	down, up := p.treatment.reach(multiplier)
	value := p.treatment.estimate.Value - p.control.estimate.Value
	i := Interval{value - math.Hypot(down, p.controlScale*controlUp), value + math.Hypot(up, p.controlScale*controlDown)}
	switch z := p.above.z(); {
	case p.againstMargin:
	case z > multiplier:
		i[0] = max(i[0], min(0, value))
	case z < -multiplier:
		i[1] = min(i[1], max(0, value))
	default:
		i = Interval{min(i[0], 0), max(i[1], 0)}
	}
	return i
}

// midDistribution holds values in rising order.
type midDistribution []float64

func (m midDistribution) merged(other midDistribution) midDistribution {
	all := make(midDistribution, 0, len(m)+len(other))
	for len(m) > 0 && len(other) > 0 {
		if other[0] < m[0] {
			m, other = other, m
		}
		all, m = append(all, m[0]), m[1:]
	}
	return append(append(all, m...), other...)
}

// ties returns the places, from and up to, of the values that equal the one at i.
func (m midDistribution) ties(i int) (from, to int) {
	return sort.SearchFloat64s(m, m[i]), sort.Search(len(m), func(j int) bool { return m[j] > m[i] })
}

func (m midDistribution) share(i int) float64 {
	from, to := m.ties(i)
	return float64(from+to) / float64(2*len(m))
}

// locate returns the distinct values around the q-quantile, and how far along it lies.
func (m midDistribution) locate(q float64) (low, high, along float64) {
	i := int(max(0, min(q*float64(len(m)), float64(len(m)-1))))
	from, to := m.ties(i)
	below, above := i, to
	if q <= m.share(i) {
		below, above = from-1, i
	}
	if below < 0 || above == len(m) {
		return m[i], m[i], 0
	}
	return m[below], m[above], (q - m.share(below)) / (m.share(above) - m.share(below))
}

func (m midDistribution) at(q float64) float64 {
	low, high, along := m.locate(q)
	return low + along*(high-low)
}

// linearQuantile is NumPy's default quantile. It sorts x in place.
func linearQuantile(x []float64, q float64) float64 {
	slices.Sort(x)
	position := q * float64(len(x)-1)
	i := int(position)
	return x[i] + (position-float64(i))*(x[min(i+1, len(x)-1)]-x[i])
}
