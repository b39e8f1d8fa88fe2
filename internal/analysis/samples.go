package analysis

import (
	"fmt"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
)

// samples has, for each variant, that of the model's labels and then each business metric's.
type samples [][]plan.Sample

// ofLabels is the place of the model's labels among a variant's samples.
const ofLabels = 0

// ofMetric returns the place of a business metric among a variant's samples.
func ofMetric(metric int) int { return 1 + metric }

// leastEffectiveUnits is where intervals under unequal weights begin to hold.
const leastEffectiveUnits = 50

func (s samples) add(writers []*armWriter) {
	for arm := range s {
		if s[arm] == nil {
			s[arm] = make([]plan.Sample, len(writers[arm].samples))
		}
		for i, sample := range writers[arm].samples {
			s[arm][i].Merge(sample)
		}
	}
}

func (s samples) all(of int) (all plan.Sample) {
	for _, arm := range s {
		if arm != nil {
			all.Merge(arm[of])
		}
	}
	return all
}

// markDoubts adds a remark to the estimates in m, which keeps them from deciding, if their sample cannot bear that.
func (s samples) markDoubts(of int, m verdict.Measured) {
	unequal := slices.ContainsFunc(s, func(arm []plan.Sample) bool { return arm != nil && arm[of].Unequal() })
	for arm := range m.Estimates {
		switch e := &m.Estimates[arm]; {
		case s.all(of).Unweighed:
			const why = "asks whether a unit had any event, which a sample of events cannot tell"
			e.Remarks().Doubt, e.Remarks().Caution = why, why
		case unequal && e.EffectiveUnits() < leastEffectiveUnits && e.Remarks().Doubt == "" && e.SE > 0:
			e.Remarks().Doubt = fmt.Sprintf("has labels of unequal weight that are worth %d units, and needs %d", int(e.EffectiveUnits()), leastEffectiveUnits)
		}
	}
}
