package accumulate

import (
	"iter"
	"math"
	"slices"
)

// levels is a table's rows by falling score. Up to the limit on exact rows each has an entry
// of its own. Past it, the rows of one bin, label and fold share an entry, at the bin's edge.
type levels struct {
	entries []entry
	// weights follows entries, and is nil where all are 1.
	weights []float64
	// Influence is added up by an entry's slot, of so many: its unit or, in bins, a slot of its own. spread takes it from there to a block's units.
	slots  int
	spread func(block position, bySlot, byUnit []float64)
	binned bool
}

type entry struct {
	score float64
	slot  int32
	// Only an entry that is one row has a group, for the bootstrap.
	group    uint16
	fold     uint8
	positive bool
}

// folds divide the units for cross-validation.
const folds = 5

// foldOf scatters units that are numbered in order too, so that a pattern in their order does not line up with a fold.
func foldOf(unit uint64) int { return int(uint64(uint32(unit)*0x9e3779b9) * folds >> 32) }

// sortRows leaves out those with no score.
func sortRows(t Table, score, label Values) *levels {
	l := &levels{entries: make([]entry, t.Rows()), slots: t.Units(), spread: func(block position, bySlot, byUnit []float64) { copy(byUnit, bySlot[block.firstUnit:]) }}
	// Where rows have weights, an entry has its row's number as its slot until it is sorted.
	type origin struct {
		unit   int32
		weight float64
	}
	var origins []origin
	if t.isWeighted() {
		origins = make([]origin, t.Rows())
	}
	Reduce(t, func(_ *struct{}, b *Block) {
		scores, labels := score(b), label(b)
		for unit, rows := range b.units() {
			group, fold := uint16(b.drawn(unit)%maxGroups), uint8(foldOf(b.drawn(unit)))
			for row := rows.from; row < rows.to; row++ {
				e := &l.entries[b.firstRow+row]
				e.score, e.slot, e.group, e.fold, e.positive = scores[row], int32(b.firstUnit+unit), group, fold, labels[row] == 1
				if origins != nil {
					origins[b.firstRow+row], e.slot = origin{e.slot, b.Weights()[row]}, int32(b.firstRow+row)
				}
			}
		}
	}, func(_, _ *struct{}) {})
	l.entries = slices.DeleteFunc(l.entries, func(e entry) bool { return math.IsNaN(e.score) })
	if sortFalling(l.entries); origins != nil {
		l.weights = make([]float64, len(l.entries))
		for i, e := range l.entries {
			l.entries[i].slot, l.weights[i] = origins[e.slot].unit, origins[e.slot].weight
		}
	}
	return l
}

// binRows takes its edges from each label apart, since a rare one would fall in a few bins of all rows.
func binRows(t Table, score, label Values) *levels {
	const quantilesALabel = 8192
	var edges Edges
	for _, wanted := range []float64{0, 1} {
		edges = append(edges, edgesOf(t, score.With(label, func(score, label float64) float64 {
			return Only(label == wanted, score)
		}), quantilesALabel)...)
	}
	slices.Sort(edges)
	edges = slices.Compact(edges)
	slotsOf := func(b *Block) []int32 {
		slots, labels := edges.Bins(b, score(b)), label(b)
		for unit, rows := range b.units() {
			fold := int32(foldOf(b.drawn(unit)))
			for row := rows.from; row < rows.to; row++ {
				slots[row] = ((slots[row]-1)*2+int32(labels[row]))*folds + fold
			}
		}
		return slots
	}
	totals := *Reduce(t, func(totals *sums, b *Block) {
		weights := b.Weights()
		for row, slot := range slotsOf(b) {
			totals.add(int(slot), weights[row])
		}
	}, (*sums).merge)
	l := &levels{binned: true, slots: len(totals), spread: func(block position, bySlot, byUnit []float64) {
		b := openBlock(t, block)
		defer b.close()
		slots, weights := slotsOf(b), b.Weights()
		for unit, rows := range b.units() {
			for row := rows.from; row < rows.to; row++ {
				byUnit[unit] += bySlot[slots[row]] * weights[row] / totals[slots[row]].value()
			}
		}
	}}
	for slot, total := range slices.Backward(totals) {
		if total.value() > 0 {
			l.entries = append(l.entries, entry{edges[slot/folds/2], int32(slot), 0, uint8(slot % folds), slot/folds%2 == 1})
			l.weights = append(l.weights, total.value())
		}
	}
	return l
}

func (l *levels) weight(i int) float64 {
	if l.weights == nil {
		return 1
	}
	return l.weights[i]
}

// byLabel is the weight of some rows, positive and negative.
type byLabel struct{ positive, negative float64 }

func (c byLabel) plus(other byLabel) byLabel {
	return byLabel{c.positive + other.positive, c.negative + other.negative}
}

func (c byLabel) minus(other byLabel) byLabel {
	return byLabel{c.positive - other.positive, c.negative - other.negative}
}

func (c byLabel) total() float64 { return c.positive + c.negative }

func (c byLabel) precision() float64 { return c.positive / c.total() }

func (l *levels) labelled(i int) byLabel {
	positive := l.weight(i) * Indicator(l.entries[i].positive)
	return byLabel{positive, l.weight(i) - positive}
}

// level is the entries that share one score.
type level struct {
	span
	// within is their weight, and flagged that of all at or above their score.
	within, flagged byLabel
}

// falling goes from the highest score to the lowest.
func (l *levels) falling() iter.Seq[*level] {
	return func(yield func(*level) bool) {
		var (
			at      level
			flagged byLabel
		)
		for from, to := 0, 0; from < len(l.entries); from = to {
			var within byLabel
			for ; to < len(l.entries) && l.entries[to].score == l.entries[from].score; to++ {
				within = within.plus(l.labelled(to))
			}
			flagged = flagged.plus(within)
			if at.span, at.within, at.flagged = (span{from, to}), within, flagged; !yield(&at) {
				return
			}
		}
	}
}

func (l *levels) score(at *level) float64 { return l.entries[at.from].score }
