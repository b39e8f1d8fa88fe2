package plan

import (
	"math"
	"slices"
	"time"
)

const (
	// Skew is how far the clocks of two senders may disagree.
	Skew = int64(5 * time.Second)
	// Forever is the end of what has not ended.
	Forever = math.MaxInt64 - 1
)

// TimeRange is the time from one instant up to another, in Unix nanoseconds.
type TimeRange struct{ From, Until int64 }

func (p TimeRange) within(other TimeRange) TimeRange {
	return TimeRange{max(p.From, other.From), min(p.Until, other.Until)}
}

func (p TimeRange) length() int64 { return max(0, p.Until-p.From) }

// TimeRanges do not overlap.
type TimeRanges []TimeRange

// lengthOutside is how much of a range none of them covers.
func (ranges TimeRanges) lengthOutside(whole TimeRange) int64 {
	length := whole.length()
	for _, part := range ranges {
		length -= part.within(whole).length()
	}
	return length
}

// Hold reports whether an instant lies in one of them.
func (ranges TimeRanges) Hold(at int64) bool {
	return slices.ContainsFunc(ranges, func(p TimeRange) bool { return p.From <= at && at < p.Until })
}

// InDays converts nanoseconds.
func InDays(nanos int64) float64 { return float64(nanos) / float64(24*time.Hour) }
