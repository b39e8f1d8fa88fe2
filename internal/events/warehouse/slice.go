package warehouse

import (
	"cmp"
	"context"
	"iter"
	"math/bits"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// identity tells units apart by two independent hashes.
type identity struct{ hash, check uint64 }

// run is rows of one unit that came together, as they mostly do from a table sorted by unit.
type run struct {
	unit     identity
	from, to uint32
}

func byUnit(a, b run) int {
	if a.unit.hash != b.unit.hash {
		return cmp.Compare(a.unit.hash, b.unit.hash)
	}
	return cmp.Compare(a.unit.check, b.unit.check)
}

// slice holds the rows of a range of unit hashes, as ClickHouse sent them.
type slice struct {
	rows   []scan.Row
	extras []scan.Extra
	runs   []run
	// The rest is scratch space.
	sorted   []run
	next     []uint32
	gathered []scan.Row
	ends     []unitEnd
}

// unitEnd is where a unit's rows end among those gathered.
type unitEnd struct {
	hash uint64
	at   int
}

// newSlice has room for a little more than the expected rows, since growing it would copy them several times.
func newSlice(rows uint64) *slice {
	return &slice{rows: make([]scan.Row, 0, rows+rows/16), extras: []scan.Extra{{}}}
}

// ofLikeSize returns an empty slice with room for a little more than this one has.
func (s *slice) ofLikeSize() *slice {
	like := newSlice(uint64(len(s.rows)))
	like.runs = make([]run, 0, len(s.runs)+len(s.runs)/16)
	like.extras = slices.Grow(like.extras, len(s.extras)+len(s.extras)/16)
	return like
}

func (s *slice) reset() {
	s.rows, s.runs, s.extras = s.rows[:0], s.runs[:0], append(s.extras[:0], scan.Extra{})
}

// copyOf gives the slice the rows of another, which it then leaves alone.
func (s *slice) copyOf(other *slice) {
	s.rows = append(s.rows[:0], other.rows...)
	s.runs = append(s.runs[:0], other.runs...)
	s.extras = append(s.extras[:0], other.extras...)
}

// add returns so many new rows of a unit, all of whose fields must be filled in.
func (s *slice) add(unit identity, rows int) []scan.Row {
	first := len(s.rows)
	s.rows, s.runs = slices.Grow(s.rows, rows)[:first+rows], append(s.runs, run{unit, uint32(first), uint32(first + rows)})
	return s.rows[first:]
}

// keep returns the place of an extra, for Row.Extra.
func (s *slice) keep(extra scan.Extra) int32 {
	s.extras = append(s.extras, extra)
	return int32(len(s.extras) - 1)
}

// take adds the rows of another slice.
func (s *slice) take(other *slice) {
	s.extras = slices.Grow(s.extras, len(other.rows))
	for _, r := range other.runs {
		rows := s.add(r.unit, int(r.to-r.from))
		for i, row := range other.rows[r.from:r.to] {
			row.Extra = s.keep(other.extras[row.Extra])
			rows[i] = row
		}
	}
}

// group orders the runs by unit. Hashes are spread evenly, so a counting sort
// does nearly all of it, at a small part of the cost of ORDER BY.
func (s *slice) group(low, high uint64) {
	shift := max(0, bits.Len64(high-low)-bits.Len(uint(len(s.runs))))
	buckets := int((high-low)>>shift) + 1
	s.next, s.sorted = append(s.next[:0], make([]uint32, buckets+1)...), slices.Grow(s.sorted[:0], len(s.runs))[:len(s.runs)]
	for _, r := range s.runs {
		s.next[(r.unit.hash-low)>>shift+1]++
	}
	for bucket := range buckets {
		s.next[bucket+1] += s.next[bucket]
	}
	for _, r := range s.runs {
		at := &s.next[(r.unit.hash-low)>>shift]
		s.sorted[*at] = r
		*at++
	}
	start := uint32(0)
	for _, end := range s.next[:buckets] {
		if end-start > 1 {
			slices.SortFunc(s.sorted[start:end], byUnit)
		}
		start = end
	}
}

// units ends early when ctx does. It copies the rows of many units together before it hands
// any on: they lie far apart in memory, and the processor can then fetch several at once.
func (s *slice) units(ctx context.Context) iter.Seq[scan.Unit] {
	const rowsAtOnce = 2048
	return func(yield func(scan.Unit) bool) {
		s.gathered, s.ends = s.gathered[:0], s.ends[:0]
		for i, r := range s.sorted {
			s.gathered = append(s.gathered, s.rows[r.from:r.to]...)
			last := i+1 == len(s.sorted)
			if !last && s.sorted[i+1].unit == r.unit {
				continue
			}
			if s.ends = append(s.ends, unitEnd{r.unit.hash, len(s.gathered)}); !last && len(s.gathered) < rowsAtOnce {
				continue
			}
			start := 0
			for _, end := range s.ends {
				if !yield(scan.Unit{Hash: end.hash, Rows: s.gathered[start:end.at], Extras: s.extras}) {
					return
				}
				start = end.at
			}
			if s.gathered, s.ends = s.gathered[:0], s.ends[:0]; ctx.Err() != nil {
				return
			}
		}
	}
}
