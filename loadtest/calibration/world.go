package main

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// A world draws the requests of one unit, each as its events. effect is 0 in the control.
// Whatever is drawn before the loop over requests makes a unit's rows alike.
type world func(random *rand.Rand, effect float64) [][]scan.Row

// The outcome streams, in the order in which the definitions first name them.
const (
	labels = scan.FirstOutcome + iota
	purchases
	latencies
)

// extras holds the one ranking and the four classes that rows refer to.
var extras = []scan.Extra{servedItems: {Items: []uint64{1, 2, 3, 4, 5, 6, 7, 8}}, firstClass: {Class: "a"}, {Class: "b"}, {Class: "c"}, {Class: "d"}}

const (
	servedItems = 1 + iota
	firstClass
)

func row(stream uint8, value float64) scan.Row {
	return scan.Row{Stream: stream, Flags: event.HasValue, Value: value}
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func chance(random *rand.Rand, p float64) float64 {
	if random.Float64() < p {
		return 1
	}
	return 0
}

// requests draws a skewed number of requests, 8 on average.
func requests(random *rand.Rand, draw func() []scan.Row) [][]scan.Row {
	all := make([][]scan.Row, 1+int(math.Exp(1.7+0.8*random.NormFloat64())))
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
func payments(random *rand.Rand, effect float64) [][]scan.Row {
	risk, bias, basket, network := random.NormFloat64(), random.NormFloat64(), 0.5*random.NormFloat64(), 0.3*random.NormFloat64()
	return requests(random, func() []scan.Row {
		signal := random.NormFloat64()
		rows := []scan.Row{
			row(scan.Predictions, sigmoid(-1+1.5*signal+(1-effect)*(bias+0.5*random.NormFloat64()))),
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
func spending(random *rand.Rand, effect float64) [][]scan.Row {
	if random.Float64() >= 0.1+effect {
		return nil
	}
	return [][]scan.Row{{row(labels, 1), row(purchases, math.Exp(3+1.5*random.NormFloat64()))}}
}

// screening has one prediction a unit, with normal scores of the given AUC plus effect, and one positive in five.
func screening(auc float64) world {
	return func(random *rand.Rand, effect float64) [][]scan.Row {
		label := chance(random, 0.2)
		return [][]scan.Row{{row(scan.Predictions, random.NormFloat64()+label*2*math.Erfinv(2*(auc+effect)-1)), row(labels, label)}}
	}
}

// unit gives drawn requests their ids, variant and times, behind an exposure.
// The first comes with the exposure, and the others over the following days.
func unit(random *rand.Rand, drawn [][]scan.Row, arm int, exposed time.Time, spread time.Duration) []scan.Row {
	variant := uint8(arm + 1)
	rows := []scan.Row{{Stream: scan.Exposures, Variant: variant, Time: exposed.UnixNano()}}
	for i, request := range drawn {
		at := exposed.UnixNano() + int64(float64(min(i, 1))*random.ExpFloat64()*float64(spread))
		for _, r := range request {
			r.Variant, r.Key, r.Request, r.Time, r.Received = variant, uint64(len(rows)), uint64(i+1), at, at
			rows = append(rows, r)
		}
	}
	slices.SortStableFunc(rows, func(a, b scan.Row) int { return cmp.Compare(a.Time, b.Time) })
	return rows
}

const modelDefinition = `"model":{"task":%q,"k":[5],"label":{"outcome":"label"%s}}`

// classifying has a favourite class, and an ease of being classified, for each unit.
func classifying(random *rand.Rand, _ float64) [][]scan.Row {
	favourite, ease := random.IntN(4), sigmoid(1.2*random.NormFloat64())
	class := func(stream uint8, usual int, p float64) (scan.Row, int) {
		if random.Float64() >= p {
			usual = random.IntN(4)
		}
		return scan.Row{Stream: stream, Extra: int32(firstClass + usual)}, usual
	}
	return requests(random, func() []scan.Row {
		label, truth := class(labels, favourite, 0.5)
		prediction, _ := class(scan.Predictions, truth, ease)
		return []scan.Row{prediction, label}
	})
}

// forecasting has a level, and a bias in its forecasts, for each unit.
func forecasting(random *rand.Rand, _ float64) [][]scan.Row {
	level, bias := 10*math.Exp(0.3*random.NormFloat64()), random.NormFloat64()
	return requests(random, func() []scan.Row {
		return []scan.Row{row(scan.Predictions, level+bias), row(labels, level*math.Exp(0.1*random.NormFloat64()))}
	})
}

// searching logs only clicks, and has a readiness to click for each unit.
func searching(random *rand.Rand, _ float64) [][]scan.Row {
	readiness := random.NormFloat64()
	return requests(random, func() []scan.Row {
		rows := []scan.Row{{Stream: scan.Predictions, Flags: event.HasItems, Extra: servedItems}}
		for rank, item := range extras[servedItems].Items {
			if random.Float64() < sigmoid(-1.2+readiness-0.4*float64(rank)) {
				rows = append(rows, scan.Row{Stream: labels, Item: item, Value: 1})
			}
		}
		return rows
	})
}
