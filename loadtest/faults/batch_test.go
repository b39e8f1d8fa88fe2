//go:build long

package faults_test

import (
	"fmt"
	"math/rand/v2"

	"github.com/evenhand-ab/evenhand/internal/testkit"
)

const (
	eventsKey      = "events"
	eventsAnalysis = `"model":{"label":{"outcome":"label"}},
		"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase"},{"name":"orders","kind":"count","outcome":"purchase"}]`

	unitsPerBatch = 20
	ordersPerUnit = 2
	eventsPerUnit = 3 + ordersPerUnit
)

var variants = [2]string{"control", "treatment"}

// totals is what a report must say of each variant.
type totals [len(variants)]struct{ Units, Predictions, Labelled, Orders, Revenue int }

func (t totals) units() int { return t[0].Units + t[1].Units }

func (t *totals) add(more totals) {
	for i, m := range more {
		t[i].Units += m.Units
		t[i].Predictions += m.Predictions
		t[i].Labelled += m.Labelled
		t[i].Orders += m.Orders
		t[i].Revenue += m.Revenue
	}
}

// batch holds all the events of its units, and depends only on the seed and its number.
type batch struct {
	events         []testkit.M
	idempotencyKey string
	totals         totals
}

func sentUnit(number int) string { return fmt.Sprint("sent-", number) }

// newBatch gives even batches an id on each event, and odd ones an Idempotency-Key.
func newBatch(number int) (b batch) {
	random := rand.New(rand.NewPCG(*seed, uint64(number)+1))
	for i := range unitsPerBatch {
		unit, variant, score := sentUnit(number*unitsPerBatch+i), variants[i%2], random.Float64()
		b.events = append(b.events,
			testkit.M{"type": "exposure", "experiment": eventsKey, "unit": unit, "variant": variant},
			testkit.M{"type": "prediction", "experiment": eventsKey, "unit": unit, "variant": variant, "request": "r", "score": score},
			testkit.M{"type": "outcome", "name": "label", "unit": unit, "request": "r", "value": random.Float64() < score})
		sum := &b.totals[i%2]
		sum.Units, sum.Predictions, sum.Labelled = sum.Units+1, sum.Predictions+1, sum.Labelled+1
		for range ordersPerUnit {
			price := 1 + random.IntN(1000)
			b.events = append(b.events, testkit.M{"type": "outcome", "name": "purchase", "unit": unit, "value": price})
			sum.Orders, sum.Revenue = sum.Orders+1, sum.Revenue+price
		}
	}
	if number%2 == 1 {
		b.idempotencyKey = fmt.Sprint("batch-", number)
		return b
	}
	for i, event := range b.events {
		event["id"] = fmt.Sprint(number, "-", i)
	}
	return b
}
