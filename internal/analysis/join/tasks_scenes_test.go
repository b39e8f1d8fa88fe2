package join_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit/memory"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

// Expected numbers are worked out by hand from the events beside them.
func TestLiveTasks(t *testing.T) {
	t.Parallel()

	t.Run("multiclass", func(t *testing.T) {
		t.Parallel()
		c := memory.Launch(t, `"model":{"task":"multiclass","label":{"outcome":"label"}}`)
		for unit, pair := range [][2]any{{"cat", "cat"}, {"cat", "dog"}, {"dog", "dog"}, {7, "dog"}, {nil, "dog"}} {
			c.Expose(unit, 0)
			c.Predict(unit, 0, "r", 0, M{"class": pair[1], "score": nil})
			c.Outcome("label", unit, 0, "r", 1, M{"class": pair[0]})
		}
		r := c.ReportAt(scene.Day)
		scene.RequireValues(t, r, "control", map[string]float64{
			"accuracy": 0.5, "macro_precision": (1 + 1.0/3) / 3, "macro_recall": 0.5, "macro_f1": (2.0/3 + 0.5) / 3,
		})
		require.Equal(t, &report.Confusion{
			Classes: []string{"7", "cat", "dog"}, Counts: [][]int{{0, 0, 1}, {0, 1, 1}, {0, 0, 1}},
		}, r.Models["control"].Confusion)
		require.False(t, r.Models["control"].Classes[0].Precision.Defined())
		require.Equal(t, 1, r.Check("task_mismatch").Count)
	})

	t.Run("regression", func(t *testing.T) {
		t.Parallel()
		c := memory.Launch(t, `"model":{"task":"regression","label":{"outcome":"label"}}`)
		for unit, pair := range [][2]float64{{10, 13}, {-2, 2}, {0, 0}} {
			c.Expose(unit, 0)
			c.Predict(unit, 0, "r", pair[1])
			c.Outcome("label", unit, 0, "r", pair[0])
		}
		c.Predict(0, 0, "only a class", 5)
		c.Outcome("label", 0, 0, "only a class", 0, M{"class": "high"})
		delete(c.Events[len(c.Events)-1], "value")
		scene.RequireValues(t, c.ReportAt(scene.Day), "control",
			map[string]float64{"rmse": 5 / math.Sqrt(3), "mae": 7.0 / 3, "mape": 1.15})
	})

	t.Run("ranking", func(t *testing.T) {
		t.Parallel()
		c := memory.Launch(t, `"model":{"task":"ranking","k":[2],"label":{"outcome":"label"}}`)
		c.Expose(1, 0)
		for _, request := range []string{"a", "nothing relevant", "unlabelled"} {
			c.Predict(1, 0, request, 0, M{"items": []any{"x", 2, 2}, "score": nil})
		}
		c.Outcome("label", 1, 1, "a", 1, M{"item": "x"})
		c.Outcome("label", 1, 2, "a", 0, M{"item": "x"})
		c.Outcome("label", 1, 1, "a", 3, M{"item": "2"})
		c.Outcome("label", 1, 1, "a", 1, M{"item": "not served"})
		c.Outcome("label", 1, 1, "nothing relevant", 0, M{"item": "x"})
		discount := 1 / math.Log2(3)
		scene.RequireValues(t, c.ReportAt(scene.Day), "control", map[string]float64{
			"precision@2": 0.25, "hit_rate@2": 0.5, "recall@2": 0.5, "ndcg@2": 3 * discount / (3 + discount),
			"mrr": 0.5, "map": 0.25,
		})
	})

	t.Run("losing low clicks is no gain", func(t *testing.T) {
		t.Parallel()
		c := memory.Launch(t, `"model":{"task":"ranking","label":{"outcome":"label","window":"1h","default":0}},
			"decision":{"primary":"ndcg@10"}`)
		for unit := range 1600 {
			variant := M{"variant": []string{"control", "treatment"}[unit%2]}
			clicked := unit / 2 % 8
			c.Expose(unit, 0, variant)
			c.Predict(unit, 0, "r", 0, variant, M{"items": []int{0, 1, 2, 3, 4, 5, 6, 7}})
			if unit%2 == 0 || clicked < 4 {
				c.Outcome("label", unit, 0, "r", 1, M{"item": clicked})
			}
		}
		require.Equal(t, report.Rollback, c.ReportAt(scene.Day).Verdict.Decision)
	})

	t.Run("a label of 2 is left out and takes no default", func(t *testing.T) {
		t.Parallel()
		c := memory.Launch(t, `"model":{"label":{"outcome":"label","window":"1h","default":0}}`)
		c.Expose(1, 0)
		c.Predict(1, 0, "r", 0.5)
		c.Outcome("label", 1, 0, "r", 2)
		r := c.ReportAt(scene.Day)
		scene.RequireCounts(t, r, report.Variant{Units: 1, Predictions: 1})
		require.Equal(t, report.Warn, r.Check("task_mismatch").Status)
		require.Equal(t, 1, r.Check("task_mismatch").Count)
	})

	t.Run("drift needs no labels", func(t *testing.T) {
		t.Parallel()
		c := memory.Launch(t, `"timezone":"America/New_York","model":{"label":{"outcome":"label","window":"60d"}}`)
		for unit := range 100 {
			c.Expose(unit, 0)
			c.Predict(unit, time.Hour, "first day", 0.2+0.6*float64(unit%2))
			c.Predict(unit, 6*time.Hour, "second day", 0.2)
			c.Expose(100+unit, 0, scene.Treated)
			c.Predict(100+unit, 0, "r", 0.8, scene.Treated)
		}
		drift := c.ReportAt(2 * scene.Day).Drift
		// The bins hold 0.2 and 0.8, each with half a count added.
		kl := func(p, q [2]float64) (total float64) {
			for i := range p {
				share := (p[i] + 0.5) / (p[0] + p[1] + 1)
				other := (q[i] + 0.5) / (q[0] + q[1] + 1)
				total += share * math.Log(share/other)
			}
			return total
		}
		require.InDelta(t, kl([2]float64{0, 100}, [2]float64{150, 50}), drift.Variants["treatment"].KL, 1e-12)
		second := drift.Days["control"][1]
		require.Equal(t, "2025-03-01", second.Date)
		require.InDelta(t, kl([2]float64{50, 50}, [2]float64{100, 0}), second.KLReverse, 1e-12)
	})
}

// Every expected number here is worked out by hand from the events beside it.
func TestJudgingByHand(t *testing.T) {
	t.Parallel()
	t.Run("a click after a purchase leaves the purchase", func(t *testing.T) {
		t.Parallel()
		c := memory.Launch(t,
			`"model":{"task":"ranking","k":[2],"label":{"gains":{"click":1,"purchase":5},"by":"unit","window":"1h"}}`)
		c.Expose(1, 0)
		for _, at := range []time.Duration{0, 30 * time.Minute} {
			c.Predict(1, at, fmt.Sprint(at), 0, M{"items": []string{"a", "b"}})
		}
		c.Outcome("purchase", 1, 10*time.Minute, nil, 80, M{"item": "b"})
		c.Outcome("purchase", 1, 11*time.Minute, nil, 0, M{"item": "a"})
		c.Outcome("click", 1, 40*time.Minute, nil, 1, M{"item": "b"})
		c.Outcome("click", 1, 41*time.Minute, nil, 1, M{"item": "a"})
		// The second ranking comes after the purchase, so it has two clicks.
		scene.RequireValues(t, c.ReportAt(scene.Day), "control",
			map[string]float64{"ndcg@2": ((1+5/math.Log2(3))/(5+1/math.Log2(3)) + 1) / 2})
	})

	t.Run("a sampled outcome stands for several", func(t *testing.T) {
		t.Parallel()
		c := memory.Launch(t, `"model":{"label":{"outcome":"label","window":"1h","default":0}},
			"metrics":[{"name":"sum","kind":"sum","outcome":"label"},
			{"name":"count","kind":"count","outcome":"label"},{"name":"any","kind":"conversion","outcome":"label"}]`)
		c.Expose(1, 0)
		c.Expose(2, 0)
		c.Predict(1, 0, "r", 0.5)
		c.Outcome("label", 1, 0, "r", 1, M{"probability": 0.25})
		c.Outcome("label", 2, 0, "q", 3)
		r := c.ReportAt(scene.Day)
		scene.RequireValues(t, r, "control", map[string]float64{"sum": 3.5, "count": 2.5})
		require.Contains(t, scene.Message(r, "metric_doubts"), "any: in control, it asks whether a unit had any event")
		scene.RequireVerdict(t, r, report.Invalid, "Remove model.label.default")
	})

	t.Run("what a metric lacks is said", func(t *testing.T) {
		t.Parallel()
		c := memory.Launch(t, `"model":{"label":{"outcome":"label"},"amount":"amount","judge":"judge"}`)
		for unit, amount := range []any{"30", 10, nil} {
			c.Expose(unit, 0)
			c.Predict(unit, 0, "r", 0.9-0.8*float64(unit%2), M{"attributes": M{"amount": amount}})
			c.Outcome("label", unit, 0, "r", 1)
		}
		c.Outcome("judge", 0, 0, "r", 0.9)
		c.Outcome("judge", 1, 0, "r", 7)
		r := c.ReportAt(scene.Day)
		scene.RequireValues(t, r, "control", map[string]float64{"value_recall": 0.75})
		require.Contains(t, r.Metric("value_recall").Values["control"].Note,
			"leaves out 1 of 3 positives that have no amount")
		require.Contains(t, scene.Message(r, "metric_doubts"),
			"no value from the judge for 2 of 3 predictions, so it rests on the labels alone")
	})

	t.Run("a business metric keeps the name bias", func(t *testing.T) {
		t.Parallel()
		c := memory.Launch(t, `"model":{"task":"regression"},"metrics":[{"name":"bias","kind":"sum","outcome":"o"}]`)
		require.Equal(t, "sum", c.ReportAt(scene.Day).Metric("bias").Kind)
	})

}

func TestRequestSegmentsHaveIntervalsByUnit(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	const model = `"model":{"label":{"outcome":"label"}%s}`
	whole := memory.Launch(t, fmt.Sprintf(model, `,"segments":["method"]`))
	only := memory.Launch(t, fmt.Sprintf(model, ""))
	for n := range 300 {
		arm := scene.Arm(n)
		bias := random.Float64()
		whole.Expose(n, 0, arm)
		only.Expose(n, 0, arm)
		for request := range 6 {
			method := []string{"card", "ach"}[random.IntN(2)]
			score := (bias + random.Float64()) / 2
			label := float64(random.IntN(2))
			for _, c := range map[string][]*memory.Scene{"card": {whole}, "ach": {whole, only}}[method] {
				c.Predict(n, 0, request, score, arm, M{"attributes": M{"method": method}})
				c.Outcome("label", n, 0, request, label)
			}
		}
	}
	want := only.ReportAt(scene.Day).Metric("accuracy").Comparisons["treatment"]
	segments := whole.ReportAt(scene.Day).Segments
	require.Len(t, segments, 2)
	for _, segment := range segments {
		if got := segment.Metrics[0].Comparisons["treatment"]; segment.Value == "ach" {
			require.InDeltaSlice(t, []float64{float64(want.Diff), float64(want.SE)},
				[]float64{float64(got.Diff), float64(got.SE)}, 1e-12)
		}
	}
}
