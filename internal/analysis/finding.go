package analysis

import (
	"cmp"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

// Below these counts in either arm the normal approximation is not trusted to decide.
const (
	minUnits  = 100
	minEvents = 25
)

// finding is a metric as the report shows it, and what the verdict needs of it.
type finding struct {
	report.Metric
	traits traits
	// estimates and gains are indexed by arm. A gain is the interval that the
	// verdict reads, signed so that more is better.
	estimates []metrics.Estimate
	gains     []metrics.Interval
}

func (p *Plan) modelFindings(measured []*measurement) (findings []*finding) {
	if measured == nil {
		return nil
	}
	for i, first := range measured[0].results {
		estimates := make([]metrics.Estimate, len(measured))
		for arm, m := range measured {
			estimates[arm] = m.results[i].Estimate
		}
		findings = append(findings, p.newFinding(first.name, report.ModelKind, first.traits, estimates, estimates))
	}
	return findings
}

// newFinding shows each arm's measured estimate, and compares the adjusted ones.
func (p *Plan) newFinding(name, kind string, t traits, measured, adjusted []metrics.Estimate) *finding {
	if slices.Contains(p.LowerIsBetter, name) {
		t = t&^neutral | lower
	}
	f := &finding{traits: t, gains: make([]metrics.Interval, len(measured)), Metric: report.Metric{
		Name: name, Kind: kind, Better: string(experiments.Higher), Role: p.role(name),
		Values: map[string]report.Value{}, Comparisons: map[string]*report.Comparison{},
	}}
	if f.Neutral = t&neutral != 0 && f.Role == ""; t&lower != 0 {
		f.Better = string(experiments.Lower)
	}
	for arm, e := range measured {
		variant := p.Variants[arm]
		value := report.Value{Value: report.Number(e.Value), SE: report.Number(e.SE), Units: e.Units, Note: e.Note}
		if offline, ok := variant.Offline[name]; ok {
			value.Offline = &offline
		}
		if t&descriptive != 0 {
			value.Note = cmp.Or(value.Note, isDescriptive)
		}
		f.Values[variant.Key] = value
		f.estimates = append(f.estimates, e.Summary())
		if arm > 0 {
			f.Comparisons[variant.Key] = p.compare(f, arm, adjusted[0], adjusted[arm])
		}
	}
	return f
}

const isDescriptive = "descriptive: it has no interval and decides nothing"

func (p *Plan) compare(f *finding, arm int, control, treatment metrics.Estimate) *report.Comparison {
	c := &report.Comparison{Difference: p.describe(control, treatment, p.Paired)}
	if f.traits&descriptive != 0 && c.Diff.Defined() {
		c.Note = isDescriptive
	} else if p.Paired {
		c.Paired = new(c.Difference)
	}
	gain := difference(control, treatment, p.Paired).Interval(p.alphaPerTreatment())
	if p.Schedule != nil && c.Sequential != nil {
		gain = metrics.Interval(c.Sequential.CI)
	}
	if f.traits&lower != 0 {
		gain = metrics.Interval{-gain[1], -gain[0]}
	}
	f.gains[arm] = gain
	switch {
	case f.Neutral || f.tooThin(arm):
	case gain[0] > 0:
		c.Signal = report.Better
	case gain[1] < 0:
		c.Signal = report.Worse
	}
	return c
}

func (f *finding) tooThin(arm int) bool {
	control, treatment := f.estimates[0], f.estimates[arm]
	return min(control.Units, treatment.Units) < minUnits || min(control.Events, treatment.Events) < minEvents
}

func difference(control, treatment metrics.Estimate, paired bool) metrics.Difference {
	if paired {
		return metrics.Paired(control, treatment)
	}
	return metrics.Independent(control, treatment)
}

func (p *Plan) describe(control, treatment metrics.Estimate, paired bool) report.Difference {
	d := difference(control, treatment, paired)
	described := report.Difference{
		Diff: report.Number(d.Value), SE: report.Number(d.SE), CI: report.Interval(d.Interval(p.Alpha)), P: report.Number(d.P()),
		Lift: report.Number(d.Lift), LiftCI: report.Interval(d.LiftInterval(p.Alpha)),
	}
	if interval, pValue := d.Sequential(p.alphaPerTreatment(), p.PlannedUnits); !math.IsNaN(pValue) {
		described.Sequential = &report.Sequential{CI: report.Interval(interval), P: report.Number(pValue)}
	}
	switch {
	case math.IsNaN(control.Value):
		described.Note = "undefined in the control: " + control.Note
	case math.IsNaN(treatment.Value):
		described.Note = "undefined in the treatment: " + treatment.Note
	case math.IsNaN(d.SE):
		described.Note = "no interval: each arm needs at least two units"
	case d.SE == 0:
		described.Note = "no interval: the values do not vary between units"
	case math.IsNaN(d.Lift):
		described.Note = "no lift: the control's value is 0"
	}
	return described
}

func (p *Plan) alphaPerTreatment() float64 { return p.Alpha / float64(max(1, len(p.Variants)-1)) }

func (p *Plan) role(name string) string {
	switch {
	case name == p.Primary:
		return report.Primary
	case slices.ContainsFunc(p.Guardrails, func(g experiments.Guardrail) bool { return g.Metric == name }):
		return report.Guardrail
	}
	return ""
}

// adjustP treats the comparisons of all the given metrics as one family of tests.
func adjustP(family []report.Metric) {
	var comparisons []*report.Comparison
	var p []float64
	for _, m := range family {
		for _, c := range m.Comparisons {
			comparisons, p = append(comparisons, c), append(p, float64(c.P))
		}
	}
	for i, adjusted := range metrics.AdjustP(p) {
		if !math.IsNaN(adjusted) {
			comparisons[i].PAdjusted = &adjusted
		}
	}
}
