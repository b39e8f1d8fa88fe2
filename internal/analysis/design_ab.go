package analysis

import (
	"slices"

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

func (abDesign) sampleRatio(p *plan.Plan, arms arms) *report.Check {
	if p.Allocation.Periods == nil {
		return new(sampleRatio(p, arms.units()))
	}
	periods := periodsOf(p, arms)
	return new(excusingDropped(func(counts func(plan.Variant) bool) splitCheck {
		return sampleRatioOverPeriods(p, periods, counts)
	}))
}

func (d abDesign) balance(s *study, segments []report.Segment) (b balance) {
	b.checks = append(b.checks, *d.sampleRatio(s.plan, s.arms))
	if s.plan.Dated() {
		b.checks = append(b.checks, excusingDropped(func(counts func(plan.Variant) bool) splitCheck {
			return splitCheck{Check: s.splitByDay(counts)}
		}))
	}
	ofUnits := slices.DeleteFunc(slices.Clone(segments), func(s report.Segment) bool { return s.OfPredictions })
	if len(ofUnits) > 0 {
		b.checks = append(b.checks, segmentSampleRatio(ofUnits))
	}
	s.checkRequests(&b)
	return b
}

// checkRequests tests whether independent arms hold like requests, links and histories.
func (s *study) checkRequests(b *balance) {
	if s.own().total(linkedColumn) > 0 {
		b.checks = append(b.checks, s.linkBalance())
	}
	if s.task != nil {
		s.checkCoverage(b)
		b.changedRequests = s.signsOfChangedRequests()
	}
	if check, applies := s.prePeriodBalance(); applies {
		b.checks = append(b.checks, check)
	}
}
