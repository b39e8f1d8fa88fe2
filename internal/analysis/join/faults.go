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
	units, crossedUnits, earlyUnits   int
	unknownVariants, earlyPredictions int
	outsidePeriods, misplacedUnits    int
	served, wrongModel                int
	unfitPredictions, unfitLabels     int
	lateOutcomes, earlyOutcomes       int
	differingRepeats, future          int
	furthestAhead                     int64
	longestDelay                      int64
	// These are of the designs.
	withoutCluster, movedUnits, keptDecisions, unmatchedRequests int
	draft                                                        draftCounts
	// labels is indexed by arm.
	labels []labelCounts
	// claimed counts the outcomes of exposed units, by stream.
	claimed        []int
	linkedOutcomes int
	inputs         []input
}

// labelCounts counts the served predictions that got a label in their window, and those that got one only outside it.
// Of those that are left without one, leftLate were late, and leftCensored otherwise censored.
type labelCounts struct{ inWindow, late, leftLate, leftCensored int }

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
	f.movedUnits += other.movedUnits
	f.keptDecisions += other.keptDecisions
	f.unmatchedRequests += other.unmatchedRequests
	f.draft.merge(other.draft)
	f.furthestAhead, f.longestDelay = max(f.furthestAhead, other.furthestAhead), max(f.longestDelay, other.longestDelay)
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

// AccountForLabels adds what only the join knows to the counts of an arm's predictions.
func (f *Faults) AccountForLabels(arm int, v *report.Variant) {
	c := f.labels[arm]
	v.Late, v.States = c.late, &report.States{
		Labelled: v.Labelled, Pending: v.Pending, Late: c.leftLate, Censored: c.leftCensored, Unlabelled: v.Predictions - v.Labelled - c.leftLate - c.leftCensored,
	}
}

// countUnlabelled takes the unit's requests, once they are labelled.
func (j *Joiner) countUnlabelled() {
	counts := &j.faults.labels[j.armOf(j.first)]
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
			if delay := r.Received - r.Time; r.Time >= since && delay > j.delay+transit {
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
