package analysis

import (
	"fmt"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

func (p pair) uncapped() (*verdict.Finding, string) {
	m, found := p.business()
	if !found || p.usual.Cap == nil {
		return nil, ""
	}
	capped, whole := p.quotientsOf(p.arms, p.metric, p.capOf(p.metric)), p.quotientsOf(p.arms, p.metric, unclipped)
	effectOn := func(q quotients) *accumulate.Influence {
		return effect(func(arm int) accumulate.Fit { return p.design.fitMean(p.study, q, q.tables[arm]) })
	}
	gap := effectOn(whole).Minus(effectOn(capped))
	if !p.isTelling(gap.Value, gap.P()) {
		return nil, ""
	}
	return p.businessFinding(m, p.design.means(p.study, whole)), fmt.Sprintf(
		"What lies beyond the cap moves the difference of %s in %s by %s.",
		p.plan.Variants[1].Key, m.Name, report.Signed(gap.Value))
}

// allUnits is always read of a primary. A guardrail needs it only where the first step has changed.
func (p pair) allUnits() (*verdict.Finding, string) {
	all := p.withCut(plan.AllUnits)
	if all == nil || p.usual.Role == report.Primary {
		return all, ""
	}
	m := p.plan.Metrics[p.metric]
	sign := p.imbalance("The share of units with "+m.Given, report.Percent, meanOf(tookFirstStep(p.metric)))
	if !sign.isSign() {
		return nil, ""
	}
	if isPerUnit := !m.HasRows() && m.Kind != experiments.Ratio; isPerUnit {
		all.Dilution = sign.control.Value
	}
	return all, sign.text
}

func (p pair) withoutRepeats() (*verdict.Finding, string) {
	if _, found := p.business(); !found || p.arms.total(repeatsColumn) == 0 {
		return nil, ""
	}
	share := func(a arm) accumulate.Fit { return a.share(repeatsColumn, outcomesColumn) }
	sign := p.imbalance("The share of outcomes that repeat the one before", report.Percent, share)
	if !sign.isSign() {
		return nil, ""
	}
	return p.withCut(plan.WithoutRepeats), sign.text
}

// equalLinks takes from the arm that links more its surplus links' share of the outcomes that came through links.
func (p pair) equalLinks() (*verdict.Finding, string) {
	m, found := p.business()
	unlinked := p.plan.MetricPlace(m.Name, plan.WithoutLinks)
	if !found || unlinked < 0 || p.arms.total(linkedOutcomesColumn) == 0 {
		return nil, ""
	}
	sign := p.imbalance("The share of units that link a second id",
		report.Percent, meanOf(accumulate.Of(linkedFreelyColumn)))
	if !sign.isSign() {
		return nil, ""
	}
	more, surplus := sign.surplus()
	// Had the other arm's units done as much on their unlinked ids, those outcomes would belong to nobody.
	units := p.arms.units()
	unseen := float64(p.events.ownerless(m.Name)) * float64(units[more]) / float64(units[1-more])
	share := min(surplus, unseen/float64(p.arms[more].total(linkedOutcomesColumn)))
	if !(share > 0) || p.arms[more].total(linkedOutcomesColumn) == 0 {
		return nil, ""
	}
	clip := p.capOf(p.metric)
	usual, own := p.quotientsOf(p.arms, p.metric, clip), p.quotientsOf(p.arms, unlinked, clip)
	lose := func(all, own float64) float64 { return all - share*(all-own) }
	measured := p.design.contrast(2, func(arm int) []accumulate.Fit {
		q := usual
		if arm == more {
			q.above = usual.above.With(own.above, lose)
			q.below = usual.below.With(own.below, lose)
		}
		return []accumulate.Fit{p.design.fitMean(p.study, q, q.tables[arm])}
	})[0]
	return p.businessFinding(m, measured), sign.text
}

// surplus returns which arm of a pair has more, and what share of that the other lacks.
func (i imbalance) surplus() (more int, share float64) {
	if i.treatmentHasMore() {
		return 1, 1 - i.control.Value/i.treatment.Value
	}
	return 0, 1 - i.treatment.Value/i.control.Value
}

// ownerless counts the outcomes of a metric, since the start, that belong to no enrolled unit.
func (e *events) ownerless(metric string) (count int) {
	for _, o := range e.outcomes {
		if slices.Contains(e.phase.Experiment.OutcomesOf(metric), o.name) {
			count += max(0, o.SinceStart-o.claimed)
		}
	}
	return count
}
