package accumulate

import (
	"math"
	"math/bits"

	"github.com/evenhand-ab/evenhand/internal/base/guard"
)

// fallingKey orders scores from high to low as an unsigned number.
func fallingKey(score float64) uint64 {
	b := math.Float64bits(score)
	return b ^ (^uint64(int64(b)>>63) >> 1)
}

// sortFalling is an in-place radix sort, most significant digit first. On
// millions of rows it is several times as fast as a comparison sort.
func sortFalling(rows []entry) {
	const few, many = 32, 1 << 18
	if len(rows) <= few {
		for i := 1; i < len(rows); i++ {
			row, j := rows[i], i
			for ; j > 0 && rows[j-1].score < row.score; j-- {
				rows[j] = rows[j-1]
			}
			rows[j] = row
		}
		return
	}
	bounds, differ := partition(rows)
	switch {
	case differ && len(rows) > many:
		sortOnAllCores(rows, bounds)
	case differ:
		for digit := range len(bounds) - 1 {
			sortFalling(rows[bounds[digit]:bounds[digit+1]])
		}
	}
}

// digitBounds says where the rows of each digit begin, and where the last end.
type digitBounds [257]int

func sortOnAllCores(rows []entry, bounds digitBounds) {
	guard.Each(len(bounds)-1, func(digit int) { sortFalling(rows[bounds[digit]:bounds[digit+1]]) })
}

// partition orders rows by the top eight bits of the range that their keys span, unless all are equal.
func partition(rows []entry) (bounds digitBounds, differ bool) {
	low, high := uint64(math.MaxUint64), uint64(0)
	for i := range rows {
		key := fallingKey(rows[i].score)
		low, high = min(low, key), max(high, key)
	}
	if low == high {
		return bounds, false
	}
	shift := uint(max(0, bits.Len64(high-low)-8))
	digit := func(score float64) int { return int(uint8((fallingKey(score) - low) >> shift)) }
	for i := range rows {
		bounds[digit(rows[i].score)+1]++
	}
	for d := 1; d < len(bounds); d++ {
		bounds[d] += bounds[d-1]
	}
	// Each pass swaps every row that is not yet placed to the next free place of its digit.
	for next, unplaced := bounds, true; unplaced; {
		unplaced = false
		for d := range len(bounds) - 1 {
			for i := next[d]; i < bounds[d+1]; i++ {
				home := &next[digit(rows[i].score)]
				rows[i], rows[*home] = rows[*home], rows[i]
				*home++
			}
			unplaced = unplaced || next[d] < bounds[d+1]
		}
	}
	return bounds, true
}
