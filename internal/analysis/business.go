package analysis

import (
	"math"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

// counting returns, by arm, the y and x of the units that count for a metric.
func counting(arms []*arm, metric int) (y, x [][]float64) {
	y, x = make([][]float64, len(arms)), make([][]float64, len(arms))
	for i, a := range arms {
		c := a.columns[metric]
		y[i], x[i] = make([]float64, 0, len(c.y)), make([]float64, 0, len(c.x))
		for unit, value := range c.y {
			if math.IsNaN(value) {
				continue
			}
			if y[i] = append(y[i], value); c.x != nil {
				x[i] = append(x[i], c.x[unit])
			}
		}
	}
	return y, x
}

// caps returns each metric's cap, +Inf for none. Segments use the same ones.
func (a *Analyzer) caps() []float64 {
	caps := make([]float64, len(a.plan.Metrics))
	for i, m := range a.plan.Metrics {
		if caps[i] = math.Inf(1); m.Cap > 0 {
			y, _ := counting(a.arms, i)
			caps[i] = metrics.Cap(y, m.Cap)
		}
	}
	return caps
}

func (p *Plan) measureBusiness(arms []*arm, caps []float64) (findings []*finding) {
	for i, m := range p.Metrics {
		switch m.Kind {
		case experiments.Quantile:
			estimates := perArm(len(arms), func(arm int) metrics.Estimate {
				c := arms[arm].columns[i]
				return metrics.Quantile(c.rows, m.Quantile, rowUnits(len(c.y), c.rowCount))
			})
			findings = append(findings, p.businessFinding(m, estimates, estimates))
		case experiments.Ratio:
			y, x := counting(arms, i)
			estimates := perArm(len(arms), func(arm int) metrics.Estimate { return metrics.Ratio(y[arm], x[arm], nil) })
			findings = append(findings, p.businessFinding(m, estimates, estimates))
		default:
			y, x := counting(arms, i)
			findings = append(findings, p.meanFinding(m, y, x, caps[i]))
		}
	}
	return findings
}

func (p *Plan) meanFinding(m Metric, y, x [][]float64, limit float64) *finding {
	var uncapped, unadjusted []metrics.Estimate
	if !math.IsInf(limit, 1) {
		if uncapped = means(y); m.CUPED {
			uncapped = means(metrics.CUPED(y, x))
		}
		// The covariate is the same metric, so its outliers would spoil θ just as much.
		clip(y, limit)
		clip(x, limit)
	}
	measured := means(y)
	adjusted := measured
	if m.CUPED {
		adjusted, unadjusted = means(metrics.CUPED(y, x)), measured
	}
	f := p.businessFinding(m, measured, adjusted)
	for arm := 1; arm < len(y); arm++ {
		c := f.Comparisons[p.Variants[arm].Key]
		if uncapped != nil {
			f.Cap, c.Uncapped = &limit, new(p.describe(uncapped[0], uncapped[arm], false))
		}
		if unadjusted != nil {
			c.Unadjusted = new(p.describe(unadjusted[0], unadjusted[arm], false))
		}
	}
	return f
}

func (p *Plan) businessFinding(m Metric, measured, adjusted []metrics.Estimate) *finding {
	t := labelFree
	if m.Better == experiments.Lower {
		t |= lower
	}
	return p.newFinding(m.Name, string(m.Kind), t, measured, adjusted)
}

func means(values [][]float64) []metrics.Estimate {
	return perArm(len(values), func(arm int) metrics.Estimate { return metrics.Mean(values[arm], nil) })
}

func perArm(arms int, estimate func(arm int) metrics.Estimate) []metrics.Estimate {
	estimates := make([]metrics.Estimate, arms)
	for arm := range estimates {
		if estimates[arm] = estimate(arm).Summary(); estimates[arm].Units == 0 {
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
