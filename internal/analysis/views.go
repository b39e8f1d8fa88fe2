package analysis

import (
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

// requestsDifferP is lower than a health check's, because a false alarm costs only some power.
const requestsDifferP = 0.01

// spanViews describes the views over a part of each unit's time.
var spanViews = [...]struct{ name, words, note string }{
	ServedTime: {report.ServedTime, "over served time",
		"A pause or a lower traffic kept units from their variant for a while, which dilutes any effect. These values leave that time out. " +
			"Harm here rolls back, and shipping needs its conditions here too."},
	SurelyServedTime: {report.SurelyServedTime, "up to the stop or the new rule",
		"Units may have gone on without their variant, after a stop or an edit of the rule, which dilutes any effect. These values end there. " +
			"Harm here rolls back, and a guardrail with enough events must hold here too."},
}

// addServedTime gives findings their views over served time, where the plan has them.
func (a *Analyzer) addServedTime(findings []*finding, caps []float64) (views []report.View) {
	for _, span := range []Span{ServedTime, SurelyServedTime} {
		served := a.plan.measureBusiness(a.arms, caps, span)
		for _, view := range served {
			f := findingNamed(findings, view.Name)
			f.served = append(f.served, view)
		}
		if v := spanViews[span]; len(served) > 0 {
			views = append(views, report.View{Name: v.name, Partial: true, Note: v.note + " Differences of means allow for how long each unit was served.", Metrics: shown(served)})
		}
	}
	return views
}

// addFirstPredictions gives model metrics their view on each unit's first prediction,
// which no treatment can have caused, if a treatment seems to change the later ones.
func (a *Analyzer) addFirstPredictions(findings []*finding) []report.View {
	if a.plan.Paired || !slices.ContainsFunc(findings, func(f *finding) bool { return f.Kind == report.ModelKind }) {
		return nil
	}
	// With one prediction a unit, the two views are the same.
	if !slices.ContainsFunc(a.arms, func(a *arm) bool { return slices.ContainsFunc(a.tallies, func(t tally) bool { return t.served > 1 }) }) {
		return nil
	}
	signs := a.signsOfChangedRequests()
	if !slices.ContainsFunc(signs, func(sign string) bool { return sign != "" }) {
		return nil
	}
	arms := make([]*arm, len(a.arms))
	for i, whole := range a.arms {
		arms[i] = whole.firstPredictions()
	}
	first := a.plan.measureModel(arms, allMetrics)
	for _, view := range first {
		f := findingNamed(findings, view.Name)
		f.first = view
		for arm, sign := range signs {
			f.contrasts[arm].requestsDiffer = sign != ""
		}
	}
	note := strings.Join(slices.DeleteFunc(signs, func(sign string) bool { return sign == "" }), " ") +
		" A model that changes what its units ask, say by making them retry, is scored on other rows. For such a treatment, shipping needs both views"
	if a.plan.dated() {
		note += ", and rollback reads this one."
	} else {
		note += ". So does rollback, because a unit's first row may not be its earliest: give --date."
	}
	return []report.View{{Name: report.FirstPredictions, Note: note, Metrics: shown(first)}}
}

// labelledSample is a sample whose labels a model does not set out to change, as a ranker does its clicks.
type labelledSample interface{ label(row int) float64 }

// signsOfChangedRequests returns, by arm, a sentence on how its rows differ from the control's, or "".
func (a *Analyzer) signsOfChangedRequests() []string {
	measures := [][]imbalance{a.imbalances(predictionsAUnit, report.Figure, a.meanOf(tally.predictions))}
	if _, labelled := a.arms[0].sample.(labelledSample); labelled {
		measures = append(measures, a.imbalances("The share of labels that repeat the unit's previous one", report.Percent, a.ratioOfLabels(
			func(label, previous float64, first bool) (float64, float64) {
				return float64(oneIf(label != 0 && !first && label == previous)), float64(oneIf(label != 0))
			})))
		if a.plan.Task != experiments.Multiclass {
			measures = append(measures, a.imbalances("The mean label", report.Figure, a.ratioOfLabels(
				func(label, _ float64, _ bool) (float64, float64) { return label, 1 })))
		}
	}
	signs := make([]string, len(a.arms))
	for _, measure := range slices.Backward(measures) {
		for arm, i := range measure {
			if i.p < requestsDifferP {
				signs[arm] = i.text
			}
		}
	}
	return signs
}

// ratioOfLabels returns an arm's ratio of the parts that each label adds above and below the line.
func (a *Analyzer) ratioOfLabels(parts func(label, previous float64, first bool) (above, below float64)) func(int) metrics.Estimate {
	return func(arm int) metrics.Estimate {
		tallies, sample, row := a.arms[arm].tallies, a.arms[arm].sample.(labelledSample), 0
		above, below := make([]float64, len(tallies)), make([]float64, len(tallies))
		for unit, t := range tallies {
			previous := 0.0
			for i := range t.labelled {
				label := sample.label(row)
				up, down := parts(label, previous, i == 0)
				above[unit], below[unit], previous, row = above[unit]+up, below[unit]+down, label, row+1
			}
		}
		return metrics.Ratio(above, below, nil)
	}
}

// firstPredictions returns the arm's model rows with only each unit's first prediction.
func (a *arm) firstPredictions() *arm {
	var rows []int32
	tallies, next := make([]tally, len(a.tallies)), int32(0)
	for unit, t := range a.tallies {
		if counts := t.served > 0 && t.firstState != Pending; counts {
			tallies[unit] = tally{served: 1, counted: 1, labelled: oneIf(t.firstState == Labelled), positive: oneIf(t.firstPositive)}
		}
		if tallies[unit].labelled > 0 {
			rows = append(rows, next)
		}
		next += t.labelled
	}
	return &arm{tallies: tallies, sample: a.sample.pick(rows)}
}

func oneIf(b bool) int32 {
	if b {
		return 1
	}
	return 0
}
