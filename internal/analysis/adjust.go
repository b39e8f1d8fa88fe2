package analysis

import (
	"fmt"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
)

// An adjustment that nobody asked for must leave at most this share of the variance, and have so many units for each
// covariate. One that was asked for needs fewer.
const (
	mostVarianceLeft         = 0.95
	unitsACovariate          = 50
	unitsARequestedCovariate = 5
)

// adjustedByUnit takes out of the differences what the units' covariates predict.
func (q quotients) adjustedByUnit(s *study) verdict.Measured {
	m, raw := s.plan.Metrics[q.metric], q.unadjusted(s)
	// A lower traffic serves a few units many times as long as the rest. That is alike
	// in every arm, but as noise it would drown the very harm that this view is for.
	var needed accumulate.Covariates
	if m.Span != plan.AllTime && !m.HasDenominator() {
		needed.Numbers = []accumulate.Values{metricValues(q.metric, daysServedColumn)}
	}
	if m.Cut == plan.OutsideTrigger && !m.HasDenominator() { // a triggered unit has less outside, in every arm
		needed.Numbers = []accumulate.Values{accumulate.Of(triggeredColumn)}
	}
	hasDifferences := len(q.tables) > 1 && !math.IsNaN(raw.Estimates[0].SE)
	if m.Adjustment == plan.Unadjusted && needed.Numbers == nil || !hasDifferences {
		return raw
	}
	q = q.byUnit(s)
	if m.Adjustment != plan.Unadjusted {
		all := s.covariates[q.metric]
		all.Numbers = slices.Concat(all.Numbers, needed.Numbers)
		p := q.predict(m, all)
		if p.Rank == 0 && !s.plan.IsLive() {
			raw.Notes = slices.Repeat([]string{"the units are not adjusted: no covariate varies"}, len(q.tables))
			return raw
		}
		helps := p.Left*math.Pow(costOfSlopes(p), 2) <= mostVarianceLeft && p.Rows >= unitsACovariate*p.Rank
		if helps || m.Adjustment == plan.Always && p.Rows >= unitsARequestedCovariate*p.Rank {
			return q.less(p, raw)
		}
		if m.Adjustment == plan.Always {
			note := fmt.Sprintf("the units are not adjusted: that takes %d, and there are %d",
				unitsARequestedCovariate*p.Rank, p.Rows)
			raw.Notes = slices.Repeat([]string{note}, len(q.tables))
			return raw
		}
	}
	if needed.Numbers == nil {
		return raw
	}
	return q.less(q.predict(m, needed), raw)
}

// byUnit returns the same quotients with one row for each unit, which a mean over events lacks.
func (q quotients) byUnit(s *study) quotients {
	if !s.plan.Metrics[q.metric].OverEvents {
		return q
	}
	q.below = metricValues(q.metric, yColumn)
	sum := metricValues(q.metric, rowsSumColumn)
	if !math.IsInf(s.caps[q.metric], 1) {
		cutOff := accumulate.Of(0).With(q.above, func(whole, kept float64) float64 { return whole - kept })
		sum = sum.With(accumulate.SumByUnit(accumulate.Concat(q.tables...), cutOff),
			func(sum, cutOff float64) float64 { return sum - cutOff })
	}
	q.above, q.tables = sum, q.units
	return q
}

// predict regresses each unit's pull on the quotient, with slopes that are pooled over the arms.
func (q quotients) predict(m plan.Metric, x accumulate.Covariates) accumulate.Prediction {
	all, y := accumulate.Concat(q.tables...), q.above
	if m.HasDenominator() {
		ratio := accumulate.Ratio(all, q.above, q.below, "").Value
		meanBelow := accumulate.Mean(all, q.below).Value
		y = y.With(q.below, func(a, b float64) float64 { return (a - ratio*b) / meanBelow })
	}
	return accumulate.Predict(all, y, x)
}

// costOfSlopes is by how much the error grows for their being fitted on the same units. One alone costs too little.
func costOfSlopes(p accumulate.Prediction) float64 {
	if p.Rank <= 1 {
		return 1
	}
	return float64(p.Rows-2) / float64(p.Rows-2-p.Rank)
}

// less gives each treatment the value that it would have had with the control's covariates.
func (q quotients) less(p accumulate.Prediction, raw verdict.Measured) verdict.Measured {
	if p.Rank == 0 {
		return raw
	}
	ownFit := func(arm int) accumulate.Fit { return accumulate.Ratio(q.tables[arm], q.above, q.below, q.whyEmpty) }
	ownControl, ofControl := ownFit(0), accumulate.Mean(q.tables[0], p.Values)
	control := ownControl.Less(ofControl, ofControl.Value, costOfSlopes(p)).EstimateBeside(ownControl)
	raw.IsAdjusted = make([]bool, len(q.tables))
	for arm := 1; arm < len(q.tables); arm++ {
		if math.IsNaN(raw.Differences[arm].SE) {
			continue
		}
		predicted := accumulate.Mean(q.tables[arm], p.Values)
		treatment := ownFit(arm).Less(predicted, ofControl.Value, costOfSlopes(p)).Estimate()
		raw.Differences[arm] = inference.Adjusted(control, treatment, raw.Estimates[0], raw.Estimates[arm])
		raw.IsAdjusted[arm] = true
	}
	return raw
}

// whereItHelps takes, for each treatment, the difference that clusters' histories give if that is much narrower.
func whereItHelps(with, without verdict.Measured) verdict.Measured {
	if without.IsAdjusted == nil {
		without.IsAdjusted = make([]bool, len(without.Differences))
	}
	for arm, isAdjusted := range with.IsAdjusted {
		left := math.Pow(with.Differences[arm].SE/without.Differences[arm].SE, 2)
		if isAdjusted && left <= mostVarianceLeft {
			without.Differences[arm] = with.Differences[arm]
			without.IsAdjusted[arm] = true
		}
	}
	return without
}
