// Package layout shares a phase's variant buckets among its arms, as weights change.
// Decisions and reports both work the ranges out from the weights, so its results must never change.
package layout

import (
	"slices"
	"sort"

	"github.com/evenhand-ab/evenhand/bucketing"
)

// Range holds the buckets from the end of the one before it.
type Range struct {
	End int
	// Arm is a place in the list of variants, or None.
	Arm int
}

// None is the arm of buckets that have none.
const None = -1

// Layout covers all buckets, in order. It never changes.
type Layout []Range

// New gives arms consecutive ranges by cumulative weight.
func New(weights []float64) (l Layout) {
	for arm, size := range Sizes(weights) {
		l = l.extended(size, arm)
	}
	return l
}

// Sizes counts the buckets that each weight is worth.
func Sizes(weights []float64) []int {
	total, cumulative, start := 0.0, 0.0, 0
	for _, w := range weights {
		total += w
	}
	sizes := make([]int, len(weights))
	for arm, w := range weights {
		cumulative += w
		end := bucketing.Boundary(cumulative / total)
		sizes[arm], start = end-start, end
	}
	return sizes
}

// Replay returns the layout of each period, given the weights of each. Arms may be added at the end.
func Replay(periods [][]float64) []Layout {
	all := []Layout{New(periods[0])}
	for i, weights := range periods[1:] {
		next := all[i]
		if !OnlyDrops(periods[i], weights) {
			next = next.reshared(Sizes(weights))
		}
		all = append(all, next)
	}
	return all
}

// OnlyDrops reports whether every weight that changes becomes 0. Such arms keep their buckets, so that nobody else moves.
func OnlyDrops(before, after []float64) bool {
	return slices.EqualFunc(before, after, func(was, is float64) bool { return is == was || is == 0 })
}

// reshared moves as few buckets as it can. Shrinking arms give up their highest, and growing arms take them in order.
func (l Layout) reshared(sizes []int) (next Layout) {
	keep, gain := l.Held(len(sizes)), make([]int, len(sizes))
	for arm, size := range sizes {
		keep[arm], gain[arm] = min(keep[arm], size), max(0, size-keep[arm])
	}
	taker := 0
	for _, r := range l {
		kept := min(r.End-next.end(), keep[r.Arm])
		next, keep[r.Arm] = next.extended(kept, r.Arm), keep[r.Arm]-kept
		for next.end() < r.End {
			taken := min(r.End-next.end(), gain[taker])
			if next, gain[taker] = next.extended(taken, taker), gain[taker]-taken; gain[taker] == 0 {
				taker++
			}
		}
	}
	return next
}

func (l Layout) end() int {
	if len(l) == 0 {
		return 0
	}
	return l[len(l)-1].End
}

// extended is for a layout that is still being made.
func (l Layout) extended(size, arm int) Layout {
	switch last := len(l) - 1; {
	case size == 0:
	case last >= 0 && l[last].Arm == arm:
		l[last].End += size
	default:
		l = append(l, Range{l.end() + size, arm})
	}
	return l
}

// Held counts the buckets of each of so many arms.
func (l Layout) Held(arms int) []int {
	held, start := make([]int, arms), 0
	for _, r := range l {
		if r.Arm != None {
			held[r.Arm] += r.End - start
		}
		start = r.End
	}
	return held
}

// Place returns that of the range which holds a bucket.
func (l Layout) Place(bucket int) int {
	return sort.Search(len(l), func(i int) bool { return bucket < l[i].End })
}

// Arm returns that of a bucket.
func (l Layout) Arm(bucket int) int { return l[l.Place(bucket)].Arm }

// Common keeps the buckets that have the same arm in both layouts. The others have None.
func (l Layout) Common(other Layout) (common Layout) {
	for len(l) > 0 {
		end, arm := min(l[0].End, other[0].End), l[0].Arm
		if arm != other[0].Arm {
			arm = None
		}
		if common = common.extended(end-common.end(), arm); l[0].End == end {
			l = l[1:]
		}
		if other[0].End == end {
			other = other[1:]
		}
	}
	return common
}

// Valid reports whether ranges from outside give every bucket one of so many arms.
func (l Layout) Valid(arms int) bool {
	start := 0
	for _, r := range l {
		if r.End <= start || r.Arm < 0 || r.Arm >= arms {
			return false
		}
		start = r.End
	}
	return start == bucketing.Buckets
}
