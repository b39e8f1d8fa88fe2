package analysis

import (
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/known"
)

func metricValues(metric int, which accumulate.Column) accumulate.Values {
	return accumulate.Of(metricColumn(metric, which))
}

// valuesOf says where the values lie that a metric is the mean of.
func (s *study) valuesOf(metric int) (table int, y accumulate.Values) {
	if s.plan.Metrics[metric].HasRows() {
		return rowsTable(metric), accumulate.Of(0)
	}
	return unitsTable, metricValues(metric, yColumn)
}

func (s *study) findCaps() []float64 {
	caps := make([]float64, len(s.plan.Metrics))
	for i, m := range s.plan.Metrics {
		caps[i] = math.Inf(1)
		switch {
		case m.Cap == 0 || !s.plan.Wants(m.Name):
		case !m.Cut.HasOwnCap():
			caps[i] = caps[s.plan.MetricPlace(m.Name, plan.Whole)]
		default:
			table, y := s.valuesOf(i)
			caps[i] = accumulate.Cap(accumulate.Concat(s.arms.tables(table)...), y, m.Cap)
		}
	}
	return caps
}

// wantedMetrics returns the places of the business metrics over one span.
func (s *study) wantedMetrics(span plan.Span) (places []int) {
	for i, m := range s.plan.Metrics {
		if s.plan.Wants(m.Name) && m.Span == span && m.Cut == plan.Whole {
			places = append(places, i)
		}
	}
	return places
}

func (s *study) businessFindings(all arms, metrics []int) verdict.Findings {
	return s.byGroup(all, func(g *study, arms arms) verdict.Findings { return g.measureBusiness(arms, metrics) })
}

func (s *study) measureBusiness(arms arms, metrics []int) (findings verdict.Findings) {
	for _, metric := range metrics {
		f := s.measureMetric(arms, metric)
		if s.plan.Metrics[metric].Given != "" {
			s.noteFirstStep(f, arms, metric)
		}
		if s.plan.Metrics[metric].Triggered {
			s.addOverall(f, arms, metric)
		}
		findings = append(findings, f)
	}
	return findings
}

func (s *study) measureMetric(arms arms, metric int) *verdict.Finding {
	m := s.plan.Metrics[metric]
	switch {
	case m.Rated:
		return s.businessFinding(m, s.ratedMeans(arms, metric))
	case m.Kind == experiments.Quantile:
		return s.businessFinding(m, s.quantiles(arms.tables(rowsTable(metric)), m.Quantile))
	}
	// Every other kind is one total over another. A sum, count or conversion is reported per unit: its total, over 1
	// for each unit. A mean is over 1 for each event, and a ratio over its denominator.
	return s.meanFinding(arms, metric)
}

// quantiles measures a quantile of the single values that each arm's table has.
func (s *study) quantiles(tables []accumulate.Table, q float64) verdict.Measured {
	estimates, differences := accumulate.Quantiles(tables, accumulate.Of(0), q, s.design.quantileContrast())
	return verdict.Measured{Estimates: estimates, Differences: differences}
}

// contrastTables measures something of one table of each arm.
func (s *study) contrastTables(tables []accumulate.Table, fit func(accumulate.Table) accumulate.Fit) verdict.Measured {
	return s.design.contrast(len(tables), func(arm int) []accumulate.Fit { return []accumulate.Fit{fit(tables[arm])} })[0]
}

func (s *study) businessFinding(m plan.Metric, measured verdict.Measured) *verdict.Finding {
	traits := known.LabelFree | m.DirectionTraits()
	for arm, e := range measured.Estimates {
		if e.Units == 0 {
			measured.Estimates[arm].Note = "no unit counts yet"
		}
	}
	s.samples.markDoubts(ofMetric(slices.Index(s.plan.Metrics, m)), measured)
	f := verdict.NewFinding(s.plan, m.Name, string(m.Kind), traits, measured)
	if m.Triggered {
		f.Trigger = string(experiments.Disagreement)
	}
	return f
}
