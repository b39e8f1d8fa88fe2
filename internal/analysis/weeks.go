package analysis

import (
	"fmt"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const daysAWeek = 7

// byWeek measures the primary within each week: a model metric on that week's
// predictions, and a business metric on the units that entered in it.
func (s *study) byWeek(primary *verdict.Finding) (weeks []report.Week, findings verdict.Findings) {
	metric := slices.IndexFunc(s.plan.Metrics, func(m plan.Metric) bool { return m.Name == primary.Name })
	tables, measure := []int{unitsTable, blocksTable, firstMetricTable + metric}, func(week arms) verdict.Findings { return s.businessFindings(week, []int{metric}) }
	if primary.Kind == report.ModelKind {
		if primary.Traits.Has(known.LabelFree) {
			return nil, nil // only labelled rows are kept with their day
		}
		choice, _ := s.plan.Task.Find(primary.Name)
		tables, measure = []int{labelledTable, judgedTable}, func(week arms) verdict.Findings {
			return s.modelFindings(predictions{design: s.design, arms: week, metrics: []known.Choice{choice}})
		}
	}
	var held []int
	rows := accumulate.Concat(s.arms.tables(tables[0])...)
	days := accumulate.Count(rows, dayColumn.in(rows))
	for day, n := range days {
		if n > 0 && !slices.Contains(held, day/daysAWeek) {
			held = append(held, day/daysAWeek)
		}
	}
	if len(held) < 2 {
		return nil, nil
	}
	store := s.store.Scratch()
	defer store.Close()
	for i, arms := range s.arms.only(tables...).split(store, len(held), dayColumn, func(day float64) int { return slices.Index(held, int(day)/daysAWeek) }) {
		f := measure(arms)[0]
		weeks, findings = append(weeks, report.Week{Start: s.plan.Date(daysAWeek * held[i]), Metric: f.Metric}), append(findings, f)
	}
	return weeks, findings
}

// timeConsistency marks each treatment whose weeks all say the opposite of a decisive pooled difference.
func timeConsistency(p *plan.Plan, primary *verdict.Finding, weeks verdict.Findings) report.Check {
	check := report.Check{Check: "time_consistency", Status: report.OK, Message: "No result on the primary is reversed in every week."}
	for arm := 1; arm < len(p.Variants); arm++ {
		pooled, measured, opposite := &primary.Results[arm], 0, 0
		for _, week := range weeks {
			if c := week.Results[arm]; c.Undecided == "" {
				measured, opposite = measured+1, opposite+int(accumulate.Indicator(c.Value*pooled.Value < 0))
			}
		}
		if pooled.WeeksDisagree = pooled.Signal != "" && measured >= 2 && opposite == measured; pooled.WeeksDisagree {
			check.Status, check.Message = report.Warn, fmt.Sprintf(
				"%s is %s on %s over all the data, but the reverse in each of %d weeks. Probably its scores drift with the share of positives, or the mix of cases has changed. Go by the table of weeks.",
				p.Variants[arm].Key, pooled.Signal, primary.Name, measured)
		}
	}
	return check
}
