package analysis

import (
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// abDesign puts each unit in one arm, at random.
type abDesign struct{}

func (abDesign) enrol(p *Part, u *plan.Unit) {
	p.enter(u.Arm, servedAnswer, u)
	isFurtherCohort := u.Arm >= len(p.plan.Variants)
	if !p.plan.DecidingOnly && !isFurtherCohort {
		p.enterShadows(u)
	}
}

func (abDesign) settle(*study) {}

func (abDesign) describe(*study, *report.Report) {}

func (abDesign) contrast(arms int, fit func(arm int) []accumulate.Fit) []verdict.Measured {
	estimate := func(f accumulate.Fit, _, _ int) inference.Estimate { return f.Estimate() }
	return contrastArms(arms, fit, estimate, inference.Independent)
}

func (abDesign) quantileContrast() accumulate.Contrast { return accumulate.IndependentArms }

func (abDesign) fitMean(_ *study, q quotients, arm accumulate.Table) accumulate.Fit {
	return accumulate.Ratio(arm, q.above, q.below, q.whyEmpty)
}

// means adjusts only a metric that has covariates.
func (abDesign) means(s *study, q quotients) verdict.Measured { return q.adjustedByUnit(s) }

func (abDesign) sampleRatio(p *plan.Plan, arms arms) observation {
	if p.SplitUnknown {
		return observation{}
	}
	if p.Allocation.Periods == nil {
		return sampleRatio(p, arms.units())
	}
	periods := periodsOf(p, arms)
	return excusingDropped(func(counts func(plan.Variant) bool) splitCheck {
		return sampleRatioOverPeriods(p, periods, counts)
	})
}

// watchDesign has one arm, so there is no split to test.
type watchDesign struct{ abDesign }

func (watchDesign) sampleRatio(*plan.Plan, arms) observation { return observation{} }
