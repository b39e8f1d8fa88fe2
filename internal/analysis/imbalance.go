package analysis

import (
	"fmt"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const (
	imbalanceP = 0.001
	// An arm of a handful of units may have no variance by chance.
	minUnitsForBalance = 20
)

// imbalance is how surely a treatment differs from the control in some quantity. p is NaN where there are too few units.
type imbalance struct {
	p    float64
	text string
}

// imbalances is indexed by arm. The control's p is NaN.
type imbalances []imbalance

func (s *study) imbalances(what string, format func(float64) string, fit func(arm) accumulate.Fit) imbalances {
	all := slices.Repeat(imbalances{{p: math.NaN()}}, len(s.plan.Variants))
	for _, g := range s.groups {
		control := fit(g.arms[0]).Estimate()
		for i, arm := range g.cohorts[1:] {
			variant, treatment := s.plan.Variants[arm], fit(g.arms[1+i]).Estimate()
			// What was amiss in a dropped arm must not hold the others back.
			least := min(minUnitsForBalance, s.plan.Design.Traits().Least)
			if min(control.Units, treatment.Units) < least || variant.Dropped != "" {
				continue
			}
			p := inference.Independent(control, treatment).Cautious().P()
			if math.IsNaN(p) { // nothing varies
				p = 1
			}
			all[arm] = imbalance{p, fmt.Sprintf("%s is %s in %s and %s in %s.", what, format(control.Value), s.plan.Variants[0].Key, format(treatment.Value), variant.Key)}
		}
	}
	return all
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

func (all imbalances) check(name, fine, advice string) report.Check {
	worst := all.worst()
	c := newCheck(name, worst.p, fine)
	switch {
	case math.IsNaN(worst.p):
		c.Message = "Too few units count yet to compare the arms."
	case worst.p < imbalanceP:
		c.Status, c.Message = report.Warn, worst.text+" "+advice
	}
	return c
}
