//go:build long

package e2e_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/memory"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

// The census's rows are requests, and a model blocks those that it scores 0.5 or more. The expected savings come from
// a NumPy simulation of the methods, whose profits and units are not known in full, so these only come near them.

// replayCensus gives each row the unit that unitOf says, and each unit the variant that variantOf does.
func replayCensus(t *testing.T, members string, unitOf func() int, variantOf func(unit int) int) *report.Report {
	c := memory.Launch(t, members)
	for request, row := range readRows(t, testkit.SharedData(t, "adult.csv")) {
		unit, at := unitOf(), time.Duration(request)*10*time.Second
		served := variantOf(unit)
		c.Expose(unit, at, scene.Arm(served))
		var scores []float64
		for arm, column := range []string{"score_control", "score_treatment"} {
			score, err := strconv.ParseFloat(row[column], 64)
			require.NoError(t, err)
			scores = append(scores, score)
			c.Predict(unit, at, request, score, scene.Arm(arm), M{"shadow": arm != served})
		}
		label := map[string]float64{"0": 0, "1": 1}[row["label"]]
		c.Outcome("label", unit, at, request, label)
		c.Outcome("paid", unit, at, request, (1-2*label)*(1-math.Round(scores[served])))
		if len(c.Events) >= 9000 {
			c.SendAt(at)
		}
	}
	return c.ReportAt(6 * scene.Day)
}

func counting() func() int {
	last := 0
	return func() int {
		last++
		return last
	}
}

func timesFewer(usual, narrow report.Number) float64 { return math.Pow(float64(usual/narrow), 2) }

func TestAShadowTestOnTheCensusNeedsAFifthOfTheUnits(t *testing.T) {
	const decides = binaryModel + `,"decision":{"primary":"auc","min_days":0}`
	split := replayCensus(t, decides, counting(), func(unit int) int { return unit % 2 })
	shadow := replayCensus(t, decides+`,"design":{"kind":"shadow"}`, counting(), func(int) int { return 0 })
	require.Equal(t, report.Prefer, shadow.Verdict.Decision, shadow.Verdict.Reason)
	require.InDelta(t, 0.11, shadow.Disagreement.OfRequests, 0.005)
	errorOf := func(r *report.Report) report.Number { return r.Metric("auc").Comparisons["treatment"].SE }
	require.InEpsilon(t, 5.6, timesFewer(errorOf(split), errorOf(shadow)), 0.1)
}

func TestATriggerOnTheCensusSavesMostUnits(t *testing.T) {
	const members = `"model":{},"metrics":[{"name":"all","kind":"sum","outcome":"paid"},
		{"name":"by_unit","kind":"sum","outcome":"paid","trigger":"disagreement"},
		{"name":"by_request","kind":"sum","outcome":"paid","trigger":"disagreement","by":"request"}]`
	random := rand.New(rand.NewPCG(31, 3))
	for _, c := range []struct {
		unitOf            func() int
		byUnit, byRequest float64
	}{
		{counting(), 7.6, 7.6},
		{func() int { return random.IntN(48_842 / 5) }, 2.8, 14.5},
	} {
		r := replayCensus(t, members, c.unitOf, func(unit int) int { return unit % 2 })
		whole := r.Metric("all").Comparisons["treatment"]
		for metric, expected := range map[string]float64{"by_unit": c.byUnit, "by_request": c.byRequest} {
			overall := r.Metric(metric).Comparisons["treatment"].Overall
			require.InDelta(t, float64(whole.Diff), float64(overall.Diff), 3*float64(whole.SE), metric)
			require.InEpsilon(t, expected, timesFewer(whole.SE, overall.SE), 0.15, metric)
		}
	}
}
