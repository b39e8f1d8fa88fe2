package join

import (
	"iter"
	"maps"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// Joiner turns each unit's events into what counts of that unit. It is for one goroutine.
type Joiner struct {
	rules
	current

	// counted has the faults of all units so far. faults points to it, except while a unit is measured once more.
	counted Faults
	faults  *Faults
}

// rules is what New works out from the phase. It is the same for every unit.
type rules struct {
	phase      *plan.Phase
	timeline   *plan.Timeline
	allocation *plan.Allocation
	strategy   strategy
	query      scan.Query
	// model is nil for an experiment without one.
	model     *modelRules
	metrics   []metricRules
	histories []history
	// outcomeDelay is how long after the end of a window its outcomes may still be on their way.
	outcomeDelay int64
	// windowed tells, by stream, whether any metric reads the stream within a window.
	windowed []bool
	// reopensBuckets is set where it matters that a unit was once turned away.
	reopensBuckets bool
	// distinguishing has the flags in which two events with one key must also agree, to be repeats of each other.
	distinguishing event.Flags
	// decidingStreams has all that the verdict rests on, and businessStreams the outcomes of its business metrics.
	decidingStreams, businessStreams []int
	// firstAttribute is where the phase's RequestAttributes begin among those that the query reads of predictions.
	firstAttribute int
	// lastEdit is that of plan.Phase.
	lastEdit int64
}

// noStream stands for the stream of an outcome that is not read. No outcome has this number.
const noStream = 0

// current is the unit at hand. Its slices are reused for the next unit.
type current struct {
	// streams has the unit's rows by stream, each in time order. A row's Extra is a place in extras.
	streams [][]*scan.Row
	extras  []scan.Extra
	// exposure is the row that enrolled the unit.
	exposure *scan.Row
	// standIn is that row, where a prediction may enrol a unit.
	standIn scan.Row
	// aligned holds the rows that alignToExposure has moved. midnight is when the exposure's day began, as the unit's
	// dates have it.
	aligned  []scan.Row
	midnight int64
	// bucket is the unit's variant bucket, or noBucket where buckets say nothing of its variant.
	bucket int
	// servedTimes says when the unit had its variant: always, but for pauses and a lowered traffic.
	servedTimes plan.ServedTimes
	frame       frame

	// unit is the result.
	unit plan.Unit
	// predictions follows unit.Requests, with the row that gives each request its time and subject.
	predictions []*scan.Row
	// firstServed has the first served prediction of each request id, and servedAt finds an id's place there.
	firstServed []*scan.Row
	servedAt    index

	// trigger is the first prediction on which the models disagreed, or nil. disputed has the ids of all such requests.
	trigger  *scan.Row
	disputed index

	// freeLinks has the times of the links that were not made together with an outcome, and repeats the outcomes that
	// were sent twice under two ids.
	freeLinks []int64
	repeats   map[*scan.Row]bool

	// The rest is scratch space.
	lastSeen []int64
	seen     index
	segments []string
	picked   []*scan.Row
}

// noBucket is what plan.Allocation.Bucket returns where a unit's variant does not follow from its bucket.
const noBucket = -1

// New prepares to join the events of a phase, from before its as-of time.
func New(phase *plan.Phase) *Joiner {
	e := phase.Experiment
	j := &Joiner{rules: rules{
		phase:        phase,
		timeline:     &phase.Timeline,
		allocation:   &phase.Allocation,
		query:        newQuery(phase),
		outcomeDelay: int64(e.OutcomeDelay),
		windowed:     make([]bool, scan.FirstOutcome),
		lastEdit:     phase.LastEdit(),
	}}
	// Each of these adds to the query what it has to read.
	if e.Model != nil {
		j.model = j.newModelRules(e.Model)
	}
	j.firstAttribute = len(j.query.OfPredictions)
	j.query.OfPredictions = append(j.query.OfPredictions, phase.RequestAttributes()...)
	j.strategy = strategies[phase.Design](j)
	metrics := phase.MetricsAndCuts()
	for _, planned := range metrics {
		if m, found := e.BusinessMetric(planned.Name); found { // a design's own metric is its strategy's to measure
			j.metrics = append(j.metrics, j.newMetricRules(m, planned))
		}
	}
	j.addHistories()
	j.reopensBuckets = plan.ReopensBuckets(phase.Timeline.Phase)
	j.findDecidingStreams()

	j.streams = make([][]*scan.Row, scan.FirstOutcome+len(j.query.Outcomes))
	j.unit.Values = make([]plan.Value, len(metrics))
	j.counted = newFaults(len(phase.Timeline.Variants))
	j.counted.Claimed = make([]int, len(j.streams))
	j.counted.Lags = newLags(len(j.streams), len(phase.Timeline.Variants))
	j.counted.Inputs = j.newInputs()
	j.counted.Matches = j.newMatches()
	j.counted.Design = j.strategy.counts()
	j.faults = &j.counted
	return j
}

func (j *Joiner) findDecidingStreams() {
	e := j.phase.Experiment
	j.decidingStreams = []int{scan.Exposures, scan.Predictions}
	for _, metric := range j.phase.Deciding() {
		_, isBusiness := e.BusinessMetric(metric)
		for _, outcome := range e.OutcomesOf(metric) {
			stream := j.streamOf(outcome, 0)
			if !slices.Contains(j.decidingStreams, stream) {
				j.decidingStreams = append(j.decidingStreams, stream)
			}
			if isBusiness && !slices.Contains(j.businessStreams, stream) {
				j.businessStreams = append(j.businessStreams, stream)
			}
		}
	}
}

// newQuery asks for a phase's exposures and predictions, and as yet for no outcome.
func newQuery(phase *plan.Phase) scan.Query {
	e, timeline := phase.Experiment, &phase.Timeline
	q := scan.Query{
		Experiment: e.Key,
		Segments:   phase.UnitAttributes(),
		Excluded:   slices.Sorted(maps.Keys(e.Overrides)),
		Phase:      timeline.Phase.Phase,
		From:       timeline.From,
		Until:      timeline.Until,
		AsOf:       timeline.AsOf,
		Since:      scan.Midnight(max(0, CountedFrom(phase)-repeatSpan)),
	}
	for _, v := range timeline.Variants {
		q.Variants = append(q.Variants, v.Key)
	}
	return q
}

// repeatSpan is for how long before all that counts a scan reads on, to recognise the repeats of earlier events.
const repeatSpan = 7 * oneDay

// streamOf adds an outcome to the query, unless it is there, and returns the stream that will carry it.
func (j *Joiner) streamOf(outcome string, window experiments.Duration) int {
	if !slices.Contains(j.query.Outcomes, outcome) {
		j.query.Outcomes = append(j.query.Outcomes, outcome)
		j.windowed = append(j.windowed, false)
	}
	stream := scan.FirstOutcome + slices.Index(j.query.Outcomes, outcome)
	if window > 0 {
		j.windowed[stream] = true
	}
	return stream
}

// attributeOf adds an attribute of outcomes to the query, unless it is there, and returns its place among them.
func (j *Joiner) attributeOf(name string) int {
	if !slices.Contains(j.query.OfOutcomes, name) {
		j.query.OfOutcomes = append(j.query.OfOutcomes, name)
	}
	return slices.Index(j.query.OfOutcomes, name)
}

// Query says which rows Join needs.
func (j *Joiner) Query() scan.Query { return j.query }

// Faults counts what has been left out or found amiss so far.
func (j *Joiner) Faults() Faults { return j.counted }

// Join calls use with what counts of a unit. That is usually once, and never for a unit that is not in the phase.
// It is several times where the design's strategy measures the unit several times. The plan.Unit is valid until use
// returns.
func (j *Joiner) Join(events scan.Unit, use func(*plan.Unit)) {
	if !j.enter(events) || j.isMisplaced() {
		return
	}
	j.frame = frame{
		asOf: j.query.AsOf, historyUntil: j.exposure.Time - plan.HistoryGap, linkedUntil: j.exposure.Time - plan.Skew,
	}
	j.unit.ID = events.Hash
	j.unit.Period = j.periodOf(j.exposure)
	j.unit.Day = j.timeline.Day(j.exposure.Time)
	j.unit.Linked = len(j.streams[scan.Aliases]) > 0
	j.countTraffic()
	j.alignToExposure()
	j.findMatches()
	j.strategy.join(j, use)
}

// enter makes a unit the one at hand, and reports whether an exposure has enrolled it.
func (j *Joiner) enter(events scan.Unit) bool {
	if !j.isExposed(events.Rows) {
		return false // a scan may bring the rows of other units, whose faults are not this experiment's
	}
	j.extras = events.Extras
	j.bucket = j.allocation.Bucket(events.Hash)
	j.sortIntoStreams(events.Rows)
	if j.query.PredictionsEnrol {
		j.enrolByFirstEvent()
	}
	j.exposure = j.findEnrolment()
	return j.exposure != nil
}

// findSegments fills in the unit's segments. Even a unit that is left out needs them, for the checks on the split.
func (j *Joiner) findSegments() {
	if len(j.query.Segments) > 0 {
		j.unit.Segments = j.segmentsOf(j.exposure)
	}
}

// measure fills in the unit's requests and business metrics, from the streams and the frame as they stand.
func (j *Joiner) measure() {
	j.gatherRequests()
	if j.model != nil {
		j.compareAnswers()
		j.labelRequests()
		j.countUnlabelled()
	}
	j.findSigns()
	j.measureHistories()
	for i := range j.metrics {
		j.measureMetric(&j.metrics[i], &j.unit.Values[i])
	}
}

// Exposure returns the row that enrolled the unit which Join is giving to its caller.
func (j *Joiner) Exposure() *scan.Row { return j.exposure }

// Answer returns the row behind an answer to one of that unit's Requests.
func (j *Joiner) Answer(o *plan.Output) *scan.Row { return j.streams[scan.Predictions][o.Row] }

// Outcomes yields that unit's, from its exposure on, and without repeats.
func (j *Joiner) Outcomes() iter.Seq[*scan.Row] {
	return func(yield func(*scan.Row) bool) {
		opens, _ := j.unitWindow(0, 0)
		for _, stream := range j.streams[scan.FirstOutcome:] {
			for _, outcome := range between(stream, opens, plan.Forever) {
				if !yield(outcome) {
					return
				}
			}
		}
	}
}
