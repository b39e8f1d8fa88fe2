package analysis

import (
	"fmt"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// noteFirstStep tells the reader of each treatment that changes who enters a funnel, so that the arms hold different
// people. The verdict has the view all_units for that.
func (s *study) noteFirstStep(f *verdict.Finding, arms arms, metric int) {
	given := s.plan.Metrics[metric].Given
	shares := s.contrastTables(arms.tables(unitsTable), func(units accumulate.Table) accumulate.Fit {
		return accumulate.Mean(units, tookFirstStep(metric))
	})
	for arm := 1; arm < len(arms); arm++ {
		control, treatment := shares.Estimates[0], shares.Estimates[arm]
		shown := f.Comparisons[s.plan.Variants[arm].Key]
		if control.Value == 0 && treatment.Value == 0 {
			shown.Note = "no unit has the outcome " + given + " yet"
		}
		if min(control.Units, treatment.Units) >= minUnitsForBalance && shares.Differences[arm].Cautious().P() < signP {
			shown.Signal = ""
			shown.Note = fmt.Sprintf("not causal: the share of units with %s is %s in %s and %s in %s", given,
				report.Percent(control.Value), s.plan.Variants[0].Key,
				report.Percent(treatment.Value), s.plan.Variants[arm].Key)
		}
	}
}

func tookFirstStep(metric int) accumulate.Values {
	return metricValues(metric, stoppedColumn).Map(func(stopped float64) float64 { return 1 - stopped })
}
