package main

import (
	"context"
	"math"
	"sync"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const (
	ninetyTen = `"variants":[{"key":"control","weight":90},{"key":"treatment","weight":10}]`
	bought    = `"metrics":[{"name":"bought","kind":"conversion","outcome":"o"}]`
	spent     = `"metrics":[{"name":"spent","kind":"sum","outcome":"o"}],"decision":{"primary":"spent","max_treatments":3}`
)

var toEqual = map[string]float64{"treatment": 90}

// mean gathers a figure from runs that go side by side.
type mean struct {
	mu     sync.Mutex
	values []float64
}

func (m *mean) add(x float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.values = append(m.values, x)
}

func (m *mean) value() float64 { return stat.Mean(m.values, nil) }

func changedWeights(runs int) []result {
	var lift mean
	shares := tally(runs, func(seed uint64, hit func(string, bool)) {
		drifting := driftingModel(seed)
		hit("auc", comparison(drifting.report(2), "auc").P < 0.05)
		hit("unweighted auc", comparison(drifting.unweighted(2), "auc").P < 0.05)

		t := newTown(seed, ninetyTen+","+spent)
		visitAgainAndAgain(t, 10_000, 1.2, func() { t.reweight(1, toEqual) })
		c := comparison(t.report(2), "spent")
		lift.add(float64(c.Lift))
		hit("covers", c.LiftCI[0] < 0.2 && 0.2 < c.LiftCI[1])

		t = newTown(seed, `"variants":[{"key":"control"},{"key":"a"},{"key":"b"}],`+spent)
		visitAgainAndAgain(t, 10_000, 1, func() { t.reweight(1, map[string]float64{"b": 0}) }, func() { t.reweight(2, nil, experiments.Variant{Key: "treatment"}) })
		hit("reopened", comparison(t.report(3), "spent").P < 0.05)
		t.withoutNotes = true
		hit("unnoted", comparison(t.report(3), "spent").P < 0.05)
	})
	return []result{
		{name: "A/A on AUC, 10% then 50%, as prevalence and skill drift: p < 0.05", measured: shares["auc"], promised: 0.05, beside: shares["unweighted auc"]},
		{name: "no stickiness, 90/10 then 50/50: the mean lift", measured: lift.value(), promised: 0.2, beside: math.NaN()},
		{name: "the same: its interval covers 20%", measured: shares["covers"], promised: 0.95, beside: math.NaN()},
		{name: "A/A, an arm added a day after one was dropped: p < 0.05", measured: shares["reopened"], promised: 0.05, beside: shares["unnoted"]},
	}
}

func driftingModel(seed uint64) *town {
	t := newTown(seed, ninetyTen+`,"sticky":true,"model":{"label":{"outcome":"o"}},"decision":{"primary":"auc"}`)
	for days, period := range []struct{ prevalence, separation float64 }{{0.1, 1.6}, {0.3, 0.8}} {
		if days == 1 {
			t.reweight(1, toEqual)
		}
		t.newcomers(2000, days+1, func(int) (rows []scan.Row) {
			bias := 0.5 * t.random.NormFloat64()
			for request := range uint64(3) {
				label := row(outcomes, chance(t.random, period.prevalence))
				prediction := row(scan.Predictions, period.separation*label.Value+bias+t.random.NormFloat64())
				label.Request, prediction.Request = request+1, request+1
				rows = append(rows, prediction, label)
			}
			return rows
		})
	}
	return t
}

// visitAgainAndAgain gives each unit a daily rate of visits, each worth 1 in the control. A change comes after each day but the last.
func visitAgainAndAgain(t *town, units int, treatedWorth float64, changes ...func()) {
	rates := make([]float64, units)
	for i := range rates {
		t.newVisitor()
		rates[i] = t.random.ExpFloat64()
	}
	for days, change := range append(changes, func() {}) {
		for i, v := range t.visitors {
			if visits := (distuv.Poisson{Lambda: rates[i], Src: t.random}).Rand(); visits > 0 {
				t.visit(v, endOf(days).Add(day/2), func(arm int) []scan.Row {
					return []scan.Row{row(outcomes, visits*math.Pow(treatedWorth, float64(min(arm, 1))))}
				})
			}
		}
		change()
	}
}

// changedArms has an owner who drops any arm that looks worse by an error and a half.
func changedArms(runs int) []result {
	shares := tally(runs, func(seed uint64, hit func(string, bool)) {
		t := newTown(seed, `"variants":[{"key":"control"},{"key":"a"},{"key":"b"},{"key":"c"}],"sticky":true,`+bought+`,"decision":{"primary":"bought","max_treatments":4}`)
		for days := 1; days <= 28; days++ {
			t.newcomers(400, days, t.buys(func(int) float64 { return 0.2 }))
			r := t.report(days)
			if r.Verdict.Decision == report.Ship {
				hit("ship", true)
				break
			}
			for _, key := range r.Treatments() {
				if c := r.Metric("bought").Comparisons[key]; c.Diff < -1.5*c.SE {
					if e, err := reweighted(t.Experiment, experiments.Reweighting{Weights: map[string]float64{key: 0}}, endOf(days)); err == nil { // not the last
						t.adopt(e)
					}
				}
			}
			if days == 14 {
				t.reweight(days, nil, experiments.Variant{Key: "d"})
			}
		}
		hit("narrowed", shipsAfterNarrowing(seed))
	})
	return []result{
		{name: "four treatments, one added on day 15, losers dropped", measured: shares["ship"], promised: 0.02, bound: upper, beside: math.NaN()},
		{name: "a treatment that looks good is cut as far as keeps the final look", measured: shares["narrowed"], promised: 0.034, bound: upper, beside: math.NaN()},
	}
}

func shipsAfterNarrowing(seed uint64) bool {
	t := newTown(seed, `"variants":[{"key":"control"},{"key":"treatment"}],"sticky":true,`+bought+`,"decision":{"primary":"bought"}`)
	for days := 1; ; days++ {
		t.newcomers(200, days, t.buys(func(int) float64 { return 0.2 }))
		r := t.report(days)
		if days == 28 || r.Verdict.Decision == report.Ship {
			return r.Verdict.Decision == report.Ship
		}
		if c := comparison(r, "bought"); c.Diff > 1.5*c.SE {
			t.reweight(days, map[string]float64{"control": 85, "treatment": 15})
		}
	}
}

// ratioOverPeriods reads the check every day from the change on.
func ratioOverPeriods(runs int) []result {
	fails := func(seed uint64, loss float64, firstLook int) bool {
		t := newTown(seed, ninetyTen+`,"sticky":true`)
		for days := 1; days <= 28; days++ {
			t.newcomers(2000, days, func(int) []scan.Row { return nil })
			for _, v := range t.visitors[len(t.visitors)-2000:] {
				if v.rows[0].Variant == 2 && t.random.Float64() < loss {
					v.rows = nil
				}
			}
			if days >= firstLook && t.report(days).Check("sample_ratio").Status == report.Fail {
				return true
			}
			if days == 14 {
				t.reweight(days, toEqual)
			}
		}
		return false
	}
	shares := tally(runs, func(seed uint64, hit func(string, bool)) {
		hit("false", fails(seed, 0, 15))
		hit("caught", fails(seed, 0.1, 28))
	})
	return []result{
		{name: "no loss, on any day", measured: shares["false"], promised: 0.001, bound: upper, beside: math.NaN()},
		{name: "the treatment loses 10% of its units, on the last day", measured: shares["caught"], promised: 1, beside: math.NaN()},
	}
}

// frequentChecks looks every five minutes, but passes over the checks that have no new unit to read.
func frequentChecks(runs int) []result {
	const checks, units = 28 * 24 * 12, 1500
	shares := tally(runs, func(seed uint64, hit func(string, bool)) {
		t := newTown(seed, `"variants":[{"key":"control"},{"key":"treatment"}],`+bought+`,"decision":{"primary":"bought","method":"sequential","planned_units":500,"check_every":"5m"}`)
		harm, significant := false, false
		for check := 0; check < checks && !harm; check++ {
			arrivals, now := int(distuv.Poisson{Lambda: float64(units) / checks, Src: t.random}.Rand()), start.Add(time.Duration(check)*5*time.Minute)
			for range arrivals {
				t.visit(t.newVisitor(), now, t.buys(func(int) float64 { return 0.3 }))
			}
			if arrivals > 0 {
				phase := must(plan.NewPhase(t.Experiment, 1, now.Add(5*time.Minute))).ForVerdictOnly()
				r := must(analysis.Live{Phase: phase, Source: scan.Units(t.units), DecidingOnly: true, SequenceOnly: true}.Report(context.Background()))
				c := comparison(r, "bought")
				harm, significant = len(r.Harmful()) > 0, significant || c.P < 0.05 && c.Diff < 0
			}
		}
		hit("harm", harm)
		hit("significant", significant)
	})
	return []result{{name: "a rate, with all of alpha on the sequence", measured: shares["harm"], promised: 0.025, bound: upper, beside: shares["significant"]}}
}
