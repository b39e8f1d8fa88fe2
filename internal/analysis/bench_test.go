package analysis_test

import (
	"math/rand/v2"
	"testing"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
)

// This is the part of loadtest/bench's report that follows the join, at a fifth of its size.
func BenchmarkTwoMillionPredictions(b *testing.B) {
	p := plan.Plan{
		Variants: []plan.Variant{{Key: "a", Weight: 1}, {Key: "b", Weight: 1}}, Primary: "auc", Alpha: 0.05, PlannedUnits: 1, MaxFPR: 0.05,
		Metrics: []plan.Metric{{Name: "revenue", Kind: experiments.Sum}, {Name: "bought", Kind: experiments.Conversion}},
	}
	withModel(&p, known.Binary)
	u := plan.Unit{Values: make([]plan.Value, 2), Requests: make([]plan.Request, 5)}
	for i := range u.Requests {
		u.Requests[i] = plan.Request{Served: true, State: plan.Labelled, Outputs: make([]plan.Output, 1)}
	}
	for b.Loop() {
		c, random := collect(p), rand.New(rand.NewPCG(1, 1))
		part := c.Part(0)
		for unit := range 400_000 {
			u.ID, u.Arm = random.Uint64(), unit%2
			u.Values[0], u.Values[1] = plan.Value{Counts: true, Y: float64(unit % 97)}, plan.Value{Counts: true, Y: float64(unit % 3 % 2)}
			for i := range u.Requests {
				score := random.Float64()
				u.Requests[i].Outputs[0], u.Requests[i].Truth.Value = plan.Output{Score: score, Positive: score > 0.5}, float64(int(score*score*score+random.Float64()))
			}
			part.Add(&u)
		}
		reportOf(c)
	}
}
