package join

import (
	"fmt"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
)

// timeline knows when a phase ran.
type timeline struct {
	experiments.Phase
	zone *time.Location
	asOf time.Time
	// start, end and pauses are in Unix nanoseconds; what has not ended ends forever.
	start, end int64
	pauses     spans
	// midnights holds the end of each of the phase's days up to asOf.
	midnights []int64
}

func newTimeline(e experiments.Experiment, phase int, asOf time.Time) (timeline, error) {
	zone, err := time.LoadLocation(e.Timezone)
	if err != nil {
		return timeline{}, fmt.Errorf("load the time zone of %s: %w", e.Key, err)
	}
	p := e.Phases[phase-1]
	t := timeline{Phase: p, zone: zone, asOf: asOf, start: p.Start.UnixNano(), end: endNanos(p.End)}
	for _, pause := range p.Pauses {
		t.pauses = append(t.pauses, span{pause.Start.UnixNano(), endNanos(pause.End)})
	}
	for midnight := EndOfDay(p.Start, zone); midnight.Before(asOf); midnight = EndOfDay(midnight, zone) {
		t.midnights = append(t.midnights, midnight.UnixNano())
	}
	return t, nil
}

// EndOfDay returns the first instant of the day after the one that holds t.
func EndOfDay(t time.Time, zone *time.Location) time.Time {
	year, month, day := t.In(zone).Date()
	end := time.Date(year, month, day+1, 0, 0, 0, 0, zone)
	if end.Day() == day { // clocks skip this midnight, and Go chose the hour before it
		_, end = end.ZoneBounds()
	}
	return end
}

func endNanos(t time.Time) int64 {
	if t.IsZero() {
		return forever
	}
	return t.UnixNano()
}

func (t *timeline) date(at time.Time) string { return at.In(t.zone).Format(time.DateOnly) }

// holdsExposure believes an exposure that names this phase, even from a sender
// that has not yet heard of a pause: the unit did get the variant.
func (t *timeline) holdsExposure(r *Row) bool {
	if r.Phase != 0 {
		return int(r.Phase) == t.Phase.Phase && t.start-skew <= r.Time && r.Time < t.end
	}
	return t.start <= r.Time && r.Time < t.end && !t.pauses.hold(r.Time)
}

func (t *timeline) holdsPrediction(r *Row) bool { return t.holdsExposure(r) && !t.pauses.hold(r.Time) }

// comesTooEarly reports an exposure that can belong to no earlier phase.
func (t *timeline) comesTooEarly(r *Row) bool {
	return max(int(r.Phase), 1) == t.Phase.Phase && r.Time < t.start
}

// day counts from the phase's first.
func (t *timeline) day(at int64) int {
	day, atMidnight := slices.BinarySearch(t.midnights, at)
	if atMidnight {
		day++
	}
	return day
}

// daysRun is how long the phase had run by the given time. It reads the local
// clock, so that a week is seven days across a change to summer time.
func (t *timeline) daysRun(until int64) float64 {
	local := func(at int64) int64 {
		_, offset := time.Unix(0, at).In(t.zone).Zone()
		return at + int64(offset)*int64(time.Second)
	}
	overlap := func(from, to int64) int64 {
		if from, to = max(from, t.start), min(to, t.end, until); to <= from {
			return 0
		}
		return max(0, local(to)-local(from))
	}
	run := overlap(t.start, t.end)
	for _, pause := range t.pauses {
		run -= overlap(pause.from, pause.to)
	}
	return inDays(max(0, run))
}

func inDays(nanos int64) float64 { return float64(nanos) / float64(24*time.Hour) }
