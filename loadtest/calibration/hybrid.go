package main

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

// pausing has 20,000 units served for 7 days, paused for 14 and served for one more, which brings the final look.
// Each buys on one day in ten. While it is served, the treatment changes the amount by lift; refunded undoes that a week later.
func pausing(lift float64, refunded bool) func(seed uint64) *report.Report {
	on := func(days int) time.Time { return start.Add(time.Duration(days) * day) }
	e := must(experiments.New(must(strict.Definition([]byte(`{"key":"e","variants":[{"key":"control"},{"key":"treatment"}],
		"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase"}],"decision":{"primary":"revenue","max_days":8}}`)))))
	e = must(must(must(e.Start(start, start)).Pause(on(7))).Start(time.Time{}, on(21)))
	return func(seed uint64) *report.Report {
		random := rand.New(rand.NewPCG(seed, 1))
		var rows []scan.Row
		spend := func(days int, amount float64) {
			rows = append(rows, scan.Row{Stream: scan.FirstOutcome, Key: uint64(len(rows)), Time: on(days).UnixNano(), Value: amount})
		}
		return reportOn(e, on(22), onlyTheVerdict, func(yield func(scan.Unit) bool) {
			for unit := range uint64(20_000) {
				arm := random.IntN(2)
				rows = append(rows[:0], scan.Row{Variant: uint8(arm + 1), Time: start.UnixNano()})
				for days := range 22 {
					if random.IntN(10) > 0 {
						continue
					}
					amount, more := math.Exp(random.NormFloat64()), 0.0
					if days < 7 || days == 21 {
						more = amount * lift * float64(arm)
					}
					if spend(days, amount+more); refunded && more > 0 {
						spend(days+7, -more)
					}
				}
				yield(scan.Unit{Hash: unit, Rows: rows, Extras: extras})
			}
		})
	}
}

func pauseHazards() []hazard {
	return []hazard{
		{"A/A with a long pause", pausing(0, false), []outcome{{"ship", upper, 0.006, shipped}, {"rollback", upper, 0.038, rolledBack}}},
		{"A loss of 10% while served", pausing(-0.1, false), []outcome{{"rollback", lower, 0.95, rolledBack}}},
		{"A gain of 10% that refunds undo in the pause", pausing(0.1, true), []outcome{{"ship", upper, 0.04, shipped}}},
	}
}

// hybridPower gives the hybrid method 1.15 times the units at which one look has 80% power.
func hybridPower(runs int) (results []result) {
	const moreBuyers = 0.06
	// The amounts of spending are log-normal, with μ = 3 and σ = 1.5.
	mean, meanSquare := math.Exp(3+1.125), math.Exp(6+4.5)
	revenueVariance := func(effect float64) float64 {
		buyers := 0.1 + effect/mean
		return buyers*meanSquare - buyers*buyers*mean*mean
	}
	for _, c := range []struct {
		trial
		variance func(float64) float64
		diff     float64
	}{
		{trial{world: screening(0.75), definition: paymentsDefinition, effect: 0.05, primary: "auc"}, metrics.AUCVariance(0.75, 0.2), 0.05},
		{trial{world: spending, definition: spendingDefinition, effect: moreBuyers, primary: "revenue"}, revenueVariance, moreBuyers * mean},
	} {
		units := metrics.Design{Variance: c.variance, ControlShare: 0.5, Alpha: 0.05}.Units(c.diff, 0.8)
		once, daily := c.trial, c.trial
		once.treated, once.days, once.units = 0.5, 1, int(units)
		daily.treated, daily.days, daily.units = 0.5, 28, int(1.15*units)
		shares := tally(runs, func(seed uint64, hit func(string, bool)) {
			daily.daily(seed, hit)
			hit("once", comparison(once.once(seed, false), c.primary).CI[0] > 0)
		})
		results = append(results, result{name: c.primary, measured: shares["ship"], promised: 0.8, bound: lower, beside: shares["once"]})
	}
	return results
}
