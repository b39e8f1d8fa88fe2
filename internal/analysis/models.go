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
	// keepDetails, if set, is given the details behind each variant's metrics, such as its curves.
	keepDetails func(variant int, details *report.Model)
	// cohorts has the place of each of arms among the whole study's.
	cohorts []int
}

// measureModels returns a result for each of the metrics.
func (s *study) measureModels(wanted predictions) []verdict.Measured {
	if s.task == nil {
		return nil
	}
	modelOf := s.task.models(wanted.arms.tables(labelledTable))
	judged := wanted.arms.tables(judgedTable)
	if s.plan.Judged {
		store := s.store.Scratch()
		defer store.Close()
		judged = onDaysWithLabels(judged, wanted.arms.tables(labelledTable), store)
	}
	return wanted.design.contrast(len(wanted.arms), func(arm int) []accumulate.Fit {
		m := modelOf(arm)
		if s.plan.Judged {
			m = s.withJudge(m, judged[arm])
		}
		return wanted.fitAll(arm, m)
	})
}

// fitAll fits every metric to one arm's model, on all cores.
func (p predictions) fitAll(arm int, m model) []accumulate.Fit {
	var jobs []func()
	// The control's details are shown once, so a further cohort of it has none.
	isFurtherCohort := arm == 0 && p.cohorts != nil && p.cohorts[0] != 0
	if p.keepDetails != nil && m.describe != nil && p.arms[arm][labelledTable].Rows() > 0 && !isFurtherCohort {
		jobs = append(jobs, func() { p.keepDetails(p.cohorts[arm], m.describe()) }) // first, since it takes the longest
	}
	fits := make([]accumulate.Fit, len(p.metrics))
	for i, metric := range p.metrics {
		jobs = append(jobs, func() { fits[i] = p.fit(arm, m, metric) })
	}
	guard.Each(len(jobs), func(i int) { jobs[i]() })
	return fits
}

// shareColumns are two columns of unitsTable: some of a unit's predictions, and those that they are a share of.
type shareColumns struct{ part, whole accumulate.Column }

// labelFreeColumns has each metric that needs no label: over all of a unit's predictions, and over its first alone.
var labelFreeColumns = map[string]struct{ all, first shareColumns }{
	// A blocked payment is a positive that never gets a label.
	"positive_rate": {
		all:   shareColumns{positiveColumn, countedColumn},
		first: shareColumns{firstPositiveColumn, firstCountedColumn},
	},
	// This does not wait for the label window, so that it can guard against a model that times out.
	known.FallbackRate: {
		all:   shareColumns{fallbackColumn, servedColumn},
		first: shareColumns{firstFallbackColumn, firstServedColumn},
	},
}

func (p predictions) fit(arm int, m model, metric known.Choice) accumulate.Fit {
	if metric.Traits.Has(known.LabelFree) {
		columns := labelFreeColumns[metric.Name].all
		if p.firstOnly {
			columns = labelFreeColumns[metric.Name].first
		}
		return p.arms[arm].share(columns.part, columns.whole)
	}
	fit := m.fit(metric)
	if p.arms[arm][labelledTable].Rows() == 0 {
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

// modelFindings measures some model metrics, and makes a finding of each.
func (s *study) modelFindings(all predictions) verdict.Findings {
	return s.byGroup(all.arms, func(g *study, arms arms) (findings verdict.Findings) {
		ofGroup := all
		ofGroup.arms = arms
		ofGroup.cohorts = g.cohorts
		for i, measured := range g.measureModels(ofGroup) {
			metric := all.metrics[i]
			if !metric.Traits.Has(known.LabelFree) {
				s.samples.markDoubts(ofLabels, measured)
			}
			finding := verdict.NewFinding(g.plan, metric.String(), report.ModelKind, metric.Traits, measured)
			findings = append(findings, finding)
		}
		return findings
	})
}

// ownModelFindings returns the report's own model metrics, over all predictions. It adds each model's details to r.
func (s *study) ownModelFindings(r *report.Report) verdict.Findings {
	all := predictions{design: s.design, arms: s.arms, metrics: s.plan.ModelMetrics}
	r.Models = map[string]*report.Model{}
	if !s.plan.DecidingOnly {
		all.keepDetails = func(variant int, details *report.Model) { r.Models[s.plan.Variants[variant].Key] = details }
	}
	findings := s.modelFindings(all)
	if len(s.shadows) > 0 && !s.plan.ComparesShadows() {
		r.Notes = append(r.Notes, "Shadow rankings are not compared: only the served list could get clicks, "+
			"so the served model would always look better.")
	} else {
		s.addShadowComparisons(findings)
	}
	return findings
}

// addShadowComparisons also sets each treatment against the control on the requests that both scored.
func (s *study) addShadowComparisons(findings verdict.Findings) {
	for treatment, pair := range s.shadows {
		key := s.plan.Variants[treatment].Key
		ofBoth := predictions{design: pairedDesign{}, arms: pair, metrics: s.plan.ModelMetrics}
		for i, m := range s.measureModels(ofBoth) {
			if !findings[i].Traits.Has(known.Descriptive) {
				paired := verdict.Describe(s.plan, m.Differences[1], m.Estimates[0], m.Estimates[1])
				findings[i].Comparisons[key].Paired = &paired
			}
		}
	}
}
