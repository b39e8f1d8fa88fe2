package accumulate

import (
	"iter"
	"math"
	"runtime"
	"slices"
	"sync"

	"github.com/evenhand-ab/evenhand/internal/base/guard"
)

// Block is some of a table's units, for the length of one call. Its columns are unpacked as they are asked for, and must not be changed.
type Block struct {
	stored *storedBlock
	position

	unpacked [][]float64
	numbers  spare[float64]
	wholes   spare[int32]
	bytes    spare[byte]
	// ones outlasts the block, since most weights are 1.
	ones []float64
}

// position is a block's number in its table, and those of its first unit and row there.
type position struct{ place, firstUnit, firstRow int }

func (t Table) positions() []position {
	positions := make([]position, len(t.blocks)+1)
	for i, b := range t.blocks {
		positions[i+1] = position{i + 1, positions[i].firstUnit + b.units, positions[i].firstRow + b.rows}
	}
	return positions
}

// spare is room that one block after another uses.
type spare[T any] struct {
	buffers [][]T
	used    int
}

func (s *spare[T]) take(length int) []T {
	if s.used++; s.used > len(s.buffers) {
		s.buffers = append(s.buffers, nil)
	}
	s.buffers[s.used-1] = resized(s.buffers[s.used-1], length)
	return s.buffers[s.used-1]
}

var spareBlocks = sync.Pool{New: func() any { return new(Block) }}

func openBlock(t Table, at position) *Block {
	b := spareBlocks.Get().(*Block)
	b.stored, b.position, b.numbers.used, b.wholes.used, b.bytes.used = t.blocks[at.place], at, 0, 0, 0
	b.unpacked = resized(b.unpacked, len(b.stored.columns))
	if err := b.stored.store.Err(); err != nil {
		guard.Abort(err)
	}
	return b
}

func (b *Block) close() {
	b.stored = nil
	clear(b.unpacked)
	spareBlocks.Put(b)
}

// scratch returns room for so many numbers, until the block is closed.
func (b *Block) scratch(length int) []float64 { return b.numbers.take(length) }

func (b *Block) constant(value float64, length int) []float64 {
	if value == 1 {
		if len(b.ones) < length {
			b.ones = slices.Repeat([]float64{1}, length)
		}
		return b.ones[:length]
	}
	values := b.scratch(length)
	for i := range values {
		values[i] = value
	}
	return values
}

func (b *Block) column(place, length int) []float64 {
	if b.unpacked[place] == nil {
		b.unpacked[place] = b.stored.columns[place].unpack(b, length)
	}
	return b.unpacked[place]
}

// Column returns a value for each row.
func (b *Block) Column(c Column) []float64 { return b.column(ownColumns+int(c), b.stored.rows) }

// Weights returns those of the rows.
func (b *Block) Weights() []float64 { return b.column(rowWeights, b.stored.rows) }

func (b *Block) unitWeights() []float64 { return b.column(unitWeights, b.stored.units) }

func (b *Block) id(unit int) uint64 {
	return math.Float64bits(b.column(unitIDs, b.stored.units)[unit])
}

func (b *Block) cluster(unit int) uint64 {
	return math.Float64bits(b.column(unitClusters, b.stored.units)[unit])
}

// drawn is the hash of what was randomised, which resampling must keep together.
func (b *Block) drawn(unit int) uint64 {
	if b.stored.store.ByCluster {
		return b.cluster(unit)
	}
	return b.id(unit)
}

// span is a unit's rows.
type span struct{ from, to int }

func (b *Block) units() iter.Seq2[int, span] {
	return func(yield func(int, span) bool) {
		from := 0
		for unit, rows := range b.column(unitRows, b.stored.units) {
			if !yield(unit, span{from, from + int(rows)}) {
				return
			}
			from += int(rows)
		}
	}
}

// Reduce makes one pass over a table. It adds runs of blocks to tallies, which start
// as zero values, on all cores, and merges them in the table's order into the first.
func Reduce[T any](t Table, add func(tally *T, b *Block), merge func(into, from *T)) *T {
	return reduce(t, 64, add, merge)
}

// reduceInFewRuns is for tallies of megabytes, which on a large machine would add up to too many.
func reduceInFewRuns[T any](t Table, add func(tally *T, b *Block), merge func(into, from *T)) *T {
	return reduce(t, 8, add, merge)
}

func reduce[T any](t Table, maxTallies int, add func(tally *T, b *Block), merge func(into, from *T)) *T {
	positions := t.positions()
	tallies := make([]*T, max(1, min(len(t.blocks), 2*runtime.GOMAXPROCS(0), maxTallies)))
	guard.Each(len(tallies), func(run int) {
		tallies[run] = new(T)
		for place := run * len(t.blocks) / len(tallies); place < (run+1)*len(t.blocks)/len(tallies); place++ {
			b := openBlock(t, positions[place])
			add(tallies[run], b)
			b.close()
		}
	})
	for _, tally := range tallies[1:] {
		merge(tallies[0], tally)
	}
	return tallies[0]
}

// sum carries its rounding error along, so that it hardly depends on how the rows were divided.
type sum struct{ rounded, lost float64 }

func (s *sum) add(x float64) {
	total := s.rounded + x
	taken := total - s.rounded
	s.rounded, s.lost = total, s.lost+(s.rounded-(total-taken))+(x-taken)
}

func (s *sum) addAll(values []float64) {
	for _, x := range values {
		s.add(x)
	}
}

func (s *sum) merge(other sum) {
	s.add(other.rounded)
	s.lost += other.lost
}

func (s sum) value() float64 {
	if math.IsInf(s.rounded, 0) {
		return s.rounded
	}
	return s.rounded + s.lost
}

// sums grow to hold any place that is added to.
type sums []sum

func (s *sums) add(place int, x float64) {
	if place >= len(*s) {
		*s = padded(*s, place+1)
	}
	(*s)[place].add(x)
}

func (s *sums) merge(other *sums) {
	*s = padded(*s, len(*other))
	for i, part := range *other {
		(*s)[i].merge(part)
	}
}

func (s sums) at(place int) float64 {
	if place >= len(s) {
		return 0
	}
	return s[place].value()
}

// padded adds zero values up to a length.
func padded[List ~[]T, T any](list List, length int) List {
	return append(list, make(List, max(0, length-len(list)))...)
}

// bit compiles without a branch, which on labels would be mispredicted half the time.
func bit(b bool) (n int) {
	if b {
		n = 1
	}
	return n
}

// Indicator is 1 for true and 0 for false.
func Indicator(b bool) float64 { return float64(bit(b)) }
