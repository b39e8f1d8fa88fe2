package join

import (
	"cmp"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// Some rows cannot be set against their unit's exposure by their own time: one that has only a date, and one from a
// slow clock. This file moves them to where the rest of the join can take them like any other.

// slowestClock is how far a live sender's clock may be behind, for what it sent after the exposure to count.
const slowestClock = int64(5 * time.Minute)

func isDated(r *scan.Row) bool { return r.Flags.Has(event.DateOnly) }

// alignToExposure replaces the predictions and outcomes that must move by copies, since other joins read the same rows.
func (j *Joiner) alignToExposure() {
	j.aligned = j.aligned[:0]
	j.midnight = j.exposure.Time
	for stream, rows := range j.streams {
		if stream != scan.Predictions && stream < scan.FirstOutcome {
			continue
		}
		alignedBefore := len(j.aligned)
		for i, r := range rows {
			if !isDated(r) && !j.hasSlowClock(r) {
				continue
			}
			j.aligned = append(j.aligned, *r)
			rows[i] = &j.aligned[len(j.aligned)-1]
			rows[i].Time = j.alignedTime(r)
		}
		if len(j.aligned) > alignedBefore {
			// A stable sort keeps what has moved to one instant in the order in which it happened.
			slices.SortStableFunc(rows, func(a, b *scan.Row) int { return cmp.Compare(a.Time, b.Time) })
		}
	}
}

// hasSlowClock reports whether a row came in live after the exposure, and is dated just before it.
func (j *Joiner) hasSlowClock(r *scan.Row) bool {
	behind := j.exposure.Time - r.Time
	if behind <= plan.Skew || behind > slowestClock || !r.Flags.Has(scan.Live) || j.exposure == &j.standIn {
		return false
	}
	sinceExposure, sinceReceipt := r.Received-j.exposure.Time, r.Received-j.exposure.Received
	if j.exposure.Received-j.exposure.Time <= slowestClock {
		return sinceReceipt > 0
	}
	// The exposure was loaded long after it happened. What came in the same request is a part of that backfill.
	const oneRequest = int64(time.Millisecond)
	return 0 < sinceExposure && sinceExposure <= slowestClock || sinceReceipt > oneRequest
}

func (j *Joiner) alignedTime(r *scan.Row) int64 {
	if !isDated(r) {
		j.faults.SlowEvents++
		return j.exposure.Time
	}
	if isDated(j.exposure) {
		return j.placeOfDay(j.timeline.DaysBetweenDates(j.exposure.Time, r.Time))
	}
	days, midnight := j.timeline.DaysUntilDate(j.exposure.Time, r.Time)
	j.midnight = max(midnight, j.exposure.Time-oneDay+1) // which keeps the last hour of a long day in that day
	return j.placeOfDay(days)
}

// placeOfDay returns the time for a date that lies so many days after the exposure's. That is the exposure's own time
// of day, so a window of some days takes as many dates. Where the exposure has only a date too it is noon, which no
// change of the clocks moves to another day.
func (j *Joiner) placeOfDay(days int64) int64 {
	at := j.exposure.Time + days*oneDay
	if isDated(j.exposure) && days != 0 {
		at += oneDay / 2
	}
	return at
}

// dayOf counts the days from the exposure's to the one that holds an instant.
func (j *Joiner) dayOf(at int64) int64 {
	days := (at - j.midnight) / oneDay
	if at < j.midnight+days*oneDay {
		days--
	}
	return days
}

// asSeenFrom returns the time of one row, for setting another against it. If either has only a date, they are compared
// by their days, and a row of the same day does not come before it.
func (j *Joiner) asSeenFrom(first, other *scan.Row) int64 {
	switch {
	case isDated(other):
		return j.placeOfDay(j.dayOf(first.Time))
	case isDated(first):
		return j.midnight + j.dayOf(first.Time)*oneDay
	}
	return first.Time
}

// afterExposure returns the time at which a span from the exposure on is over. From a date, it runs for whole days of
// the calendar.
func (j *Joiner) afterExposure(span int64) int64 {
	if !isDated(j.exposure) || span == 0 {
		return j.exposure.Time + span
	}
	return j.timeline.DaysAfterDate(j.exposure.Time, wholeDays(span)/oneDay)
}

// wholeDays rounds a span up.
func wholeDays(span int64) int64 { return (span + oneDay - 1) / oneDay * oneDay }
