package main

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// shoppers enter evenly over some days. Most seldom buy and a few often do, from 92 days before their exposure until
// 28 days after it. The treatment has a share of them, and lifts their amounts.
type shoppers struct {
	units, days   int
	treated, lift float64
	// keepHabits is the share whose rate of buying is the same after the exposure as before.
	keepHabits float64
}

func (s shoppers) draw(seed uint64) (units [][]scan.Row) {
	random := rand.New(rand.NewPCG(seed, 31))
	purchasesADay := distuv.Gamma{Alpha: 0.3, Beta: 50, Src: random}
	for range s.units {
		arm, exposed := chance(random, s.treated), start.UnixNano()+random.Int64N(int64(s.days)*int64(day))
		rows := []scan.Row{{Variant: uint8(arm + 1), Time: exposed}}
		rate, usual := purchasesADay.Rand(), math.Exp(3+0.6*random.NormFloat64())
		buy := func(from, until, lift float64) {
			for days := from + random.ExpFloat64()/rate; days < until; days += random.ExpFloat64() / rate {
				rows = append(rows, scan.Row{
					Stream: outcomes, Key: uint64(len(rows)), Time: exposed + int64(days*float64(day)),
					Value: usual * math.Exp(0.4*random.NormFloat64()) * (1 + lift),
				})
			}
		}
		buy(-92, 0, 0)
		if random.Float64() >= s.keepHabits {
			rate = purchasesADay.Rand()
		}
		buy(0, 28, s.lift*arm)
		units = append(units, rows)
	}
	return units
}

// started starts an experiment on a control and a treatment, with some further members.
func started(treated float64, members string) experiments.Experiment {
	definition := must(strict.Definition(fmt.Appendf(nil,
		`{"key":"e","variants":[{"key":"control","weight":%g},{"key":"treatment","weight":%g}],%s}`,
		1-treated, treated, members)))
	return must(must(experiments.New(definition)).Start(start, start))
}

// regulars has 6,000 shoppers enter over two weeks, with default settings.
func regulars(primary string, treated, lift float64) func(seed uint64) *report.Report {
	e := started(treated, `"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase","window":"28d"},
		{"name":"amount","kind":"mean","outcome":"purchase","window":"28d"}],
		"decision":{"max_days":14,"primary":"`+primary+`"}`)
	return func(seed uint64) *report.Report {
		return look(onlyTheVerdict, e, shoppers{6000, 14, treated, lift, 1}.draw(seed), 42)
	}
}

func adjustmentHazards() (hazards []hazard) {
	const lift = 0.2
	for _, metric := range []string{"revenue", "amount"} {
		isAdjusted := func(r *report.Report) bool { return r.Metric(metric).IsAdjusted() }
		differs := func(r *report.Report) bool { return comparison(r, metric).P < 0.05 }
		differsAsMeasured := func(r *report.Report) bool {
			c := comparison(r, metric)
			return cmp.Or(c.Unadjusted, &c.Difference).P < 0.05
		}
		isDecided := func(r *report.Report) bool { return shipped(r) || rolledBack(r) }
		errs := []outcome{
			{"it is adjusted", lower, 0.99, isAdjusted}, {"p < 0.05", upper, 0.05, differs},
			{"unadjusted, p < 0.05", upper, 0.05, differsAsMeasured}, {"a verdict", upper, 0.05, isDecided},
		}
		covers := func(r *report.Report) bool {
			interval := comparison(r, metric).LiftCI
			return interval[0] <= lift && lift <= interval[1]
		}
		hazards = append(hazards,
			hazard{"A/A on " + metric + ", 50/50", regulars(metric, 0.5, 0), errs},
			hazard{"A/A on " + metric + ", 90/10", regulars(metric, 0.1, 0), errs[1:]},
			hazard{"A lift of 20% in " + metric, regulars(metric, 0.5, lift),
				[]outcome{{"its interval covers", exact, 0.95, covers}}})
	}
	return hazards
}
