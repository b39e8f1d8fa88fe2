package analysis

import (
	"slices"
	"sync"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/guard"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// design is all that depends on how units came to be in their arms.
type design interface {
	// enrol enters a unit in each arm that it is in.
	enrol(p *Part, u *plan.Unit)
	// settle finishes the arms, once all units are in.
	settle(s *study)
	// describe adds what is particular to it to a report that has its variants.
	describe(s *study, r *report.Report)
	// distinctArms says how many of so many arms, from the first, hold different units.
	distinctArms(arms int) int
	// contrast estimates some metrics, which fit returns for one arm, and sets each treatment against the control.
	contrast(arms int, fit func(arm int) []accumulate.Fit) []verdict.Measured
	// means is contrast for a business mean or ratio, with any adjustment.
	means(s *study, q quotients) verdict.Measured
	// sampleRatio tests how units, or those of a segment, fell into the arms. It is nil where they did not by chance.
	sampleRatio(p *plan.Plan, arms arms) *report.Check
	// balance tests whether the arms hold like units and requests.
	balance(s *study, segments []report.Segment) balance
}

var designs = map[plan.Design]design{
	plan.AB: abDesign{}, plan.Paired: pairedDesign{}, plan.Clustered: clusterDesign{}, plan.Switchback: switchbackDesign{}, plan.Interleaved: interleavedDesign{},
}

// byUnit is what the designs without clusters share.
type byUnit struct{}

func (byUnit) settle(*study)                                {}
func (byUnit) describe(*study, *report.Report)              {}
func (byUnit) means(s *study, q quotients) verdict.Measured { return q.adjustedByUnit(s) }

// balance is what a design's checks found.
type balance struct {
	checks  []report.Check
	caveats verdict.Caveats
	// changedRequests has, by arm, a sentence on how the treatment seems to change what its units ask, or "".
	changedRequests []string
}

// abDesign puts each unit in one arm, at random.
type abDesign struct{ byUnit }

func (abDesign) enrol(p *Part, u *plan.Unit) {
	if p.enter(u.Arm, 0, u); !p.plan.DecidingOnly && u.Arm < len(p.plan.Variants) {
		p.enterShadows(u)
	}
}

func (abDesign) distinctArms(arms int) int { return arms }

func (abDesign) contrast(arms int, fit func(arm int) []accumulate.Fit) []verdict.Measured {
	return contrastArms(arms, fit, func(f accumulate.Fit, _, _ int) inference.Estimate { return f.Estimate() }, inference.Independent)
}

func (abDesign) sampleRatio(p *plan.Plan, arms arms) *report.Check {
	if p.Allocation.Periods != nil {
		periods := periodsOf(p, arms)
		return new(excusingDropped(func(counts func(plan.Variant) bool) report.Check { return sampleRatioOverPeriods(p, periods, counts) }))
	}
	return new(sampleRatio(p, arms.units()))
}

func (d abDesign) balance(s *study, segments []report.Segment) (b balance) {
	b.checks = append(b.checks, *d.sampleRatio(s.plan, s.arms))
	if s.plan.Dated() {
		b.checks = append(b.checks, excusingDropped(s.splitByDay))
	}
	if ofUnits := slices.DeleteFunc(slices.Clone(segments), func(s report.Segment) bool { return s.OfPredictions }); len(ofUnits) > 0 {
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

// pairedDesign has every model answer the same requests, so nothing can be out of balance.
type pairedDesign struct{ byUnit }

func (pairedDesign) enrol(p *Part, u *plan.Unit) {
	for arm := range p.arms {
		p.enter(arm, arm, u)
	}
}

func (pairedDesign) distinctArms(int) int { return 1 }

func (pairedDesign) contrast(arms int, fit func(arm int) []accumulate.Fit) []verdict.Measured {
	control := sync.OnceValue(func() []accumulate.Fit { return fit(0) })
	return contrastArms(arms, func(arm int) []accumulate.Fit {
		if arm == 0 {
			return control()
		}
		return fit(arm)
	}, func(f accumulate.Fit, arm, metric int) inference.Estimate {
		if arm == 0 {
			return f.Estimate()
		}
		return f.EstimateBeside(control()[metric])
	}, inference.Paired)
}

func (pairedDesign) sampleRatio(*plan.Plan, arms) *report.Check { return nil }

func (pairedDesign) balance(*study, []report.Segment) balance { return balance{} }

// interleavedDesign tests a preference as one sample: it pairs each unit with itself as it would be with no preference.
type interleavedDesign struct{ pairedDesign }

func (interleavedDesign) enrol(p *Part, u *plan.Unit) {
	indifferent := u.Values[0]
	indifferent.Y = 0
	for arm, value := range []plan.Value{indifferent, u.Values[0]} {
		p.arms[arm].begin(u)
		p.arms[arm].end(u, []plan.Value{value})
	}
}

// contrastArms takes one arm at a time, since a fit may hold a sorted copy of its rows.
func contrastArms(
	arms int, fit func(arm int) []accumulate.Fit,
	estimate func(f accumulate.Fit, arm, metric int) inference.Estimate, between func(control, treatment inference.Estimate) inference.Difference,
) []verdict.Measured {
	var measured []verdict.Measured
	for arm := range arms {
		fits := fit(arm)
		if arm == 0 {
			measured = make([]verdict.Measured, len(fits))
		}
		guard.Each(len(fits), func(metric int) {
			measured[metric].Estimates = append(measured[metric].Estimates, estimate(fits[metric], arm, metric))
		})
	}
	for metric, m := range measured {
		measured[metric] = verdict.Contrast(m.Estimates, between)
	}
	return measured
}
