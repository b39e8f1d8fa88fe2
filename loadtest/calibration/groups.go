package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// valuesOfAttributes has how many each of ten attributes has, or 0 for a number. Units have ten, and so do requests.
var valuesOfAttributes = []int{10, 2, 2, 3, 3, 4, 5, 6, 0, 0}

// gapFor is how far positives' normal scores lie above the negatives', for an AUC.
func gapFor(auc float64) float64 { return math.Sqrt2 * distuv.UnitNormal.Quantile(auc) }

// grouped has requests with 20 attributes, two to a unit, of which a tenth are positive.
type grouped struct {
	requests int
	// harm is what the treatment's AUC lacks for the requests whose first attribute is 0.
	harm float64
}

func drawAttributes(random *rand.Rand) (values []string) {
	for _, count := range valuesOfAttributes {
		if count == 0 {
			count = 500
		}
		values = append(values, strconv.Itoa(random.IntN(count)))
	}
	return values
}

func (g grouped) draw(seed uint64) (units []scan.Unit) {
	random := rand.New(rand.NewPCG(seed, 33))
	for unit := range g.requests / 2 {
		arm, at := random.IntN(2), start.UnixNano()+int64(entryDays*day)/int64(g.requests/2)*int64(unit)
		u := scan.Unit{Hash: random.Uint64(), Extras: []scan.Extra{{}, {Attributes: drawAttributes(random)}}}
		log := func(stream uint8, request uint64, value float64, extra int) {
			u.Rows = append(u.Rows, scan.Row{
				Stream: stream, Variant: uint8(arm + 1), Flags: event.HasValue, Key: uint64(len(u.Rows)),
				Request: request, Time: at, Value: value, Extra: int32(extra),
			})
		}
		log(scan.Exposures, 0, 0, 1)
		for request := uint64(1); request <= 2; request++ {
			attributes, auc, label := drawAttributes(random), 0.8, chance(random, 0.1)
			if arm == 1 && attributes[0] == "0" {
				auc -= g.harm
			}
			u.Extras = append(u.Extras, scan.Extra{Attributes: attributes})
			log(scan.Predictions, request, sigmoid(random.NormFloat64()+gapFor(auc)*label-2), len(u.Extras)-1)
			log(outcomes, request, label, 0)
		}
		units = append(units, u)
	}
	return units
}

// search is a report with by: ["*"], at the end of a day.
func search(units []scan.Unit, days int) *report.Report {
	e := started(0.5, `"model":{"label":{"outcome":"label"}},
		"decision":{"primary":"auc","guardrails":[{"metric":"brier","margin":0}]}`)
	all := plan.Breakdown{IsSearch: true}
	for _, of := range []string{"unit", "request"} {
		for i := range valuesOfAttributes {
			all.Attributes = append(all.Attributes,
				plan.Attribute{Name: fmt.Sprint(of, i), OfRequests: of == "request"})
		}
	}
	phase := must(plan.NewPhase(e, 1, start.Add(time.Duration(days)*day))).BrokenDownBy(all)
	live := analysis.Live{
		Phase: phase, Source: scan.Units(slices.Values(units)), DecidingOnly: true, SequenceOnly: true,
	}
	return must(live.Report(context.Background()))
}

func harmedGroups(runs int) []result {
	shares := tally(runs, func(seed uint64, hit func(string, bool)) {
		units, isNamed, isUneven := grouped{requests: 8000}.draw(seed), false, false
		for days := 1; days <= entryDays && !isNamed; days++ {
			r := search(units[:len(units)*days/entryDays], days)
			isNamed = r.Verdict.Harmed != nil
			isUneven = slices.ContainsFunc(r.Notes, func(note string) bool {
				return strings.HasPrefix(note, "The mix")
			})
		}
		hit("falsely", isNamed)
		hit("uneven", isUneven)

		r := search(grouped{100_000, 0.1}.draw(seed), entryDays)
		isIt := func(h report.HarmedGroup) bool {
			return h.Attribute == "request0" && h.Value == "0" && h.Metric == "auc"
		}
		hit("named", slices.ContainsFunc(r.Verdict.Harmed, isIt))
		hit("first", r.Segments[0].Attribute == "request0" && r.Segments[0].Value == "0")
	})
	row := func(name, key string, b bound, promised float64) result {
		return result{name: name, measured: shares[key], bound: b, promised: promised, beside: math.NaN()}
	}
	return []result{
		row("A/A, read on 28 days: a group is ever named", "falsely", upper, 0.05),
		row("The same: the last report says that a mix differs", "uneven", upper, 0.01),
		row("A tenth of 100,000 requests has an AUC that is 0.1 worse: it is named", "named", lower, 0.9),
		row("The same: it comes first in a search", "first", lower, 0.9),
	}
}
