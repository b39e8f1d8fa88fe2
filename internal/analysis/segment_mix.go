package analysis

import (
	"fmt"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/known"
)

// An attribute whose mix differs between arms follows from the treatment. Its groups then hold other cases in each arm,
// and would differ even if the treatment changed nothing else.

// mixP is shared among a report's attributes.
const mixP = 0.01

// mixOf identifies a test of the mix: in one table, of one treatment.
type mixOf struct{ table, arm int }

// mixTable is the one whose mix a metric's comparison within a group relies on.
func (s *study) mixTable(a plan.Attribute, f *verdict.Finding) int {
	switch metric := s.plan.MetricPlace(f.Name, plan.Whole); {
	case !a.OfRequests:
	case metric >= 0 && s.plan.Metrics[metric].HasRows():
		return rowsTable(metric)
	case !f.Traits.Has(known.LabelFree):
		return labelledTable
	}
	return unitsTable
}

// markUnlike finds the comparisons in an attribute's groups that an uneven mix spoils. parts has each group's arms.
func (s *study) markUnlike(b *breakdown, parts []arms, attributes int) {
	if s.plan.Design.Traits().SharesUnits {
		return
	}
	differs := map[mixOf]bool{}
	for place := range b.segments {
		segment := &b.segments[place]
		for _, f := range segment.Findings {
			for arm := 1; arm < len(s.plan.Variants); arm++ {
				of := mixOf{s.mixTable(b.Attribute, f), arm}
				if _, isKnown := differs[of]; !isKnown {
					differs[of] = s.pOfMix(parts, of) < mixP/float64(attributes)
				}
				if differs[of] {
					segment.Unlike = append(segment.Unlike, verdict.Subject{Metric: f.Name, Arm: arm})
					b.isUneven = b.isUneven || s.plan.Variants[arm].Dropped == ""
				}
			}
		}
	}
}

// pOfMix tests each group's share in a treatment against that in its control, with errors by unit.
func (s *study) pOfMix(parts []arms, of mixOf) float64 {
	g := s.groups[slices.IndexFunc(s.groups, func(g *study) bool { return slices.Contains(g.cohorts[1:], of.arm) })]
	sharesIn := func(cohort int) []*accumulate.Influence {
		var tables []accumulate.Table
		for _, part := range parts {
			tables = append(tables, part[cohort][of.table])
		}
		if accumulate.Concat(tables...).Units() < min(minUnitsForBalance, s.plan.Design.Traits().Least) {
			return nil
		}
		return accumulate.Shares(tables)
	}
	control, treatment := sharesIn(g.cohorts[0]), sharesIn(of.arm)
	least := 1.0
	for group := range min(len(control), len(treatment)) {
		difference := treatment[group].Minus(control[group])
		p := difference.P()
		if math.IsNaN(p) { // each arm has it in all of its rows, or in none
			p = 1 - math.Abs(difference.Value)
		}
		least = min(least, p)
	}
	return least * float64(len(parts))
}

func noteOnMix(attribute string) string {
	return fmt.Sprintf("The mix of %s differs between the arms, so it follows from the treatment. "+
		"Its groups do not compare like with like, and none is named as harmed on that evidence.", attribute)
}
