package join

import (
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// unknownArm is the arm of a row whose variant the phase lacks, or did not have yet.
const unknownArm = -1

// armOf returns the place of a row's variant among the phase's, or unknownArm.
func (j *Joiner) armOf(r *scan.Row) int {
	if r.Variant == 0 || int(r.Variant) > len(j.timeline.Variants) {
		return unknownArm
	}
	return int(r.Variant) - 1
}

// periodOf returns the place of the period whose weights decided an exposure. The phase may have no such period.
func (j *Joiner) periodOf(exposure *scan.Row) int {
	if exposure.Period != 0 {
		return int(exposure.Period) - 1
	}
	return j.allocation.PeriodAt(exposure.Time)
}

// isOnDayOfChange reports whether an exposure has only a date, on which the weights changed. Its chance of its variant
// is then unknown. To leave its unit out goes by the date alone, and so favours no variant.
func (j *Joiner) isOnDayOfChange(exposure *scan.Row) bool {
	if !isDated(exposure) || exposure.Period != 0 || !j.inPhase(exposure) {
		return false
	}
	return j.periodOf(exposure) != j.allocation.PeriodAt(j.timeline.DaysAfterDate(exposure.Time, 1)-1)
}

// isExposed reports whether a unit had any exposure by the report's time, by its sender's clock or the service's.
func (j *Joiner) isExposed(rows []scan.Row) bool {
	for i := range rows {
		r := &rows[i]
		enrols := r.Stream == scan.Exposures || r.Stream == scan.Predictions && j.query.PredictionsEnrol
		if enrols && min(r.Time, r.Received) < j.query.AsOf {
			return true
		}
	}
	return false
}

// findEnrolment returns the exposure that enrols the unit in the phase, or nil if the unit is not in it.
func (j *Joiner) findEnrolment() *scan.Row {
	exposures := j.streams[scan.Exposures]
	if len(exposures) > 0 && j.isOnDayOfChange(exposures[0]) {
		j.faults.UnitsOnDayOfChange++
		return nil
	}
	var first *scan.Row
	for _, exposure := range exposures { // all of them, so that each fault is counted
		if j.vetExposure(exposure) && first == nil {
			first = exposure
		}
	}
	if first == nil {
		if len(exposures) > 0 && j.comesTooEarly(exposures[0]) {
			j.faults.EarlyUnits++
		}
		return nil
	}
	// A unit that first met a dropped arm is no fresh draw when its bucket is given to another arm.
	if j.reopensBuckets && j.wasTurnedAway(first.Time) {
		return nil
	}
	j.faults.Units++
	return first
}

// isMisplaced reports whether the unit entered a variant that its bucket did not have, and counts it if so.
func (j *Joiner) isMisplaced() bool {
	if j.bucket == noBucket || j.allocation.Periods[j.periodOf(j.exposure)].Arm(j.bucket) == j.armOf(j.exposure) {
		return false
	}
	j.faults.MisplacedUnits++
	return true
}

// wasTurnedAway reports whether the unit had met a dropped arm of the phase by an instant.
func (j *Joiner) wasTurnedAway(by int64) bool {
	isOfPhase := func(r *scan.Row) bool { return int(r.Phase) == j.timeline.Phase.Phase }
	return slices.ContainsFunc(between(j.streams[scan.TurnedAway], 0, by), isOfPhase)
}

// vetExposure reports whether an exposure can enrol its unit. If it cannot, and that is a fault, the fault is counted.
func (j *Joiner) vetExposure(exposure *scan.Row) bool {
	if !j.inPhase(exposure) {
		return false
	}
	periods := j.allocation.Periods // those that had begun by the report's time; nil while there is only the first
	period := j.periodOf(exposure)
	hasBegun := period < max(1, len(periods))
	arm := j.armOf(exposure)
	switch {
	case !hasBegun && period < len(j.timeline.Periods):
		// The period begins after the report's time, so the sender's clock is behind.
	case arm == unknownArm:
		j.faults.UnknownVariants++
	case !hasBegun || periods != nil && periods[period].Shares[arm] == 0:
		j.faults.OutsidePeriods++
	case j.lacksCluster(exposure):
		j.faults.WithoutCluster++
	default:
		return true
	}
	return false
}

// inPhase reports whether an exposure or prediction belongs to the phase. It believes one that names this phase, even
// from a sender that has not yet heard of a pause: the unit did get the variant.
func (j *Joiner) inPhase(r *scan.Row) bool {
	t := j.timeline
	at := r.Time
	// A date covers its day. The day of a restart could be in either phase, unless the row names its own.
	if isDated(r) && at < t.From && t.From < at+oneDay && (r.Phase != 0 || t.Phase.Phase == 1) {
		at = t.From
	}
	if r.Phase != 0 {
		return int(r.Phase) == t.Phase.Phase && t.From-plan.Skew <= at && at < t.Until
	}
	return t.From <= at && at < t.Until && !t.Paused.Hold(at)
}

// comesTooEarly reports whether an exposure lies before the phase, although it can belong to no earlier one.
func (j *Joiner) comesTooEarly(exposure *scan.Row) bool {
	return max(int(exposure.Phase), 1) == j.timeline.Phase.Phase && exposure.Time < j.timeline.From
}

// isForeign reports whether a row names a variant that the unit should never have got. A change of weights may have
// moved the unit's bucket to another variant, and that one is not foreign.
func (j *Joiner) isForeign(r *scan.Row) bool {
	if r.Variant == j.exposure.Variant {
		return false
	}
	hadVariant := func(p plan.Period) bool { return p.Arm(j.bucket) == j.armOf(r) }
	return j.bucket == noBucket || !slices.ContainsFunc(j.allocation.Periods, hadVariant)
}

func (j *Joiner) clusterOf(exposure *scan.Row) string { return j.extras[exposure.Extra].Cluster }

func (j *Joiner) lacksCluster(exposure *scan.Row) bool {
	return j.query.Clusters && j.clusterOf(exposure) == ""
}

// keepSoundExposures leaves only the exposures that could have enrolled the unit.
func (j *Joiner) keepSoundExposures() {
	j.streams[scan.Exposures] = slices.DeleteFunc(j.streams[scan.Exposures], func(r *scan.Row) bool {
		return !j.inPhase(r) || j.armOf(r) == unknownArm || j.lacksCluster(r)
	})
}

// exposureAt returns the unit's latest exposure by an instant. For want of one, it takes an exposure that a clock put
// just after that instant. It may return nil.
func (j *Joiner) exposureAt(at int64) *scan.Row {
	exposures := j.streams[scan.Exposures]
	if earlier := between(exposures, 0, at); len(earlier) > 0 {
		return earlier[len(earlier)-1]
	}
	if exposures[0].Time <= at+plan.Skew {
		return exposures[0]
	}
	return nil
}
