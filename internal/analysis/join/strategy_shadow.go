package join

import (
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// shadowStrategy measures a unit once, as one of the control's, with every variant's answers.
type shadowStrategy struct{}

func newShadowStrategy(*Joiner) strategy { return shadowStrategy{} }

func (shadowStrategy) join(j *Joiner, use func(*plan.Unit)) {
	if j.armOf(j.exposure) != 0 { // so that a treatment which was served all the same counts as a foreign variant
		ofControl := *j.exposure
		ofControl.Variant = 1
		j.exposure = &ofControl
	}
	j.unit.Arm = 0
	j.phase.FindServedTimes(&j.servedTimes, j.unit.ID, j.exposure.Time)
	j.findSegments()
	j.measure()
	j.countCrossed()
	j.countOutcomes()
	for i := range j.unit.Requests {
		slices.SortFunc(j.unit.Requests[i].Outputs, func(a, b plan.Output) int { return a.Variant - b.Variant })
	}
	use(&j.unit)
}

func (shadowStrategy) counts() DesignCounts { return shadowCounts{} }

// shadowCounts is empty, since Faults.Answers has the answers that are missing.
type shadowCounts struct{ abCounts }

func (shadowCounts) describe(r *report.Report) { r.Design = &report.Design{Kind: "shadow"} }
