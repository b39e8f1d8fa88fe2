package main

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// spread is a metric in a life with no effect, as of its planned end.
type spread struct {
	value float64
	// control and treatment are the variances of an arm's value.
	control, treatment float64
}

func (s spread) se() float64 { return math.Sqrt(s.control + s.treatment) }

// pilot lives l out on other people, with none of its faults, to size its effects in standard errors.
func (l life) pilot() func(metric string) spread {
	l.people++
	l.happens = slices.DeleteFunc(slices.Clone(l.happens), func(thing string) bool { return thing != rampUp })
	r := l.lastReport()
	return func(metric string) spread {
		var units, perUnit, value float64
		values := r.Metric(metric).Values
		for _, v := range values {
			n := float64(v.Units)
			units, perUnit, value = units+n, perUnit+n*n*float64(v.SE*v.SE), value+n*float64(v.Value)
		}
		return spread{value / units, perUnit / units / float64(values["control"].Units), perUnit / units / float64(values["t1"].Units)}
	}
}

// gainOf returns the gain that is so many final standard errors. More buyers bring more variance with them.
func (l life) gainOf(errors float64, s spread) (gain float64) {
	if l.primary == "auc" {
		return min(errors*s.se(), 0.19)
	}
	for range 20 {
		gain = errors * math.Sqrt(s.control+(1+gain)*s.treatment) / s.value
	}
	return gain
}

// marginOf returns the relative margin that is so many final standard errors.
func marginOf(errors float64, s spread) float64 { return errors * s.se() / s.value }

// tallyLives gives the share of lives, of each kind, in which each named thing happened.
func tallyLives(runs int, names []string, draw func(seed uint64) life, happened func(life, ending) []bool) [][]result {
	shares := tally(runs, func(seed uint64, hit func(string, bool)) {
		l := draw(seed)
		end := l.run()
		things := happened(l, end)
		if *showFailures && slices.Contains(things, true) {
			fmt.Fprintf(os.Stderr, "seed %d (%s), day %d: %s. %s\n", seed, strings.Join(l.kinds()[1:], ", "), end.day, end.last.Verdict.Decision, end.last.Verdict.Reason)
		}
		for _, kind := range l.kinds() {
			hit(kind, true)
			for i, name := range names {
				hit(kind+"\x00"+name, things[i])
			}
		}
	})
	results := make([][]result, len(names))
	for _, kind := range slices.Sorted(maps.Keys(shares)) {
		for i, name := range names {
			if !strings.Contains(kind, "\x00") {
				results[i] = append(results[i], result{name: kind, runs: int(math.Round(shares[kind] * float64(runs))), measured: shares[kind+"\x00"+name] / shares[kind], beside: math.NaN()})
			}
		}
	}
	return results
}

// promise makes the row of all lives carry a promise, and puts it first. The other rows inform.
func promise(results []result, atMost float64) []result {
	for i := range results {
		results[i].promised = math.NaN()
	}
	i := slices.IndexFunc(results, func(r result) bool { return r.name == "all" })
	results[i].promised, results[i].bound = atMost, upper
	return slices.Concat(results[i:i+1], results[:i], results[i+1:])
}

func livesWithNoEffect(runs int) []result {
	tables := tallyLives(runs, []string{"verdict", "invalid"}, func(seed uint64) life {
		l := drawLife(seed, happenings...)
		// A guardrail can only stand in the way of a false ship, so half of the lives go without.
		if seed%2 == 0 {
			l.guardrail = ""
		} else {
			l.margin = marginOf(5, l.pilot()(l.guardrail))
		}
		return l
	}, func(_ life, end ending) []bool {
		return []bool{end.last.Verdict.Decision == report.Ship || end.last.Verdict.Decision == report.Rollback, end.everInvalid}
	})
	for i := range tables[0] {
		tables[0][i].beside = tables[1][i].measured
	}
	invalid := promise(tables[1], 0.02)[0]
	invalid.name = "all, ever invalid"
	return slices.Insert(promise(tables[0], 0.05), 1, invalid)
}

func livesWithHarm(runs int) []result {
	tables := tallyLives(runs, []string{"ship"}, func(seed uint64) life {
		l := drawLife(seed, happenings...)
		pilot, random := l.pilot(), rand.New(rand.NewPCG(seed, 6))
		l.gain, l.gaining = l.gainOf(8, pilot(l.primary)), func(arm int) bool { return arm > 0 }
		l.margin = min(marginOf(0.25+5*random.Float64(), pilot(l.guardrail)), 0.45)
		l.harm = 2 * l.margin
		return l
	}, func(_ life, end ending) []bool { return []bool{end.last.Verdict.Decision == report.Ship} })
	return promise(tables[0], 0.01)
}

func livesWithGain(runs int) []result {
	tables := tallyLives(runs, []string{"missed"}, func(seed uint64) life {
		l := drawLife(seed, rampUp, byResults)
		pilot := l.pilot()
		l.gain, l.gaining, l.margin = l.gainOf(5, pilot(l.primary)), func(arm int) bool { return arm == 1 }, marginOf(6, pilot(l.guardrail))
		return l
	}, func(_ life, end ending) []bool { return []bool{end.last.Verdict.Variant != "t1"} })
	return promise(tables[0], 0.1)
}
