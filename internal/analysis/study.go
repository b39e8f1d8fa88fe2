package analysis

import (
	"cmp"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/guard"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Report fills in r, whose heading the caller has set, from the units of a file. No part may be in use meanwhile.
func (c *Collection) Report(r *report.Report, file File) error {
	f, err := c.measure(r, nil, nil)
	if err != nil {
		return err
	}
	f.file = &file
	return c.guarded(func() error {
		if mismatch := f.classMismatch(); mismatch != "" {
			return ClassMismatchError(mismatch)
		}
		f.evidence().Conclude(r, nil)
		return nil
	})
}

// ReportOnFindings is Report for a file whose reader has measured the metrics itself.
func ReportOnFindings(r *report.Report, p *plan.Plan, findings verdict.Findings, file File) {
	f := facts{study: &study{plan: p}, findings: findings, file: &file}
	f.evidence().Conclude(r, nil)
}

// guarded runs work on the tables, and returns any fault of their store.
func (c *Collection) guarded(work func() error) error {
	if err := c.store.Err(); err != nil {
		return err
	}
	err := cmp.Or(guard.Run(work), c.store.Err())
	for _, column := range c.RowSegments {
		for _, units := range column.Units {
			err = cmp.Or(err, units.store.Err())
		}
	}
	return err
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
	// covariates follows the business metrics too.
	covariates []accumulate.Covariates
}

// measure estimates every metric in all its views, and returns that as facts. It writes all else that it measures
// straight into r. The events of a file are nil. soFar is nil unless windows are open.
func (c *Collection) measure(r *report.Report, of *events, soFar *verdict.Evidence) (*facts, error) {
	f := &facts{events: of, soFar: soFar}
	return f, c.guarded(func() error {
		s := c.merged()
		s.addVolunteers()
		s.divide()
		r.Variants = s.variants()
		r.Periods = periodsOf(s.plan, s.arms)
		r.Drift = s.drift()
		s.design.describe(s, r)

		f.study = s
		f.findings = slices.Concat(s.ownModelFindings(r), s.businessFindings(s.arms, s.wantedMetrics(plan.AllTime)))
		r.Errors = s.errorsOf(s.arms, s.answeredBeside())
		f.breakDown(r)
		if !s.plan.Design.Traits().IsAlone {
			f.addViews()
		}
		f.measureOverTime(r)
		return nil
	})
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
