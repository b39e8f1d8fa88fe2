package analysis

import (
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

// Analyzer gathers units and then reports on them.
type Analyzer struct {
	plan     *Plan
	arms     []*arm
	censored []int
	// served is nil for a task whose outputs have no distribution to compare.
	served *served
	// shadows holds, for each treatment, the control's and its own answers to the requests that both scored.
	shadows  map[int][]*arm
	segments []*segmentation
}

// New returns an Analyzer with no units.
func New(plan Plan) *Analyzer {
	a := &Analyzer{plan: &plan, served: newServed(&plan), censored: make([]int, len(plan.Variants)), shadows: map[int][]*arm{}}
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
	arm.tallies = push(arm.tallies, tally{})
	for i := range u.Requests {
		if r := &u.Requests[i]; r.Served {
			arm.count(&r.Outputs[0], r)
			if a.served != nil {
				a.served.add(u.Arm, r)
			}
			if r.Censored {
				a.censored[u.Arm]++
			}
		}
	}
	a.addShadows(u)
	for i := range arm.columns {
		arm.columns[i].add(&a.plan.Metrics[i], &u.Values[i])
	}
	for i, s := range a.segments {
		s.add(u.Arm, u.Segments[i])
	}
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
func (a *Analyzer) Report(r *report.Report) {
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
	measured := a.plan.measureArms(a.arms, true, a.plan.Paired)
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
	r.Segments = a.measureSegments(caps)
	var business crew
	business.beside(func() { findings = append(findings, a.plan.measureBusiness(a.arms, caps)...) })
	checks, blocked := a.checks(r)
	business.wait()
	r.Health = append(checks, r.Health...)
	a.plan.conclude(r, findings, blocked)
}

// addPaired adds the comparison on shared requests to each model metric.
func (a *Analyzer) addPaired(findings []*finding) {
	for treatment, pair := range a.shadows {
		measured := a.plan.measureArms(pair, true, true)
		for i, f := range findings {
			control, other := measured[0].results[i], measured[1].results[i]
			if f.traits&descriptive == 0 {
				f.Comparisons[a.plan.Variants[treatment].Key].Paired = new(a.plan.describe(control.Estimate, other.Estimate, true))
			}
		}
	}
}

// Deciding lists the metrics that can be a primary or a guardrail under this plan.
func (p Plan) Deciding() (names []string) {
	p.Variants = []Variant{{}}
	for _, f := range p.modelFindings(p.measureArms([]*arm{newArm(&p, 0)}, true, false)) {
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
		findings = append(findings, p.newFinding(m.Name, report.ModelKind, higher, m.Estimates, m.Estimates))
	}
	p.conclude(r, findings, blocks{})
}
