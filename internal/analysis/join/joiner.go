// Package join applies the rules of who and what counts to one unit's events. It needs no database.
package join

import (
	"maps"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// Joiner turns each unit's events into what counts of it. It is for one goroutine.
type Joiner struct {
	phase      *plan.Phase
	timeline   *plan.Timeline
	allocation *plan.Allocation
	query      scan.Query
	delay      int64
	model      *modelRules
	metrics    []metricRules
	// draft is nil outside an interleaving.
	draft *draftRules
	// windowed tells, by stream, whether a window is in use on it.
	windowed []bool
	// turnedAway is the stream of event.TurnedAway, or 0 where that does not matter.
	turnedAway int
	// faults counts each unit once. Those of its further cohorts go to unheeded.
	faults, unheeded Faults

	// The rest is scratch space for the unit at hand.
	first *scan.Row
	// bucket is as Allocation.Bucket gives it, and asOf is where streams end.
	bucket   int
	asOf     int64
	extras   []scan.Extra
	streams  [][]*scan.Row
	seen     index
	unit     plan.Unit
	service  plan.Service
	segments []string
	// predictions has the one that gives each of unit.Requests its time and subject.
	predictions []*scan.Row
	// firstServed has the first served prediction of each request, and requests finds its place there.
	firstServed []*scan.Row
	requests    index
	// visits and the end of the block at hand are a switchback's.
	visits   visits
	blockEnd int64
}

// New prepares to join the events of a phase, from before its as-of time.
func New(phase *plan.Phase) *Joiner {
	e, timeline := phase.Experiment, &phase.Timeline
	j := &Joiner{
		phase: phase, timeline: timeline, allocation: &phase.Allocation, delay: int64(e.OutcomeDelay), windowed: make([]bool, scan.FirstOutcome),
		query: scan.Query{
			Experiment: e.Key, Segments: e.Segments, Excluded: slices.Sorted(maps.Keys(e.Overrides)),
			Phase: timeline.Phase.Phase, From: timeline.From, Until: timeline.Until, AsOf: timeline.AsOf, Periods: len(timeline.Periods) > 0,
		},
	}
	for _, v := range timeline.Variants {
		j.query.Variants = append(j.query.Variants, v.Key)
	}
	if e.Model != nil {
		j.model = j.newModelRules(e.Model)
	}
	if j.query.Clusters = phase.Design.HasClusters() && e.Design.By != ""; phase.Design == plan.Interleaved {
		j.draft = j.newDraftRules(e.Design)
	} else {
		for _, m := range phase.Metrics() {
			j.metrics = append(j.metrics, j.newMetricRules(m))
		}
	}
	if plan.ReopensBuckets(timeline.Phase) {
		j.turnedAway = j.stream(event.TurnedAway(e.Key, timeline.Phase.Phase), 0)
	}
	j.faults.labels, j.unheeded.labels = make([]labelCounts, len(timeline.Variants)), make([]labelCounts, len(timeline.Variants))
	j.streams = make([][]*scan.Row, scan.FirstOutcome+len(j.query.Outcomes))
	j.faults.inputs, j.faults.claimed = j.newInputs(), make([]int, len(j.streams))
	j.unit.Values = make([]plan.Value, len(phase.Metrics()))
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
	j.extras, j.bucket, j.asOf = events.Extras, j.allocation.Bucket(events.Hash), j.query.AsOf
	j.split(events.Rows)
	if j.first = j.firstExposure(); j.first == nil {
		return nil
	}
	u := &j.unit
	u.ID, u.Period, u.Day = events.Hash, j.periodOf(j.first), j.timeline.Day(j.first.Time)
	drawn := events.Hash
	if j.phase.Design == plan.Clustered {
		j.keepToCluster()
		drawn = u.Cluster.Hash()
	}
	j.phase.Serve(&j.service, drawn, j.first.Time)
	if u.Linked = len(j.streams[scan.Aliases]) > 0; j.phase.Design == plan.Switchback {
		j.countOutcomes()
		j.divideVisits()
		return j.nextVisit()
	}
	if len(j.query.Segments) > 0 {
		u.Segments = j.segmentsOf(j.first)
	}
	if j.joinAs(j.armOf(j.first)); !u.LeftOut {
		j.countCrossed()
		j.countOutcomes()
	}
	return u
}

func (j *Joiner) countOutcomes() {
	j.countLate(j.first.Time - plan.Skew)
	j.countEarly(j.first)
	j.countInputs(j.first.Time - plan.Skew)
}

// Again returns the unit at hand as the next further cohort of the control has it, or in its next block of a switchback. It is nil when there is none.
func (j *Joiner) Again() *plan.Unit {
	if j.phase.Design == plan.Switchback {
		return j.nextVisit()
	}
	next := max(j.unit.Arm+1, len(j.timeline.Variants))
	if j.armOf(j.first) != 0 || next >= len(j.allocation.Cohorts) {
		return nil
	}
	j.faults, j.unheeded = j.unheeded, j.faults
	j.joinAs(next)
	j.faults, j.unheeded = j.unheeded, j.faults
	return &j.unit
}

// joinAs measures the unit at hand for a cohort, which must end no later than the one before.
func (j *Joiner) joinAs(cohort int) {
	u, measured := &j.unit, cohort >= len(j.timeline.Variants) && !j.unit.LeftOut
	if u.Arm = cohort; j.allocation.Cohorts != nil {
		c := &j.allocation.Cohorts[cohort]
		u.Weight = c.Weight(u.Period, j.bucket)
		if u.LeftOut = u.Weight == 0 || j.first.Time >= c.Until; u.LeftOut || measured && c.Until == j.asOf {
			return
		}
		j.endStreams(c.Until)
	}
	j.gatherRequests(j.first)
	if j.model != nil {
		j.label()
		j.countUnlabelled()
	}
	if j.draft != nil {
		j.credit(&u.Values[0])
	}
	for i := range j.metrics {
		j.measure(&j.metrics[i], j.first.Time, &u.Values[i])
	}
}

// Exposure returns the row that enrolled the unit at hand.
func (j *Joiner) Exposure() *scan.Row { return j.first }

// Prediction returns the row behind one of its Requests.
func (j *Joiner) Prediction(request int) *scan.Row { return j.predictions[request] }
