package analysis

import (
	"fmt"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
)

// longestCarryOver is how many blocks back an effect is followed.
const longestCarryOver = 4

// armBefore returns the arm that a block's region had so many blocks earlier. Outside the blocks that count, that is
// the control.
func (s *study) armBefore(block uint64, back int) int {
	c := s.clusters[block]
	before := s.clusters[plan.Cluster{Name: c.Name, Block: c.Block - back}.Hash()]
	if before == nil || before.arm == plan.NoArm {
		return 0
	}
	return before.arm
}

// carryOver measures a switchback's effect with that of the blocks before, if they have one.
func (p pair) carryOver() (*verdict.Finding, string) {
	if !p.plan.Design.Traits().HasBlocks || !p.canDecide() {
		return nil, ""
	}
	sign := fmt.Sprintf("For %s, %s also depends on the variant of the block before.",
		p.plan.Variants[1].Key, p.usual.Name)
	if m, found := p.business(); found && m.Kind != experiments.Quantile && !m.Rated {
		if all, err := p.withBlocksBefore(m); err == nil {
			return all, sign
		}
	}
	return p.onSteadyBlocks(), sign
}

// onSteadyBlocks is for what no regression can take. It measures the blocks that follow one of their own variant, and
// returns nil unless the other blocks differ from those.
func (p pair) onSteadyBlocks() *verdict.Finding {
	store := p.store.Scratch()
	defer store.Close()
	switched := func(block uint64) int {
		return int(accumulate.Indicator(p.armBefore(block, 1) != p.clusters[block].arm))
	}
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
		return nil
	}
	return steady
}

// withBlocksBefore fits y = β·T + γ₁·P₁ + γ₂·P₂ + …, where T says that a block had the treatment, and Pₖ that the one k
// before it had. It takes in one more block for as long as that one's γ shows, and returns β + Σγ, or nil if none
// shows. The error says why the blocks cannot be regressed.
func (p pair) withBlocksBefore(m plan.Metric) (*verdict.Finding, error) {
	q := p.quotientsOf(p.arms, p.metric, p.capOf(p.metric))
	measured := q.unadjusted(p.study)
	shown := 0
	for shown < longestCarryOver {
		blocks := p.observeBlocks(q, shown+1)
		for i := range blocks { // the earliest block changes places with T, so that its γ is what is tested
			earliest := &blocks[i].Covariates[shown].Value
			blocks[i].Treated, *earliest = *earliest == 1, accumulate.Indicator(blocks[i].Treated)
		}
		effect, err := inference.Regressed(blocks, measured.Estimates[0], measured.Estimates[1])
		if err != nil && shown == 0 {
			return nil, err
		}
		if err != nil || !p.isTelling(effect.Value, effect.Cautious().P()) {
			break
		}
		shown++
	}
	if shown == 0 {
		return nil, nil
	}
	blocks := p.observeBlocks(q, shown)
	for _, b := range blocks { // the same line is y = (β + Σγ)·T + Σ γₖ·(Pₖ - T)
		for back := range shown {
			b.Covariates[back].Value -= accumulate.Indicator(b.Treated)
		}
	}
	var err error
	measured.Differences[1], err = inference.Regressed(blocks, measured.Estimates[0], measured.Estimates[1])
	return p.businessFinding(m, measured), err
}

// observeBlocks gives each block, as its first covariates, whether so many blocks before it had the treatment. Then
// come whether they had another treatment, and its region and time of day.
func (p pair) observeBlocks(q quotients, before int) []inference.Observation {
	placeAndTime := p.placeAndTime(2 * before)
	covariates := func(block uint64) []inference.Covariate {
		all := make([]inference.Covariate, 2*before)
		for i := range before {
			arm := p.armBefore(block, 1+i)
			hadAnother := arm != p.arm && arm != 0
			all[i] = inference.Covariate{Column: i, Value: accumulate.Indicator(arm == p.arm)}
			all[before+i] = inference.Covariate{Column: before + i, Value: accumulate.Indicator(hadAnother)}
		}
		return append(all, placeAndTime(block)...)
	}
	return slices.Concat(q.observe(0, covariates), q.observe(1, covariates))
}
