package analysis

import (
	"fmt"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// reach estimates how many of the units or requests that a triggered total is over come to each exposed unit. It
// reports false for a metric that is no such total.
func (s *study) reach(arms arms, metric int) (inference.Estimate, bool) {
	m := s.plan.Metrics[metric]
	if m.Given != "" || !m.PerRequest && (m.HasDenominator() || m.HasRows()) {
		return inference.Estimate{}, false
	}
	own := accumulate.Of(triggeredColumn) // whether or not the window from there has closed
	if m.PerRequest {
		own = metricValues(metric, xColumn)
	}
	exposed := metricValues(s.plan.MetricPlace(m.Name, plan.Untriggered), yColumn)
	perUnit := own.With(exposed, func(own, exposed float64) float64 {
		if math.IsNaN(own) {
			own = 0
		}
		return accumulate.Only(!math.IsNaN(exposed), own)
	})
	return accumulate.Mean(accumulate.Concat(arms.tables(unitsTable)...), perUnit).Estimate(), true
}

// addOverall spreads each difference of a triggered metric over all exposed units.
func (s *study) addOverall(f *verdict.Finding, arms arms, metric int) {
	reach, isTotal := s.reach(arms, metric)
	if !isTotal {
		return
	}
	f.ExposedUnits = reach.Units
	untriggered := s.plan.MetricPlace(f.Name, plan.Untriggered)
	base := accumulate.Mean(arms[0][unitsTable], metricValues(untriggered, yColumn)).Estimate()
	for arm := 1; arm < len(arms); arm++ {
		overall := verdict.Describe(s.plan, f.Results[arm].Spread(reach, base), base, f.Estimates[arm])
		if overall.Diff.Defined() {
			f.Comparisons[s.plan.Variants[arm].Key].Overall = &overall
		}
	}
}

// untriggered is needed where a trigger's assumption seems not to hold: that a treatment acts only through the answers
// in which it differs.
func (p pair) untriggered() (*verdict.Finding, string) {
	m, found := p.business()
	if !found || !m.Triggered {
		return nil, ""
	}
	sign := p.outsideTriggerAgainst()
	if sign == "" {
		sign = p.changesRequests(m)
	}
	if sign == "" {
		return nil, ""
	}
	all := p.withCut(plan.Untriggered)
	if reach, isTotal := p.reach(p.arms, p.metric); isTotal {
		all.Dilution = reach.Value
	}
	return all, sign
}

// outsideTriggerAgainst says so if what a trigger leaves out points against the verdict in prospect.
func (p pair) outsideTriggerAgainst() (sign string) {
	outside := p.withCut(plan.OutsideTrigger).Results[1]
	if outside.Value*p.lean >= 0 || !(outside.Cautious().P() < oneSidedP) {
		return ""
	}
	return fmt.Sprintf("For %s, what the trigger leaves out of %s points the other way (%s).",
		p.plan.Variants[1].Key, p.usual.Name, report.Signed(outside.Value))
}

// changesRequests says so if the arms differ in the requests of units that no variant should have affected. A value
// per request also hides that the triggered units of one arm go on to ask more.
func (p pair) changesRequests(m plan.Metric) (sign string) {
	requestsIf := func(triggered float64) func(arm) accumulate.Fit {
		pick := func(requests, own float64) float64 { return accumulate.Only(own == triggered, requests) }
		return meanOf(accumulate.Of(requestsServedColumn).With(accumulate.Of(triggeredColumn), pick))
	}
	signs := imbalances{p.imbalance("The number of requests of an untriggered unit", report.Figure, requestsIf(0))}
	if m.PerRequest {
		disputed := meanOf(metricValues(p.metric, xColumn))
		signs = append(signs,
			p.imbalance("The number of disagreements of a triggered unit", report.Figure, disputed),
			p.imbalance("The number of requests of a triggered unit", report.Figure, requestsIf(1)))
	}
	worst := signs.worst()
	if !worst.isSign() {
		return ""
	}
	return worst.text
}

func (s *study) triggeredMetrics() (names []string) {
	for _, place := range s.wantedMetrics(plan.AllTime) {
		if m := s.plan.Metrics[place]; m.Triggered {
			names = append(names, m.Name)
		}
	}
	return names
}

// triggerSplit tests that the arms are triggered alike, as they must be if nothing differed before.
func (f *facts) triggerSplit() observation {
	names := f.triggeredMetrics()
	if names == nil {
		return observation{}
	}
	shares := f.imbalances("The share of units with a disagreement",
		report.Percent, meanOf(accumulate.Of(triggeredColumn)))
	o := shares.observed(biased, "So the triggered units of the arms are not alike.")
	o.metrics = names
	return o
}

// adviceOnTrigger says what one would save, in a report that has shadows and no trigger.
func adviceOnTrigger(r *report.Report) []string {
	d := r.Disagreement
	if d == nil || slices.ContainsFunc(r.Metrics, func(m report.Metric) bool { return m.Trigger != "" }) {
		return nil
	}
	if d.OfRequests == 0 {
		return []string{"The models have not disagreed on any of " + report.Plural(d.Requests, "request") + "."}
	}
	found := "The models disagree on " + report.Percent(d.OfRequests) + " of requests"
	saving := fmt.Sprintf("about %.1f times fewer units by request", 1/d.OfRequests)
	if d.OfUnits != nil {
		found += ", and for " + report.Percent(*d.OfUnits) + " of units"
		saving += fmt.Sprintf(", or %.1f by unit", 1 / *d.OfUnits)
	}
	const worthIt = 0.8
	if d.OfRequests > worthIt {
		return []string{found + ", so a trigger would save little."}
	}
	return []string{found + ". With trigger: disagreement, a business metric would need " + saving + "."}
}
