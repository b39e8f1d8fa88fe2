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

// Period is the time from one instant up to another, in Unix nanoseconds.
type Period struct{ From, Until int64 }

func (p Period) within(other Period) Period {
	return Period{max(p.From, other.From), min(p.Until, other.Until)}
}

func (p Period) length() int64 { return max(0, p.Until-p.From) }

// Periods do not overlap.
type Periods []Period

// lengthOutside is how much of a period none of them covers.
func (periods Periods) lengthOutside(whole Period) int64 {
	length := whole.length()
	for _, part := range periods {
		length -= part.within(whole).length()
	}
	return length
}

// Hold reports whether an instant lies in one of them.
func (periods Periods) Hold(at int64) bool {
	return slices.ContainsFunc(periods, func(p Period) bool { return p.From <= at && at < p.Until })
}

// InDays converts nanoseconds.
func InDays(nanos int64) float64 { return float64(nanos) / float64(24*time.Hour) }
