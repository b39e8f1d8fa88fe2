package analysis

import (
	"math"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// equalRows is Lee's bound. If one arm has values that the other would have lacked, the true difference is at least
// what is left without them, even if they are its most telling ones.
func (p pair) equalRows() (*verdict.Finding, string) {
	m, found := p.business()
	if !found || p.plan.Design.Traits().SharesUnits {
		return nil, ""
	}
	sign, found := p.surplusOfRows(m)
	if !found {
		return nil, ""
	}
	more, surplus := sign.surplus()
	table, x := p.valuesOf(p.metric)
	tables := p.arms.tables(table)
	x = p.capOf(p.metric)(x)
	end := p.lean // the treatment loses what speaks for the verdict, and the control what speaks against it
	if more == 0 {
		end = -end
	}
	trim := accumulate.NewTrim(tables[more], x, surplus, end)
	if m.Quantile > 0 {
		tables[more] = trim.Rows(tables[more], x)
		return p.businessFinding(m, p.quantiles(tables, m.Quantile)), sign.text
	}
	values := []accumulate.Values{x, x}
	values[more] = trim.ForMean(x)
	measured := p.design.contrast(2, func(arm int) []accumulate.Fit {
		return []accumulate.Fit{accumulate.Mean(tables[arm], values[arm])}
	})[0]
	// The surplus is an estimate too.
	ofSurplus := math.Hypot(sign.control.SE/sign.control.Value, sign.treatment.SE/sign.treatment.Value)
	slope := math.Abs(measured.Estimates[more].Value - trim.Edge)
	measured.Differences[1] = measured.Differences[1].Widened(slope * ofSurplus)
	return p.businessFinding(m, measured), sign.text
}

// surplusOfRows returns the widest of the ways in which the arms differ in how many values they have of a metric.
func (p pair) surplusOfRows(m plan.Metric) (widest imbalance, found bool) {
	rows := metricValues(p.metric, yColumn)
	switch {
	case m.HasRows() && p.plan.IsLive():
	case m.HasRows(): // a file's unit that does not count has no rows, while a live one may only be waiting
		rows = rows.Map(func(rows float64) float64 {
			if math.IsNaN(rows) {
				return 0
			}
			return rows
		})
	case !p.plan.IsLive() && m.Kind != experiments.Ratio: // a file's unit has one value, or none
		rows = rows.Map(func(y float64) float64 { return accumulate.Indicator(!math.IsNaN(y)) })
	default:
		return widest, false
	}
	signs := []imbalance{p.imbalance("The number of values of "+m.Name+" a unit", report.Figure, meanOf(rows))}
	allUnits := accumulate.Concat(p.arms.tables(unitsTable)...)
	if m.HasRows() && accumulate.Mean(allUnits, metricValues(p.metric, xColumn)).Value > 0 { // they name requests
		perRequest := func(a arm) accumulate.Fit {
			return accumulate.Ratio(a[unitsTable], rows, accumulate.Of(requestsServedColumn), "")
		}
		signs = append(signs, p.imbalance("The number of values of "+m.Name+" a request", report.Figure, perRequest))
	}
	largest := 0.0
	for _, sign := range signs {
		more, surplus := sign.surplus()
		counts := p.usual.Role != report.Guardrail || more == 0 // a harm hides only in values that are missing
		if sign.isSign() && counts && largest < surplus && surplus < 1 {
			widest = sign
			largest = surplus
		}
	}
	return widest, largest > 0
}
