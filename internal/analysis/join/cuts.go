package join

import (
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// cutTakes reports whether a metric's cut takes one of the unit's events.
func (j *Joiner) cutTakes(m *metricRules, r *scan.Row) bool {
	switch m.cut {
	case plan.LaterOutcomes, plan.ByAge:
		age := j.ageOf(m, r)
		return m.ages.From <= age && age < m.ages.Until
	case plan.WithoutRepeats:
		return len(j.repeats) == 0 || !j.repeats[r]
	case plan.WithoutLinks:
		return len(j.freeLinks) == 0 || !j.cameByFreeLink(r)
	}
	return true
}

// convertedEarlier reports whether an event is a conversion from before a cut's ages. Only a unit's first one counts.
func (j *Joiner) convertedEarlier(m *metricRules, t *tally, r *scan.Row) bool {
	return t.kind == experiments.Conversion && j.occurred(t, r) && j.ageOf(m, r) < m.ages.From
}

// isOldEnough reports whether the unit has reached the age that a metric's cut needs.
func (j *Joiner) isOldEnough(m *metricRules) bool {
	watchedUntil := j.frame.asOf
	if m.wait == 0 && !m.numerator.byRequest { // its outcomes end with the phase
		watchedUntil = min(watchedUntil, j.timeline.Until)
	}
	return max(0, watchedUntil-j.origin(m).Time) >= m.leastAge
}

// ageOf returns how long the unit had been in a metric when a row came.
func (j *Joiner) ageOf(m *metricRules, r *scan.Row) int64 {
	if m.triggered {
		return max(0, j.sinceTrigger(r))
	}
	return max(0, r.Time-j.exposure.Time)
}
