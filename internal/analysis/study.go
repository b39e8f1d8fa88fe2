package analysis

import (
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/guard"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Origin is what the maker of the units knows of them: the join, or the reader of a file.
type Origin struct {
	// Checks, if set, returns the health of the events or rows. Its error ends the report.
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

// study is all of a collection's units, or one group of them, as groups.go makes it.
type study struct {
	*Collection
	// plan is the collection's or, in a group, one that has only the group's variants.
	plan *plan.Plan
	arms arms
	// samples says how each variant's labels and outcomes were sampled.
	samples samples

	// Only the whole study has these. shadows holds, for each treatment, the control's answers and its own to the
	// requests that both scored.
	groups  []*study
	shadows map[int]arms

	// Only a group has these. cohorts gives the places of its arms among the whole study's. caps follows the business
	// metrics, with +Inf for none, and serves every view and segment of the group.
	cohorts []int
	caps    []float64
}

// measure estimates every metric and runs the checks on the units. It returns those as the verdict's evidence, and
// writes all else that it measures straight into r.
func (s *study) measure(r *report.Report) verdict.Evidence {
	s.addVolunteers()
	s.divide()
	r.Variants = s.variants()
	r.Periods = periodsOf(s.plan, s.arms)
	r.Drift = s.drift()
	s.design.describe(s, r)

	// The report's own figures.
	ofModels := s.ownModelFindings(r)
	ofBusiness := s.businessFindings(s.arms, s.wantedMetrics(plan.AllTime))
	findings := slices.Concat(ofModels, ofBusiness)

	r.Segments = s.segments()
	balance := s.design.balance(s, r.Segments)
	r.Views = append(s.addServedTime(findings), s.addFirstPredictions(findings, balance.changedRequests)...)
	checks := slices.Concat(
		balance.checks,
		s.dominantUnit(findings),
		funnelEntry(s.plan, findings),
		s.labelSampling(),
		metricDoubts(s.plan, findings),
		s.segmentSpelling(),
	)
	if primary := findings.Named(s.plan.Primary); primary != nil && s.plan.Dated() {
		var weeks verdict.Findings
		hasSignal := slices.ContainsFunc(primary.Results, func(r verdict.Result) bool { return r.Signal != "" })
		if hasSignal || !s.plan.DecidingOnly { // weeks can bear on the verdict only by contradicting a signal
			r.Weeks, weeks = s.byWeek(primary)
		}
		checks = append(checks, timeConsistency(s.plan, primary, weeks))
	}
	return verdict.Evidence{Plan: s.plan, Findings: findings, Health: checks, Caveats: balance.caveats}
}

// addVolunteers adds the metrics that the report has all it needs for, unless their names are taken.
func (s *study) addVolunteers() {
	s.plan = new(*s.plan)
	for _, choice := range s.plan.Task.Volunteers(s.plan.Meets() | known.NeedsFallbacks.If(s.own().total(fallbackColumn) > 0)) {
		taken := append(s.plan.MayDecide(), known.Names(s.plan.ModelMetrics)...)
		if !s.plan.DecidingOnly && !slices.Contains(taken, choice.Name) {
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
