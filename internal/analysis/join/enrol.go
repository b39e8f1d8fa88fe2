package join

import (
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// armOf is -1 for a variant that the phase lacks, or did not have yet.
func (j *Joiner) armOf(r *scan.Row) int {
	if int(r.Variant) > len(j.timeline.Variants) {
		return -1
	}
	return int(r.Variant) - 1
}

// periodOf returns the place of the period that decided an exposure. It may be past those that there are.
func (j *Joiner) periodOf(r *scan.Row) int {
	if r.Period != 0 {
		return int(r.Period) - 1
	}
	return j.allocation.PeriodAt(r.Time)
}

// firstExposure returns the one that enrols the unit in the phase, or nil.
func (j *Joiner) firstExposure() (first *scan.Row) {
	exposures, periods := j.streams[scan.Exposures], j.allocation.Periods
	for _, r := range exposures {
		switch period := j.periodOf(r); {
		case !j.inPhase(r):
		case period >= max(1, len(periods)) && period < len(j.timeline.Periods): // its sender's clock is behind
		case j.armOf(r) < 0:
			j.faults.unknownVariants++
		case period >= max(1, len(periods)), periods != nil && periods[period].Shares[j.armOf(r)] == 0:
			j.faults.outsidePeriods++
		case j.lacksCluster(r):
			j.faults.withoutCluster++
		case first == nil:
			first = r
		}
	}
	if first == nil && len(exposures) > 0 && j.comesTooEarly(exposures[0]) {
		j.faults.earlyUnits++
	}
	if first == nil || j.turnedAway != 0 && len(between(j.streams[j.turnedAway], 0, first.Time)) > 0 {
		return nil
	}
	if j.faults.units++; j.bucket >= 0 && periods[j.periodOf(first)].Arm(j.bucket) != j.armOf(first) {
		j.faults.misplacedUnits++
		return nil
	}
	return first
}

// isForeign reports whether a row names a variant that the unit should never have got.
func (j *Joiner) isForeign(r *scan.Row) bool {
	return r.Variant != j.first.Variant &&
		(j.bucket < 0 || !slices.ContainsFunc(j.allocation.Periods, func(p plan.Period) bool { return p.Arm(j.bucket) == j.armOf(r) }))
}

func (j *Joiner) countCrossed() {
	if slices.ContainsFunc(j.streams[scan.Exposures], func(r *scan.Row) bool { return j.armOf(r) >= 0 && j.isForeign(r) && j.inPhase(r) }) {
		j.faults.crossedUnits++
	}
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
