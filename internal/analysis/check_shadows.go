package analysis

import (
	"fmt"
	"math"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// missingShadows finds a variant that leaves many requests unanswered, where the metrics need every answer.
func (f *facts) missingShadows() observation {
	o := observation{level: well, metrics: f.triggeredMetrics()}
	if f.plan.Design.Traits().ServesControl {
		o.metrics = known.Names(f.plan.ModelMetrics)
	}
	if o.metrics == nil {
		return observation{}
	}
	var said []string
	for arm, counts := range f.events.Answers {
		for variant, missing := range counts.Missing {
			if f.plan.Variants[arm].Dropped != "" || float64(missing) <= fewFaults*float64(counts.Due) {
				continue
			}
			o.level = biased
			o.count += missing
			said = append(said, fmt.Sprintf("Of %s requests that %s was to serve, %s lack the answer of %s.",
				report.Count(counts.Due), f.plan.Variants[arm].Key, report.Count(missing),
				f.plan.Variants[variant].Key))
		}
	}
	const mostSaid = 3
	o.text = strings.Join(said[:min(len(said), mostSaid)], " ")
	return o
}

// controlsLabels finds, in a shadow test, that what the control decides bears on the labels. The control is then
// judged on what it let through, and any other model seems to find what it missed.
func (f *facts) controlsLabels() observation {
	control := f.arms[0]
	if !f.plan.Task.HasThreshold || f.censoring().level == biased { // which has said it already
		return observation{}
	}
	units, rows := control[unitsTable], control[labelledTable]
	less := func(whole, part accumulate.Column) accumulate.Values {
		return accumulate.Of(whole).With(accumulate.Of(part), func(whole, part float64) float64 { return whole - part })
	}
	ofPositives := accumulate.Ratio(units, accumulate.Of(labelledPositiveColumn), accumulate.Of(positiveColumn), "")
	ofNegatives := accumulate.Ratio(units,
		less(labelledColumn, labelledPositiveColumn), less(countedColumn, positiveColumn), "")
	o := byDecision("The labelled share", ofPositives, ofNegatives)
	if o.level == biased || f.plan.DefaultLabel == nil {
		return o
	}

	// With a default, every request has a label. A case that was stopped then passes for a false alarm.
	meanLabel := func(decision float64) accumulate.Fit {
		pick := func(label, decided float64) float64 { return accumulate.Only(decided == decision, label) }
		return accumulate.Mean(rows, accumulate.Of(accumulate.Truth).With(accumulate.Of(accumulate.Decision), pick))
	}
	if flagged, passed := meanLabel(1), meanLabel(0); flagged.Value < passed.Value {
		return byDecision("The mean label", flagged, passed)
	}
	return o
}

// byDecision tests whether something differs between the control's positives and its negatives.
func byDecision(what string, positives, negatives accumulate.Fit) observation {
	a, b := positives.Estimate(), negatives.Estimate()
	if min(a.Units, b.Units) < minUnitsForBalance {
		return tested(math.NaN(), "")
	}
	o := tested(inference.Independent(a, b).Cautious().P(), "")
	if o.p != nil && *o.p < imbalanceP {
		o.level = biased
		o.text = fmt.Sprintf("%s is %s where the control says yes, and %s where it says no.",
			what, report.Percent(a.Value), report.Percent(b.Value))
	}
	return o
}
