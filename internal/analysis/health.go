package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

const (
	ratioWarnP = 0.01
	ratioFailP = 0.001
	imbalanceP = 0.001
	// An arm of a handful of units may have no variance by chance.
	minUnitsForBalance = 20
)

// blocks names the warnings under which metrics cannot decide to ship.
type blocks struct{ labelled, model string }

func (a *Analyzer) checks(r *report.Report) (checks []report.Check, blocked blocks) {
	if a.plan.Paired {
		return []report.Check{}, blocked
	}
	checks = append(checks, a.plan.sampleRatio(a.arms))
	if a.plan.dated() {
		checks = append(checks, a.splitByDay())
	}
	if len(r.Segments) > 0 {
		checks = append(checks, segmentSampleRatio(r.Segments))
	}
	if a.plan.Task != "" {
		predictions, unitsDiffer := a.predictionCoverage()
		labels, censoring := a.labelCoverage(), censoring(r.Variants)
		checks = append(checks, predictions, labels, censoring)
		if unitsDiffer {
			blocked.model = predictions.Check
		}
		for _, c := range []report.Check{labels, censoring} {
			if c.Status != report.OK {
				blocked.labelled = c.Check
			}
		}
	}
	if balance, applies := a.prePeriodBalance(); applies {
		checks = append(checks, balance)
	}
	return checks, blocked
}

func newCheck(name string, p float64, fine string) report.Check {
	c := report.Check{Check: name, Status: report.OK, Message: fine}
	if !math.IsNaN(p) {
		c.P = &p
	}
	return c
}

func (p *Plan) sampleRatio(arms []*arm) report.Check {
	units, weights := make([]int, len(arms)), make([]float64, len(arms))
	allUnits, allWeights := 0, 0.0
	for i, a := range arms {
		units[i], weights[i] = len(a.tallies), p.Variants[i].Weight
		allUnits, allWeights = allUnits+units[i], allWeights+weights[i]
	}
	pValue := metrics.SampleRatio(units, weights)
	c := newCheck("sample_ratio", pValue, "Units are split as the weights say.")
	if allUnits == 0 {
		c.Message = "No unit has been exposed yet."
	}
	if pValue >= ratioWarnP || allUnits == 0 {
		return c
	}
	var shares []string
	for i, v := range p.Variants {
		shares = append(shares, fmt.Sprintf("%s has %s units (%s, expected %s)", v.Key, report.Count(units[i]),
			report.Percent(float64(units[i])/float64(allUnits)), report.Percent(weights[i]/allWeights)))
	}
	c.Status, c.Message = report.Warn, strings.Join(shares, "; ")+". "
	switch {
	case p.WeightsAssumed:
		c.Message += "An equal split was assumed: if another was planned, give it with --weights. If not, one arm is losing units; find where before you trust the comparison."
		return c
	case pValue < ratioFailP:
		c.Status = report.Fail
	}
	c.Message += "One arm is probably losing exposures, say to a crash, a timeout or a filter after assignment. Find the loss, then restart the experiment."
	return c
}

func segmentSampleRatio(segments []report.Segment) report.Check {
	worst, lowest := segments[0], 1.0
	for _, s := range segments {
		if p := s.SampleRatio.P; p != nil && *p < lowest {
			worst, lowest = s, *p
		}
	}
	adjusted := min(1, lowest*float64(len(segments))) // Bonferroni
	c := newCheck("segment_sample_ratio", adjusted, "Every segment is split as the weights say.")
	if adjusted < ratioWarnP {
		c.Status = report.Warn
		c.Message = fmt.Sprintf("Units with %s %s are split unevenly. Probably one variant fails for them, or changes that attribute. Check how their exposures are logged.",
			worst.Attribute, worst.Label())
	}
	return c
}

// imbalance is the treatment that differs most surely from the control in some quantity.
type imbalance struct {
	p    float64
	text string
}

func (a *Analyzer) imbalance(what string, format func(float64) string, estimate func(arm int) metrics.Estimate) imbalance {
	worst := imbalance{p: math.NaN()}
	for _, i := range a.imbalances(what, format, estimate) {
		worst = worst.orWorse(i)
	}
	return worst
}

// imbalances is indexed by arm. p is NaN for the control, and where there are too few units.
func (a *Analyzer) imbalances(what string, format func(float64) string, estimate func(arm int) metrics.Estimate) []imbalance {
	all, control := slices.Repeat([]imbalance{{p: math.NaN()}}, len(a.arms)), estimate(0).Summary()
	for arm := 1; arm < len(a.arms); arm++ {
		treatment := estimate(arm)
		if min(control.Units, treatment.Units) < minUnitsForBalance {
			continue
		}
		p := metrics.Independent(control, treatment).Cautious().P()
		if math.IsNaN(p) { // nothing varies
			p = 1
		}
		all[arm] = imbalance{p, fmt.Sprintf("%s is %s in %s and %s in %s.", what,
			format(control.Value), a.plan.Variants[0].Key, format(treatment.Value), a.plan.Variants[arm].Key)}
	}
	return all
}

func (i imbalance) orWorse(other imbalance) imbalance {
	if math.IsNaN(i.p) || other.p < i.p {
		return other
	}
	return i
}

func (i imbalance) check(name, fine, advice string) report.Check {
	c := newCheck(name, i.p, fine)
	switch {
	case math.IsNaN(i.p):
		c.Message = "Too few units count yet to compare the arms."
	case i.p < imbalanceP:
		c.Status, c.Message = report.Warn, i.text+" "+advice
	}
	return c
}

// meanOf returns the mean over each arm's units of a number from their tallies.
func (a *Analyzer) meanOf(value func(tally) int32) func(arm int) metrics.Estimate {
	return func(arm int) metrics.Estimate {
		values := make([]float64, len(a.arms[arm].tallies))
		for i, t := range a.arms[arm].tallies {
			values[i] = float64(value(t))
		}
		return metrics.Mean(values, nil)
	}
}

const predictionsAUnit = "The number of predictions a unit"

func (t tally) predictions() int32 { return t.served }

func (a *Analyzer) predictionCoverage() (c report.Check, unitsDiffer bool) {
	worst := a.imbalance("The share of units with a prediction", report.Percent, a.meanOf(func(t tally) int32 { return min(t.served, 1) }))
	if unitsDiffer = worst.p < imbalanceP; !unitsDiffer {
		worst = worst.orWorse(a.imbalance(predictionsAUnit, report.Figure, a.meanOf(tally.predictions)))
	}
	return worst.check("prediction_coverage", "The arms log predictions alike.",
		"One model may time out or fail on hard cases, which flatters it. Log a prediction for every request, fallbacks included."), unitsDiffer
}

func (a *Analyzer) labelCoverage() report.Check {
	if a.plan.Task == experiments.Ranking && !a.plan.EmptyRankingsCount {
		c := a.imbalance("The share of requests with a relevant item", report.Percent, func(arm int) metrics.Estimate {
			return shareOfCounted(a.arms[arm].tallies, func(t tally) int32 { return t.relevant })
		}).check("label_coverage", "", "Most ranking metrics leave out the other requests, so losing clicks would look like a gain. If labels are clicks, set a default label of 0.")
		if c.Status != report.OK {
			return c
		}
	}
	return a.imbalance("The labelled share of predictions", report.Percent, func(arm int) metrics.Estimate {
		return shareOfCounted(a.arms[arm].tallies, func(t tally) int32 { return t.labelled })
	}).check("label_coverage", "The arms get labels alike.",
		"A model's own decisions probably affect which cases get a label, so the models are judged on different cases. Label a random sample in each arm, or decide on a business metric.")
}

func censoring(variants []report.Variant) report.Check {
	c := report.Check{Check: "censoring", Status: report.OK, Message: "No prediction is censored."}
	for _, v := range variants {
		c.Count += v.Censored
	}
	if c.Count > 0 {
		c.Status = report.Warn
		c.Message = report.Count(c.Count) + " predictions can never get a label, so model metrics describe only what each model let through. Decide on a business metric, or let a random sample through."
	}
	return c
}

func (a *Analyzer) prePeriodBalance() (c report.Check, applies bool) {
	worst := imbalance{p: math.NaN()}
	for i, m := range a.plan.Metrics {
		if m.CUPED && m.Span == AllTime {
			_, x, _ := counting(a.arms, i)
			applies = true
			worst = worst.orWorse(a.imbalance("Before exposure, "+m.Name, report.Figure,
				func(arm int) metrics.Estimate { return metrics.Mean(x[arm], nil) }))
		}
	}
	return worst.check("pre_period_balance", "The arms were alike before exposure.",
		"Exposures may be logged after the variant has already acted, or an earlier experiment split the same units. Check where the exposure is logged."), applies
}
