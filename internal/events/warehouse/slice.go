package warehouse

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/join"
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
	rows   []join.Row
	extras []join.Extra
	runs   []run
	// The rest is scratch space.
	sorted   []run
	next     []uint32
	gathered []join.Row
	ends     []unitEnd
}

// unitEnd is where a unit's rows end among those gathered.
type unitEnd struct {
	hash uint64
	at   int
}

// newSlice has room for a little more than the expected rows, since growing it would copy them several times.
func newSlice(rows uint64) *slice {
	return &slice{rows: make([]join.Row, 0, rows+rows/16)}
}

func (s *slice) reset() {
	s.rows, s.runs, s.extras = s.rows[:0], s.runs[:0], append(s.extras[:0], join.Extra{})
}

func (s *slice) add(unit identity, row *join.Row) {
	at := uint32(len(s.rows))
	if len(s.runs) == 0 || s.runs[len(s.runs)-1].unit != unit {
		s.runs = append(s.runs, run{unit: unit, from: at})
	}
	s.rows, s.runs[len(s.runs)-1].to = append(s.rows, *row), at+1
}

// keep returns the place of an extra, for Row.Extra.
func (s *slice) keep(extra join.Extra) int {
	s.extras = append(s.extras, extra)
	return len(s.extras) - 1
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

// eachUnit gathers many units' rows before it hands any on, so that the waits for memory overlap.
func (s *slice) eachUnit(ctx context.Context, each func(uint64, []join.Row, []join.Extra)) error {
	const rowsAtOnce = 2048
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
			each(end.hash, s.gathered[start:end.at], s.extras)
			start = end.at
		}
		s.gathered, s.ends = s.gathered[:0], s.ends[:0]
		if ctx.Err() != nil {
			break
		}
	}
	return ctx.Err()
}
