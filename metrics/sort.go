package metrics

import (
	"math"
	"math/bits"
)

// fallingKey orders scores from high to low as an unsigned number.
func fallingKey(score float64) uint64 {
	b := math.Float64bits(score)
	return b ^ (^uint64(int64(b)>>63) >> 1)
}

// sortFalling is an in-place radix sort, most significant digit first. On
// millions of rows it is several times as fast as a comparison sort.
func sortFalling(rows []sweepRow) {
	if len(rows) <= 32 {
		for i := 1; i < len(rows); i++ {
			row, j := rows[i], i
			for ; j > 0 && rows[j-1].score < row.score; j-- {
				rows[j] = rows[j-1]
			}
			rows[j] = row
		}
		return
	}
	low, high := uint64(math.MaxUint64), uint64(0)
	for i := range rows {
		key := fallingKey(rows[i].score)
		low, high = min(low, key), max(high, key)
	}
	if low == high {
		return
	}
	// The digit is the top eight bits of the range that the keys really span.
	shift := uint(max(0, bits.Len64(high-low)-8))
	digit := func(score float64) uint8 { return uint8((fallingKey(score) - low) >> shift) }
	var next, ends [256]int
	for i := range rows {
		ends[digit(rows[i].score)]++
	}
	for d := 1; d < len(ends); d++ {
		next[d] = ends[d-1]
		ends[d] += ends[d-1]
	}
	// Each pass sends every unplaced row to its bucket. Unlike following cycles, the swaps do not wait on each other.
	for unplaced := true; unplaced; {
		unplaced = false
		for d := range ends {
			for i := next[d]; i < ends[d]; i++ {
				home := &next[digit(rows[i].score)]
				rows[i], rows[*home] = rows[*home], rows[i]
				*home++
			}
			unplaced = unplaced || next[d] < ends[d]
		}
	}
	start := 0
	for _, end := range ends {
		if end-start > 1 {
			sortFalling(rows[start:end])
		}
		start = end
	}
}
