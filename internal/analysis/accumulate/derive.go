package accumulate

import (
	"math"
	"slices"
)

// deriver fills the block of a derived table that stands for one of its parent's.
type deriver struct {
	Writer
	parent *Block
	unit   int
}

// row adds one to a unit of the parent. Units must come in their order.
func (d *deriver) row(unit int, weight float64, values ...float64) {
	if unit != d.unit {
		d.unit, d.id, d.Cluster, d.weight, d.hasRows = unit, d.parent.id(unit), d.parent.cluster(unit), d.parent.unitWeights()[unit], false
	}
	d.Row(weight, values...)
}

// derive returns a table with the rows that emit makes of each of t's. It may lack some of t's units, but
// has a block for each of t's, so that a fit on it can be brought back to them.
func derive(t Table, columns int, emit func(b *Block) func(d *deriver, unit, row int)) Table {
	derived := Table{make([]*storedBlock, len(t.blocks))}
	Reduce(t, func(_ *struct{}, b *Block) {
		d, each := &deriver{Writer: Writer{store: b.stored.store}, parent: b, unit: -1}, emit(b)
		for unit, rows := range b.units() {
			for row := rows.from; row < rows.to; row++ {
				each(d, unit, row)
			}
		}
		derived.blocks[b.place] = &storedBlock{store: d.store, columns: make([]packed, ownColumns+columns)}
		if filled := d.Table().blocks; filled != nil {
			derived.blocks[b.place] = filled[0]
		}
	}, func(_, _ *struct{}) {})
	return derived
}

// part is a fit within another, whose table has the same blocks and at least the same units.
type part struct {
	Fit
	positions []position
}

func partOf(f Fit) part { return part{f, f.table.positions()} }

// termsIn returns the part's own terms, for the units of a block of the whole. One that it leaves out has 0.
func (p part) termsIn(whole *Block) unitTerms {
	b := openBlock(p.table, p.positions[whole.place])
	defer b.close()
	own, all := p.rawTerms(b), newTerms(whole, p.denominators)
	copy(all.shareSquares, own.shareSquares)
	all.held = own.held
	place := 0
	for unit, influence := range own.influence {
		for whole.id(place) != b.id(unit) || whole.cluster(place) != b.cluster(unit) {
			place++
		}
		if all.largestShare[place] = own.largestShare[unit]; !math.IsNaN(influence) {
			all.influence[place] = influence
		}
		place++
	}
	return all
}

// add takes in a part's terms times a factor. Its denominators are numbered from first.
func (t *unitTerms) add(other unitTerms, factor float64, first int) {
	for unit, influence := range other.influence {
		t.influence[unit] += factor * influence
		t.largestShare[unit] = max(t.largestShare[unit], other.largestShare[unit])
	}
	copy(t.shareSquares[first:], other.shareSquares)
	for _, held := range other.held {
		held.denominator += first
		t.held = append(t.held, held)
	}
}

// On returns f as a fit on all the units of a table: its own, or the one that this was derived from.
func (f Fit) On(parent Table) Fit {
	if own := partOf(f); f.terms != nil {
		f.table, f.terms = parent, func(b *Block, t *unitTerms) { t.add(own.termsIn(b), 1, 0) }
	}
	return f
}

// less returns f with the influence of another fit on its table, times a slope, taken off its own.
func (f Fit) less(other Fit, slope float64) Fit {
	own, second := partOf(f), partOf(other)
	f.denominators, f.terms = own.denominators+second.denominators, func(b *Block, t *unitTerms) {
		t.add(own.termsIn(b), 1, 0)
		t.add(second.termsIn(b), -slope, own.denominators)
	}
	return f
}

// meanOfFits averages fits on tables that are derived from t. It takes one at a time, since each may hold a sorted copy of the rows.
func meanOfFits(t Table, count int, fitOf func(int) Fit) Fit {
	mean := Fit{table: t, units: t.Units(), denominators: 1}
	// Of all the denominators, only the one with the fewest effective units matters.
	all := unitTerms{influence: make([]float64, mean.units), largestShare: make([]float64, mean.units), shareSquares: []float64{0}}
	denominators := 0
	for i := range count {
		p := partOf(fitOf(i))
		if math.IsNaN(p.Value) {
			return p.Fit
		}
		mean.Value, mean.events = mean.Value+p.Value/float64(count), append(mean.events, p.events...)
		for _, squares := range *Reduce(t, func(squares *sums, b *Block) {
			terms := p.termsIn(b)
			for denominator, x := range terms.shareSquares {
				squares.add(denominator, x)
			}
			(&unitTerms{influence: all.influence[b.firstUnit:], largestShare: all.largestShare[b.firstUnit:]}).add(terms, 1/float64(count), 0)
		}, (*sums).merge) {
			all.shareSquares[0] = max(all.shareSquares[0], squares.value())
		}
		if t.isClustered() {
			for stake, share := range addUpByCluster(t, p.termsIn).shares {
				stake.denominator += denominators
				all.held = append(all.held, heldShare{stake, share})
			}
			denominators += p.denominators
		}
	}
	mean.terms = func(b *Block, t *unitTerms) {
		copy(t.influence, all.influence[b.firstUnit:])
		if copy(t.largestShare, all.largestShare[b.firstUnit:]); b.place == 0 {
			t.shareSquares[0], t.held = all.shareSquares[0], slices.Clip(all.held)
		}
	}
	return mean
}

// rowsWhere derives the rows in which x is a number, with new weights.
func rowsWhere(t Table, x, weight Values) Table {
	return derive(t, t.Width(), func(b *Block) func(*deriver, int, int) {
		wanted, weights, values := x(b), weight(b), make([]float64, t.Width())
		return func(d *deriver, unit, row int) {
			if !math.IsNaN(wanted[row]) {
				d.row(unit, weights[row], b.row(row, values)...)
			}
		}
	})
}

// Reweighted returns a table whose rows' weights are multiplied by some factors.
func Reweighted(t Table, factors Values) Table {
	times := func(factor, weight float64) float64 { return factor * weight }
	return rowsWhere(t, factors, factors.With((*Block).Weights, times))
}

// row fills in a row's first values, and returns them.
func (b *Block) row(row int, values []float64) []float64 {
	for c := range values {
		values[c] = b.Column(Column(c))[row]
	}
	return values
}
