package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// way is one way to find an effect, with the units that gave it about 80% power in a search by hand.
type way struct {
	name  string
	units int
	// members is of the definition, but for its decision. isUsual has the sequential method decide alone.
	members, primary string
	isUsual          bool
	draw             func(units int, seed uint64) [][]scan.Row
	// window is the metric's, in days. The units enter over 28 more.
	window int
}

const entryDays = 28

// likeCDNOW has a history leave as much of the variance of 28 days' revenue as it does among CDNOW's customers.
func likeCDNOW(units int, seed uint64) [][]scan.Row {
	return shoppers{units, entryDays, 0.5, 0.3, 0.92}.draw(seed)
}

// payers has units make five payments on average, within a day. Two models score each, and block from 0.5 on.
// They disagree on about 11%.
type payers struct {
	treated float64
	// gap is how far the treatment sets fraud apart, where the control has 1.6.
	gap float64
	// logsProfit has a payment that is let through bring 1, or lose 3 if it is fraud.
	logsProfit bool
}

func (s payers) draw(units int, seed uint64) (all [][]scan.Row) {
	const prevalence = 0.24
	random := rand.New(rand.NewPCG(seed, 32))
	for range units {
		arm, at := int(chance(random, s.treated)), start.UnixNano()+random.Int64N(int64(entryDays*day))
		rows := []scan.Row{{Variant: uint8(arm + 1), Time: at}}
		for request := uint64(1); request == 1 || random.Float64() < 0.8; request++ {
			log := func(stream uint8, flags event.Flags, variant int, value float64) {
				rows = append(rows, scan.Row{
					Stream: stream, Variant: uint8(variant + 1), Flags: event.HasValue | flags,
					Key: uint64(len(rows)), Request: request, Time: at, Value: value,
				})
			}
			fraud, shared := chance(random, prevalence), 0.92*random.NormFloat64()
			var scores [2]float64
			for model, gap := range []float64{1.6, s.gap} {
				scores[model] = sigmoid(gap*(fraud-prevalence) + shared + 0.39*random.NormFloat64() - 0.7)
				log(scan.Predictions, event.Shadow.If(model != arm), model, scores[model])
			}
			log(outcomes, 0, arm, fraud)
			if s.logsProfit {
				log(outcomes+1, 0, arm, (1-4*fraud)*(1-math.Round(scores[arm])))
			}
			at += int64(day) / 100
		}
		all = append(all, rows)
	}
	return all
}

// ways has each world's usual practice first: a sequential test alone, with seven days of history.
func ways() []way {
	const model = `"model":{"label":{"outcome":"label"}}`
	revenue := func(more string) string {
		return `"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase","window":"28d"` + more + `}]`
	}
	paid := func(more string) string {
		return model + `,"metrics":[{"name":"profit","kind":"sum","outcome":"paid","window":"1d"` + more + `}]`
	}
	const usual, trigger = `,"cuped":"7d"`, `,"trigger":"disagreement"`
	const shadow = `,"design":{"kind":"shadow"}`
	profit := payers{0.5, 1.8, true}.draw
	return []way{
		{"Revenue, the usual way", 12_000, revenue(usual), "revenue", true, likeCDNOW, 28},
		{"Revenue, with default settings", 6300, revenue(""), "revenue", false, likeCDNOW, 28},
		{"Profit, the usual way", 10_100, paid(usual), "profit", true, profit, 1},
		{"Profit, with a trigger by unit", 2850, paid(trigger), "profit", false, profit, 1},
		{"Profit, with a trigger by request", 800, paid(trigger + `,"by":"request"`), "profit", false, profit, 1},
		{"AUC, the usual way", 5800, model, "auc", true, payers{0.5, 1.72, false}.draw, 0},
		{"AUC, in a shadow test", 380, model + shadow, "auc", false, payers{0, 1.72, false}.draw, 0},
	}
}

// finds reads an experiment daily, and reports whether its first verdict is for the treatment.
func (w way) finds(seed uint64) bool {
	decision := fmt.Sprintf(`"primary":%q`, w.primary)
	if w.isUsual { // tuned to its last day, which is the best that it can do
		decision += fmt.Sprintf(`,"method":"sequential","planned_units":%d`, w.units)
	}
	e, units := started(0.5, w.members+`,"decision":{`+decision+`}`), w.draw(w.units, seed)
	var end ending
	for days := *e.Decision.MinDays; days <= entryDays; days++ {
		end.last = look(onlyTheVerdict, e, units, w.window+days)
		if end.isDecided() {
			break
		}
	}
	return fate{ending: end}.ships()
}

func unitsNeeded(runs int) (results []result) {
	var usual way
	for _, w := range ways() {
		r := result{name: fmt.Sprintf("%s: %d units", w.name, w.units), bound: lower, promised: 0.8, beside: math.NaN()}
		if w.isUsual {
			usual = w
			r.bound = upper
		} else {
			r.beside = float64(w.units) / float64(usual.units)
		}
		if isAskedFor(*onlySeed, w.name) {
			r.measured = tally(runs, func(seed uint64, hit func(string, bool)) { hit("found", w.finds(seed)) })["found"]
			results = append(results, r)
		}
	}
	return results
}
