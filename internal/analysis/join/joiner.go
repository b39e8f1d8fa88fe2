// Package join applies the rules of who and what counts to one unit's events. It needs no database.
package join

import (
	"maps"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// Joiner turns each unit's events into what counts of it. It is for one goroutine.
type Joiner struct {
	phase    *plan.Phase
	timeline *plan.Timeline
	query    scan.Query
	delay    int64
	model    *modelRules
	metrics  []metricRules
	// windowed tells, by stream, whether a window is in use on it.
	windowed []bool
	faults   Faults

	// The rest is scratch space for the unit at hand.
	extras  []scan.Extra
	streams [][]*scan.Row
	seen    index
	unit    plan.Unit
	service plan.Service
	// predictions has the one that gives each of unit.Requests its time and subject.
	predictions []*scan.Row
	// firstServed has the first served prediction of each request, and requests finds its place there.
	firstServed []*scan.Row
	requests    index
}

// New prepares to join the events of a phase, from before its as-of time.
func New(phase *plan.Phase) *Joiner {
	e, timeline := phase.Experiment, &phase.Timeline
	j := &Joiner{
		phase: phase, timeline: timeline, delay: int64(e.OutcomeDelay), windowed: make([]bool, scan.FirstOutcome),
		query: scan.Query{Experiment: e.Key, Segments: e.Segments, Excluded: slices.Sorted(maps.Keys(e.Overrides)), AsOf: timeline.AsOf},
	}
	for _, v := range timeline.Variants {
		j.query.Variants = append(j.query.Variants, v.Key)
	}
	if e.Model != nil {
		j.model = j.newModelRules(e.Model)
	}
	for _, m := range phase.Metrics() {
		j.metrics = append(j.metrics, j.newMetricRules(m))
	}
	j.faults.labels = make([]labelCounts, len(timeline.Variants))
	j.streams = make([][]*scan.Row, scan.FirstOutcome+len(j.query.Outcomes))
	j.unit.Values = make([]plan.Value, len(j.metrics))
	return j
}

// stream returns the stream that will carry an outcome.
func (j *Joiner) stream(outcome string, window experiments.Duration) int {
	if !slices.Contains(j.query.Outcomes, outcome) {
		j.query.Outcomes, j.windowed = append(j.query.Outcomes, outcome), append(j.windowed, false)
	}
	stream := scan.FirstOutcome + slices.Index(j.query.Outcomes, outcome)
	j.windowed[stream] = j.windowed[stream] || window > 0
	return stream
}

// Query says which rows Join needs.
func (j *Joiner) Query() scan.Query { return j.query }

// Faults counts what has been left out or found amiss so far.
func (j *Joiner) Faults() Faults { return j.faults }

// Join returns what counts of a unit, which is valid until the next call, or nil if it is not in the phase.
func (j *Joiner) Join(events scan.Unit) *plan.Unit {
	if !slices.ContainsFunc(events.Rows, func(r scan.Row) bool { return r.Stream == scan.Exposures && min(r.Time, r.Received) < j.query.AsOf }) {
		return nil // nor do its faults count
	}
	j.extras = events.Extras
	j.split(events.Rows)
	first := j.enrol()
	if first == nil {
		return nil
	}
	j.unit.ID, j.unit.Arm, j.unit.Day = events.Hash, int(first.Variant)-1, j.timeline.Day(first.Time)
	j.phase.Serve(&j.service, events.Hash, first.Time)
	if len(j.query.Segments) > 0 {
		j.unit.Segments = j.extras[first.Extra].Segments
	}
	j.gatherRequests(first)
	if j.model != nil {
		j.label()
	}
	for i := range j.metrics {
		j.measure(&j.metrics[i], first.Time, &j.unit.Values[i])
	}
	j.countLate(first.Time - plan.Skew)
	j.countEarly(first)
	return &j.unit
}

// enrol returns the unit's first exposure in the phase, or nil.
func (j *Joiner) enrol() (first *scan.Row) {
	crossed := false
	for _, r := range j.streams[scan.Exposures] {
		switch {
		case !j.inPhase(r):
		case r.Variant == 0:
			j.faults.unknownVariants++
		case first == nil:
			first = r
		case r.Variant != first.Variant:
			crossed = true
		}
	}
	if exposures := j.streams[scan.Exposures]; first == nil && len(exposures) > 0 && j.comesTooEarly(exposures[0]) {
		j.faults.earlyUnits++
	}
	if crossed {
		j.faults.crossedUnits++
	}
	if first != nil {
		j.faults.units++
	}
	return first
}

// inPhase believes an event that names this phase, even from a sender
// that has not yet heard of a pause: the unit did get the variant.
func (j *Joiner) inPhase(r *scan.Row) bool {
	t := j.timeline
	if r.Phase != 0 {
		return int(r.Phase) == t.Phase.Phase && t.From-plan.Skew <= r.Time && r.Time < t.Until
	}
	return t.From <= r.Time && r.Time < t.Until && !t.Paused.Hold(r.Time)
}

// comesTooEarly reports an exposure that can belong to no earlier phase.
func (j *Joiner) comesTooEarly(r *scan.Row) bool {
	return max(int(r.Phase), 1) == j.timeline.Phase.Phase && r.Time < j.timeline.From
}
