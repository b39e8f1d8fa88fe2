package table

import (
	"fmt"
	"math"
	"time"
)

// Warnings says what may have been misread. It is complete after a whole pass.
func (t *Table) Warnings() (warnings []string) {
	for _, c := range t.asked {
		if c.sum.endsInTotal(t.lastLine) && warnings == nil && !t.isQuery() {
			warnings = append(warnings, fmt.Sprintf("In %s, the last row (%d) has the sum of the rows above it in column %q. If it is a row of totals, remove it: it was read as data.", t.name, t.lastLine, c.name))
		}
	}
	for _, c := range t.asked {
		if u := c.unclear; u.times > 0 {
			warnings = append(warnings, fmt.Sprintf("In %s, column %q has %s that a change of the clock skips or repeats, the first on line %d. They may be read an hour off; write them with their offsets.",
				t.name, c.name, count(u.times, "time"), u.firstLine))
		}
	}
	return warnings
}

// runningSum is of a column's numbers in one pass, with the last kept apart.
type runningSum struct {
	above, last, low, high float64
	rows, notZero, line    int
}

func (s *runningSum) add(x float64, line int) {
	if line <= s.line { // the cell is read twice
		return
	}
	if s.rows == 0 {
		s.low, s.high = x, x
	} else {
		s.above, s.low, s.high = s.above+s.last, min(s.low, s.last), max(s.high, s.last)
	}
	if s.last != 0 {
		s.notZero++
	}
	s.last, s.rows, s.line = x, s.rows+1, line
}

// endsInTotal allows for cells that were rounded for show.
func (s *runningSum) endsInTotal(lastLine int) bool {
	const leastRows = 3
	return s.line == lastLine && s.notZero >= leastRows && s.low < s.high && (s.last > s.high || s.last < s.low) && math.Abs(s.last-s.above) <= 1e-3*math.Abs(s.above)
}

// unclearTimes counts a column's local times that are none, or two.
type unclearTimes struct{ times, firstLine int }

// see takes a time as it was written, in UTC, and as it was read.
func (u *unclearTimes) see(written, read time.Time, line int) {
	_, offset := read.Zone()
	unclear := read.Hour() != written.Hour() || read.Minute() != written.Minute()
	start, end := read.ZoneBounds()
	for _, other := range [2]time.Time{start.Add(-time.Second), end} {
		if read.Sub(other).Abs() < 3*time.Hour {
			_, otherOffset := other.Zone()
			_, twinOffset := read.Add(time.Duration(offset-otherOffset) * time.Second).Zone()
			unclear = unclear || otherOffset != offset && twinOffset == otherOffset
		}
	}
	if unclear {
		if u.times++; u.times == 1 {
			u.firstLine = line
		}
	}
}
