package analysis

import (
	"fmt"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const daysAWeek = 7

// measureOverTime follows the primary by age where units have one, and otherwise by week.
func (f *facts) measureOverTime(r *report.Report) {
	primary := f.findings.Named(f.plan.Primary)
	if primary == nil || !f.plan.Dated() {
		return
	}
	design := f.plan.Design.Traits()
	metric := f.plan.MetricPlace(primary.Name, plan.Whole)
	if f.plan.IsLive() && metric >= 0 && !f.plan.Metrics[metric].Rated && !design.HasBlocks && !design.Blends {
		r.Ages = f.byAge()
		return
	}
	hasSignal := slices.ContainsFunc(primary.Results, func(r verdict.Result) bool { return r.Signal != "" })
	if hasSignal || !f.plan.DecidingOnly { // weeks can bear on the verdict only by contradicting a signal
		r.Weeks, f.weeks = f.byWeek(primary)
	}
}

// byAge is empty until units have reached two ages.
func (s *study) byAge() (ages []report.Age) {
	for place, m := range s.plan.Metrics {
		if m.Cut != plan.ByAge {
			continue
		}
		f := s.businessFindings(s.arms, []int{place})[0]
		age := report.Age{From: int(plan.InDays(m.Ages.From)), Metric: f.Metric}
		if m.Ages.Until != plan.Forever {
			age.Through = new(int(plan.InDays(m.Ages.Until)) - 1)
		}
		if slices.ContainsFunc(f.Estimates, func(e inference.Estimate) bool { return e.Units > 0 }) {
			ages = append(ages, age)
		}
	}
	if len(ages) < 2 {
		return nil
	}
	return ages
}

// byWeek measures the primary within each week: a model metric on that week's
// predictions, and a business metric on the units that entered in it.
func (s *study) byWeek(primary *verdict.Finding) (weeks []report.Week, findings verdict.Findings) {
	if primary.Kind == report.ModelKind && primary.Traits.Has(known.LabelFree) {
		return nil, nil // only labelled rows are kept with their day
	}
	tables := s.tablesOf(primary)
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
	weekOf := func(day float64) int { return slices.Index(held, int(day)/daysAWeek) }
	for i, week := range s.arms.only(tables...).split(store, len(held), dayColumn, weekOf) {
		f := s.byGroup(week, func(g *study, ofGroup arms) verdict.Findings {
			return verdict.Findings{g.measureAgain(primary, ofGroup)}
		})[0]
		weeks = append(weeks, report.Week{Start: s.plan.Date(daysAWeek * held[i]), Metric: f.Metric})
		findings = append(findings, f)
	}
	return weeks, findings
}

// timeConsistency finds a treatment whose weeks all say the opposite of a decisive pooled difference.
func (f *facts) timeConsistency() observation {
	if f.weeks == nil {
		return observation{}
	}
	primary := f.findings.Named(f.plan.Primary)
	for arm := 1; arm < len(f.plan.Variants); arm++ {
		pooled, measured, opposite := primary.Results[arm], 0, 0
		for _, week := range f.weeks {
			if own := week.Results[arm]; own.Undecided == "" {
				measured++
				opposite += int(accumulate.Indicator(own.Value*pooled.Value < 0))
			}
		}
		if pooled.Signal != "" && measured >= 2 && opposite == measured && f.plan.Variants[arm].Dropped == "" {
			return observation{level: biased, metrics: []string{primary.Name}, text: fmt.Sprintf(
				"%s is %s on %s over all the data, but the reverse in each of %d weeks. Probably its scores drift "+
					"with the share of positives, or the mix of cases has changed.",
				f.plan.Variants[arm].Key, pooled.Signal, primary.Name, measured)}
		}
	}
	return observation{level: well}
}
