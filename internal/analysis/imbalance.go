package analysis

import (
	"fmt"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
)

const (
	imbalanceP = 0.001
	// signP is higher, because a view that comes by chance costs only some power.
	signP = 0.01
	// An arm of a handful of units may have no variance by chance.
	minUnitsForBalance = 20
)

// imbalance is how surely a treatment differs from the control in some quantity. p is NaN where there are too few units.
type imbalance struct {
	p    float64
	text string
	// control and treatment are the quantity in each.
	control, treatment inference.Estimate
}

// isSign reports whether the arms differ enough to bring in a view.
func (i imbalance) isSign() bool { return i.p < signP }

func (i imbalance) treatmentHasMore() bool { return i.treatment.Value > i.control.Value }

// imbalances is indexed by arm. The control's p is NaN.
type imbalances []imbalance

func (s *study) imbalances(what string, format func(float64) string, fit func(arm) accumulate.Fit) imbalances {
	all := slices.Repeat(imbalances{{p: math.NaN()}}, len(s.plan.Variants))
	for _, g := range s.groups {
		control := fit(g.arms[0]).Estimate()
		for i, arm := range g.cohorts[1:] {
			all[arm] = s.imbalanceOf(what, format, s.plan.Variants[arm], control, fit(g.arms[1+i]).Estimate())
		}
	}
	return all
}

func (s *study) imbalanceOf(
	what string, format func(float64) string, v plan.Variant, control, treatment inference.Estimate,
) imbalance {
	// What was amiss in a dropped arm must not hold the others back.
	least := min(minUnitsForBalance, s.plan.Design.Traits().Least)
	if min(control.Units, treatment.Units) < least || v.Dropped != "" {
		return imbalance{p: math.NaN()}
	}
	p := inference.Independent(control, treatment).Cautious().P()
	if math.IsNaN(p) { // nothing varies
		p = 1
	}
	text := fmt.Sprintf("%s is %s in %s and %s in %s.",
		what, format(control.Value), s.plan.Variants[0].Key, format(treatment.Value), v.Key)
	return imbalance{p, text, control, treatment}
}

func meanOf(x accumulate.Values) func(arm) accumulate.Fit {
	return func(a arm) accumulate.Fit { return accumulate.Mean(a[unitsTable], x) }
}

func shareOfCounted(part accumulate.Column) func(arm) accumulate.Fit {
	return func(a arm) accumulate.Fit { return a.share(part, countedColumn) }
}

func (all imbalances) worst() imbalance {
	worst := imbalance{p: math.NaN()}
	for _, i := range all {
		if math.IsNaN(worst.p) || i.p < worst.p {
			worst = i
		}
	}
	return worst
}

// observed is at some level if an arm differs beyond doubt, with a sentence on what that means.
func (all imbalances) observed(ifDiffering level, meaning string) observation {
	worst := all.worst()
	o := tested(worst.p, "")
	switch {
	case math.IsNaN(worst.p):
		o.text = "Too few units count yet to compare the arms."
	case worst.p < imbalanceP:
		o.level = ifDiffering
		o.text = worst.text + " " + meaning
	}
	return o
}

// ratioOf sets two columns of unitsTable against each other.
func ratioOf(above, below accumulate.Column) func(arm) accumulate.Fit {
	return func(a arm) accumulate.Fit {
		return accumulate.Ratio(a[unitsTable], accumulate.Of(above), accumulate.Of(below), "")
	}
}
