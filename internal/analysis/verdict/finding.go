package verdict

import (
	"cmp"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Measured is a metric's estimate in each arm, and its difference from the control. The control's is empty.
type Measured struct {
	Estimates   []inference.Estimate
	Differences []inference.Difference
	// Notes, unless it is nil, says why each difference is not adjusted.
	Notes []string
	// IsAdjusted, unless it is nil, marks the differences that are not those of the Estimates.
	IsAdjusted []bool
}

// Contrast sets each estimate against the first.
func Contrast(estimates []inference.Estimate, between func(control, treatment inference.Estimate) inference.Difference) Measured {
	m := Measured{Estimates: estimates, Differences: make([]inference.Difference, len(estimates))}
	for arm := 1; arm < len(estimates); arm++ {
		m.Differences[arm] = between(estimates[0], estimates[arm])
	}
	return m
}

// Finding is a metric as the report shows it, and what the verdict needs of it.
type Finding struct {
	report.Metric
	Traits known.Traits
	// Estimates and Results are indexed by arm. The control's result is empty.
	Estimates []inference.Estimate
	Results   []Result
	// Dilution is set in a view that spreads the metric over more units. It is the share of those that the usual view
	// has, and so scales an absolute margin.
	Dilution float64
	// ExposedUnits counts those that a triggered metric's Overall differences are over.
	ExposedUnits int
}

// Result is one treatment against the control.
type Result struct {
	inference.Difference
	// Control is the estimate that the treatment is set against.
	Control inference.Estimate
	// Signal is report.Better or report.Worse where the deciding interval lies to one side of zero and can decide.
	Signal string
	// Undecided says why it decides nothing, or is empty.
	Undecided string
	// Views has the other ways in which the verdict must read it.
	Views []View

	// gain is the deciding interval, signed so that more is better.
	gain inference.Interval
}

const isDescriptive = "descriptive: it has no interval and decides nothing"

// NewFinding writes what was measured of a metric as the report shows it. name and kind are as the report has them.
func NewFinding(p *plan.Plan, name, kind string, traits known.Traits, m Measured) *Finding {
	if stated, found := p.Directions[name]; found {
		traits &^= known.Lower | known.Neutral | known.Assumed
		traits |= known.Lower.If(stated == experiments.Lower)
	}
	better := experiments.Higher
	if traits.Has(known.Lower) {
		better = experiments.Lower
	}
	role := p.Role(name)
	f := &Finding{
		Metric: report.Metric{
			Name:        name,
			Kind:        kind,
			Better:      string(better),
			Role:        role,
			Neutral:     traits.Has(known.Neutral) && role == "",
			Values:      map[string]report.Value{},
			Comparisons: map[string]*report.Comparison{},
		},
		Traits:    traits,
		Estimates: m.Estimates,
		Results:   make([]Result, len(m.Estimates)),
	}
	for arm, e := range m.Estimates {
		variant := p.Variants[arm]
		value := describeValue(p, e)
		if offline, ok := variant.Offline[name]; ok {
			value.Offline = &offline
		}
		if traits.Has(known.Descriptive) {
			value.Note = cmp.Or(value.Note, isDescriptive)
		}
		if slices.Contains(m.IsAdjusted, true) { // the control's value stays, and the others follow from it
			value.Adjusted = new(report.Number(m.Estimates[0].Value + m.Differences[arm].Value))
		}
		f.Values[variant.Key] = value
		if arm > 0 {
			f.Comparisons[variant.Key] = f.compare(p, arm, m.Differences[arm])
		}
	}
	return f
}

// compare fills in a treatment's Result, and returns its comparison as the report shows it.
func (f *Finding) compare(p *plan.Plan, arm int, d inference.Difference) *report.Comparison {
	shown := &report.Comparison{Difference: Describe(p, d, f.Estimates[0], f.Estimates[arm])}
	onlyDescribes := f.Traits.Has(known.Descriptive) && shown.Diff.Defined()
	if onlyDescribes {
		shown.Note = isDescriptive
	}
	deciding := cmp.Or(shown.Deciding, &report.Reading{CI: noInterval})
	result := &f.Results[arm]
	result.Difference = d
	result.Control = f.Estimates[0]
	result.gain = f.signed(deciding.CI)
	result.Undecided = f.whyUndecided(p, arm)
	// The interval of a quantile may end at 0 whether or not its test rejects, so p has the last word. Under ties that
	// test may also reject while the quantiles are equal.
	if result.Undecided == "" && float64(deciding.P) < p.DecidingAlpha() && d.Value != 0 {
		result.Signal = sideOfZero(result.gain)
	}
	if !f.Neutral {
		shown.Signal = result.Signal
	}
	if f.Kind == string(experiments.Quantile) && TooRare(d) && shown.SE.Defined() {
		shown.Difference = withoutInterval(shown.Difference)
	}
	if d.IsPaired() && !onlyDescribes {
		shown.Paired = new(shown.Difference)
	}
	return shown
}

// sideOfZero returns the signal of an interval of the gain. It is empty if the interval has values on both sides.
func sideOfZero(gain inference.Interval) string {
	switch {
	case gain[0] >= 0 && gain[1] > 0:
		return report.Better
	case gain[1] <= 0 && gain[0] < 0:
		return report.Worse
	}
	return ""
}

// Widened turns a finding on some of a plan's arms into one that has room for all.
func (f *Finding) Widened(p *plan.Plan, arms []int) *Finding {
	estimates, results := make([]inference.Estimate, len(p.Variants)), make([]Result, len(p.Variants))
	for i, arm := range arms {
		estimates[arm], results[arm] = f.Estimates[i], f.Results[i]
	}
	f.Estimates, f.Results = estimates, results
	return f
}

// Take adds the treatments of a finding that has a control of its own.
func (f *Finding) Take(p *plan.Plan, other *Finding, arms []int) {
	if len(f.Comparisons) == 0 {
		f.Cap = other.Cap
	}
	for i, arm := range arms[1:] {
		key := p.Variants[arm].Key
		f.Estimates[arm], f.Results[arm], f.Values[key], f.Comparisons[key] = other.Estimates[1+i], other.Results[1+i], other.Values[key], other.Comparisons[key]
		c, control := f.Comparisons[key], other.Estimates[0]
		c.ControlValue, c.ControlUnits, c.Cap = new(report.Number(control.Value)), &control.Units, other.Cap
	}
}

// signed turns an interval of treatment minus control into one of the gain, and back.
func (f *Finding) signed(i [2]float64) [2]float64 {
	if f.Traits.Has(known.Lower) {
		return [2]float64{-i[1], -i[0]}
	}
	return i
}

// gainOf turns treatment minus control into the gain, and back.
func (f *Finding) gainOf(difference float64) float64 {
	return f.signed([2]float64{difference, difference})[0]
}

// Findings are in the order of the report.
type Findings []*Finding

// Named returns nil if there is none.
func (findings Findings) Named(name string) *Finding {
	if i := slices.IndexFunc(findings, func(f *Finding) bool { return f.Name == name }); i >= 0 {
		return findings[i]
	}
	return nil
}

// Shown returns them as the report has them.
func (findings Findings) Shown() []report.Metric {
	shown := make([]report.Metric, len(findings))
	for i, f := range findings {
		shown[i] = f.Metric
	}
	return shown
}
