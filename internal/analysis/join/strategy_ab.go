package join

import (
	"math"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// abStrategy is that of a plain A/B test, in which each unit has one variant of its own.
//
// A unit is measured once, unless the weights have changed. Treatments may then have been open in different periods,
// and each is set against the control of its own periods. Such a weighting of an arm's units is a plan.Cohort, and a
// control unit is measured again for each further cohort.
type abStrategy struct {
	// discarded takes the faults of those further passes, since the first pass has counted them.
	discarded Faults
}

func newABStrategy(j *Joiner) strategy {
	return &abStrategy{discarded: newFaults(len(j.timeline.Variants))}
}

func (s *abStrategy) join(j *Joiner, use func(*plan.Unit)) {
	j.phase.FindServedTimes(&j.servedTimes, j.unit.ID, j.exposure.Time)
	j.findSegments()
	arm := j.armOf(j.exposure)
	measured := j.enterCohort(arm)
	if measured {
		j.measure()
		j.countCrossed()
		j.countOutcomes()
	}
	use(&j.unit)
	if arm != 0 {
		return
	}

	j.faults = &s.discarded
	for cohort := len(j.timeline.Variants); cohort < len(j.allocation.Cohorts); cohort++ {
		measuredAsOf := j.frame.asOf
		counts := j.enterCohort(cohort)
		if counts && (!measured || j.frame.asOf != measuredAsOf) { // otherwise only the weight differs
			j.measure()
			measured = true
		}
		use(&j.unit)
	}
	j.faults = &j.counted
}

// enterCohort puts the unit in a cohort, and reports whether it counts there. If so, the streams are cut off at the
// cohort's end. That cannot be undone, which is why the control's cohorts come latest end first.
func (j *Joiner) enterCohort(cohort int) (counts bool) {
	u := &j.unit
	u.Arm = cohort
	if j.allocation.Cohorts == nil { // the weights have never changed
		return true
	}
	c := &j.allocation.Cohorts[cohort]
	u.Weight = c.Weight(u.Period, j.bucket)
	u.LeftOut = u.Weight == 0 || j.exposure.Time >= c.Until
	if u.LeftOut {
		return false
	}
	j.frame.asOf = c.Until
	for i, stream := range j.streams {
		j.streams[i] = between(stream, math.MinInt64, c.Until-1)
	}
	return true
}

func (*abStrategy) counts() DesignCounts { return abCounts{} }

// abCounts is empty, since every design can have the faults of a plain test.
type abCounts struct{}

func (abCounts) merge(DesignCounts) {}

func (abCounts) describe(*report.Report) {}
