package analysis

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// firstPredictions takes model metrics on each unit's first prediction, which no treatment can have caused, for the
// treatments that seem to change the later ones.
func (f *facts) firstPredictions() (readings []reading) {
	signs := f.signsOfChangedRequests()
	if !slices.ContainsFunc(signs, func(sign string) bool { return sign != "" }) {
		return nil
	}
	store := f.store.Scratch()
	defer store.Close()
	arms := f.arms.only(labelledTable, judgedTable).split(store, 1, marksColumn, ofFirstPrediction.pick)[0]
	for i, whole := range f.arms {
		arms[i][unitsTable] = whole[unitsTable]
	}
	first := f.modelFindings(predictions{design: f.design, arms: arms, metrics: f.plan.ModelMetrics, firstOnly: true})
	for _, r := range forEachTreatment(first) {
		r.sign = signs[r.arm]
		r.isUnsure = !f.plan.Dated() // such a file may be sorted by score
		if r.sign != "" {
			readings = append(readings, r)
		}
	}
	return readings
}

// signsOfChangedRequests returns, by arm, a sentence on how its rows differ from the control's, or "".
func (f *facts) signsOfChangedRequests() []string {
	if len(f.plan.ModelMetrics) == 0 || !f.hasIndependentArms() {
		return nil
	}
	// With one prediction a unit, first predictions are all of them.
	if accumulate.ExtentOf(accumulate.Concat(f.arms.tables(unitsTable)...), accumulate.Of(servedColumn)).High <= 1 {
		return nil
	}
	measures := []imbalances{f.predictionsAUnit()}
	// A ranker sets out to change its labels, so they say nothing.
	// Nor does a sampled label follow the one before it.
	if label := f.plan.Task.Label; (label == known.Value || label == known.Class) && f.samples.all(ofLabels).With == 0 {
		measures = append(measures, f.imbalances("The share of labels that repeat the unit's previous one",
			report.Percent, ratioOf(repeatedLabelsColumn, nonZeroLabelsColumn)))
	}
	if f.plan.Task.Label == known.Value {
		measures = append(measures, f.meanLabels())
	}
	signs := make([]string, len(f.plan.Variants))
	for _, measure := range slices.Backward(measures) {
		for arm, i := range measure {
			if i.isSign() {
				signs[arm] = i.text
			}
		}
	}
	return signs
}

// labelMetric returns the metric, if it is a live one that needs labels and can decide.
func (p pair) labelMetric() (choice known.Choice, found bool) {
	if p.usual.Traits.Has(known.LabelFree) || !p.plan.IsLive() || !p.canDecide() {
		return choice, false
	}
	return p.plan.Task.Find(p.usual.Name)
}

func (p pair) rawGain() (*verdict.Finding, string) {
	choice, found := p.labelMetric()
	raw, isNormalised := rawGainOf(choice)
	if !found || !isNormalised {
		return nil, ""
	}
	gain := p.measureModelAs(p.usual, raw, p.arms)
	sign := p.imbalanceOf("The gain per request", report.Figure, p.plan.Variants[1],
		gain.Estimates[0], gain.Estimates[1])
	if !sign.isSign() {
		return nil, ""
	}
	return gain, sign.text
}

func (p pair) withLateLabels() (*verdict.Finding, string) {
	choice, found := p.labelMetric()
	if !found || accumulate.Concat(p.arms.tables(lateTable)...).Rows() == 0 {
		return nil, ""
	}
	store := p.store.Scratch()
	defer store.Close()
	late := p.arms.only(labelledTable).split(store, 1, marksColumn, withLateLabels.pick)[0]
	for i, whole := range p.arms {
		late[i][labelledTable] = accumulate.Concat(late[i][labelledTable], whole[lateTable])
	}
	effectOn := func(arms arms) *accumulate.Influence {
		modelOf := p.task.models(arms.tables(labelledTable))
		return effect(func(arm int) accumulate.Fit { return modelOf(arm).fit(choice) })
	}
	gap := effectOn(late).Minus(effectOn(p.arms))
	if !(gap.P() < signP) {
		return nil, ""
	}
	return p.measureAgain(p.usual, late), fmt.Sprintf("Late labels move the difference of %s in %s by %s.",
		p.plan.Variants[1].Key, p.usual.Name, report.Signed(gap.Value))
}

// labelledDays leaves out the days on which labels failed, so that their predictions took the default.
func (p pair) labelledDays() (*verdict.Finding, string) {
	_, found := p.labelMetric()
	if !found || p.plan.DefaultLabel == nil || p.plan.Task.Label != known.Value {
		return nil, ""
	}
	rows := accumulate.Concat(p.arms.tables(labelledTable)...)
	isOwn := accumulate.Of(accumulate.Truth).Map(func(label float64) float64 {
		return accumulate.Indicator(label != *p.plan.DefaultLabel)
	})
	days := dayColumn.in(rows)
	starved := starvedDays(accumulate.Count(rows, days), accumulate.CountWhere(rows, days, isOwn))
	if starved == nil {
		return nil, ""
	}
	store := p.store.Scratch()
	defer store.Close()
	pick := func(day float64) int { return -int(accumulate.Indicator(slices.Contains(starved, int(day)))) }
	rest := p.arms.only(p.tablesOf(p.usual)...).split(store, 1, dayColumn, pick)[0]
	return p.measureAgain(p.usual, rest), fmt.Sprintf(
		"The predictions of %s, from %s on, got under half as many labels as is usual.",
		report.Plural(len(starved), "day"), p.plan.Date(starved[0]))
}

// starvedDays lists those whose predictions surely have under half the labels that the median day's rate gives.
func starvedDays(predictions, labels accumulate.Counts) (days []int) {
	var rates []float64
	for day, own := range predictions {
		if own > 0 {
			rates = append(rates, float64(labels[day])/float64(own))
		}
	}
	slices.Sort(rates)
	for day, own := range predictions {
		half := float64(own) * rates[len(rates)/2] / 2
		if half > 0 && (distuv.Poisson{Lambda: half}).CDF(float64(labels[day])) < signP {
			days = append(days, day)
		}
	}
	return days
}

// equalTies gives the finer model as many ties as the other, whose scores may only have been rounded for the log.
func (p pair) equalTies() (*verdict.Finding, string) {
	// Paired models are told apart so finely that any coarse scale shows.
	const widestGap, widestPairedGap = 0.05, 0.001
	choice, found := p.labelMetric()
	if !found || choice.Name != "auc" && choice.Name != "average_precision" || p.plan.Judged {
		return nil, ""
	}
	tables := p.arms.tables(labelledTable)
	control := accumulate.TiesOf(tables[0], accumulate.Answer)
	treatment := accumulate.TiesOf(tables[1], accumulate.Answer)
	coarse := int(accumulate.Indicator(treatment.Chance > control.Chance))
	looksRounded := []accumulate.Ties{control, treatment}[coarse].LookRounded
	gap := math.Abs(treatment.Chance - control.Chance)
	if mayMislead := gap >= widestGap && looksRounded || gap >= widestPairedGap && p.IsPaired(); !mayMislead {
		return nil, ""
	}
	alike := p.arms.only(labelledTable)
	alike[1-coarse][labelledTable] = accumulate.Coarsened(tables[1-coarse], tables[coarse], accumulate.Answer)
	return p.measureAgain(p.usual, alike), fmt.Sprintf("The chance that two scores are equal is %s in %s and %s in %s.",
		report.Percent(control.Chance), p.plan.Variants[0].Key,
		report.Percent(treatment.Chance), p.plan.Variants[1].Key)
}
