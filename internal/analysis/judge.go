package analysis

import (
	"fmt"
	"math"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// examineJudge takes the mean of the judge's values, and how many of a table's predictions have none. It says whether the judge can be used.
func examineJudge(t accumulate.Table, mean accumulate.Judged[accumulate.Fit], lacking, all int) (r inference.Remarks, usable bool) {
	if lacking > 0 {
		r.Caution = fmt.Sprintf("has no value from the judge for %s of %s predictions", report.Count(lacking), report.Count(all))
	}
	if float64(lacking) > accumulate.MostLacking*float64(all) {
		r.Caution += ", so it rests on the labels alone"
		return r, false
	}
	if labelled := mean.JudgeOnLabelled.Estimate(); labelled.Units >= minUnitsForBalance && accumulate.SampleP(t, mean) < imbalanceP {
		r.Doubt = fmt.Sprintf("has labels that are no fair sample: the judge gives %s to all predictions, and %s to the labelled ones. Choose them at random, and give each its probability",
			report.Figure(mean.Judge.Value), report.Figure(labelled.Value))
		r.Caution = r.Doubt
	}
	return r, true
}

// withJudge has a judge correct those metrics of a model that have an influence. t is the arm's judgedTable.
func (s *study) withJudge(m model, t accumulate.Table) model {
	if t.Rows() == 0 {
		return m
	}
	own, byLabels := s.task.columns(), m.fit
	rows := accumulate.JudgedRows(t, own, s.plan.Task.HasThreshold)
	meanLabel := func(rows accumulate.Table) accumulate.Fit {
		return accumulate.Mean(rows, accumulate.Of(accumulate.Truth))
	}
	remarks, usable := examineJudge(t, accumulate.Judged[accumulate.Fit]{Judge: meanLabel(rows.Judge), JudgeOnLabelled: meanLabel(rows.JudgeOnLabelled)},
		t.Rows()-accumulate.ExtentOf(t, accumulate.Of(accumulate.Column(own))).Rows, t.Rows())
	models := s.task.models([]accumulate.Table{rows.Labels, rows.Judge, rows.JudgeOnLabelled})
	labels, judge, judgeOnLabelled := models(0), models(1), models(2)
	m.fit = func(metric known.Choice) accumulate.Fit {
		if !usable || metric.Traits.Has(known.Descriptive|known.Resampled) {
			return byLabels(metric).Remarked(remarks)
		}
		return accumulate.Corrected(t, accumulate.Judged[accumulate.Fit]{Labels: labels.fit(metric), Judge: judge.fit(metric), JudgeOnLabelled: judgeOnLabelled.fit(metric)}).Remarked(remarks)
	}
	return m
}

// The table of a Rated metric has rows of sums, by unit and day. Each begins with three sums, each followed by its
// weight.
const (
	labelsSum accumulate.Column = 2 * iota
	judgeSum
	judgeOnLabelledSum
)

// These count its requests: all, those with a label, and those whose label is 0 or 1.
const (
	requestsColumn = judgeOnLabelledSum + 2 + iota
	ratingsColumn
	zerosColumn
	onesColumn
	ratedColumns
)

func addUpRatings(sums []float64, rows []plan.Row) {
	clear(sums)
	add := func(c accumulate.Column, x, weight float64) {
		if !math.IsNaN(x + weight) {
			sums[c], sums[c+1] = sums[c]+weight*x, sums[c+1]+weight
		}
	}
	for _, r := range rows {
		weight := accumulate.Only(!math.IsNaN(r.Value), r.Probability.Weight())
		add(labelsSum, r.Value, weight)
		add(judgeSum, r.Judgement, 1)
		add(judgeOnLabelledSum, r.Judgement, weight)
		sums[requestsColumn]++
		sums[ratingsColumn] += accumulate.Indicator(!math.IsNaN(r.Value))
		sums[zerosColumn] += accumulate.Indicator(r.Value == 0)
		sums[onesColumn] += accumulate.Indicator(r.Value == 1)
	}
}

// onDaysWithLabels leaves out of some judged tables the days on which no arm has a label. Only labels can show how far
// a judge is off, and on those days it may have drifted.
func onDaysWithLabels(judged, labels []accumulate.Table, into *accumulate.Store) []accumulate.Table {
	allLabels, allJudged := accumulate.Concat(labels...), accumulate.Concat(judged...)
	labelsByDay := accumulate.Count(allLabels, dayColumn.in(allLabels))
	hasLabels := func(day int) bool { return day < len(labelsByDay) && labelsByDay[day] > 0 }
	lacking := 0
	for day, rows := range accumulate.Count(allJudged, dayColumn.in(allJudged)) {
		if !hasLabels(day) {
			lacking += rows
		}
	}
	if lacking == 0 || allLabels.Rows() == 0 {
		return judged
	}
	kept := make([]accumulate.Table, len(judged))
	for arm, t := range judged {
		pick := func(day float64) int { return int(accumulate.Indicator(hasLabels(int(day)))) - 1 }
		kept[arm] = accumulate.Split(t, into, 1, dayColumn.in(t), pick)[0]
	}
	return kept
}

// ratedMeans measures a Rated metric.
func (s *study) ratedMeans(arms arms, metric int) verdict.Measured {
	store := s.store.Scratch()
	defer store.Close()
	tables := onDaysWithLabels(arms.tables(ratedTable(metric)), arms.tables(rowsTable(metric)), store)
	fit := func(t accumulate.Table) accumulate.Fit { return ratedMean(t, s.plan.Metrics[metric].Judged) }
	return s.contrastTables(tables, fit)
}

// ratedMean is the mean label of all requests, of which a sample has one.
func ratedMean(t accumulate.Table, judged bool) accumulate.Fit {
	mean := func(c accumulate.Column) accumulate.Fit {
		sums := accumulate.Of(c).With(accumulate.Of(c+1), func(sum, weight float64) float64 { return accumulate.Only(weight > 0, sum) })
		return accumulate.Ratio(t, sums, accumulate.Of(c+1), "no request has a label yet")
	}
	ratings, zeros, misses := accumulate.Total(t, ratingsColumn), accumulate.Total(t, zerosColumn), math.Inf(1)
	if zeros+accumulate.Total(t, onesColumn) == ratings {
		misses = zeros
	}
	fits := accumulate.Judged[accumulate.Fit]{Labels: mean(labelsSum).WithEvents(inference.HitsAndMisses(ratings-zeros, misses, ratings)...).On(t)}
	if !judged {
		return fits.Labels
	}
	fits.Judge, fits.JudgeOnLabelled = mean(judgeSum), mean(judgeOnLabelledSum)
	requests := int(accumulate.Total(t, requestsColumn))
	remarks, usable := examineJudge(t, fits, requests-int(accumulate.Total(t, judgeSum+1)), requests)
	if !usable {
		return fits.Labels.Remarked(remarks)
	}
	return accumulate.Corrected(t, fits).Remarked(remarks)
}
