package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

func newCheck(name string, p float64, fine string) report.Check {
	c := report.Check{Check: name, Status: report.OK, Message: fine}
	if !math.IsNaN(p) {
		c.P = &p
	}
	return c
}

func sampleRatio(p *plan.Plan, units []int) report.Check {
	weights := make([]float64, len(units))
	allUnits, allWeights := 0, 0.0
	for i, v := range p.Variants {
		weights[i], allUnits, allWeights = v.Weight, allUnits+units[i], allWeights+v.Weight
	}
	pValue, drawn := metrics.SampleRatio(units, weights), p.Design.Traits().Drawn
	c := newCheck("sample_ratio", pValue, strings.ToUpper(drawn[:1])+drawn[1:]+" are split as the weights say.")
	if allUnits == 0 {
		c.Message = "No unit has been exposed yet."
	}
	if pValue >= report.RatioWarnP || allUnits == 0 {
		return c
	}
	var shares []string
	for i, v := range p.Variants {
		shares = append(shares, fmt.Sprintf("%s has %s %s (%s, expected %s)", v.Key, report.Count(units[i]), drawn,
			report.Percent(float64(units[i])/float64(allUnits)), report.Percent(weights[i]/allWeights)))
	}
	c.Status, c.Message = report.Warn, strings.Join(shares, "; ")+". "
	if p.WeightsAssumed {
		c.Message += "An equal split was assumed: if another was planned, give it with --weights. If not, one arm is losing units; find where before you trust the comparison."
		return c
	}
	c.Status, c.Message = report.RatioStatus(pValue), c.Message+losingExposures
	return c
}

const losingExposures = "One arm is probably losing exposures, say to a crash, a timeout or a filter after assignment. Find the loss, then restart the experiment."

// periodsOf is nil while the weights have not changed.
func periodsOf(p *plan.Plan, arms arms) (periods []report.Period) {
	for i, period := range p.Allocation.Periods {
		periods = append(periods, report.Period{Period: i + 1, Start: time.Unix(0, period.From).UTC(), Elsewhere: period.Elsewhere, Shares: map[string]float64{}, Units: map[string]int{}})
		for arm, v := range p.Variants {
			periods[i].Shares[v.Key], periods[i].Units[v.Key] = period.Shares[arm], 0
		}
	}
	for arm := 0; arm < len(p.Variants) && periods != nil; arm++ {
		for i, days := range arms[arm].entries() {
			periods[i].Units[p.Variants[arm].Key] = days.Sum()
		}
	}
	return periods
}

// splitCheck is a check on how units are split. Its remedy is kept apart from its message, since the remedy does not
// hold once the arm at fault has been dropped.
type splitCheck struct {
	report.Check
	remedy string
}

// excusingDropped runs a check on the arms that it is told to count. What only a dropped arm
// fails is a warning, since dropping is the cure for an arm that crashes.
func excusingDropped(check func(counts func(plan.Variant) bool) splitCheck) report.Check {
	c := check(func(plan.Variant) bool { return true })
	isLive := func(v plan.Variant) bool { return v.Dropped == "" }
	if c.Status == report.Fail && check(isLive).Status != report.Fail {
		c.Status = report.Warn
		c.Message = "This check passes without the dropped treatments, so only their comparisons are in doubt. " +
			"With them: " + c.Message
	} else {
		c.Message += c.remedy
	}
	return c.Check
}

// sampleRatioOverPeriods sets each arm's units against what the shares of the periods make of those
// that entered in them. Results may choose the shares, so the bound is one that holds at any time.
func sampleRatioOverPeriods(p *plan.Plan, periods []report.Period, counts func(plan.Variant) bool) splitCheck {
	variants := slices.DeleteFunc(slices.Clone(p.Variants), func(v plan.Variant) bool { return !counts(v) })
	entered, wholes := make([]float64, len(periods)), make([]float64, len(periods))
	for i, period := range periods {
		for _, v := range variants {
			entered[i], wholes[i] = entered[i]+float64(period.Units[v.Key]), wholes[i]+period.Shares[v.Key]
		}
	}
	all, largest := floats.Sum(entered), 0.0
	var shares []string
	for _, v := range variants {
		var units, expected, variance float64
		for i, period := range periods {
			n, share := entered[i], period.Shares[v.Key]/wholes[i]
			units, expected, variance = units+float64(period.Units[v.Key]), expected+n*share, variance+n*share*(1-share)
		}
		if variance > 0 {
			largest = max(largest, math.Abs(units-expected)/math.Sqrt(variance))
		}
		shares = append(shares, fmt.Sprintf("%s has %s (%s, expected %s)", v.Key, report.Plural(int(units), "unit"), report.Percent(units/all), report.Percent(expected/all)))
	}
	if all == 0 {
		return splitCheck{Check: newCheck("sample_ratio", math.NaN(), "No unit has been exposed yet.")}
	}
	tests := 1.0
	if len(variants) > 2 {
		tests = float64(len(variants))
	}
	pAt := func(alpha float64) float64 {
		return min(1, tests*inference.SequentialP(largest, all, p.PlannedUnits, alpha/tests))
	}
	least := min(pAt(report.RatioWarnP), pAt(report.RatioFailP))
	c := splitCheck{Check: newCheck("sample_ratio", least, "Units are split as the weights of each period say.")}
	if pAt(report.RatioWarnP) < report.RatioWarnP {
		c.Status = report.Warn
		c.Message = strings.Join(shares, "; ") + ". "
		c.remedy = losingExposures
	}
	if pAt(report.RatioFailP) < report.RatioFailP {
		c.Status = report.Fail
	}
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
	if adjusted < report.RatioWarnP {
		c.Status = report.Warn
		c.Message = fmt.Sprintf("Units with %s %s are split unevenly. Probably one variant fails for them, or changes that attribute. Check how their exposures are logged.",
			worst.Attribute, worst.Label())
	}
	return c
}
