package main

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/evenhand-ab/evenhand/bucketing"
	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/power"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// market runs an experiment with a design through the product's own decisions, and keeps the events of its one outcome.
type market struct {
	experiments.Experiment
	*rand.Rand
	decider *experiments.Decider
	now     time.Time
	units   [][]scan.Row
	extras  []scan.Extra
	// places finds a cluster among extras.
	places map[string]int32
}

// newMarket has a key of its own for each seed, and so draws of its own.
func newMarket(seed uint64, members string) *market {
	definition := must(strict.Definition(fmt.Appendf(nil, `{"key":"e%d","variants":[{"key":"control"},{"key":"treatment"}],%s}`, seed, members)))
	m := &market{
		Experiment: must(must(experiments.New(definition)).Start(start, start)), Rand: rand.New(rand.NewPCG(seed, 1)), now: start,
		extras: []scan.Extra{{}}, places: map[string]int32{},
	}
	m.decider = must(experiments.Compile(experiments.Snapshot{Experiments: []experiments.Entry{m.Entry()}}, func() time.Time { return m.now }))
	return m
}

func (m *market) newUnit() int {
	m.units = append(m.units, nil)
	return len(m.units) - 1
}

func (m *market) log(unit int, at time.Time, r scan.Row) {
	r.Key, r.Time, r.Received = uint64(len(m.units[unit])), at.UnixNano(), at.UnixNano()
	m.units[unit] = append(m.units[unit], r)
}

// treats is 1 or 0.
func (m *market) treats(unit, cluster string) float64 {
	d := m.decider.Decide(m.Key, unit, []eligibility.Attribute{eligibility.String("c", cluster)}, "")
	return float64(slices.IndexFunc(m.Variants, func(v experiments.Variant) bool { return v.Key == d.Variant }))
}

func (m *market) expose(unit int, cluster string) (treated float64) {
	if m.places[cluster] == 0 {
		m.places[cluster], m.extras = int32(len(m.extras)), append(m.extras, scan.Extra{Cluster: cluster})
	}
	treated = m.treats(fmt.Sprint(unit), cluster)
	m.log(unit, m.now, scan.Row{Stream: scan.Exposures, Variant: 1 + uint8(treated), Extra: m.places[cluster]})
	return treated
}

func (m *market) report(days int) *report.Report {
	return reportOn(m.Experiment, start.Add(time.Duration(days)*day), onlyTheVerdict, func(yield func(scan.Unit) bool) {
		for unit, rows := range m.units {
			yield(scan.Unit{Hash: uint64(unit), Rows: rows, Extras: m.extras})
		}
	})
}

// cities has equal arms of lognormal sizes, whose units come evenly over the days. A part of what sets a city apart shows before the start.
func cities(seed uint64, clusters int, size, effect float64, days int) *market {
	m := newMarket(seed, fmt.Sprintf(`"design":{"kind":"cluster","by":"c"},"metrics":[{"name":"y","kind":"sum","outcome":"y","cuped":"1d"}],
		"decision":{"primary":"y","min_days":0,"planned_units":%d}`, clusters))
	for name, inArm := 0, [2]int{}; inArm[0]+inArm[1] < clusters; name++ {
		city := fmt.Sprint(name)
		if arm := int(m.treats("u", city)); inArm[arm] < clusters/2 {
			inArm[arm]++
			before, own := m.NormFloat64(), m.NormFloat64()
			for range int(math.Ceil(size * math.Exp(m.NormFloat64()))) {
				unit := m.newUnit()
				m.now = start.Add(time.Duration(m.Int64N(int64(days) * int64(day))))
				m.log(unit, start.Add(-time.Hour), row(scan.FirstOutcome, 10+before))
				m.log(unit, m.now, row(scan.FirstOutcome, 10+effect*m.expose(unit, city)+0.8*before+0.6*own+3*m.NormFloat64()))
			}
		}
	}
	return m
}

func covers(i report.Interval, truth float64) bool { return i[0] <= truth && truth <= i[1] }

func clusterStudy(runs int) (results []result) {
	for i, clusters := range []int{20, 40, 100} {
		widths := make([][2]float64, runs)
		shares := tally(runs, func(seed uint64, hit func(string, bool)) {
			adjusted := comparison(cities(seed, clusters, 200, 0, 1).report(1), "y")
			raw := cmp.Or(adjusted.Unadjusted, &adjusted.Difference)
			hit("raw", raw.P < 0.05)
			hit("adjusted", adjusted.P < 0.05)
			widths[seed-1] = [2]float64{raw.CI[1] - raw.CI[0], adjusted.CI[1] - adjusted.CI[0]}
		})
		ratios := make([]float64, runs)
		for run, w := range widths {
			ratios[run] = w[1] / w[0]
		}
		slices.Sort(ratios)
		results = append(results,
			result{name: fmt.Sprintf("%d clusters: p < 0.05", clusters), measured: shares["raw"], promised: []float64{0.044, 0.045, 0.049}[i], beside: math.NaN()},
			result{name: "  adjusted", measured: shares["adjusted"], promised: 0.05, beside: 1 - ratios[runs/2]})
	}
	return results
}

// clusterVerdicts reads the same few clusters day after day.
func clusterVerdicts(runs int) (results []result) {
	shares := tally(runs, func(seed uint64, hit func(string, bool)) {
		m, decided := cities(seed, 40, 30, 0, 28), false
		for days := 1; days <= 28 && !decided; days++ {
			r := m.report(days)
			decided = shipped(r) || rolledBack(r)
		}
		hit("decided", decided)
	})
	results = append(results, result{name: "A/A on 40 clusters: a verdict on any of 28 days", measured: shares["decided"], promised: 0.05, bound: upper, beside: math.NaN()})
	for _, clusters := range []int{20, 40, 100} {
		effect, promised := plannedEffect(clusters)
		found := tally(runs, func(seed uint64, hit func(string, bool)) {
			c := comparison(cities(seed, clusters, 50, effect, 1).report(1), "y")
			hit("found", cmp.Or(c.Unadjusted, &c.Difference).CI[0] > 0)
		})
		results = append(results, result{name: fmt.Sprintf("%d clusters find the effect that analyzer power gives", clusters), measured: found["found"], promised: promised, bound: lower, beside: math.NaN()})
	}
	return results
}

// plannedEffect is for cities of the median size 50, unadjusted. A lognormal size has a CV of sqrt(e-1).
func plannedEffect(clusters int) (effect, chance float64) {
	numbers := power.Numbers{Mean: 10, SD: math.Sqrt(10), PerUnit: 50 * math.Sqrt(math.E), Correlation: 0.1, Clusters: &power.Clusters{SizeCV: math.Sqrt(math.E - 1)}}
	plan := must(power.Solve(must(numbers.Baseline()), power.Setting{Weights: []float64{1, 1}, Alpha: 0.05, Power: 0.8}, power.Question{Units: float64(clusters)})).Fixed
	return float64(plan.Effect), float64(plan.Power)
}

// regions has a request every ten minutes in each of four, and an effect that follows the variant 20 minutes late.
func regions(seed uint64, burnIn string, effect float64, days int) *market {
	m := newMarket(seed, fmt.Sprintf(`"design":{"kind":"switchback","by":"c","block":"2h","burn_in":%q},"metrics":[{"name":"y","kind":"mean","outcome":"y"}],
		"decision":{"primary":"y","min_days":0,"max_days":%d,"planned_units":%d}`, burnIn, days, 48*days))
	for region := range 4 {
		var treated []float64
		noise, unit := 0.0, 0
		for step := range days * 144 {
			if m.now = start.Add(time.Duration(10*step+5) * time.Minute); step%100 == 0 { // so units return in later blocks
				unit = m.newUnit()
			}
			treated, noise = append(treated, m.expose(unit, fmt.Sprint(region))), 0.9*noise+0.1*m.NormFloat64()
			y := float64(region) + math.Sin(float64(step)*math.Pi/72) + noise + 0.3*m.NormFloat64() + effect*treated[max(0, step-2)]
			m.log(unit, m.now, row(scan.FirstOutcome, y))
		}
	}
	return m
}

func switchbackStudy(runs int) (results []result) {
	for _, c := range []struct {
		name, burnIn string
		promised     float64
	}{{"a burn-in of 20 minutes", "20m", 0.948}, {"no burn-in", "0s", math.NaN()}} {
		estimates := make([]float64, runs)
		shares := tally(runs, func(seed uint64, hit func(string, bool)) {
			found := comparison(regions(seed, c.burnIn, 0.2, 14).report(14), "y")
			estimates[seed-1] = float64(found.Diff)
			hit("covers", covers(found.CI, 0.2))
		})
		results = append(results, result{name: c.name + ": the interval covers 20%", measured: shares["covers"], promised: c.promised, beside: stat.Mean(estimates, nil)})
	}
	shares := tally(runs, func(seed uint64, hit func(string, bool)) {
		m, decided := regions(seed, "20m", 0, 14), false
		for days := 1; days <= 14 && !decided; days++ {
			r := m.report(days)
			decided = shipped(r) || rolledBack(r)
		}
		hit("decided", decided)
	})
	return append(results, result{name: "A/A: a verdict on any of 14 days", measured: shares["decided"], promised: 0.05, bound: upper, beside: math.NaN()})
}

// searches shows ten of twenty items. Both rankers see relevance through the same noise, and each through some of its own.
// Unless they are interleaved, units are split between the rankers, and measured by clicks a request.
func searches(seed uint64, units int, interleaved, clicksFollowRelevance bool) *market {
	members := `"design":{"kind":"interleaving","outcome":"y"},"decision":{"min_days":0}`
	if !interleaved {
		members = `"metrics":[{"name":"clicks","kind":"count","outcome":"y"},{"name":"y","kind":"ratio","numerator":"clicks","denominator":"requests"}],"decision":{"primary":"y"}`
	}
	m := newMarket(seed, members)
	for range units {
		unit := m.newUnit()
		readiness, treated := distuv.Beta{Alpha: 2, Beta: 3, Src: m.Rand}.Rand(), m.expose(unit, "")
		for request := uint64(1); request == 1 || m.Float64() < 0.75; request++ {
			relevance, rankings := m.rank()
			shown, served := rankings[m.Variants[int(treated)].Key][:10], scan.Row{Stream: scan.Predictions, Variant: 1 + uint8(treated), Request: request}
			if interleaved {
				blend := must(m.decider.Interleave(m.Key, fmt.Sprint(unit), experiments.Rankings{Request: fmt.Sprint(request), ByVariant: rankings, Length: 10}, nil))
				extra := scan.Extra{Teams: event.OfBlend(&blend, "", "").Teams}
				for _, item := range blend.Items {
					extra.Items = append(extra.Items, uint64(bucketing.NewUnit(item)))
				}
				shown, served.Extra, m.extras = blend.Items, int32(len(m.extras)), append(m.extras, extra)
			}
			m.log(unit, start, served)
			for rank, item := range shown {
				appeal := 0.25
				if clicksFollowRelevance {
					appeal = sigmoid(1.5*relevance[item[0]-'a'] - 2)
				}
				if m.Float64() < readiness*appeal/float64(rank+1) {
					m.log(unit, start, scan.Row{Stream: scan.FirstOutcome, Request: request, Item: uint64(bucketing.NewUnit(item)), Value: 1})
				}
			}
		}
	}
	return m
}

func (m *market) rank() (relevance [20]float64, rankings map[string][]string) {
	var seen [20]float64
	for i := range relevance {
		relevance[i] = m.NormFloat64()
		seen[i] = relevance[i] + m.NormFloat64()
	}
	rankings = map[string][]string{}
	for arm, noise := range []float64{0.5, 0.1} {
		scores, items := seen, strings.Split("abcdefghijklmnopqrst", "")
		for i := range scores {
			scores[i] += noise * m.NormFloat64()
		}
		slices.SortFunc(items, func(a, b string) int { return cmp.Compare(scores[b[0]-'a'], scores[a[0]-'a']) })
		rankings[m.Variants[arm].Key] = items
	}
	return relevance, rankings
}

func interleavingStudy(runs int) []result {
	const units = 1000
	// These go by run.
	preferences, variances, lifts, liftVariances := make([]float64, runs), make([]float64, runs), make([]float64, runs), make([]float64, runs)
	shares := tally(runs, func(seed uint64, hit func(string, bool)) {
		none := searches(seed, units, true, false).report(1)
		hit("rejects", comparison(none, experiments.Preference).P < 0.05)
		hit("unhealthy", slices.ContainsFunc(none.Health, func(c report.Check) bool { return c.Status == report.Fail }))
		blended, split := comparison(searches(seed, units, true, true).report(1), experiments.Preference), comparison(searches(seed, units, false, true).report(1), "y")
		hit("covers", covers(blended.CI, 0.083))
		preferences[seed-1], variances[seed-1] = float64(blended.Diff), float64(blended.SE*blended.SE)
		lifts[seed-1], liftVariances[seed-1] = float64(split.Lift), math.Pow(float64(split.SE*split.Lift/split.Diff), 2)
	})
	need := func(effects, variances []float64) float64 {
		return stat.Mean(variances, nil) / math.Pow(stat.Mean(effects, nil), 2)
	}
	none := math.NaN()
	return []result{
		{name: "clicks that ignore relevance: p < 0.05", measured: shares["rejects"], promised: 0.05, beside: none},
		{name: "  a check fails", measured: shares["unhealthy"], promised: 0.001, bound: upper, beside: none},
		{name: "the interval covers a preference of 8.3%", measured: shares["covers"], promised: 0.95, beside: stat.Mean(preferences, nil)},
		{name: "units needed, as a share of an A/B test's; beside it, that test's lift", measured: need(preferences, variances) / need(lifts, liftVariances), promised: none, beside: stat.Mean(lifts, nil)},
	}
}
