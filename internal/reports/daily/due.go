package daily

import (
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
)

// dueAfter lists the ends of the days that need a report: those that have passed since the end of the last day that has
// one, which is zero if none has. A stopped experiment goes on having days until its last window has closed.
func dueAfter(e experiments.Experiment, reportedUntil, now time.Time) (ends []time.Time) {
	zone := zoneOf(e.Timezone)
	start := reportedUntil
	if start.IsZero() {
		start = e.Phases[0].Start
	}
	for {
		end := plan.EndOfDay(start, zone)
		if end.After(now) {
			return ends
		}
		phase := e.Phases[plan.PhaseAt(e, end)-1]
		if phase.End.IsZero() || start.Before(phase.End.Add(plan.LongestWait(e.Definition))) {
			ends = append(ends, end)
		}
		start = end
	}
}

// endingsDue lists the reports on ended phases that have come due since a time. A phase gets one as of its end, and its
// final one after the day on which its last window closes. Days alone would miss these once a later phase has begun.
func endingsDue(e experiments.Experiment, since, now time.Time) (due []reporting.Scope) {
	for _, phase := range e.Phases {
		if !phase.End.After(phase.Start) { // it goes on, or never ran
			continue
		}
		d := &e.Definition
		if phase.Definition != nil {
			d = phase.Definition
		}
		lastWindowOpen := phase.End.Add(plan.LongestWait(*d) - time.Nanosecond)
		asOf := plan.EndOfDay(lastWindowOpen, zoneOf(d.Timezone))
		if asOf.After(now) {
			asOf = phase.End
		}
		if asOf.After(since) && !asOf.After(now) {
			due = append(due, reporting.Scope{AsOf: asOf, Phase: phase.Phase, Shipped: now})
		}
	}
	return due
}

func zoneOf(name string) *time.Location {
	zone, err := time.LoadLocation(name)
	if err != nil {
		return time.UTC // the analysis will say what is wrong
	}
	return zone
}
