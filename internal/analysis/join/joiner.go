package join

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const (
	// skew is how far the clocks of two senders may disagree.
	skew    = int64(5 * time.Second)
	forever = math.MaxInt64 - 1
)

// Joiner turns each unit's events into what counts of it, and reports on them all.
type Joiner struct {
	experiment experiments.Experiment
	timeline   timeline
	audience   audience
	query      Query
	delay      int64
	model      *modelRules
	metrics    []metricRules
	// windowed tells, by stream, whether a window is in use on it.
	windowed []bool
	analyzer *analysis.Analyzer
	faults   faults
	// look takes the same units as of the final look, once that has come. Working it out
	// for each report keeps it true to the events when some are erased or loaded late.
	look *Joiner

	// The rest is scratch space for the unit at hand.
	extras  []Extra
	streams [][]*Row
	seen    index
	unit    analysis.Unit
	leads   []*Row // the prediction that stands for each of unit.Requests
	served  []*Row // the first served prediction of each request
	// requests finds a request's place in served.
	requests index
	// outside holds when the unit's bucket lay outside the traffic.
	outside     spans
	servedUntil int64
}

// New prepares a report on a phase of e, which must exist, from the events before asOf.
func New(e experiments.Experiment, phase int, asOf time.Time) (*Joiner, error) {
	return newJoiner(e, phase, asOf, false)
}

// NewDeciding is New for a report that holds only what its verdict reads.
func NewDeciding(e experiments.Experiment, phase int, asOf time.Time) (*Joiner, error) {
	return newJoiner(e, phase, asOf, true)
}

func newJoiner(e experiments.Experiment, phase int, asOf time.Time, decidingOnly bool) (*Joiner, error) {
	j, err := prepare(e, phase, asOf)
	if err != nil {
		return nil, err
	}
	plan := j.plan()
	plan.DecidingOnly = decidingOnly
	j.analyzer = analysis.New(plan)
	if look := plan.Schedule.FinalLook; look != nil && look.Status == report.Taken && plan.Primary != "" {
		if j.look, err = prepare(e, phase, look.AsOf); err != nil {
			return nil, err
		}
		j.look.analyzer = analysis.New(j.look.plan().ForFinalLook())
	}
	return j, nil
}

// prepare returns a Joiner that lacks only its analyzer.
func prepare(e experiments.Experiment, phase int, asOf time.Time) (*Joiner, error) {
	if p := e.Phases[phase-1]; p.Definition != nil {
		e.Definition, e.Version = *p.Definition, p.Version
	}
	timeline, err := newTimeline(e, phase, asOf)
	if err != nil {
		return nil, err
	}
	j := &Joiner{
		experiment: e, timeline: timeline, audience: newAudience(e.Key, timeline.Phase), delay: int64(e.OutcomeDelay), windowed: make([]bool, FirstOutcome),
		query: Query{Experiment: e.Key, Segments: e.Segments, Excluded: slices.Sorted(maps.Keys(e.Overrides)), AsOf: asOf.UnixNano()},
	}
	for _, v := range timeline.Variants {
		j.query.Variants = append(j.query.Variants, v.Key)
	}
	if e.Model != nil {
		j.model = j.newModelRules(e.Model)
	}
	for _, m := range e.Metrics {
		j.metrics = append(j.metrics, j.newMetricRules(m))
	}
	for _, m := range j.metrics[:len(e.Metrics)] {
		for _, m.span = range j.secondSpans(m) {
			j.metrics = append(j.metrics, m)
		}
	}
	j.faults.labels = make([]labelCounts, len(timeline.Variants))
	j.streams = make([][]*Row, FirstOutcome+len(j.query.Outcomes))
	j.unit.Values = make([]analysis.Value, len(j.metrics))
	return j, nil
}

// stream returns the stream that will carry an outcome.
func (j *Joiner) stream(outcome string, window experiments.Duration) int {
	if !slices.Contains(j.query.Outcomes, outcome) {
		j.query.Outcomes, j.windowed = append(j.query.Outcomes, outcome), append(j.windowed, false)
	}
	stream := FirstOutcome + slices.Index(j.query.Outcomes, outcome)
	j.windowed[stream] = j.windowed[stream] || window > 0
	return stream
}

// Query says which rows Add needs.
func (j *Joiner) Query() Query { return j.query }

// Add takes a unit's hash, which is the one that bucketing uses, and all its rows, in any order and with any repeats.
func (j *Joiner) Add(unit uint64, rows []Row, extras []Extra) {
	if j.look != nil {
		j.look.Add(unit, rows, extras)
	}
	j.extras = extras
	j.split(rows)
	first := j.enrol()
	if first == nil {
		return
	}
	j.unit.ID, j.unit.Arm, j.unit.Day = unit, int(first.Variant)-1, j.timeline.day(first.Time)
	j.outside, j.servedUntil = j.audience.outsideTraffic(j.outside[:0], unit, first.Time), j.surelyServedUntil(first.Time)
	if len(j.query.Segments) > 0 {
		j.unit.Segments = extras[first.Extra].Segments
	}
	j.gatherRequests(first)
	if j.model != nil {
		j.label()
	}
	for i := range j.metrics {
		j.measure(&j.metrics[i], first.Time, &j.unit.Values[i])
	}
	j.countLate(first.Time - skew)
	j.countEarly(first)
	j.analyzer.Add(&j.unit)
}

// enrol returns the unit's first exposure in the phase, or nil.
func (j *Joiner) enrol() (first *Row) {
	crossed := false
	for _, r := range j.streams[Exposures] {
		switch {
		case !j.timeline.holdsExposure(r):
		case r.Variant == 0:
			j.faults.unknownVariants++
		case first == nil:
			first = r
		case r.Variant != first.Variant:
			crossed = true
		}
	}
	if exposures := j.streams[Exposures]; first == nil && len(exposures) > 0 && j.timeline.comesTooEarly(exposures[0]) {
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

// closed reports whether a window that opened at the given time has passed, with the outcome delay.
func (j *Joiner) closed(opened, window int64) bool {
	return window == 0 || opened+window+j.delay <= j.query.AsOf
}

// windowOf returns the first and last time at which an outcome is close enough to its prediction.
// One that names the request may come first, as when a label file gives only the day.
func windowOf(prediction *Row, window int64) (opens, closes int64) {
	opens, closes = math.MinInt64, windowEnd(prediction.Time, window, forever)
	if window != 0 {
		opens = prediction.Time - window
	}
	if prediction.Request == 0 {
		opens = max(opens, prediction.Time-skew)
	}
	return opens, closes
}

func within(outcome, prediction *Row, window int64) bool {
	opens, closes := windowOf(prediction, window)
	return opens <= outcome.Time && outcome.Time <= closes
}

// AbandonOn makes Report cut its work short once done is closed. Its result is then worthless.
func (j *Joiner) AbandonOn(done <-chan struct{}) {
	if j.analyzer.Abandoned = done; j.look != nil {
		j.look.AbandonOn(done)
	}
}

// Report finishes the report. lost describes events that may be missing from it.
func (j *Joiner) Report(lost []report.Loss) *report.Report {
	e, asOf := j.experiment, j.timeline.asOf
	r := &report.Report{
		Experiment: e.Key, Description: e.Description, Version: e.Version, Phase: j.timeline.Phase.Phase,
		AsOf: asOf.UTC(), Date: j.timeline.date(asOf.Add(-1)), Health: j.checks(lost), Losses: lost,
	}
	var look *analysis.Look
	if j.look != nil {
		look = j.look.analyzer.Look(j.look.checks(nil))
	}
	j.analyzer.ReportAfter(look, r)
	for arm, labels := range j.faults.labels {
		r.Variants[arm].Late = labels.late
	}
	return r
}
