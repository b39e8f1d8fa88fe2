package main

import (
	"cmp"
	"fmt"
	"math"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/power"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

type study struct {
	key, title, beside string
	run                func(runs int) []result
}

// otherSizes has the studies whose full size is not 2,000 runs.
var otherSizes = map[string]int{
	"truth-rows": 200, "truth-fresh": 200, "truth-sooner": 200, "truth-grave": 200, "truth-settling": 200,
	"truth-clean": 200, "thompson": 200, "watch-large": 200,
	"checks": 300,
	"sooner": 1000, "ratio": 1000, "cluster-verdicts": 1000, "switchback": 1000, "groups": 1000,
	"watch-small": 1000, "watch-fall": 1000, "lives-harm": 1000, "lives-gain": 1000,
	"readout": 20_000,
}

func (s study) fullSize() int { return cmp.Or(otherSizes[s.key], 2000) }

var studies = []study{
	{"false-positives", "A/A: p < 0.05 at one look", "rows as units", falsePositives},
	{"daily", "A/A: a ship or rollback verdict on any of 28 days", "p < 0.05 on any day", dailyLooks},
	{"coverage", "Planted effect: the 95% interval covers it", "rows as units", coverage},
	{"power", "Planted effect: it is found as often as analyzer power says", "", predictedPower},
	{"hybrid", "Planted effect: the hybrid ships it, with 1.15 times the units of one look", "one look", hybridPower},
	{"floor", "Hazards: skew and rare events", "", runHazards(floorHazards(), cupedHazard())},
	{"adjustment", "Default adjustment for history", "", runHazards(adjustmentHazards())},
	{"sooner", "Units for 80% power, read daily: the effect is found", "share of the usual units", unitsNeeded},
	{"rare-harm", "Hazards: a harm too rare for an interval", "", rareHarm},
	{"requests", "Hazards: bots and retries", "", runHazards(requestHazards())},
	{"quantiles", "Hazards: quantiles", "", runHazards(quantileHazards())},
	{"time", "Hazards: pauses and changes of split", "", runHazards(pauseHazards(), splitHazards())},
	{"weights", "Weights that change", "without the remedy", changedWeights},
	{"arms", "A/A with arms that the results drop or cut: it ships", "", changedArms},
	{"ratio", "The sample ratio fails, with 10% and then 50% in the treatment", "", ratioOverPeriods},
	{"checks", "A/A: a check every five minutes for 28 days ever finds harm", "p < 0.05 at any", frequentChecks},
	{"thompson", "Thompson sampling over five arms, as conversion drifts", "beside", thompson},
	{"links", "A/A with arms that link at different rates", "with the history of every link", unequalLinking},
	{"points", "Operating points: the 95% interval covers the truth", "mean estimate", covering(operatingPoints()...)},
	{"sampling", "Sampled labels and a judge: the 95% interval covers the truth", "mean estimate", covering(sampledLabels()...)},
	{"clusters", "A/A on clusters of unequal size", "narrower by", clusterStudy},
	{"cluster-verdicts", "Clusters: verdicts and power", "", clusterVerdicts},
	{"switchback", "A switchback whose effect comes 20 minutes late", "mean estimate", switchbackStudy},
	{"interleaving", "Interleaving, with 1,000 units", "mean estimate", interleavingStudy},
	{"groups", "Harmed groups among 20 attributes", "", harmedGroups},
	{"watch-small", "A steady year of watching: it is ever degraded", "any other sign", steadyYears(200)},
	{"watch-large", "A steady year of watching: it is ever degraded", "any other sign", steadyYears(2000)},
	{"watch-fall", "An AUC of 0.8 falls by a tenth: it is degraded within 10 days", "", falls},
	{"readout", "The Bayesian readout, after 50 past experiments", "in truth", readoutStudy},
	{"lives-none", "Whole lives with no effect: they end in ship or rollback", "ever invalid", livesWithNoEffect},
	{"lives-harm", "Whole lives with a guardrail harmed by twice its margin: they ship", "", livesWithHarm},
	{"lives-gain", "Whole lives with a gain of five final standard errors: they do not ship it", "", livesWithGain},
	{"truth-rows", "Each hazard alone: the truth contradicts the verdict", "the right verdict", runRows(hazardRows)},
	{"truth-fresh", "Ten more hazards: the truth contradicts the verdict", "the right verdict", runRows(freshRows)},
	{"truth-sooner", "History, triggers and shadows: a wrong verdict", "the right verdict", runRows(soonerRows)},
	{"truth-grave", "Grave harm, and a mere delay, while windows are open", "an alarm", runRows(graveRows)},
	{"truth-settling", "A primary with no window, and nothing amiss", "ends held", runRows(settlingRows)},
	{"truth-mixed", "Up to three hazards: the truth contradicts the verdict", "a true gain ships", mixedLives},
	{"truth-clean", "Clean lives with a gain sized for 80% power: they end held", "ships", runRows(cleanRows)},
}

// family is a world and the metrics to judge in it.
type family struct {
	// once reports on one run, by unit or with each row taken as a unit.
	once    func(seed uint64, rowsAsUnits bool) *report.Report
	metrics []string
}

// With 1,200 units, each arm has over 500 in every run.
func atOnce(w world, definition string) trial {
	return trial{world: w, definition: definition, treated: 0.5, units: 1200, days: 1}
}

var paymentsMetrics = []string{"auc", "average_precision", "ap_11point", "ap_interpolated", "precision", "recall", "f1", "order_value", "p95_latency"}

var families = []family{
	{atOnce(payments, paymentsDefinition).once, paymentsMetrics},
	{atOnce(classifying, fmt.Sprintf(modelDefinition, "multiclass", "")).once, []string{"accuracy", "balanced_accuracy", "macro_precision", "macro_f1"}},
	{atOnce(forecasting, fmt.Sprintf(modelDefinition, "regression", "")).once, []string{"rmse", "mae", "mape"}},
	{atOnce(searching, fmt.Sprintf(modelDefinition, "ranking", `,"window":"1s","default":0`)).once, []string{"precision@5", "recall@5", "ndcg@5", "map", "mrr"}},
	{embeddings, []string{"cosine_similarity", "euclidean_distance"}},
}

func comparison(r *report.Report, metric string) *report.Comparison {
	return r.Metric(metric).Comparisons["treatment"]
}

// judge measures how often something holds of each metric, by unit and by row.
func (f family) judge(runs int, promised float64, holds func(metric string, c *report.Comparison) bool) (results []result) {
	shares := tally(runs, func(seed uint64, hit func(string, bool)) {
		byUnit, byRow := f.once(seed, false), f.once(seed, true)
		for _, metric := range f.metrics {
			hit(metric, holds(metric, comparison(byUnit, metric)))
			hit("naive "+metric, holds(metric, comparison(byRow, metric)))
		}
	})
	for _, metric := range f.metrics {
		results = append(results, result{name: metric, measured: shares[metric], promised: promised, beside: shares["naive "+metric]})
	}
	return results
}

func falsePositives(runs int) (results []result) {
	for _, f := range families {
		results = append(results, f.judge(runs, 0.05, func(_ string, c *report.Comparison) bool { return c.P < 0.05 })...)
	}
	return results
}

// census is a trial so large that its estimates stand for the truth.
func (t trial) census(runs int) *report.Report {
	t.units = max(50*t.units, runs*t.units/5)
	return t.once(0, false)
}

func coverage(runs int) []result {
	t := atOnce(payments, paymentsDefinition)
	t.effect = 0.3
	truth := t.census(runs)
	return family{t.once, paymentsMetrics}.judge(runs, 0.95, func(metric string, c *report.Comparison) bool {
		diff := float64(comparison(truth, metric).Diff)
		return c.CI[0] <= diff && diff <= c.CI[1]
	})
}

// daily reads a trial's report every day, and says whether each thing ever happened.
func (t trial) daily(seed uint64, hit func(string, bool)) {
	e, units := t.experiment(), t.draw(seed, false)
	var shipped, rolledBack, significant bool
	for days := 1; days <= t.days; days++ {
		r := look(onlyTheVerdict, e, units, days)
		shipped, rolledBack = shipped || r.Verdict.Decision == report.Ship, rolledBack || r.Verdict.Decision == report.Rollback
		significant = significant || comparison(r, t.primary).P < 0.05
	}
	hit("ship", shipped)
	hit("verdict", shipped || rolledBack)
	hit("significant", significant)
}

func dailyLooks(runs int) (results []result) {
	for _, c := range []struct {
		name string
		trial
	}{
		{"auc", trial{world: payments, definition: paymentsDefinition, treated: 0.5, units: 1200, days: 28, primary: "auc"}},
		{"auc, sequential", trial{world: payments, definition: paymentsDefinition, treated: 0.5, units: 1200, days: 28, primary: "auc", method: experiments.Sequential}},
		{"skewed revenue, 90/10", trial{world: spending, definition: spendingDefinition, treated: 0.1, units: 10_000, days: 28, primary: "revenue"}},
	} {
		shares := tally(runs, c.daily)
		results = append(results, result{name: c.name, measured: shares["verdict"], promised: 0.05, bound: upper, beside: shares["significant"]})
	}
	return results
}

func predictedPower(runs int) (results []result) {
	predict := func(t trial, b power.Baseline, effect float64) power.Answer {
		b.UnitsPerDay = float64(t.units) / float64(t.days)
		setting := power.Setting{Weights: []float64{1 - t.treated, t.treated}, Alpha: 0.05, Power: 0.8, PlannedUnits: t.units}
		return must(power.Solve(b, setting, power.Question{Effect: effect, Units: float64(t.units)}))
	}
	add := func(name string, measured float64, predicted report.Number) {
		results = append(results, result{name: name, measured: measured, promised: float64(predicted), beside: math.NaN()})
	}
	once := func(name string, t trial, b power.Baseline, effect float64) {
		found := tally(runs, func(seed uint64, hit func(string, bool)) {
			hit("found", comparison(t.once(seed, false), t.primary).CI[0] > 0)
		})
		add(name, found["found"], predict(t, b, effect).Fixed.Power)
	}
	rate := must(power.Numbers{Rate: 0.1, PerUnit: 1}.Baseline())
	buying := trial{world: spending, definition: spendingDefinition, treated: 0.5, units: 4000, days: 1, effect: 0.025, primary: "bought"}
	once("a rate, from numbers", buying, rate, buying.effect)
	buying.days = 28
	add("a rate, hybrid", tally(runs, buying.daily)["ship"], predict(buying, rate, buying.effect).Hybrid.Power)
	buying.effect, buying.method = 0.036, experiments.Sequential
	add("a rate, sequential", tally(runs, buying.daily)["ship"], predict(buying, rate, buying.effect).Sequential.Power)

	screened := trial{world: screening(0.75), definition: paymentsDefinition, treated: 0.5, units: 3000, days: 1, effect: 0.05, primary: "auc"}
	once("an AUC, from numbers", screened, must(power.Numbers{AUC: 0.75, Prevalence: 0.2, PerUnit: 1}.Baseline()), screened.effect)

	paying := atOnce(payments, paymentsDefinition)
	paying.effect, paying.primary = 0.3, "auc"
	truth := paying.census(runs)
	once("a clustered AUC, from data", paying, must(power.Observed(truth, truth.Metric("auc"), 1)), float64(comparison(truth, "auc").Diff))
	return results
}
