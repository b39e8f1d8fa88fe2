package analysis

import (
	"cmp"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

// finding is a metric as the report shows it, and what the verdict needs of it.
type finding struct {
	report.Metric
	traits traits
	span   Span
	// estimates and contrasts are indexed by arm. The control's contrast is empty.
	estimates []metrics.Estimate
	contrasts []contrast
	// counts tells which of an arm's units the estimates number.
	counts func(a *arm, unit int) bool
	// served and first are its other views, where it has them.
	served []*finding
	first  *finding
}

// contrast is one treatment against the control.
type contrast struct {
	metrics.Difference
	// gain is the deciding interval, signed so that more is better.
	gain metrics.Interval
	// signal is Better or Worse where that interval lies to one side of zero and can decide.
	signal string
	// undecided says why it decides nothing, or is empty.
	undecided string
	// requestsDiffer is set where the treatment seems to change which rows the metric is taken over.
	requestsDiffer bool
	// weeksDisagree is set where each week says the opposite of signal.
	weeksDisagree bool
}

func findingNamed(findings []*finding, name string) *finding {
	if i := slices.IndexFunc(findings, func(f *finding) bool { return f.Name == name }); i >= 0 {
		return findings[i]
	}
	return nil
}

func (p *Plan) measureModel(arms []*arm, d depth) []*finding {
	return p.modelFindings(p.measureArms(arms, d, p.Paired))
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
		f := p.newFinding(first.name, report.ModelKind, first.traits, estimates, p.differences(estimates))
		f.counts = func(a *arm, unit int) bool {
			t := a.tallies[unit]
			return t.labelled > 0 || f.traits&labelFree != 0 && t.counted > 0
		}
		findings = append(findings, f)
	}
	return findings
}

// differences sets each arm against the first.
func (p *Plan) differences(estimates []metrics.Estimate) []metrics.Difference {
	differences, between := make([]metrics.Difference, len(estimates)), metrics.Independent
	if p.Paired {
		between = metrics.Paired
	}
	for arm := 1; arm < len(estimates); arm++ {
		differences[arm] = between(estimates[0], estimates[arm])
	}
	return differences
}

// newFinding takes each arm's estimate, and its difference from the control.
func (p *Plan) newFinding(name, kind string, t traits, measured []metrics.Estimate, differences []metrics.Difference) *finding {
	if slices.Contains(p.LowerIsBetter, name) {
		t = t&^neutral | lower
	}
	f := &finding{traits: t, contrasts: make([]contrast, len(measured)), Metric: report.Metric{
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
			f.Comparisons[variant.Key] = p.compare(f, arm, differences[arm])
		}
	}
	return f
}

const isDescriptive = "descriptive: it has no interval and decides nothing"

func (p *Plan) compare(f *finding, arm int, d metrics.Difference) *report.Comparison {
	shown := &report.Comparison{Difference: p.describe(d, f.estimates[0], f.estimates[arm])}
	if f.traits&descriptive != 0 && shown.Diff.Defined() {
		shown.Note = isDescriptive
	} else if p.Paired {
		shown.Paired = new(shown.Difference)
	}
	deciding := cmp.Or(shown.Deciding, &report.Reading{CI: noInterval})
	c := &f.contrasts[arm]
	c.Difference, c.gain = d, f.signed(deciding.CI)
	// The interval of a quantile may end at 0 although its test rejects, so p has the last word.
	switch c.undecided = p.whyUndecided(f, arm); {
	case c.undecided != "" || float64(deciding.P) >= p.decidingAlpha():
	case c.gain[0] >= 0 && c.gain[1] > 0:
		c.signal = report.Better
	case c.gain[1] <= 0 && c.gain[0] < 0:
		c.signal = report.Worse
	}
	if !f.Neutral {
		shown.Signal = c.signal
	}
	return shown
}

// signed turns an interval of treatment minus control into one of the gain, and back.
func (f *finding) signed(i [2]float64) [2]float64 {
	if f.traits&lower != 0 {
		return [2]float64{-i[1], -i[0]}
	}
	return i
}

var noInterval = report.Interval{math.NaN(), math.NaN()}

// deciding returns the interval that the verdict goes by.
func (p *Plan) deciding(d metrics.Difference) report.Reading {
	if p.Schedule != nil {
		return p.sequence(d)
	}
	d = d.Cautious()
	return report.Reading{CI: report.Interval(d.Interval(p.decidingAlpha())), P: report.Number(d.P())}
}

func (p *Plan) sequence(d metrics.Difference) report.Reading {
	interval, pValue := d.Sequential(p.decidingAlpha(), p.PlannedUnits)
	return report.Reading{CI: report.Interval(interval), P: report.Number(pValue)}
}

func (p *Plan) describe(d metrics.Difference, control, treatment metrics.Estimate) report.Difference {
	described := report.Difference{
		Diff: report.Number(d.Value), SE: report.Number(d.SE), CI: report.Interval(d.Interval(p.Alpha)), P: report.Number(d.P()),
		Lift: report.Number(d.Lift), LiftCI: report.Interval(d.LiftInterval(p.Alpha)),
	}
	if deciding := p.deciding(d); deciding.P.Defined() {
		if described.Deciding = &deciding; p.Schedule != nil {
			described.Sequential = &deciding
		} else if !p.isFinalLook {
			described.Sequential = new(p.sequence(d))
		}
	}
	switch {
	case math.IsNaN(control.Value):
		described.Note = "undefined in the control: " + control.Note
	case math.IsNaN(treatment.Value):
		described.Note = "undefined in the treatment: " + treatment.Note
	case math.IsNaN(d.SE):
		described.Note = "no interval: each arm needs at least two units"
	case described.Deciding == nil && d.Cautious().SE > 0 && !(d.DegreesOfFreedom() > 0):
		described.Note = "no interval: one unit holds all of something that it is taken over"
	case described.Deciding == nil:
		described.Note = "no interval: the values do not vary between units"
	case !described.P.Defined():
		described.Note = "the values do not vary within an arm, so only the deciding interval, which pools the arms, is given"
	case math.IsNaN(d.Lift):
		described.Note = "no lift: the control's value is 0"
	}
	return described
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
