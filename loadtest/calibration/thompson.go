package main

import (
	"math"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const fiveArms = `"variants":[{"key":"control"},{"key":"a"},{"key":"b"},{"key":"c"},{"key":"treatment"}],"sticky":true,` + bought +
	`,"decision":{"primary":"bought","method":"sequential"}`

// season runs 28 days of 2,000 units, as conversion drifts from 8% to 12%. It does as each report proposes, and hands it on.
func season(seed uint64, allocation string, gain float64, read func(*report.Report)) *town {
	t := newTown(seed, fiveArms+allocation)
	for days := 1; days <= 28; days++ {
		t.newcomers(2000, days, t.buys(func(arm int) float64 { return 0.08 + 0.04*float64(days-1)/27 + gain*float64(arm/4) }))
		r := t.report(days)
		if read(r); r.Thompson != nil && r.Thompson.Next != nil && days < 28 {
			t.reweight(days, r.Thompson.Next)
		}
	}
	return t
}

func missShare(r *report.Report) (share float64) {
	for _, c := range r.Metric("bought").Comparisons {
		if c.CI[0] > 0 || c.CI[1] < 0 {
			share += 1 / float64(len(r.Treatments()))
		}
	}
	return share
}

func thompson(runs int) []result {
	const sampling = `,"allocation":"thompson"`
	var misses, unweightedMisses, ofBest, ofBestIfEqual mean
	shares := tally(runs, func(seed uint64, hit func(string, bool)) {
		var last *report.Report
		everMisses := false
		t := season(seed, sampling, 0, func(r *report.Report) {
			for _, c := range r.Metric("bought").Comparisons {
				last, everMisses = r, everMisses || c.Signal != ""
			}
		})
		misses.add(missShare(last))
		unweightedMisses.add(missShare(t.unweighted(28)))
		hit("ever", everMisses)
		for allocation, share := range map[string]*mean{sampling: &ofBest, "": &ofBestIfEqual} {
			ships := false
			season(seed, allocation, 0.015, func(r *report.Report) { last, ships = r, ships || r.Verdict.Variant == "treatment" })
			share.add(float64(last.Variants[4].Units) / float64(last.Units()))
			hit("ships"+allocation, ships)
		}
	})
	return []result{
		{name: "A/A: a last one-look interval misses (beside: unweighted)", measured: misses.value(), promised: 0.055, beside: unweightedMisses.value()},
		{name: "A/A: any sequential interval ever misses", measured: shares["ever"], promised: 0.05, bound: upper, beside: math.NaN()},
		{name: "one arm 1.5 points better: its share of the units (beside: equal shares)", measured: ofBest.value(), promised: 0.54, beside: ofBestIfEqual.value()},
		{name: "the same: it ships", measured: shares["ships"+sampling], promised: 0.84, beside: shares["ships"]},
	}
}
