package main

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// A world draws the requests of one unit, each as its events. effect is 0 in the control.
// Whatever is drawn before the loop over requests makes a unit's rows alike.
type world func(random *rand.Rand, effect float64) [][]join.Row

// The outcome streams, in the order in which the definitions first name them.
const (
	labels = join.FirstOutcome + iota
	purchases
	latencies
)

// extras holds the one ranking and the four classes that rows refer to.
var extras = []join.Extra{servedItems: {Items: []uint64{1, 2, 3, 4, 5, 6, 7, 8}}, firstClass: {Class: "a"}, {Class: "b"}, {Class: "c"}, {Class: "d"}}

const (
	servedItems = 1 + iota
	firstClass
)

func row(stream uint8, value float64) join.Row {
	return join.Row{Stream: stream, Flags: event.HasValue, Value: value}
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func chance(random *rand.Rand, p float64) float64 {
	if random.Float64() < p {
		return 1
	}
	return 0
}

// requests draws a skewed number of requests, 8 on average.
func requests(random *rand.Rand, draw func() []join.Row) [][]join.Row {
	all := make([][]join.Row, 1+int(math.Exp(1.7+0.8*random.NormFloat64())))
	for i := range all {
		all[i] = draw()
	}
	return all
}

const paymentsDefinition = `"model":{"label":{"outcome":"label"}},"metrics":[
	{"name":"revenue","kind":"sum","outcome":"purchase"},{"name":"orders","kind":"count","outcome":"purchase"},
	{"name":"order_value","kind":"ratio","numerator":"revenue","denominator":"orders"},
	{"name":"p95_latency","kind":"quantile","quantile":0.95,"outcome":"latency"}]`

// payments has a risk that the model cannot see, a bias in its scores, a basket size and a network speed for each unit.
func payments(random *rand.Rand, effect float64) [][]join.Row {
	risk, bias, basket, network := random.NormFloat64(), random.NormFloat64(), 0.5*random.NormFloat64(), 0.3*random.NormFloat64()
	return requests(random, func() []join.Row {
		signal := random.NormFloat64()
		rows := []join.Row{
			row(join.Predictions, sigmoid(-1+1.5*signal+(1-effect)*(bias+0.5*random.NormFloat64()))),
			row(labels, chance(random, sigmoid(-1.5+1.5*signal+1.2*risk))),
			row(latencies, math.Round(math.Exp(2.8+effect/5+network+0.25*random.NormFloat64()))),
		}
		if random.Float64() < 0.3 {
			rows = append(rows, row(purchases, math.Exp(3+effect/4+basket+0.5*random.NormFloat64())))
		}
		return rows
	})
}

const spendingDefinition = `"metrics":[{"name":"bought","kind":"conversion","outcome":"label"},{"name":"revenue","kind":"sum","outcome":"purchase"}]`

// spending has one unit in ten buy, for a log-normal amount with a long tail.
func spending(random *rand.Rand, effect float64) [][]join.Row {
	if random.Float64() >= 0.1+effect {
		return nil
	}
	return [][]join.Row{{row(labels, 1), row(purchases, math.Exp(3+1.5*random.NormFloat64()))}}
}

// screening has one prediction a unit, with normal scores of the given AUC plus effect, and one positive in five.
func screening(auc float64) world {
	return func(random *rand.Rand, effect float64) [][]join.Row {
		label := chance(random, 0.2)
		return [][]join.Row{{row(join.Predictions, random.NormFloat64()+label*2*math.Erfinv(2*(auc+effect)-1)), row(labels, label)}}
	}
}

// unit gives drawn requests their ids, variant and times, behind an exposure.
// The first comes with the exposure, and the others over the following days.
func unit(random *rand.Rand, drawn [][]join.Row, arm int, exposed time.Time, spread time.Duration) []join.Row {
	variant := uint8(arm + 1)
	rows := []join.Row{{Stream: join.Exposures, Variant: variant, Time: exposed.UnixNano()}}
	for i, request := range drawn {
		at := exposed.UnixNano() + int64(float64(min(i, 1))*random.ExpFloat64()*float64(spread))
		for _, r := range request {
			r.Variant, r.Key, r.Request, r.Time, r.Received = variant, uint64(len(rows)), uint64(i+1), at, at
			rows = append(rows, r)
		}
	}
	slices.SortStableFunc(rows, func(a, b join.Row) int { return cmp.Compare(a.Time, b.Time) })
	return rows
}

const modelDefinition = `"model":{"task":%q,"k":[5],"label":{"outcome":"label"%s}}`

// classifying has a favourite class, and an ease of being classified, for each unit.
func classifying(random *rand.Rand, _ float64) [][]join.Row {
	favourite, ease := random.IntN(4), sigmoid(1.2*random.NormFloat64())
	class := func(stream uint8, usual int, p float64) (join.Row, int) {
		if random.Float64() >= p {
			usual = random.IntN(4)
		}
		return join.Row{Stream: stream, Extra: firstClass + usual}, usual
	}
	return requests(random, func() []join.Row {
		label, truth := class(labels, favourite, 0.5)
		prediction, _ := class(join.Predictions, truth, ease)
		return []join.Row{prediction, label}
	})
}

// forecasting has a level, and a bias in its forecasts, for each unit.
func forecasting(random *rand.Rand, _ float64) [][]join.Row {
	level, bias := 10*math.Exp(0.3*random.NormFloat64()), random.NormFloat64()
	return requests(random, func() []join.Row {
		return []join.Row{row(join.Predictions, level+bias), row(labels, level*math.Exp(0.1*random.NormFloat64()))}
	})
}

// searching logs only clicks, and has a readiness to click for each unit.
func searching(random *rand.Rand, _ float64) [][]join.Row {
	readiness := random.NormFloat64()
	return requests(random, func() []join.Row {
		rows := []join.Row{{Stream: join.Predictions, Flags: event.HasItems, Extra: servedItems}}
		for rank, item := range extras[servedItems].Items {
			if random.Float64() < sigmoid(-1.2+readiness-0.4*float64(rank)) {
				rows = append(rows, join.Row{Stream: labels, Item: item, Value: 1})
			}
		}
		return rows
	})
}
