package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

// Below these, the p-value of a split is noted, or is taken for a fault.
const oddSplitP, brokenSplitP = 0.01, 0.001

func levelOfSplit(p float64) level {
	switch {
	case p < brokenSplitP:
		return broken
	case p < oddSplitP:
		return noted
	}
	return well
}

// ofSegment shows a segment's own split, which only informs. It is nil where that is absent.
func (o observation) ofSegment() *report.Check {
	if o.level == absent {
		return nil
	}
	status := map[level]report.Status{well: report.OK, noted: report.Warn, biased: report.Warn, broken: report.Fail}
	return &report.Check{Check: "sample_ratio", Status: status[o.level], P: o.p, Message: o.text}
}

// sampleRatio tests what chance decided: the arms of the units or clusters, or which ranker went first.
func (f *facts) sampleRatio() observation {
	if f.arms == nil && len(f.file.Units) > 1 {
		return sampleRatio(f.plan, f.file.Units)
	} else if f.arms == nil {
		return observation{}
	}
	if lists, blends := designCounts[*join.InterleavingCounts](f); blends {
		return fairCoin(lists)
	}
	if f.plan.Design.Traits().HasClusters {
		hasUnits := func(c *cluster) int { return min(1, c.units()) }
		return sampleRatio(f.plan, f.clusters.byArm(len(f.plan.Variants), hasUnits))
	}
	return f.design.sampleRatio(f.plan, f.arms)
}

func fairCoin(lists *join.InterleavingCounts) observation {
	const fine = "Each ranker goes first as often as a fair coin has it."
	contested := lists.WentFirst[0] + lists.WentFirst[1]
	if contested == 0 {
		return tested(math.NaN(), fine)
	}
	o := tested(metrics.SampleRatio(lists.WentFirst[:], []float64{1, 1}), fine)
	o.level = levelOfSplit(*o.p)
	if o.level != well {
		o.text = fmt.Sprintf("The treatment goes first in %s of %s lists, where a fair coin gives half. ",
			report.Percent(float64(lists.WentFirst[1])/float64(contested)), report.Count(contested))
		o.text += adviceOnSplit(o.level, "Lists are probably lost or changed, depending on their first item. "+
			"Find the loss, then restart the experiment.")
	}
	return o
}

func adviceOnSplit(l level, ifBroken string) string {
	if l == broken {
		return ifBroken
	}
	return "Chance gives a split that uneven about once in a hundred reports."
}

func sampleRatio(p *plan.Plan, units []int) observation {
	weights := make([]float64, len(units))
	allUnits, allWeights := 0, 0.0
	for i, v := range p.Variants {
		weights[i], allUnits, allWeights = v.Weight, allUnits+units[i], allWeights+v.Weight
	}
	pValue, drawn := metrics.SampleRatio(units, weights), p.Design.Traits().Drawn
	o := tested(pValue, strings.ToUpper(drawn[:1])+drawn[1:]+" are split as the weights say.")
	if allUnits == 0 {
		o.text = "No unit has been exposed yet."
	}
	if allUnits == 0 || levelOfSplit(pValue) == well {
		return o
	}
	var shares []string
	var shortest shortfall
	for i, v := range p.Variants {
		shortest.consider(v.Key, float64(units[i]), weights[i])
		shares = append(shares, fmt.Sprintf("%s has %s %s (%s, expected %s)", v.Key, report.Count(units[i]), drawn,
			report.Percent(float64(units[i])/float64(allUnits)), report.Percent(weights[i]/allWeights)))
	}
	o.level = levelOfSplit(pValue)
	o.text = strings.Join(shares, "; ") + ". "
	if o.level == broken && p.WeightsAssumed {
		o.level = biased
		o.text += "An equal split was assumed."
	} else {
		o.text += adviceOnSplit(o.level, shortest.advice())
	}
	return o
}

// shortfall finds the arm that has the fewest units for its share.
type shortfall struct {
	key   string
	ratio float64
}

func (s *shortfall) consider(key string, units, share float64) {
	if share > 0 && (s.key == "" || units/share < s.ratio) {
		*s = shortfall{key, units / share}
	}
}

func (s shortfall) advice() string {
	return s.key + " is probably losing exposures, say to a crash, a timeout or a filter after assignment. " +
		"Find the loss, then restart the experiment."
}

// periodsOf is nil while the weights have not changed.
func periodsOf(p *plan.Plan, arms arms) (periods []report.Period) {
	for i, period := range p.Allocation.Periods {
		periods = append(periods, report.Period{
			Period: i + 1, Start: time.Unix(0, period.From).UTC(), Elsewhere: period.Elsewhere,
			Shares: map[string]float64{}, Units: map[string]int{},
		})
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
	observation
	remedy string
}

// excusingDropped runs a check on the arms that it is told to count. What only a dropped arm
// fails is a note, since dropping is the cure for an arm that crashes.
func excusingDropped(check func(counts func(plan.Variant) bool) splitCheck) observation {
	c := check(func(plan.Variant) bool { return true })
	isLive := func(v plan.Variant) bool { return v.Dropped == "" }
	if c.level == broken && check(isLive).level != broken {
		c.level = noted
		c.text = "The split is sound without the dropped treatments, so only their comparisons are in doubt. " +
			"With them: " + c.text
	} else {
		c.text += c.remedy
	}
	return c.observation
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
	var shortest shortfall
	for _, v := range variants {
		var units, expected, variance float64
		for i, period := range periods {
			n, share := entered[i], period.Shares[v.Key]/wholes[i]
			units, expected, variance = units+float64(period.Units[v.Key]), expected+n*share, variance+n*share*(1-share)
		}
		shortest.consider(v.Key, units, expected)
		if variance > 0 {
			largest = max(largest, math.Abs(units-expected)/math.Sqrt(variance))
		}
		shares = append(shares, fmt.Sprintf("%s has %s (%s, expected %s)",
			v.Key, report.Plural(int(units), "unit"), report.Percent(units/all), report.Percent(expected/all)))
	}
	if all == 0 {
		return splitCheck{observation: tested(math.NaN(), "No unit has been exposed yet.")}
	}
	tests := 1.0
	if len(variants) > 2 {
		tests = float64(len(variants))
	}
	pAt := func(alpha float64) float64 {
		return min(1, tests*inference.SequentialP(largest, all, p.PlannedUnits, alpha/tests))
	}
	least := min(pAt(oddSplitP), pAt(brokenSplitP))
	c := splitCheck{observation: tested(least, "Units are split as the weights of each period say.")}
	switch {
	case pAt(brokenSplitP) < brokenSplitP:
		c.level = broken
	case pAt(oddSplitP) < oddSplitP:
		c.level = noted
	default:
		return c
	}
	c.text = strings.Join(shares, "; ") + ". "
	c.remedy = adviceOnSplit(c.level, shortest.advice())
	return c
}

// segmentSampleRatio tests the split of each segment of units, with Bonferroni's correction.
func (f *facts) segmentSampleRatio() observation {
	segments := slices.DeleteFunc(slices.Clone(f.segments), func(s report.Segment) bool { return s.SampleRatio == nil })
	if len(segments) == 0 {
		return observation{}
	}
	worst, lowest := segments[0], 1.0
	for _, s := range segments {
		if p := s.SampleRatio.P; p != nil && *p < lowest {
			worst = s
			lowest = *p
		}
	}
	o := tested(min(1, lowest*float64(len(segments))), "")
	o.level = min(levelOfSplit(*o.p), biased)
	if o.level == well {
		return o
	}
	o.text = fmt.Sprintf("Units with %s %s are split unevenly. ", worst.Attribute, worst.Label())
	switch {
	case o.level != biased:
		o.text += adviceOnSplit(o.level, "")
	case f.isMadeUpFor(worst, segments):
		o.level = noted
		o.text += "Another value is uneven the other way, so probably a variant changes that attribute."
	case f.isSplitLikeTheRest(worst, segments):
		o.text = fmt.Sprintf("The split is uneven, and about as much for any %s, so that is probably not the cause. "+
			"With %s: %s", worst.Attribute, worst.Label(), worst.SampleRatio.Message)
	default:
		o.text += worst.SampleRatio.Message
	}
	return o
}

// isSplitLikeTheRest tests a segment against the others of its attribute, by Pearson's chi-squared. The rest must be
// a fair part of the whole, or no difference could show.
func (f *facts) isSplitLikeTheRest(segment report.Segment, all []report.Segment) bool {
	const leastRest = 0.1
	own, whole := make([]float64, len(f.plan.Variants)), make([]float64, len(f.plan.Variants))
	for arm, v := range f.plan.Variants {
		own[arm] = float64(segment.Units[v.Key])
		for _, s := range all {
			if s.Attribute == segment.Attribute {
				whole[arm] += float64(s.Units[v.Key])
			}
		}
	}
	share := floats.Sum(own) / floats.Sum(whole)
	floats.Scale(share, whole) // what the segment would have
	chiSquared := stat.ChiSquare(own, whole) / (1 - share)
	return share <= 1-leastRest && distuv.ChiSquared{K: float64(len(own) - 1)}.Survival(chiSquared) > brokenSplitP
}

// isMadeUpFor reports whether the units that an arm lacks in one segment seem to be in another of that attribute. They
// have then moved, and are not lost.
func (f *facts) isMadeUpFor(uneven report.Segment, all []report.Segment) bool {
	control := f.plan.Variants[0].Key
	lean := func(s report.Segment) float64 {
		units := 0
		for _, n := range s.Units {
			units += n
		}
		weights := 0.0
		for _, v := range f.plan.Variants {
			weights += v.Weight
		}
		return float64(s.Units[control])/float64(units) - f.plan.Variants[0].Weight/weights
	}
	return slices.ContainsFunc(all, func(s report.Segment) bool {
		p := s.SampleRatio.P
		return s.Attribute == uneven.Attribute && p != nil && *p < oddSplitP && lean(s)*lean(uneven) < 0
	})
}

// pastOf returns what a metric's units were like beforehand, just as its adjustment has it. An outlier that is cut
// there must not hide a difference here.
func (f *facts) pastOf(metric int) []accumulate.Values {
	m := f.plan.Metrics[metric]
	isAdjusted := func(found *verdict.Finding) bool { return found.Name == m.Name && found.IsAdjusted() }
	switch {
	case m.Adjustment != plan.Always && !slices.ContainsFunc(f.findings, isAdjusted), m.Adjustment == plan.Unadjusted:
		return nil
	case f.plan.IsLive() && f.plan.Design.Traits().HasClusters && !m.HasRows() && m.Kind != experiments.Ratio:
		return []accumulate.Values{metricValues(metric, xColumn)}
	}
	return f.groups[0].covariates[metric].Numbers
}

// prePeriodBalance compares the histories that the differences are adjusted for.
func (f *facts) prePeriodBalance() observation {
	var all imbalances
	var differing []string
	for _, place := range f.wantedMetrics(plan.AllTime) {
		m, past := f.plan.Metrics[place], f.pastOf(place)
		what := "Before exposure, " + m.Name
		if len(past) > 1 {
			what = "Before exposure, a covariate of " + m.Name
		}
		var found imbalances
		for _, x := range past {
			for _, i := range f.imbalances(what, report.Figure, meanOf(x)) {
				i.p = min(1, i.p*float64(len(past))) // Bonferroni's
				found = append(found, i)
			}
		}
		all = append(all, found...)
		if found != nil && found.worst().p < imbalanceP {
			differing = append(differing, m.Name)
		}
	}
	if all == nil {
		return observation{}
	}
	// A cluster's history ends at the start, before any variant could act. Newcomers lower its mean, and a view is
	// for that.
	if f.plan.Design.Traits().HasClusters {
		return all.observed(noted, "The adjustment allows for that.")
	}
	o := all.observed(biased,
		"Exposures may be logged after the variant has already acted, or an earlier experiment split the same units.")
	o.metrics = differing
	return o
}

// segmentSpelling is absent unless two clusters or regions are probably one. Each was randomised as it is spelled.
func (s *study) segmentSpelling() observation {
	const named = 5
	var twins []string
	if s.plan.By == "" {
		return observation{}
	}
	spelled := map[string]string{}
	for _, name := range slices.Sorted(slices.Values(s.regions())) {
		if earlier, found := spelled[known.SegmentKey(name)]; found && len(twins) < named {
			twins = append(twins, fmt.Sprintf("%s has both %q and %q.", s.plan.By, earlier, name))
		}
		spelled[known.SegmentKey(name)] = name
	}
	return listed(twins, "They differ only in case or outer spaces, and are randomised apart. If they are one, "+
		"spell it one way.").ifAmiss()
}
