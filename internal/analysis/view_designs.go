package analysis

import (
	"fmt"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// armBefore returns the arm that a block's region had just before it. Outside the blocks that count, that is the
// control.
func (s *study) armBefore(block uint64) int {
	c := s.clusters[block]
	before := s.clusters[plan.Cluster{Name: c.Name, Block: c.Block - 1}.Hash()]
	if before == nil || before.arm == plan.NoArm {
		return 0
	}
	return before.arm
}

// carryOver measures a switchback's effect with that of the block before, if that has one.
func (p pair) carryOver() (*verdict.Finding, string) {
	if !p.plan.Design.Traits().HasBlocks || !p.canDecide() {
		return nil, ""
	}
	sign := fmt.Sprintf("For %s, %s also depends on the variant of the block before.",
		p.plan.Variants[1].Key, p.usual.Name)
	if m, found := p.business(); found && m.Kind != experiments.Quantile && !m.Rated {
		if both, err := p.regressOnBlockBefore(m); err == nil {
			return both, sign
		}
	}
	// What no regression can take is measured on the blocks that follow one of their own variant.
	store := p.store.Scratch()
	defer store.Close()
	switched := func(block uint64) int { return int(accumulate.Indicator(p.armBefore(block) != p.clusters[block].arm)) }
	parts := []arms{newArms(2, len(p.plan.Metrics)), newArms(2, len(p.plan.Metrics))}
	for arm, tables := range p.arms {
		for _, table := range p.tablesOf(p.usual) {
			for part, rows := range accumulate.SplitClusters(tables[table], store, len(parts), switched) {
				parts[part][arm][table] = rows
			}
		}
	}
	steady := p.measureAgain(p.usual, parts[0])
	if !liftsDiffer(steady, p.measureAgain(p.usual, parts[1])) {
		return nil, ""
	}
	return steady, sign
}

// regressOnBlockBefore fits y = β·T + γ·P, where T and P say that a block and the one before it had the treatment.
// It returns β + γ, or nil unless γ is surely not 0. The error says why the blocks cannot be regressed.
func (p pair) regressOnBlockBefore(m plan.Metric) (*verdict.Finding, error) {
	const own, ofOtherTreatment, firstOfPlace = 0, 1, 2
	placeAndTime := p.placeAndTime(firstOfPlace)
	covariates := func(block uint64) []inference.Covariate {
		before := p.armBefore(block)
		return append([]inference.Covariate{
			own:              {Column: own, Value: accumulate.Indicator(before == p.arm)},
			ofOtherTreatment: {Column: ofOtherTreatment, Value: accumulate.Indicator(before != p.arm && before != 0)},
		}, placeAndTime(block)...)
	}
	q := p.quotientsOf(p.arms, p.metric, p.capOf(p.metric))
	measured := q.unadjusted(p.study)
	blocks := slices.Concat(q.observe(0, covariates), q.observe(1, covariates))
	regress := func(recode func(treated, before float64) (tested, covariate float64)) (inference.Difference, error) {
		recoded := slices.Clone(blocks)
		for i, b := range blocks {
			tested, covariate := recode(accumulate.Indicator(b.Treated), b.Covariates[own].Value)
			recoded[i].Treated = tested == 1
			recoded[i].Covariates = slices.Clone(b.Covariates)
			recoded[i].Covariates[own].Value = covariate
		}
		return inference.Regressed(recoded, measured.Estimates[0], measured.Estimates[1])
	}
	ofBefore, err := regress(func(treated, before float64) (float64, float64) { return before, treated })
	if err != nil || !(ofBefore.Cautious().P() < signP) {
		return nil, err
	}
	// The same line is y = (β + γ)·T + γ·(P - T).
	measured.Differences[1], err = regress(func(treated, before float64) (float64, float64) {
		return treated, before - treated
	})
	return p.businessFinding(m, measured), err
}

// totals measures a live cluster's total over its size before the start, if a change in its size favours the verdict.
func (p pair) totals() (*verdict.Finding, string) {
	m, found := p.business()
	design := p.plan.Design.Traits()
	isMeanPerUnit := found && !m.HasRows() && m.Kind != experiments.Ratio
	if !isMeanPerUnit || !design.HasClusters || design.HasBlocks || p.arms.total(veteranColumn) == 0 {
		return nil, ""
	}
	q := p.quotientsOf(p.arms, p.metric, p.capOf(p.metric))
	q.below = accumulate.Of(veteranColumn)
	q.whyEmpty = "no unit was there before the start"
	counts := q.above.Map(func(y float64) float64 { return accumulate.Only(!math.IsNaN(y), 1) })
	perVeteran := func(a arm) accumulate.Fit { return accumulate.Ratio(a[unitsTable], counts, q.below, q.whyEmpty) }
	growth := p.imbalance("The number of units for each that was there before", report.Figure, perVeteran)
	if favours := growth.treatmentHasMore() == (p.lean < 0); !favours || !(growth.p < oneSidedP) {
		return nil, ""
	}
	var covariates []map[uint64]accumulate.Quotient
	if m.CUPED {
		before := q.clip(metricValues(p.metric, xColumn))
		covariates = append(covariates, accumulate.QuotientsByCluster(accumulate.Concat(q.tables...), before, q.below))
	}
	return p.businessFinding(m, q.regressedOn(p.study, covariates)), growth.text
}
