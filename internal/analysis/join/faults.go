package join

import (
	"time"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// transit is how long an event may be on its way without being late: batching and a retry or two.
const transit = int64(time.Minute)

// Faults counts what the join left out or found amiss.
type Faults struct {
	// units counts all that were enrolled. Of those, crossedUnits saw a foreign variant too, and misplacedUnits entered
	// a variant that their bucket did not have. earlyUnits were exposed only before the start.
	units, crossedUnits, misplacedUnits, earlyUnits int
	// These count the exposures that could enrol nobody.
	unknownVariants, outsidePeriods, withoutCluster int
	// served counts all served predictions. Of those, wrongModel came from a foreign variant.
	served, wrongModel int
	// earlyPredictions came before their unit's exposure.
	earlyPredictions int
	// These count the rows that do not fit the model's task.
	unfitPredictions, unfitLabels int
	// lateOutcomes were received later than outcome_delay allows, by up to longestDelay in all.
	lateOutcomes int
	longestDelay int64
	// earlyOutcomes were received after their unit's exposure, but are dated just before it.
	earlyOutcomes int
	// future counts the events that were received before their own time, by up to furthestAhead.
	future        int
	furthestAhead int64
	// differingRepeats have the id of an earlier event, but other values.
	differingRepeats int
	// linkedOutcomes came under another id of their unit.
	linkedOutcomes int

	// labels goes by arm.
	labels []labelCounts
	// claimed counts the outcomes of exposed units, by stream.
	claimed []int
	inputs  []input
	design  designCounts
}

// labelCounts counts an arm's served predictions.
type labelCounts struct {
	// inWindow got a label in their window, and late got one only outside it.
	inWindow, late int
	// Of those that are left with no label, not even a default, leftLate were late, and leftCensored were censored.
	leftLate, leftCensored int
}

// Merge adds the faults of another part of the units.
func (f *Faults) Merge(other Faults) {
	f.units += other.units
	f.crossedUnits += other.crossedUnits
	f.earlyUnits += other.earlyUnits
	f.unknownVariants += other.unknownVariants
	f.earlyPredictions += other.earlyPredictions
	f.outsidePeriods += other.outsidePeriods
	f.misplacedUnits += other.misplacedUnits
	f.served += other.served
	f.wrongModel += other.wrongModel
	f.unfitPredictions += other.unfitPredictions
	f.unfitLabels += other.unfitLabels
	f.lateOutcomes += other.lateOutcomes
	f.earlyOutcomes += other.earlyOutcomes
	f.differingRepeats += other.differingRepeats
	f.future += other.future
	f.withoutCluster += other.withoutCluster
	f.furthestAhead = max(f.furthestAhead, other.furthestAhead)
	f.longestDelay = max(f.longestDelay, other.longestDelay)
	f.design.merge(other.design)
	f.linkedOutcomes += other.linkedOutcomes
	for stream, n := range other.claimed {
		f.claimed[stream] += n
	}
	for i, in := range other.inputs {
		f.inputs[i].merge(in)
	}
	for arm, labels := range other.labels {
		f.labels[arm].inWindow += labels.inWindow
		f.labels[arm].late += labels.late
		f.labels[arm].leftLate += labels.leftLate
		f.labels[arm].leftCensored += labels.leftCensored
	}
}

// Describe adds to a report what only the join knows: of the design, and of why predictions have no label.
func (f *Faults) Describe(r *report.Report, phase *plan.Phase) {
	f.design.describe(r)
	if phase.Experiment.Model == nil {
		return
	}
	for arm := range r.Variants {
		v, counts := &r.Variants[arm], f.labels[arm]
		v.Late = counts.late
		v.States = &report.States{
			Labelled:   v.Labelled,
			Pending:    v.Pending,
			Late:       counts.leftLate,
			Censored:   counts.leftCensored,
			Unlabelled: v.Predictions - v.Labelled - counts.leftLate - counts.leftCensored,
		}
	}
}

// countCrossed counts the unit if it was also exposed to a foreign variant.
func (j *Joiner) countCrossed() {
	for _, exposure := range j.streams[scan.Exposures] {
		if j.armOf(exposure) != unknownArm && j.isForeign(exposure) && j.inPhase(exposure) {
			j.faults.crossedUnits++
			return
		}
	}
}

// countOutcomes looks for faults in the unit's outcomes since its exposure.
func (j *Joiner) countOutcomes() {
	since := j.exposure.Time - plan.Skew
	j.countLate(since)
	j.countEarly(j.exposure)
	j.countInputs(since)
}

// countUnlabelled counts why served requests have no label, once labelRequests has run.
func (j *Joiner) countUnlabelled() {
	counts := &j.faults.labels[j.armOf(j.exposure)]
	for i := range j.unit.Requests {
		switch r := &j.unit.Requests[i]; {
		case r.State != plan.Unlabelled || !r.Served:
		case r.Late:
			counts.leftLate++
		case r.Censored:
			counts.leftCensored++
		}
	}
}

func (j *Joiner) countLate(since int64) {
	for stream, windowed := range j.windowed {
		if !windowed {
			continue
		}
		for _, r := range j.streams[stream] {
			if delay := r.Received - r.Time; r.Time >= since && delay > j.outcomeDelay+transit {
				j.faults.lateOutcomes++
				j.faults.longestDelay = max(j.faults.longestDelay, delay)
			}
		}
	}
}

// countEarly counts the outcomes that only a slow clock puts before the exposure: by the service's, they came soon after it.
func (j *Joiner) countEarly(exposure *scan.Row) {
	for _, stream := range j.streams[scan.FirstOutcome:] {
		for _, r := range between(stream, exposure.Time-transit, exposure.Time-plan.Skew-1) {
			if r.Received > exposure.Received && r.Received-exposure.Time < transit {
				j.faults.earlyOutcomes++
			}
		}
	}
}
