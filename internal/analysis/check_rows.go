package analysis

import (
	"fmt"
	"math"
	"strings"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

func (s *study) predictionsAUnit() imbalances {
	return s.imbalances("The number of predictions a unit", report.Figure, meanOf(accumulate.Of(servedColumn)))
}

// predictionCoverage finds an arm that logs nothing for some units, or for some first requests. Where only the later
// requests differ, the view of first predictions allows for that.
func (f *facts) predictionCoverage() observation {
	const flatters = "One model may time out or fail on hard cases, which flatters it."
	hasAny := accumulate.Of(servedColumn).Map(func(n float64) float64 { return min(n, 1) })
	units := f.imbalances("The share of units with a prediction", report.Percent, meanOf(hasAny))
	if units.worst().p < imbalanceP {
		return units.observed(biased, flatters)
	}
	perUnit := f.predictionsAUnit()
	if perUnit.worst().isSign() && f.plan.IsLive() {
		for arm, prompt := range f.promptFirstPredictions() {
			fewer := perUnit[arm]
			if fewer.isSign() && prompt.isSign() && fewer.treatmentHasMore() == prompt.treatmentHasMore() {
				return observation{level: biased, p: &prompt.p, text: fewer.text + " " + prompt.text + " " + flatters}
			}
		}
	}
	return append(units, perUnit...).observed(noted, "Model metrics are also read on each unit's first prediction.")
}

// promptFirstPredictions compares the shares of units whose first prediction comes about as soon as is usual.
func (s *study) promptFirstPredictions() imbalances {
	delays := accumulate.Of(firstDelayColumn)
	usual := 1.5*accumulate.Median(accumulate.Concat(s.own().tables(unitsTable)...), delays) + 5 // seconds
	isPrompt := delays.Map(func(delay float64) float64 { return accumulate.Indicator(delay <= usual) })
	return s.imbalances("The share of units with a prediction soon after their exposure",
		report.Percent, meanOf(isPrompt))
}

func (f *facts) labelCoverage() observation {
	if f.plan.Task.Answer == known.Items && !f.plan.EmptyRankingsCount {
		relevant := f.imbalances("The share of requests with a relevant item",
			report.Percent, shareOfCounted(relevantColumn))
		o := relevant.observed(biased, "Most ranking metrics leave out the other requests, so losing clicks would "+
			"look like a gain.")
		o.remedy = "If labels are clicks, set a default label of 0."
		if o.level != well {
			return o
		}
	}
	labelled := f.imbalances("The labelled share of predictions", report.Percent, shareOfCounted(labelledColumn))
	return labelled.observed(biased, "A model's own decisions probably affect which cases get a label, so the models "+
		"are judged on different cases.")
}

func (s *study) meanLabels() imbalances {
	return s.imbalances("The mean label", report.Figure, ratioOf(labelSumColumn, labelledColumn))
}

// labelBalance finds a model whose own answers change the labels. Where that holds only of later requests, the view of
// first predictions allows for it.
func (f *facts) labelBalance() observation {
	if f.plan.Task.Label != known.Value {
		return observation{}
	}
	all := f.meanLabels()
	o := tested(all.worst().p, "")
	differs := func(i imbalance) bool { return i.p < signP/float64(len(f.plan.Variants)-1) }
	if !differs(all.worst()) {
		return o
	}
	ofFirst := ratioOf(firstLabelSumColumn, firstLabelledColumn)
	for arm, first := range f.imbalances("On each unit's first prediction it", report.Figure, ofFirst) {
		if differs(all[arm]) && differs(first) {
			o.level = biased
			o.text = all[arm].text + " " + first.text + " A model that blocks or changes cases is judged on what " +
				"is left, and there the better one can lose."
		}
	}
	return o
}

func (f *facts) censoring() observation {
	censored := 0
	for arm, tables := range f.own()[:f.plan.DistinctArms()] {
		if f.plan.Variants[arm].Dropped == "" {
			censored += tables.total(censoredColumn)
		}
	}
	o := counted(censored, "%s predictions can never get a label", report.Count(censored))
	switch sample := f.samples.all(ofLabels); {
	case censored == 0:
	case sample.With > 0 && sample.Low < 1:
		o.text += ". Labels with a probability stand for them."
	default:
		o.level = biased
		o.text += ", so model metrics describe only what each model let through."
	}
	return o
}

// labelsOutsideWindow finds a window that is too short for its labels. A view allows for a few that are late.
func (f *facts) labelsOutsideWindow() observation {
	const leastLate, slowShare = 5, 0.25
	model := f.events.phase.Experiment.Model
	if model == nil || model.Label.Window == 0 {
		return observation{}
	}
	o := observation{level: well}
	var all join.LabelCounts
	var arms []string
	for arm, labels := range f.events.Labels {
		if f.plan.Variants[arm].Dropped != "" {
			continue
		}
		all.Add(labels)
		own := labels.InWindow + labels.Late
		if labels.Late > 0 {
			arms = append(arms, fmt.Sprintf("%s of %s in %s",
				report.Count(labels.Late), report.Count(own), f.plan.Variants[arm].Key))
		}
		if float64(labels.Late) > fewFaults*float64(own) {
			o.level = noted
		}
	}
	o.count = all.Late
	rateWithin, rateAfter := float64(all.InWindow)/float64(all.Closed), float64(all.SoonAfter)/all.WatchedAfter
	if all.SoonAfter >= leastLate && rateAfter > slowShare*rateWithin {
		o.level = biased
	}
	if o.level != well {
		o.text = fmt.Sprintf("Some labels lie outside model.label.window (%s) and are not used: %s. Slow labels are "+
			"often the worst cases, so leaving them out can flatter a model.",
			model.Label.Window, strings.Join(arms, ", "))
	}
	return o
}

// labelSampling is absent unless some label gives its probability.
func (f *facts) labelSampling() observation {
	if f.plan.DefaultLabel != nil && f.samples.all(ofLabels).With > 0 {
		return observation{level: broken, text: "Labels give a probability, so most predictions were never looked " +
			"at, and yet those take the default label. Remove model.label.default."}
	}
	var mixed []string
	sampled := false
	look := func(name string, all plan.Sample) {
		sampled = sampled || all.With > 0
		if all.With > 0 && all.Without > 0 {
			mixed = append(mixed, fmt.Sprintf("Of the labels of %s, %s give a probability and %s do not.",
				name, report.Count(all.With), report.Count(all.Without)))
		}
	}
	look("the model", f.samples.all(ofLabels))
	for _, place := range f.wantedMetrics(plan.AllTime) {
		look(f.plan.Metrics[place].Name, f.samples.all(ofMetric(place)))
	}
	if !sampled {
		return observation{}
	}
	return listed(mixed, "Those without are taken to have been certain of a label. If that is so, give them the "+
		"probability 1.")
}

// linkBalance is a note, since the view equal_links allows for what it finds.
func (f *facts) linkBalance() observation {
	if f.own().total(linkedColumn) == 0 {
		return observation{}
	}
	linked := f.imbalances("The share of units with a second id", report.Percent, meanOf(accumulate.Of(linkedColumn)))
	return linked.observed(noted, "That is harmless if an unlinked unit's outcomes all come under its own id. If some "+
		"come under another, as from a second device, the arm that links more is seen to do more.")
}

// ratioDenominator tells the reader of a deciding ratio whose denominator a treatment changes. Its owner chose to
// divide by that, so it is taken at its word.
func (f *facts) ratioDenominator() observation {
	var said, ratios []string
	for _, place := range f.wantedMetrics(plan.AllTime) {
		m := f.plan.Metrics[place]
		if m.Kind != experiments.Ratio || m.PerRequest || f.plan.Role(m.Name) == "" { // a view is for PerRequest
			continue
		}
		below := metricValues(place, xColumn).With(metricValues(place, yColumn), func(x, y float64) float64 {
			return accumulate.Only(!math.IsNaN(y), x)
		})
		found := f.imbalances("Per unit, the denominator of "+m.Name, report.Figure, meanOf(below)).worst()
		if found.isSign() {
			said = append(said, found.text)
			ratios = append(ratios, m.Name)
		}
	}
	o := listed(said, "A ratio can improve by losing its worst cases, so guard the denominator too.").ifAmiss()
	if ratios != nil {
		o.remark = "The ratio " + strings.Join(ratios, " and ") + " is taken at its word, although the arms " +
			"differ in its denominator."
	}
	return o
}
