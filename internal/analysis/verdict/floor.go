package verdict

import (
	"fmt"
	"math"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
)

// Below these, the normal approximation is not trusted to decide.
const (
	minEvents           = 25
	minDegreesOfFreedom = 2
)

// TooRare reports whether an arm has too few events, even with its share of the other arm's.
func TooRare(d inference.Difference) bool {
	control, treatment := d.Events()
	return min(control, treatment) < minEvents
}

// whyUndecided says why a metric decides nothing for a treatment, in words that follow its name. It is empty if it can decide.
func (f *Finding) whyUndecided(p *plan.Plan, arm int) string {
	c, rareSide := f.Results[arm], 0
	design := p.Design.Traits()
	for _, side := range []int{0, arm} {
		e, key := f.Estimates[side], p.Variants[side].Key
		if e.Units < design.Least {
			if ownWords := aimOf(p).tooFewUnits(e.Units, design.Least); ownWords != "" {
				return ownWords
			}
		}
		switch {
		case e.Units == 0 && !f.Traits.Has(known.LabelFree):
			return fmt.Sprintf("is waiting for labels in %s.", key)
		case math.IsNaN(e.Value) && e.Note == accumulate.NoNegatives:
			return fmt.Sprintf("is undefined in %s: %s. If only positives are logged, give the label a default.",
				key, e.Note)
		case math.IsNaN(e.Value):
			return fmt.Sprintf("is undefined in %s: %s.", key, e.Note)
		case e.Units < design.Least:
			return fmt.Sprintf("needs %d %s in each arm, and %s has %d.", design.Least, design.Drawn, key, e.Units)
		case e.Remarks().Doubt != "":
			return fmt.Sprintf("decides nothing: in %s, it %s.", key, e.Remarks().Doubt)
		}
	}
	control, treatment := c.Events()
	if treatment < control {
		rareSide = arm
	}
	switch key := p.Variants[rareSide].Key; {
	case TooRare(c.Difference) && f.Kind == string(experiments.Quantile):
		return fmt.Sprintf("needs %d units at or beyond it in each arm, and %s counts %d.", minEvents, key, min(control, treatment))
	case TooRare(c.Difference):
		return fmt.Sprintf("needs %d events of the rarer kind in each arm, and %s counts %d.", minEvents, key, min(control, treatment))
	case c.DegreesOfFreedom() < minDegreesOfFreedom && design.HasClusters:
		return "decides nothing: one or two " + design.Drawn + " hold nearly all of an arm."
	case c.DegreesOfFreedom() < minDegreesOfFreedom:
		return "rests on too few units to decide: see dominant_unit."
	case math.IsNaN(c.gain[0]):
		return "does not vary between units, so it has no interval."
	}
	return ""
}
