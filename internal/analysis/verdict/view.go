package verdict

import (
	"math"

	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
)

// View is a second way to measure a metric for one treatment.
type View struct {
	*Finding
	// Place is the treatment's among the Finding's arms.
	Place int
	ViewTerms
}

// ViewTerms say how the verdict reads a view, and speaks of it.
type ViewTerms struct {
	Rule Rule
	// OfTime is set where the view asks whether a primary's effect lasts. It does not bear on a guardrail.
	OfTime bool
	// Words follow the metric's name. UsualWords, if any, follow it in the usual view.
	Words, UsualWords string
	// Advice says what to do while the view does not agree.
	Advice string
}

// Rule says what ship and rollback need of a view.
type Rule uint8

// The rules.
const (
	// MustAgree has both need their conditions here, as in the usual view.
	MustAgree Rule = iota
	// AlsoShowsHarm has ship need its conditions here too. Harm in either view rolls back.
	AlsoShowsHarm
	// OnlyShowsHarm is AlsoShowsHarm, except that no gain is needed, and a view that cannot decide is passed over.
	OnlyShowsHarm
	// AloneShowsHarm has ship need its conditions here too. Only harm here rolls back.
	AloneShowsHarm
	// ShowsGraveHarm is read by grave.go alone.
	ShowsGraveHarm
)

// reading is one view of a metric for one treatment, the usual view included.
type reading struct {
	*Finding
	Result
	estimate inference.Estimate
	// name is the metric's, with the view's words.
	name string
	// againstHarmOnly is set under OnlyShowsHarm.
	againstHarmOnly bool
}

func (v View) reading() reading {
	return reading{
		Finding:         v.Finding,
		Result:          v.Results[v.Place],
		estimate:        v.Estimates[v.Place],
		name:            v.Name + v.Words,
		againstHarmOnly: v.Rule == OnlyShowsHarm,
	}
}

// Lean says which way a verdict on a treatment could go. It is 1 if that verdict needs the treatment's value to be
// high, and -1 if low.
func (f *Finding) Lean(p *plan.Plan, arm int) float64 {
	result := f.Results[arm]
	threshold := 0.0
	if f.Name != p.Primary {
		narrowest := math.Inf(1)
		for _, g := range p.Guardrails {
			if g.Metric == f.Name {
				narrowest = min(narrowest, marginOf(g).of(result.Control.Value))
			}
		}
		threshold = f.gainOf(-narrowest)
	}
	return math.Copysign(1, result.Value-threshold)
}
