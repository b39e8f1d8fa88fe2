package warehouse

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/join"
)

// identity tells units apart by two independent hashes.
type identity struct{ hash, check uint64 }

// slice holds the rows of a range of unit hashes, as ClickHouse sent them.
type slice struct {
	rows  []join.Row
	units []identity
	// order lists the rows by unit.
	order, next []uint32
	gathered    []join.Row
}

// group orders the rows by unit. Hashes are spread evenly, so a counting sort
// does nearly all of it, at a small part of the cost of ORDER BY.
func (s *slice) group(low, high uint64) {
	shift := max(0, bits.Len64(high-low)-bits.Len(uint(len(s.rows))))
	buckets := int((high-low)>>shift) + 1
	s.next, s.order = append(s.next[:0], make([]uint32, buckets+1)...), append(s.order[:0], make([]uint32, len(s.rows))...)
	for _, unit := range s.units {
		s.next[(unit.hash-low)>>shift+1]++
	}
	for bucket := range buckets {
		s.next[bucket+1] += s.next[bucket]
	}
	for row, unit := range s.units {
		at := &s.next[(unit.hash-low)>>shift]
		s.order[*at] = uint32(row)
		*at++
	}
	start := uint32(0)
	for _, end := range s.next[:buckets] {
		rows := s.order[start:end]
		if start = end; slices.ContainsFunc(rows, func(row uint32) bool { return s.units[row] != s.units[rows[0]] }) {
			slices.SortFunc(rows, func(a, b uint32) int {
				return cmp.Or(cmp.Compare(s.units[a].hash, s.units[b].hash), cmp.Compare(s.units[a].check, s.units[b].check))
			})
		}
	}
}

func (s *slice) eachUnit(each func([]join.Row)) {
	for i, row := range s.order {
		s.gathered = append(s.gathered, s.rows[row])
		if i+1 == len(s.order) || s.units[s.order[i+1]] != s.units[row] {
			each(s.gathered)
			s.gathered = s.gathered[:0]
		}
	}
}
