package accumulate

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// influenceBits makes for 1,024 groups, with which a variance is known to within about 4%.
const influenceBits = 10

// Influence is a value, and the units' influence on it, added up in groups by their hashes. A unit is in the same group
// in every table, so values from any tables can be subtracted, whichever units they share.
type Influence struct {
	Value  float64
	groups [1 << influenceBits]float64
}

// Influence returns one whose Value is NaN if f has no interval.
func (f Fit) Influence() *Influence {
	if f.terms == nil {
		return &Influence{Value: math.NaN()}
	}
	total := Reduce(f.table, func(total *Influence, b *Block) {
		for unit, influence := range f.rawTerms(b).influence {
			if !math.IsNaN(influence) {
				total.add(b, unit, influence)
			}
		}
	}, func(into, from *Influence) { floats.Add(into.groups[:], from.groups[:]) })
	total.Value = f.Value
	return total
}

func (a *Influence) add(b *Block, unit int, influence float64) {
	const spreading = 0x9E3779B97F4A7C15 // a file may only number its units
	a.groups[b.drawn(unit)*spreading>>(64-influenceBits)] += influence
}

// Shares returns each table's part in the weight of them all. A unit may have rows in several.
func Shares(tables []Table) (shares []*Influence) {
	merge := func(into, from *Influence) {
		into.Value += from.Value
		floats.Add(into.groups[:], from.groups[:])
	}
	var all Influence
	for _, t := range tables {
		weight := Reduce(t, func(total *Influence, b *Block) {
			weights := b.Weights()
			for unit, rows := range b.units() {
				own := floats.Sum(weights[rows.from:rows.to])
				total.Value += own
				total.add(b, unit, own)
			}
		}, merge)
		merge(&all, weight)
		shares = append(shares, weight)
	}
	for _, share := range shares {
		share.Value /= all.Value
		floats.AddScaled(share.groups[:], -share.Value, all.groups[:])
		floats.Scale(1/all.Value, share.groups[:])
	}
	return shares
}

// Minus returns the difference of two values.
func (a *Influence) Minus(b *Influence) *Influence {
	difference := &Influence{Value: a.Value - b.Value}
	floats.SubTo(difference.groups[:], a.groups[:], b.groups[:])
	return difference
}

// P tests the value against 0, on both sides. It is NaN where nothing varies.
func (a *Influence) P() float64 {
	se := floats.Norm(a.groups[:], 2)
	return Only(se > 0, 2*distuv.UnitNormal.CDF(-math.Abs(a.Value)/se))
}

// Largest returns the unit that has the most of x, going by size, and its share of all units'.
func Largest(t Table, x Values) (unit uint64, share float64) {
	type tally struct {
		all, largest float64
		holder       uint64
	}
	merge := func(into, from *tally) {
		into.all += from.all
		if from.largest > into.largest {
			into.largest = from.largest
			into.holder = from.holder
		}
	}
	found := Reduce(t, func(found *tally, b *Block) {
		values, weights := x(b), b.Weights()
		for unit, rows := range b.units() {
			own := 0.0
			for row := rows.from; row < rows.to; row++ {
				if !math.IsNaN(values[row]) {
					own += weights[row] * math.Abs(values[row])
				}
			}
			merge(found, &tally{all: own, largest: own, holder: b.id(unit)})
		}
	}, merge)
	return found.holder, found.largest / found.all
}
