package analysis

import (
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

// Analyzer gathers units and then reports on them.
type Analyzer struct {
	// Abandoned, once closed, makes the report skip its longest work.
	Abandoned <-chan struct{}

	plan *Plan
	arms []*arm
	// censored and emptyRankings count served predictions by arm.
	censored, emptyRankings []int
	// entries counts units by day of entry and then by arm. A day with none is nil.
	entries [][]float64
	// served is nil for a task whose outputs have no distribution to compare.
	served *served
	// shadows holds, for each treatment, the control's and its own answers to the requests that both scored.
	shadows  map[int][]*arm
	segments []*segmentation
}

// New returns an Analyzer with no units.
func New(plan Plan) *Analyzer {
	if plan.DecidingOnly {
		plan.Segments = nil
	}
	a := &Analyzer{
		plan: &plan, served: newServed(&plan), shadows: map[int][]*arm{},
		censored: make([]int, len(plan.Variants)), emptyRankings: make([]int, len(plan.Variants)),
	}
	for range plan.Variants {
		a.arms = append(a.arms, newArm(a.plan, len(plan.Metrics)))
	}
	for _, attribute := range plan.Segments {
		a.segments = append(a.segments, newSegmentation(attribute, len(plan.Variants)))
	}
	return a
}

// Add takes in one unit.
func (a *Analyzer) Add(u *Unit) {
	arm := a.arms[u.Arm]
	arm.tallies, arm.ids, arm.entryWeeks = push(arm.tallies, tally{}), push(arm.ids, u.ID), push(arm.entryWeeks, weekOf(u.Day))
	a.countEntry(u)
	for i := range u.Requests {
		if r := &u.Requests[i]; r.Served {
			arm.count(&r.Outputs[0], r)
			if a.served != nil {
				a.served.add(u.Arm, r)
			}
			if r.Censored {
				a.censored[u.Arm]++
			}
			if len(r.Outputs[0].Items) == 0 && a.plan.Task == experiments.Ranking {
				a.emptyRankings[u.Arm]++
			}
		}
	}
	if !a.plan.DecidingOnly {
		a.addShadows(u)
	}
	for i := range arm.columns {
		arm.columns[i].add(&a.plan.Metrics[i], &u.Values[i])
	}
	for i, s := range a.segments {
		s.add(u.Arm, u.Segments[i])
	}
}

func (a *Analyzer) countEntry(u *Unit) {
	if u.Day >= len(a.entries) {
		a.entries = padded(a.entries, u.Day+1)
	}
	if a.entries[u.Day] == nil {
		a.entries[u.Day] = make([]float64, len(a.arms))
	}
	a.entries[u.Day][u.Arm]++
}

func (a *Analyzer) addShadows(u *Unit) {
	var entered []int // the treatments whose pair already holds this unit
	for i := range u.Requests {
		r := &u.Requests[i]
		if len(r.Outputs) < 2 {
			continue
		}
		control := slices.IndexFunc(r.Outputs, func(o Output) bool { return o.Variant == 0 })
		for j := range r.Outputs {
			if control < 0 || j == control {
				continue
			}
			treatment := r.Outputs[j].Variant
			if a.shadows[treatment] == nil {
				a.shadows[treatment] = []*arm{newArm(a.plan, 0), newArm(a.plan, 0)}
			}
			pair := a.shadows[treatment]
			if !slices.Contains(entered, treatment) {
				entered = append(entered, treatment)
				pair[0].tallies, pair[1].tallies = append(pair[0].tallies, tally{}), append(pair[1].tallies, tally{})
			}
			pair[0].count(&r.Outputs[control], r)
			pair[1].count(&r.Outputs[j], r)
		}
	}
}

// Report fills in r, whose heading the caller has set. Checks already in
// r.Health, about where the units came from, count towards the verdict.
func (a *Analyzer) Report(r *report.Report) { a.ReportAfter(nil, r) }

// ReportAfter is Report for an experiment whose final look has been taken.
func (a *Analyzer) ReportAfter(look *Look, r *report.Report) {
	if planned := a.plan.finalLook(); look != nil && look.failed != "" {
		*planned, look = report.FinalLook{Status: report.Forfeited, Reason: "the " + look.failed + " check failed on its day, " + planned.Date}, nil
	}
	a.measure(r).conclude(r, look)
}

// Look takes the final look, under a plan from ForFinalLook. health is about where the units came from.
func (a *Analyzer) Look(health []report.Check) *Look {
	r := &report.Report{Health: health}
	j := a.measure(r)
	look := &Look{metrics: shown(j.findings), views: r.Views}
	if c, failed := firstFailure(r.Health); failed {
		look.failed = c.Check
	} else if j.hasPrimary() {
		look.standings = j.standings()
	}
	return look
}

// measure fills in the evidence of r, and returns what is needed to judge it.
func (a *Analyzer) measure(r *report.Report) judge {
	for i, arm := range a.arms {
		v := report.Variant{Key: a.plan.Variants[i].Key, Units: len(arm.tallies), Censored: a.censored[i]}
		for _, t := range arm.tallies {
			v.Predictions += int(t.counted)
			v.Labelled += int(t.labelled)
			v.Pending += int(t.served - t.counted)
		}
		r.Variants = append(r.Variants, v)
	}
	caps := a.caps()
	if a.served != nil {
		r.Drift = a.served.drift(a.plan)
	}
	findings := a.describeModels(r)
	r.Segments = a.measureSegments(caps)
	var business crew
	business.beside(func() { findings = append(findings, a.plan.measureBusiness(a.arms, caps, AllTime)...) })
	checks, blocked := a.checks(r)
	business.wait()
	r.Views = append(a.addServedTime(findings, caps), a.addFirstPredictions(findings)...)
	checks = append(checks, a.dominantUnit(findings))
	if primary := findingNamed(findings, a.plan.Primary); primary != nil && a.plan.dated() {
		var weeks []*finding
		if decisive := slices.ContainsFunc(primary.contrasts, func(c contrast) bool { return c.signal != "" }); decisive || !a.plan.DecidingOnly {
			r.Weeks, weeks = a.byWeek(primary, caps)
		}
		checks = append(checks, a.plan.timeConsistency(primary, weeks))
	}
	r.Health = append(checks, r.Health...)
	return judge{a.plan, findings, blocked}
}

// describeModels adds the models' details to r, and returns their metrics.
func (a *Analyzer) describeModels(r *report.Report) []*finding {
	d := withDetails
	if a.plan.DecidingOnly {
		d = allMetrics
	}
	measured := a.plan.measureArms(a.arms, d, a.plan.Paired)
	r.Models = map[string]*report.Model{}
	for arm, m := range measured {
		if m.model != nil {
			r.Models[a.plan.Variants[arm].Key] = m.model
		}
	}
	findings := a.plan.modelFindings(measured)
	if len(a.shadows) > 0 && a.plan.Task == experiments.Ranking && a.plan.EmptyRankingsCount {
		r.Notes = append(r.Notes, "Shadow rankings are not compared: only the served list could get clicks, so the served model would always look better.")
	} else {
		a.addPaired(findings)
	}
	return findings
}

// addPaired adds the comparison on shared requests to each model metric.
func (a *Analyzer) addPaired(findings []*finding) {
	for treatment, pair := range a.shadows {
		measured := a.plan.measureArms(pair, allMetrics, true)
		for i, f := range findings {
			control, other := measured[0].results[i], measured[1].results[i]
			if f.traits&descriptive == 0 {
				f.Comparisons[a.plan.Variants[treatment].Key].Paired = new(a.plan.describe(metrics.Paired(control.Estimate, other.Estimate), control.Estimate, other.Estimate))
			}
		}
	}
}

// Deciding lists the metrics that can be a primary or a guardrail under this plan.
func (p Plan) Deciding() (names []string) {
	p.Variants = []Variant{{}}
	for _, f := range p.measureModel([]*arm{newArm(&p, 0)}, allMetrics) {
		if f.traits&descriptive == 0 {
			names = append(names, f.Name)
		}
	}
	for _, m := range p.Metrics {
		names = append(names, m.Name)
	}
	return names
}

// Measured is a model metric, of which more is better, with an estimate for each variant.
type Measured struct {
	Name      string
	Estimates []metrics.Estimate
}

// Conclude finishes r from metrics that are not a reduction of rows, such as those of detection.
func (p Plan) Conclude(r *report.Report, measured []Measured) {
	var findings []*finding
	for _, m := range measured {
		findings = append(findings, p.newFinding(m.Name, report.ModelKind, higher, m.Estimates, p.differences(m.Estimates)))
	}
	judge{&p, findings, blocks{}}.conclude(r, nil)
}
