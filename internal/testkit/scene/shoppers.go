package scene

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// EveryKind has a metric of every kind, for Shoppers. The export's testdata/recompute.py knows how to work them out.
const EveryKind = `"segments":["tier"],
	"model":{"label":{"outcome":"label","window":"1d"},"segments":["method"]},
	"metrics":[
	{"name":"revenue","kind":"sum","outcome":"purchase","cuped":"5d","cap":0.9},
	{"name":"orders","kind":"count","outcome":"purchase"},
	{"name":"basket","kind":"ratio","numerator":"revenue","denominator":"orders"},
	{"name":"p90_basket","kind":"quantile","quantile":0.9,"outcome":"purchase"},
	{"name":"rating","kind":"mean","outcome":"rated"},
	{"name":"shoes","kind":"sum","outcome":"purchase","where":"category == \"shoes\" and value > 10"},
	{"name":"gifts","kind":"count","outcome":"purchase","where":"gift == true"},
	{"name":"day2","kind":"conversion","outcome":"purchase","after":"2d","window":"1d"},
	{"name":"checkout","kind":"conversion","outcome":"purchase","given":"cart","window":"3d"},
	{"name":"fees","kind":"sum","outcome":"fee","by":"request"}]`

// Shoppers makes the events of visitors with second ids, of which some are shared, and sends a few twice.
func Shoppers(key string, count int) (events []M) {
	random := rand.New(rand.NewPCG(17, 1))
	minutes := map[int]bool{}
	pick := func(choices ...any) any { return choices[random.IntN(len(choices))] }
	// Each event has a minute of its own, so that none depends on how ties are broken.
	add := func(near time.Duration, spread time.Duration, e M) time.Duration {
		minute := int((near + time.Duration(random.Int64N(int64(spread)))).Minutes())
		for minutes[minute] {
			minute++
		}
		minutes[minute] = true
		e["time"] = Start.Add(time.Duration(minute) * time.Minute)
		e["id"] = len(events)
		events = append(events, slices.Repeat([]M{e}, 1+random.IntN(20)/19)...)
		return time.Duration(minute) * time.Minute
	}
	for n := range count {
		unit := fmt.Sprint("visitor-", n)
		account := fmt.Sprint("account-", random.IntN(4*count))
		variant := pick("control", "treatment")
		exposed := add(0, 8*Day, M{
			"type":       "exposure",
			"experiment": key,
			"unit":       unit,
			"variant":    variant,
			"attributes": pick(M{"tier": "gold"}, nil),
		})
		add(exposed-2*Day, 3*Day, M{"type": "profile", "unit": unit, "attributes": M{"tier": pick("gold", 2)}})
		ids := []any{unit, pick(account, account, account, account, fmt.Sprint("visitor-", random.IntN(count)))}
		random.Shuffle(2, func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
		if ids[0] != ids[1] {
			add(exposed-Day, 6*Day, M{"type": "alias", "unit": ids[0], "alias": ids[1]})
		}
		for range 6 {
			add(exposed-2*Day, 6*Day, M{
				"type":       "outcome",
				"name":       pick("purchase", "purchase", "cart", "rated"),
				"unit":       pick(unit, account),
				"value":      random.IntN(6) * (1 + random.IntN(9)),
				"attributes": M{"category": pick("shoes", "hats", nil), "gift": pick(true, false, "true")},
			})
		}
		for i := range 3 {
			request := fmt.Sprint("r", i, "-", n-random.IntN(40)/39)
			label := random.IntN(2)
			e := M{
				"type":       "prediction",
				"experiment": key,
				"unit":       unit,
				"variant":    variant,
				"request":    request,
				"score":      float64(random.IntN(70)+20*label) / 100,
				"censored":   random.IntN(5) == 0,
				"attributes": M{"method": pick("card", "ach"), "amount": 1.5 * float64(random.IntN(99))},
			}
			if random.IntN(8) == 0 {
				e["fallback"] = true
				e["variant"] = "control"
			}
			asked := add(exposed, Day, e)
			add(asked, 30*time.Hour, M{
				"type":    "outcome",
				"name":    "label",
				"unit":    pick(unit, account, nil),
				"request": pick(request, request, request, "unknown"),
				"value":   label,
			})
			add(asked, Day, M{"type": "outcome", "name": "fee", "request": request, "value": 1 + random.IntN(5)})
		}
	}
	return events
}
