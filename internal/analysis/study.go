package analysis

import (
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/guard"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Origin is what the units' source knows of them.
type Origin struct {
	// Checks, if set, returns the health of the source's data. Its error ends the report.
	Checks func(plan.Answers) ([]report.Check, error)
	// Further, if set, returns checks that depend on the others.
	Further func([]report.Check) []report.Check
	// Losses, if set, is asked after Checks.
	Losses func() []report.Loss
	// Look is nil unless a final look has been taken.
	Look *verdict.Look
}

// Report fills in r, whose heading the caller has set. No part may be in use meanwhile.
func (c *Collection) Report(r *report.Report, o Origin) error {
	return c.withEvidence(r, o, func(e verdict.Evidence) { e.Conclude(r, o.Look) })
}

// Look takes the final look, under a plan with that method.
func (c *Collection) Look(o Origin) (look *verdict.Look, err error) {
	r := new(report.Report)
	err = c.withEvidence(r, o, func(e verdict.Evidence) { look = e.Look(r.Views) })
	return look, err
}

func (c *Collection) withEvidence(r *report.Report, o Origin, use func(verdict.Evidence)) error {
	return guard.Run(func() error {
		if err := c.store.Err(); err != nil {
			return err
		}
		s := c.merged()
		e := s.measure(r)
		if o.Checks != nil {
			ofOrigin, err := o.Checks(s.answers())
			if err != nil {
				return err
			}
			e.Health = append(e.Health, ofOrigin...)
		}
		if o.Losses != nil {
			e.Losses = o.Losses()
		}
		if o.Further != nil {
			e.Health = append(e.Health, o.Further(e.Health)...)
		}
		use(e)
		return c.store.Err()
	})
}

// study is all of a collection's units.
type study struct {
	*Collection
	// plan is narrower than the collection's in one of groups.
	plan *plan.Plan
	arms arms
	// groups divide the study by the control that treatments are set against. cohorts gives the places of a group's arms in the whole.
	groups  []*study
	cohorts []int
	// shadows holds, for each treatment, the control's and its own answers to the requests that both scored.
	shadows map[int]arms
	// caps follows the business metrics, with +Inf for none. Every view and segment of a group has the same.
	caps    []float64
	samples samples
}

// measure fills in the sections of r that only describe, and returns what the verdict rests on.
func (s *study) measure(r *report.Report) verdict.Evidence {
	s.addVolunteers()
	s.divide()
	r.Variants, r.Periods, r.Drift = s.variants(), periodsOf(s.plan, s.arms), s.drift()
	s.design.describe(s, r)
	findings := append(s.describeModels(r), s.businessFindings(s.arms, s.wantedMetrics(plan.AllTime))...)
	r.Segments = s.segments()
	b := s.design.balance(s, r.Segments)
	r.Views = append(s.addServedTime(findings), s.addFirstPredictions(findings, b.changedRequests)...)
	checks := slices.Concat(b.checks, s.dominantUnit(findings), funnelEntry(s.plan, findings), s.labelSampling(), metricDoubts(s.plan, findings), s.segmentSpelling())
	if primary := findings.Named(s.plan.Primary); primary != nil && s.plan.Dated() {
		var weeks verdict.Findings
		if decisive := slices.ContainsFunc(primary.Results, func(r verdict.Result) bool { return r.Signal != "" }); decisive || !s.plan.DecidingOnly {
			r.Weeks, weeks = s.byWeek(primary)
		}
		checks = append(checks, timeConsistency(s.plan, primary, weeks))
	}
	return verdict.Evidence{Plan: s.plan, Findings: findings, Health: checks, Caveats: b.caveats}
}

// addVolunteers adds the metrics that the report has all it needs for, unless their names are taken.
func (s *study) addVolunteers() {
	s.plan = new(*s.plan)
	for _, choice := range s.plan.Task.Volunteers(s.plan.Meets() | known.NeedsFallbacks.If(s.own().total(fallbackColumn) > 0)) {
		if !s.plan.DecidingOnly && !slices.Contains(append(s.plan.Deciding(), known.Names(s.plan.ModelMetrics)...), choice.Name) {
			s.plan.ModelMetrics = append(slices.Clip(s.plan.ModelMetrics), choice)
		}
	}
}

// own returns the arms of the variants, without further cohorts.
func (s *study) own() arms { return s.arms[:len(s.plan.Variants)] }

func (s *study) variants() (variants []report.Variant) {
	for i, arm := range s.own() {
		v, counted, units := s.plan.Variants[i], arm.total(countedColumn), arm[unitsTable].Units()
		variants = append(variants, report.Variant{
			Key: v.Key, Units: units, LeftOut: max(0, arm[entriesTable].Rows()-units), Added: v.Added, Dropped: v.Dropped, Predictions: counted,
			Labelled: arm[labelledTable].Rows(), Pending: arm.total(servedColumn) - counted, Censored: arm.total(censoredColumn), Linked: arm.total(linkedColumn),
		})
	}
	return variants
}
