package analysis

import (
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/guard"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// predictions says which of some arms' predictions to measure, and how.
type predictions struct {
	design  design
	arms    arms
	metrics []known.Choice
	// firstOnly is set where labelledTable has only each unit's first prediction.
	firstOnly bool
	// describe, if set, is given the evidence behind each variant's metrics. cohorts says which each of arms is.
	describe func(arm int, m *report.Model)
	cohorts  []int
}

func (s *study) measureModels(of predictions) []verdict.Measured {
	if s.task == nil {
		return nil
	}
	labelled := of.arms.tables(labelledTable)
	models := s.task.models(labelled)
	return of.design.contrast(len(of.arms), func(arm int) []accumulate.Fit {
		m, fits := models(arm), make([]accumulate.Fit, len(of.metrics))
		if s.plan.Judged {
			m = s.withJudge(m, of.arms[arm][judgedTable])
		}
		// The description is begun first, since it takes the longest.
		guard.Each(1+len(fits), func(i int) {
			if i > 0 {
				fits[i-1] = of.fit(arm, m, of.metrics[i-1])
			} else if of.describe != nil && m.describe != nil && labelled[arm].Rows() > 0 && (arm > 0 || of.cohorts[arm] == 0) {
				of.describe(of.cohorts[arm], m.describe())
			}
		})
		return fits
	})
}

// labelFreeColumns has, for each metric that needs no label, the columns that count its predictions and those that it is a share of: among all, and the first alone.
var labelFreeColumns = map[string][2][2]accumulate.Column{
	// A blocked payment is a positive that never gets a label.
	"positive_rate": {{positiveColumn, countedColumn}, {firstPositiveColumn, firstCountedColumn}},
	// It does not wait for the label window, so that it can guard against a model that times out.
	known.FallbackRate: {{fallbackColumn, servedColumn}, {firstFallbackColumn, firstServedColumn}},
}

func (of predictions) fit(arm int, m model, metric known.Choice) accumulate.Fit {
	if metric.Traits.Has(known.LabelFree) {
		columns := labelFreeColumns[metric.Name][int(accumulate.Indicator(of.firstOnly))]
		return of.arms[arm].share(columns[0], columns[1])
	}
	fit := m.fit(metric)
	if of.arms[arm][labelledTable].Rows() == 0 {
		fit.Note = "no prediction has a label yet"
	}
	return fit
}

// share is some predictions as a share of others, among the units that have any of those.
func (a arm) share(part, whole accumulate.Column) accumulate.Fit {
	inside, all := float64(a.total(part)), float64(a.total(whole))
	parts := accumulate.Of(part).With(accumulate.Of(whole), func(part, whole float64) float64 { return accumulate.Only(whole > 0, part) })
	return accumulate.Ratio(a[unitsTable], parts, accumulate.Of(whole), "no prediction counts yet").WithEvents(inference.HitsAndMisses(inside, all-inside, all)...)
}

func (s *study) modelFindings(all predictions) verdict.Findings {
	return s.byGroup(all.arms, func(g *study, arms arms) (findings verdict.Findings) {
		of := all
		of.arms, of.cohorts = arms, g.cohorts
		for i, measured := range g.measureModels(of) {
			if !of.metrics[i].Traits.Has(known.LabelFree) {
				s.samples.doubt(ofLabels, measured)
			}
			findings = append(findings, verdict.NewFinding(g.plan, of.metrics[i].String(), report.ModelKind, of.metrics[i].Traits, measured))
		}
		return findings
	})
}

// describeModels adds the models' details to r, and returns their metrics.
func (s *study) describeModels(r *report.Report) verdict.Findings {
	all := predictions{design: s.design, arms: s.arms, metrics: s.plan.ModelMetrics}
	if r.Models = map[string]*report.Model{}; !s.plan.DecidingOnly {
		all.describe = func(arm int, m *report.Model) { r.Models[s.plan.Variants[arm].Key] = m }
	}
	findings := s.modelFindings(all)
	if len(s.shadows) > 0 && s.plan.Task.Answer == known.Items && s.plan.EmptyRankingsCount {
		r.Notes = append(r.Notes, "Shadow rankings are not compared: only the served list could get clicks, so the served model would always look better.")
		return findings
	}
	for treatment, pair := range s.shadows {
		for i, m := range s.measureModels(predictions{design: pairedDesign{}, arms: pair, metrics: all.metrics}) {
			if !findings[i].Traits.Has(known.Descriptive) {
				findings[i].Comparisons[s.plan.Variants[treatment].Key].Paired = new(verdict.Describe(s.plan, m.Differences[1], m.Estimates[0], m.Estimates[1]))
			}
		}
	}
	return findings
}
