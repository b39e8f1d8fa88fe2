package analysis

import (
	"fmt"
	"math"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

// counting returns, by arm, the y, x and daysServed of the units that count for a metric.
func counting(arms []*arm, metric int) (y, x, daysServed [][]float64) {
	for _, a := range arms {
		c := a.columns[metric]
		y, x, daysServed = append(y, c.counted(c.y)), append(x, c.counted(c.x)), append(daysServed, c.counted(c.daysServed))
	}
	return y, x, daysServed
}

func (c column) counted(values []float64) []float64 {
	kept := make([]float64, 0, len(values))
	for unit, value := range values {
		if !math.IsNaN(c.y[unit]) {
			kept = append(kept, value)
		}
	}
	return kept
}

// caps returns each metric's cap, +Inf for none. Segments use the same ones.
func (a *Analyzer) caps() []float64 {
	caps := make([]float64, len(a.plan.Metrics))
	for i, m := range a.plan.Metrics {
		if caps[i] = math.Inf(1); m.Cap > 0 {
			y, _, _ := counting(a.arms, i)
			caps[i] = metrics.Cap(y, m.Cap)
		}
	}
	return caps
}

// measureBusiness measures the metrics of one span.
func (p *Plan) measureBusiness(arms []*arm, caps []float64, span Span) (findings []*finding) {
	for i, m := range p.Metrics {
		if !p.wants(m.Name) || m.Span != span {
			continue
		}
		var f *finding
		switch m.Kind {
		case experiments.Quantile:
			f = p.quantileFinding(m, arms, i)
		case experiments.Ratio:
			y, x, _ := counting(arms, i)
			estimates := perArm(len(arms), func(arm int) metrics.Estimate { return metrics.Ratio(y[arm], x[arm], nil) })
			f = p.businessFinding(m, estimates, p.differences(estimates))
		default:
			f = p.meanFinding(m, arms, i, caps[i])
		}
		f.counts = func(a *arm, unit int) bool {
			y := a.columns[i].y[unit]
			return y > 0 || m.Kind != experiments.Quantile && !math.IsNaN(y)
		}
		findings = append(findings, f)
	}
	return findings
}

func (p *Plan) quantileFinding(m Metric, arms []*arm, metric int) *finding {
	rows, units := make([][]float64, len(arms)), make([]metrics.Units, len(arms))
	for i, a := range arms {
		c := a.columns[metric]
		rows[i], units[i] = c.rows, rowUnits(len(c.y), c.rowCount)
	}
	estimates, differences := metrics.Quantiles(rows, m.Quantile, units)
	f := p.businessFinding(m, perArm(len(arms), func(arm int) metrics.Estimate { return estimates[arm] }), differences)
	// Far out in the tail, one row would make a difference look sure.
	for arm := 1; arm < len(arms); arm++ {
		if c := f.Comparisons[p.Variants[arm].Key]; tooRare(differences[arm]) && c.SE.Defined() {
			none := report.Number(math.NaN())
			c.Difference = report.Difference{
				Diff: c.Diff, Lift: c.Lift, SE: none, P: none, CI: noInterval, LiftCI: noInterval,
				Note: fmt.Sprintf("no interval: under %d units of an arm lie at or beyond this quantile", minEvents),
			}
		}
	}
	return f
}

func (p *Plan) meanFinding(m Metric, arms []*arm, metric int, limit float64) *finding {
	y, x, daysServed := counting(arms, metric)
	var covariates [][][]float64
	// A lower traffic serves a few units many times as long as the rest. That is alike
	// in every arm, but as noise it would drown the very harm that this view is for.
	if m.Span != AllTime {
		covariates = append(covariates, daysServed)
	}
	if m.CUPED {
		covariates = append(covariates, x)
	}
	compare := func() ([]metrics.Estimate, []metrics.Difference) {
		raw, rest := means(y), y
		differences := p.differences(raw)
		for _, covariate := range covariates {
			rest = metrics.CUPED(rest, covariate)
		}
		if covariates != nil {
			adjusted := means(rest)
			for arm := 1; arm < len(y); arm++ {
				differences[arm] = metrics.Adjusted(adjusted[0], adjusted[arm], raw[0], raw[arm])
			}
		}
		return raw, differences
	}
	var uncapped []metrics.Difference
	if !math.IsInf(limit, 1) {
		_, uncapped = compare()
		// The covariate is the same metric, so its outliers would spoil θ just as much.
		clip(y, limit)
		clip(x, limit)
	}
	measured, differences := compare()
	f := p.businessFinding(m, measured, differences)
	for arm := 1; arm < len(y); arm++ {
		c := f.Comparisons[p.Variants[arm].Key]
		if uncapped != nil {
			f.Cap, c.Uncapped = &limit, new(p.describe(uncapped[arm], measured[0], measured[arm]))
		}
		if m.CUPED {
			c.Unadjusted = new(p.describe(metrics.Independent(measured[0], measured[arm]), measured[0], measured[arm]))
		}
	}
	return f
}

func (p *Plan) businessFinding(m Metric, measured []metrics.Estimate, differences []metrics.Difference) *finding {
	t := labelFree
	if m.Better == experiments.Lower {
		t |= lower
	}
	f := p.newFinding(m.Name, string(m.Kind), t, measured, differences)
	f.span = m.Span
	return f
}

func means(values [][]float64) []metrics.Estimate {
	return perArm(len(values), func(arm int) metrics.Estimate { return metrics.Mean(values[arm], nil) })
}

func perArm(arms int, estimate func(arm int) metrics.Estimate) []metrics.Estimate {
	estimates := make([]metrics.Estimate, arms)
	for arm := range estimates {
		if estimates[arm] = estimate(arm); estimates[arm].Units == 0 {
			estimates[arm].Note = "no unit counts yet"
		}
	}
	return estimates
}

func clip(arms [][]float64, limit float64) {
	for _, values := range arms {
		for i := range values {
			values[i] = max(-limit, min(values[i], limit))
		}
	}
}

func shown(findings []*finding) []report.Metric {
	shown := make([]report.Metric, len(findings))
	for i, f := range findings {
		shown[i] = f.Metric
	}
	return shown
}
