package main

import (
	"context"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const daysBeforeRollout = 14

// rollout is a scan.Source of a model's days: those of its experiment, and then those that are watched.
type rollout struct {
	scan.Units
	// requests is their number on a mean day. The AUC falls by a tenth on the day fallsOn, if that is not 0.
	requests, fallsOn int
	random            *rand.Rand
	days              [][]scan.Unit
}

// addDay draws the next. A weekend has fewer requests, more positives, higher scores and a slightly lower AUC, so that
// a week has a tenth of positives and an AUC of about 0.8.
func (r *rollout) addDay() {
	number := len(r.days)
	requests, prevalence, auc, shift := 1.12*float64(r.requests), 0.09, 0.803, 0.0
	if number%7 >= 5 {
		requests, prevalence, auc, shift = 0.7*float64(r.requests), 0.14, 0.78, 0.2
	}
	if r.fallsOn > 0 && number >= r.fallsOn {
		auc *= 0.9
	}
	var units []scan.Unit
	at := start.Add(time.Duration(number)*day + time.Hour).UnixNano()
	for range int(requests) / 2 {
		rows := []scan.Row{{Variant: 1, Time: at}} // a watch reads one variant
		for request := uint64(1); request <= 2; request++ {
			label := chance(r.random, prevalence)
			row := scan.Row{Variant: 1, Flags: event.HasValue, Key: request, Request: request, Time: at}
			row.Stream, row.Value = scan.Predictions, sigmoid(r.random.NormFloat64()+gapFor(auc)*label+shift-2)
			rows = append(rows, row)
			row.Stream, row.Value = outcomes, label
			rows = append(rows, row)
		}
		units = append(units, scan.Unit{Hash: r.random.Uint64(), Rows: rows, Extras: extras})
	}
	r.days = append(r.days, units)
}

func (r *rollout) daysOf(q scan.Query) (from, until int) {
	first := scan.Day(start.UnixNano())
	return scan.Day(q.From) - first, scan.Day(q.AsOf) - first
}

// Scan implements scan.Source, with the days that a query counts.
func (r *rollout) Scan(_ context.Context, q scan.Query, read func(int, iter.Seq[scan.Unit])) (scan.Ownership, error) {
	from, until := r.daysOf(q)
	read(0, func(yield func(scan.Unit) bool) {
		for _, units := range r.days[from:until] {
			for _, u := range units {
				if len(q.Outcomes) == 0 {
					u.Rows = []scan.Row{u.Rows[0], u.Rows[1], u.Rows[3]}
				}
				yield(u)
			}
		}
	})
	return scan.Ownership{}, nil
}

// Feeds implements scan.Source.
func (r *rollout) Feeds(_ context.Context, q scan.Query) ([]scan.Feed, error) {
	feeds := make([]scan.Feed, len(q.Outcomes))
	from, until := r.daysOf(q)
	for i := range feeds {
		for number := from; number < until; number++ {
			feeds[i].AddOn(scan.Day(start.UnixNano())+number, 2*len(r.days[number]))
			feeds[i].SinceStart += 2 * len(r.days[number])
		}
	}
	return feeds, nil
}

// watch reads the rollout on each of so many days. It returns the first with a degraded verdict, counted from the
// start, and whether drift was announced until then. That day is 0 if there is none.
func (r *rollout) watch(seed uint64, days int) (degradedOn int, hasDrifted bool) {
	r.random = rand.New(rand.NewPCG(seed, 34))
	e := started(0.5, `"model":{"label":{"outcome":"label"}},"decision":{"primary":"auc"}`)
	e = must(e.StopAndWatch("treatment", experiments.Watching{}, time.Time{}, start.Add(daysBeforeRollout*day)))
	var earlier *report.Watch
	for len(r.days) < daysBeforeRollout+days {
		r.addDay()
		if len(r.days) <= daysBeforeRollout {
			continue
		}
		phase := must(plan.NewPhase(e, 2, start.Add(time.Duration(len(r.days))*day)))
		live := analysis.Live{Phase: phase, Source: r, EarlierWatch: earlier, DecidingOnly: true}
		made := must(live.Report(context.Background()))
		earlier = made.Watch
		hasDrifted = hasDrifted || made.Verdict.Signs != nil
		if made.Verdict.Decision == report.Degraded {
			return len(r.days), hasDrifted
		}
	}
	return 0, hasDrifted
}

func steadyYears(requests int) func(runs int) []result {
	return func(runs int) []result {
		shares := tally(runs, func(seed uint64, hit func(string, bool)) {
			degradedOn, hasDrifted := (&rollout{requests: requests}).watch(seed, 365)
			hit("degraded", degradedOn > 0)
			hit("sign", hasDrifted)
		})
		name := fmt.Sprintf("%d labelled requests a day", requests)
		return []result{{
			name: name, measured: shares["degraded"], bound: upper, promised: 0.02, beside: shares["sign"],
		}}
	}
}

// falls has the AUC fall on any of the watch's first 14 days.
func falls(runs int) []result {
	const within = 10
	shares := tally(runs, func(seed uint64, hit func(string, bool)) {
		r := &rollout{requests: 2000, fallsOn: daysBeforeRollout + int(seed%14)}
		degradedOn, _ := r.watch(seed, r.fallsOn-daysBeforeRollout+within)
		hit("found", degradedOn > r.fallsOn)
	})
	return []result{{
		name: "2000 labelled requests a day", measured: shares["found"], bound: lower, promised: 0.95,
		beside: math.NaN(),
	}}
}
