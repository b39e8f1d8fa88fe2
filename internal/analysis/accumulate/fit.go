package accumulate

import (
	"cmp"
	"fmt"
	"math"

	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
)

// Fit is a metric whose value on a table is known, and with it each row's influence: its weight times the value's slope in that weight.
type Fit struct {
	// Value is NaN where the metric is undefined. Note then says why.
	Value float64
	Note  string

	table               Table
	units, denominators int
	events              []inference.EventKind
	// terms fills in a block's units. It is nil for a metric with no interval.
	terms func(b *Block, t *unitTerms)
	// bootstrap, if set, gives the error instead of the influence.
	bootstrap *bootstrap
	remarks   inference.Remarks
}

// NoRows is why a mean of nothing is undefined.
const NoRows = "there are no rows"

func undefined(units int, why string) Fit { return Fit{Value: math.NaN(), Note: why, units: units} }

// descriptive is a value that carries no interval.
func descriptive(t Table, value float64) Fit { return Fit{Value: value, units: t.Units()} }

// WithEvents replaces the kinds of row that f rests on.
func (f Fit) WithEvents(kinds ...inference.EventKind) Fit {
	f.events = kinds
	return f
}

// MostLacking is the share of rows that may lack something which a metric needs, before it decides nothing.
const MostLacking = 0.01

// without owns up to the rows, of so many, that f leaves out.
func (f Fit) without(lacking, all float64, what string) Fit {
	if lacking > 0 {
		f.remarks.Caution = fmt.Sprintf("leaves out %.0f of %.0f %s", lacking, all, what)
	}
	if lacking > MostLacking*all {
		f.remarks.Doubt = f.remarks.Caution
	}
	return f
}

// transformed applies the chain rule: value is g(f.Value), and slope is g' there.
func (f Fit) transformed(value, slope float64) Fit {
	terms := f.terms
	f.Value, f.terms = value, func(b *Block, t *unitTerms) {
		terms(b, t)
		for unit := range t.influence {
			t.influence[unit] *= slope
		}
	}
	return f
}

// unitTerms is what the units of one block add to a metric's error.
type unitTerms struct {
	// influence is summed by unit. It is NaN for a unit that the metric leaves out.
	influence    []float64
	largestShare []float64
	shareSquares []float64
	// clusters, unless it is nil, has the bits of each unit's hash of one. held then lists every share.
	clusters []float64
	held     []heldShare
}

// share records a unit's whole share of one of the metric's denominators, which are numbered from 0.
func (t *unitTerms) share(unit, denominator int, share float64) {
	t.largestShare[unit] = max(t.largestShare[unit], share)
	t.shareSquares[denominator] += share * share
	if t.clusters != nil && share > 0 {
		t.held = append(t.held, heldShare{stake{math.Float64bits(t.clusters[unit]), denominator}, share})
	}
}

// wholeShare is all of a denominator, but for rounding. It leaves no degree of freedom, and so no interval.
const wholeShare = 1 - 1e-9

func newTerms(b *Block, denominators int) unitTerms {
	t := unitTerms{influence: b.scratch(b.stored.units), largestShare: b.scratch(b.stored.units), shareSquares: b.scratch(denominators)}
	if b.stored.store.ByCluster {
		t.clusters = b.column(unitClusters, b.stored.units)
	}
	clear(t.influence)
	clear(t.largestShare)
	clear(t.shareSquares)
	return t
}

func (f *Fit) rawTerms(b *Block) unitTerms {
	t := newTerms(b, f.denominators)
	f.terms(b, &t)
	return t
}

func (f *Fit) termsOf(b *Block) unitTerms {
	t := f.rawTerms(b)
	t.allowForLeverage()
	return t
}

// allowForLeverage turns each unit's influence into its term of the error: about what leaving the unit out would
// change. The rest then holds only 1 - share of the denominator, which is why that divides.
func (t *unitTerms) allowForLeverage() {
	for unit, share := range t.largestShare {
		if share < wholeShare {
			t.influence[unit] /= 1 - share
		}
	}
}

// spread is the tally behind an inference.Spread.
type spread struct {
	weight, weightSquares, squares sum
	shareSquares                   sums
	largest                        float64
	holder                         uint64

	gapSquares, gapTimesOther, otherSquares sum
	terms                                   []float64
}

func (s *spread) add(t unitTerms, weights []float64, id func(unit int) uint64) {
	for denominator, squares := range t.shareSquares {
		s.shareSquares.add(denominator, squares)
	}
	holder := -1
	var weight, weightSquares, squares float64
	for unit, term := range t.influence {
		if math.IsNaN(term) {
			continue
		}
		weight += weights[unit]
		weightSquares += weights[unit] * weights[unit]
		squares += term * term
		if t.largestShare[unit] > s.largest {
			s.largest = t.largestShare[unit]
			holder = unit
		}
	}
	s.squares.add(squares)
	s.weight.add(weight)
	s.weightSquares.add(weightSquares)
	if holder >= 0 {
		s.holder = id(holder)
	}
}

func (s *spread) addBeside(terms, others []float64) {
	for unit, other := range others {
		if gap := terms[unit] - other; !math.IsNaN(gap) {
			s.gapSquares.add(gap * gap)
			s.gapTimesOther.add(gap * other)
			s.otherSquares.add(other * other)
		}
	}
}

func (s *spread) merge(other *spread) {
	s.terms = append(s.terms, other.terms...)
	s.weight.merge(other.weight)
	s.weightSquares.merge(other.weightSquares)
	s.squares.merge(other.squares)
	s.shareSquares.merge(&other.shareSquares)
	s.gapSquares.merge(other.gapSquares)
	s.gapTimesOther.merge(other.gapTimesOther)
	s.otherSquares.merge(other.otherSquares)
	if other.largest > s.largest {
		s.largest, s.holder = other.largest, other.holder
	}
}

func (s *spread) finish() inference.Spread {
	effective := math.Inf(1)
	for _, squares := range s.shareSquares {
		effective = min(effective, 1/squares.value())
	}
	if s.largest >= wholeShare {
		effective = 1
	}
	return inference.Spread{
		WeightedUnits: s.weight.value() * s.weight.value() / s.weightSquares.value(), EffectiveUnits: effective,
		Largest: s.largest, Holder: s.holder, Squares: s.squares.value(), Terms: s.terms,
	}
}

// Estimate gives f its standard error. That is a jackknife over the G units, worked out from their influence:
//
//	sqrt((G-1)/G · Σ (influence / (1 - share))²)
//
// For a plain mean it equals s/√G. The sum is taken here, and inference.NewEstimate does the rest.
func (f Fit) Estimate() inference.Estimate { return f.estimate(nil, false) }

// EstimateBeside also prepares the estimate to be set against that of another fit, whose table has the same units and rows.
func (f Fit) EstimateBeside(other Fit) inference.Estimate {
	if other.terms == nil {
		return f.Estimate()
	}
	return f.estimate(&other, false)
}

// EstimateWithTerms keeps a number for every unit, so that the estimate can be set against any other such on the same units.
func (f Fit) EstimateWithTerms() inference.Estimate { return f.estimate(nil, true) }

// unitSpread is the spread of f over its units, and their number. beside may be nil.
func (f *Fit) unitSpread(beside *Fit, keepTerms bool) (*spread, int) {
	return Reduce(f.table, func(s *spread, b *Block) {
		terms := f.termsOf(b)
		s.add(terms, b.unitWeights(), b.id)
		if keepTerms {
			s.terms = append(s.terms, terms.influence...)
		}
		if beside != nil {
			twin := openBlock(beside.table, b.position)
			defer twin.close()
			s.addBeside(terms.influence, beside.termsOf(twin).influence)
		}
	}, (*spread).merge), f.units
}

func (f Fit) estimate(beside *Fit, keepTerms bool) inference.Estimate {
	if f.terms == nil {
		return inference.Estimate{Value: f.Value, SE: math.NaN(), Units: f.units, Note: f.Note}
	}
	spreadOf := f.unitSpread
	if f.table.isClustered() {
		spreadOf = f.clusterSpread
	}
	total, units := spreadOf(beside, keepTerms)
	finished := total.finish()
	finished.Units = units
	if beside != nil {
		finished.Beside = &inference.Covariation{
			GapSquares:    total.gapSquares.value(),
			GapTimesOther: total.gapTimesOther.value(),
			OtherSquares:  total.otherSquares.value(),
		}
	}
	e := inference.NewEstimate(f.Value, finished, f.events...)
	if f.bootstrap != nil {
		e = e.WithBootstrap(f.bootstrap.values[:], f.bootstrap.groups)
	}
	e.Note = cmp.Or(e.Note, f.Note)
	*e.Remarks() = f.remarks
	return e
}
