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
		if phase.End.IsZero() || start.Before(lastWindowCloses(e, phase)) {
			ends = append(ends, end)
		}
		start = end
	}
}

// endingsDue lists the reports on ended phases that have come due since a time. A phase gets one as of its end, and its
// closing one after the day on which its last window closes. Days alone would miss these once a later phase has begun.
func endingsDue(e experiments.Experiment, since, now time.Time) (due []reporting.Scope) {
	for _, phase := range e.Phases {
		if !phase.End.After(phase.Start) { // it goes on, or never ran
			continue
		}
		// A window that closes at midnight belongs to the day before, so go by its last instant.
		lastInstant := lastWindowCloses(e, phase).Add(-time.Nanosecond)
		closing := plan.EndOfDay(lastInstant, zoneOf(definitionOf(e, phase).Timezone))
		asOf := phase.End
		if !closing.After(now) { // the closing report makes the one at the end needless
			asOf = closing
		}
		if asOf.After(since) && !asOf.After(now) {
			due = append(due, reporting.Scope{AsOf: asOf, Phase: phase.Phase, Shipped: now})
		}
	}
	return due
}

// lastWindowCloses returns when all windows of a phase that has ended have closed. The job reports no further. A label
// with no window may come later still, and only a report that someone asks for then has it.
func lastWindowCloses(e experiments.Experiment, phase experiments.Phase) time.Time {
	return phase.End.Add(plan.LongestWait(definitionOf(e, phase)))
}

// definitionOf returns the definition that a phase is analysed under. Only a phase that a restart closed has its own.
func definitionOf(e experiments.Experiment, phase experiments.Phase) experiments.Definition {
	if phase.Definition != nil {
		return *phase.Definition
	}
	return e.Definition
}

func zoneOf(name string) *time.Location {
	zone, err := time.LoadLocation(name)
	if err != nil {
		return time.UTC // the analysis will say what is wrong
	}
	return zone
}
