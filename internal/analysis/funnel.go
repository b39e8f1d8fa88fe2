package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// testFirstStep marks each treatment that changes who enters a funnel. The arms then hold different people, and the comparison is not causal.
func (s *study) testFirstStep(f *verdict.Finding, arms arms, metric int) {
	entered := metricValues(metric, stoppedColumn).Map(func(stopped float64) float64 { return 1 - stopped })
	shares := s.contrastTables(arms.tables(unitsTable), func(units accumulate.Table) accumulate.Fit { return accumulate.Mean(units, entered) })
	for arm := 1; arm < len(arms); arm++ {
		control, treatment := shares.Estimates[0], shares.Estimates[arm]
		if control.Value == 0 && treatment.Value == 0 {
			f.Comparisons[s.plan.Variants[arm].Key].Note = "no unit has the outcome " + s.plan.Metrics[metric].Given + " yet"
		}
		if min(control.Units, treatment.Units) >= minUnitsForBalance && shares.Differences[arm].Cautious().P() < requestsDifferP {
			f.MarkNotCausal(s.plan, arm, fmt.Sprintf("the share of units with %s is %s in %s and %s in %s",
				s.plan.Metrics[metric].Given, report.Percent(control.Value), s.plan.Variants[0].Key, report.Percent(treatment.Value), s.plan.Variants[arm].Key))
		}
	}
}

// funnelEntry applies where there is a funnel.
func funnelEntry(p *plan.Plan, findings verdict.Findings) []report.Check {
	if !slices.ContainsFunc(p.Metrics, func(m plan.Metric) bool { return m.Given != "" && p.Wants(m.Name) }) {
		return nil
	}
	var moved []string
	for _, f := range findings {
		for arm, result := range f.Results {
			if result.NotCausal && p.Variants[arm].Dropped == "" {
				moved = append(moved, f.Name+" "+result.Undecided)
			}
		}
	}
	return []report.Check{report.Counted("funnel_entry", len(moved), 0, "Units enter each funnel alike in every arm.",
		strings.Join(moved, " ")+" Decide on the same metric without given, which is over all units.")}
}
