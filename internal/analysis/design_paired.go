package analysis

import (
	"sync"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
)

// pairedDesign has every model answer the same requests, so nothing can be out of balance.
type pairedDesign struct{ abDesign }

func (pairedDesign) enrol(p *Part, u *plan.Unit) {
	for arm := range p.arms {
		p.enter(arm, arm, u)
	}
}

func (pairedDesign) contrast(arms int, fit func(arm int) []accumulate.Fit) []verdict.Measured {
	// The control's fits are kept, because each treatment is estimated beside them.
	control := sync.OnceValue(func() []accumulate.Fit { return fit(0) })
	fitOnce := func(arm int) []accumulate.Fit {
		if arm == 0 {
			return control()
		}
		return fit(arm)
	}
	estimate := func(f accumulate.Fit, arm, metric int) inference.Estimate {
		if arm == 0 {
			return f.Estimate()
		}
		return f.EstimateBeside(control()[metric])
	}
	return contrastArms(arms, fitOnce, estimate, inference.Paired)
}

func (pairedDesign) quantileContrast() accumulate.Contrast { return accumulate.PairedArms }

func (pairedDesign) sampleRatio(*plan.Plan, arms) observation { return observation{} }

// interleavedDesign tests a preference as one sample. It pairs each unit with itself as it would be with no preference.
type interleavedDesign struct{ pairedDesign }

func (interleavedDesign) enrol(p *Part, u *plan.Unit) {
	indifferent := u.Values[0]
	indifferent.Y = 0
	for arm, value := range []plan.Value{indifferent, u.Values[0]} {
		p.arms[arm].begin(u)
		p.arms[arm].end(u, []plan.Value{value})
	}
}
