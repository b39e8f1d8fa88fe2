package analysis

import (
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// requestsDifferP is lower than a health check's, because a false alarm costs only some power.
const requestsDifferP = 0.01

// spanViews describes the views over a part of each unit's time.
var spanViews = [...]struct{ name, note string }{
	plan.ServedTime: {report.ServedTime,
		"A pause or a lower traffic kept units from their variant for a while, which dilutes any effect. These values leave that time out. " +
			"Harm here rolls back, and shipping needs its conditions here too."},
	plan.SurelyServedTime: {report.SurelyServedTime,
		"Units may have gone on without their variant, after a stop, an edit of the rule or the growth of a holdout, which dilutes any effect. These values end there. " +
			"Harm here rolls back, and a guardrail with enough events must hold here too."},
}

// addServedTime gives findings their views over served time, where the plan has them.
func (s *study) addServedTime(findings verdict.Findings) (views []report.View) {
	for _, span := range []plan.Span{plan.ServedTime, plan.SurelyServedTime} {
		served := s.businessFindings(s.arms, s.wantedMetrics(span))
		for _, view := range served {
			f := findings.Named(view.Name)
			f.OverServedTime = append(f.OverServedTime, view)
		}
		if v := spanViews[span]; len(served) > 0 {
			views = append(views, report.View{Name: v.name, Partial: true, Note: v.note + " Differences of means allow for how long each unit was served.", Metrics: served.Shown()})
		}
	}
	return views
}

// addFirstPredictions gives model metrics their view on each unit's first prediction,
// which no treatment can have caused, if a treatment seems to change the later ones.
func (s *study) addFirstPredictions(findings verdict.Findings, signs []string) []report.View {
	if !slices.ContainsFunc(signs, func(sign string) bool { return sign != "" }) {
		return nil
	}
	store := s.store.Scratch()
	defer store.Close()
	arms := s.arms.only(labelledTable, judgedTable).split(store, 1, isFirstColumn, func(isFirst float64) int { return int(isFirst) - 1 })[0]
	for i, whole := range s.arms {
		arms[i][unitsTable] = whole[unitsTable]
	}
	first := s.modelFindings(predictions{design: s.design, arms: arms, metrics: s.plan.ModelMetrics, firstOnly: true})
	for _, view := range first {
		f := findings.Named(view.Name)
		f.OverFirstPredictions = view
		for arm, sign := range signs {
			f.Results[arm].RequestsDiffer = sign != ""
		}
	}
	note := strings.Join(slices.DeleteFunc(signs, func(sign string) bool { return sign == "" }), " ") +
		" A model that changes what its units ask, say by making them retry, is scored on other rows. For such a treatment, shipping needs both views"
	if s.plan.Dated() {
		note += ", and rollback reads this one."
	} else {
		note += ". So does rollback, because a unit's first row may not be its earliest: give --date."
	}
	return []report.View{{Name: report.FirstPredictions, Note: note, Metrics: first.Shown()}}
}

// signsOfChangedRequests returns, by arm, a sentence on how its rows differ from the control's, or "".
func (s *study) signsOfChangedRequests() []string {
	// With one prediction a unit, first predictions are all of them.
	if len(s.plan.ModelMetrics) == 0 || accumulate.ExtentOf(accumulate.Concat(s.arms.tables(unitsTable)...), accumulate.Of(servedColumn)).High <= 1 {
		return nil
	}
	ratio := func(above, below accumulate.Column) func(arm) accumulate.Fit {
		return func(a arm) accumulate.Fit {
			return accumulate.Ratio(a[unitsTable], accumulate.Of(above), accumulate.Of(below), "")
		}
	}
	measures := []imbalances{s.predictionsAUnit()}
	// A ranker sets out to change its labels, so they say nothing.
	// Nor does a sampled label follow the one before it.
	if label := s.plan.Task.Label; (label == known.Value || label == known.Class) && s.samples.all(ofLabels).With == 0 {
		measures = append(measures, s.imbalances("The share of labels that repeat the unit's previous one", report.Percent, ratio(repeatedLabelsColumn, nonZeroLabelsColumn)))
	}
	if s.plan.Task.Label == known.Value {
		measures = append(measures, s.imbalances("The mean label", report.Figure, ratio(labelSumColumn, labelledColumn)))
	}
	signs := make([]string, len(s.plan.Variants))
	for _, measure := range slices.Backward(measures) {
		for arm, i := range measure {
			if i.p < requestsDifferP {
				signs[arm] = i.text
			}
		}
	}
	return signs
}
