package join

import (
	"math"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// Until the models first give a unit different answers, its arm has made no difference. So that moment can stand for
// its exposure. answers.go finds it, and this file says what a metric then takes.

// origin returns the row from which a metric's windows and ages run. It is nil for a unit that is yet to be triggered.
func (j *Joiner) origin(m *metricRules) *scan.Row {
	if m.triggered {
		return j.trigger
	}
	return j.exposure
}

// sinceTrigger returns how long after the unit's first disagreement a row came.
func (j *Joiner) sinceTrigger(r *scan.Row) int64 { return r.Time - j.asSeenFrom(j.trigger, r) }

// inWindowOfTrigger reports whether a row lies in a tally's window after the unit's first disagreement.
func (j *Joiner) inWindowOfTrigger(delay, window int64, r *scan.Row) bool {
	if isDated(j.trigger) {
		delay, window = wholeDays(delay), wholeDays(window)
	}
	age, opens := j.sinceTrigger(r), delay
	if delay == 0 {
		opens = -plan.Skew
	}
	if window == 0 {
		return opens <= age && r.Time < j.timeline.Until
	}
	return opens <= age && age < delay+window
}

// inUnitWindow returns those of some rows that lie in the window of a tally that is taken by unit. It may use scratch
// space, which the next call overwrites.
func (j *Joiner) inUnitWindow(m *metricRules, rows []*scan.Row, delay, window int64) []*scan.Row {
	if !m.triggered {
		opens, closes := j.unitWindow(delay, window)
		rows = between(rows, opens, closes)
		if m.cut != plan.OutsideTrigger || j.trigger == nil {
			return rows
		}
	}
	j.picked = j.picked[:0]
	for _, r := range between(rows, j.exposure.Time-plan.Skew, math.MaxInt64) {
		if j.inWindowOfTrigger(delay, window, r) == m.triggered {
			j.picked = append(j.picked, r)
		}
	}
	return j.picked
}

// takesRequest reports whether a metric that is taken by request has the one of a prediction.
func (j *Joiner) takesRequest(m *metricRules, prediction *scan.Row) bool {
	if !m.triggered && m.cut != plan.OutsideTrigger {
		return true
	}
	_, isDisputed := j.disputed.get(prediction.Request)
	return isDisputed == m.triggered
}
