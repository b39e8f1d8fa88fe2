// Package metrics measures models and compares them, with intervals that allow
// for many correlated rows from one unit. It does no I/O.
//
// Every metric yields a value and each row's influence ψ on it. Influence is
// summed within each of the G units. With ℓ a unit's largest share of one of
// the metric's denominators, the variance is
//
//	(G-1)/G * Σ (unit sum / (1-ℓ))²
//
// Each term is about what leaving that unit out would change, so a unit with
// many of the rows cannot hide its pull on the value.
//
// Slices that describe the same rows must have the same length, and numbers must be finite.
package metrics

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Units gives each row's unit, numbered from 0 without gaps. With nil Units,
// every row is a unit of its own.
type Units []int32

// UnitsOf numbers ids in the order in which they first appear.
func UnitsOf[ID comparable](ids []ID) Units {
	numbers := map[ID]int32{}
	units := make(Units, len(ids))
	for i, id := range ids {
		n, seen := numbers[id]
		if !seen {
			n = int32(len(numbers))
			numbers[id] = n
		}
		units[i] = n
	}
	return units
}

func (u Units) of(row int) int32 {
	if u == nil {
		return int32(row)
	}
	return u[row]
}

func (u Units) count(rows int) int {
	if u == nil {
		return rows
	}
	requireSameLength(len(u), rows)
	if rows == 0 {
		return 0
	}
	return int(slices.Max(u)) + 1
}

// rowsByUnit lists each unit's rows.
func (u Units) rowsByUnit(rows int) [][]int32 {
	sizes, room := u.sums(rows, func(int) float64 { return 1 }), make([]int32, rows)
	byUnit := make([][]int32, len(sizes))
	for unit, size := range sizes {
		byUnit[unit], room = room[:0], room[int(size):]
	}
	for row := range rows {
		byUnit[u.of(row)] = append(byUnit[u.of(row)], int32(row))
	}
	return byUnit
}

// Estimate is a metric's value in one arm.
type Estimate struct {
	// Value is NaN where the metric is undefined. Note then says why.
	Value float64
	// SE is the standard error, or NaN where there is none.
	SE float64
	// Units is the number of units behind the value.
	Units int
	// Events counts the rarer kind of row, such as the positives. Intervals
	// rest on a normal approximation that needs a few dozen of them.
	Events int
	Note   string

	// terms are the independent parts of the error: SE² is the sum of their squares.
	terms []float64
	kinds []eventKind
	concentration
}

// Summary returns e without the per-unit detail that only Paired needs.
func (e Estimate) Summary() Estimate {
	e.terms = nil
	return e
}

const noRows = "there are no rows"

func undefined(units int, why string) Estimate {
	return Estimate{Value: math.NaN(), SE: math.NaN(), Units: units, Note: why}
}

// descriptive is a value that carries no interval.
func descriptive(value float64, units int) Estimate {
	return Estimate{Value: value, SE: math.NaN(), Units: units}
}

// sums adds up something of each row within units.
func (u Units) sums(rows int, x func(row int) float64) []float64 {
	sums := make([]float64, u.count(rows))
	for row := range rows {
		sums[u.of(row)] += x(row)
	}
	return sums
}

// fromUnitSums takes ownership of the units' sums of influence.
func fromUnitSums(value float64, sums []float64, s shares) Estimate {
	e := Estimate{Value: value, Units: len(sums)}
	e.concentration = s.concentration(len(sums), func(unit int, share float64) {
		// A unit with all of a denominator leaves no degree of freedom, and so no interval.
		if share < 1 {
			sums[unit] /= 1 - share
		}
	})
	return e.withTerms(sums, math.Sqrt(float64(e.Units-1)/float64(e.Units)))
}

func (e Estimate) withTerms(terms []float64, scale float64) Estimate {
	switch {
	case math.IsInf(e.Value, 0) || math.IsNaN(e.Value):
		return undefined(e.Units, "the numbers are too large to add up")
	case e.Units < 2:
		e.SE, e.Note = math.NaN(), "a standard error needs two units"
		return e
	}
	floats.Scale(scale, terms)
	e.terms, e.SE = terms, standardError(len(terms), e.Units, e.Value, func(i int) float64 { return terms[i] })
	return e
}

// standardError treats a spread at the size of rounding error as none, so that
// constant data cannot look significant.
func standardError(terms, units int, value float64, term func(int) float64) float64 {
	se := math.Sqrt(sum(terms, func(i int) float64 { t := term(i); return t * t }))
	if se*math.Sqrt(float64(units)) < 1e-14*math.Abs(value) {
		return 0
	}
	return se
}

// transformed applies the chain rule: value is f(e.Value), and slope is f' there.
func (e Estimate) transformed(value, slope float64) Estimate {
	if math.IsNaN(e.Value) {
		return e
	}
	e.Value = value
	return e.withTerms(e.terms, slope)
}

// sum adds in blocks, so rounding error grows with the logarithm of n.
func sum(n int, x func(i int) float64) float64 { return sumRange(0, n, x) }

func sumRange(from, to int, x func(i int) float64) (total float64) {
	if to-from > 32 {
		middle := from + (to-from)/2
		return sumRange(from, middle, x) + sumRange(middle, to, x)
	}
	for i := from; i < to; i++ {
		total += x(i)
	}
	return total
}

func requireSameLength(lengths ...int) {
	if slices.Min(lengths) != slices.Max(lengths) {
		panic("metrics: slices that describe the same rows differ in length")
	}
}

// bit compiles without a branch, which on labels would be mispredicted half the time.
func bit(b bool) (n int) {
	if b {
		n = 1
	}
	return n
}

func indicator(b bool) float64 { return float64(bit(b)) }
