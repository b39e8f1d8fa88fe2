package search_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/rounds"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/search"
)

func define(t *testing.T, tuning string) (experiments.Experiment, error) {
	d, err := strict.Definition([]byte(`{"key":"e","metrics":[{"name":"gain","kind":"sum","outcome":"o"}],"decision":{"primary":"gain"},"tuning":{` + tuning + `}}`))
	require.NoError(t, err)
	if d, err = rounds.Define(nil, d); err != nil {
		return experiments.Experiment{}, err
	}
	return experiments.New(d)
}

// The possible gain is 1, at a peak that each seed places anew. Half of the space gains under a third of it.
// Errors have a standard deviation of 0.1, and half of their variance is the control's, shared within a round.
func TestFiveNoisyRoundsOfFourArmsFindNineTenthsOfTheGain(t *testing.T) {
	var reached []float64
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 9))
		peakA, peakB := 0.1+0.8*random.Float64(), 0.1+0.8*random.Float64()
		gain := func(v experiments.Variant) float64 {
			var p struct{ A, B float64 }
			require.NoError(t, json.Unmarshal(v.Payload, &p))
			return math.Exp(-(math.Pow(p.A-peakA, 2) + math.Pow(p.B-peakB, 2)) / (2 * 0.28 * 0.28))
		}
		e, err := define(t, fmt.Sprintf(`"space":{"a":{"min":0,"max":1},"b":{"min":0,"max":1}},"seed":%d`, seed))
		require.NoError(t, err)
		e, err = e.Start(time.Time{}, time.Now())
		var reports []*report.Report
		for range 5 {
			require.NoError(t, err)
			require.Len(t, e.Variants, 5)
			r := &report.Report{Phase: e.Phase, Days: 7, Variants: []report.Variant{{Key: "control"}}, Metrics: []report.Metric{{Name: "gain", Comparisons: map[string]*report.Comparison{}}}}
			shared := random.NormFloat64()
			for _, v := range e.Variants[1:] {
				r.Variants = append(r.Variants, report.Variant{Key: v.Key})
				diff := gain(v) + 0.1*(shared+random.NormFloat64())/math.Sqrt2
				r.Metrics[0].Comparisons[v.Key] = &report.Comparison{Difference: report.Difference{Diff: report.Number(diff), SE: 0.1}}
			}
			reports = append(reports, r)
			require.NoError(t, search.Review(e, reports))
			e, err = search.Advance(e, r, time.Now())
		}
		require.NoError(t, err)
		require.Len(t, e.Variants, 2)
		reached = append(reached, gain(e.Variants[1]))
	}
	slices.Sort(reached)
	t.Logf("median %.3f, worst %.3f", (reached[9]+reached[10])/2, reached[0])
	require.Greater(t, reached[9], 0.9)
}

func TestBadTuningNamesTheCause(t *testing.T) {
	const space = `"space":{"a":{"min":0,"max":1}},`
	for tuning, says := range map[string]string{
		``: "tuning.space: is required", `"space":{"a":{"min":0,"mx":1}}`: "tuning.space: a.mx: is not a known field",
		`"space":{"a":{"min":0,"max":1,"log":true}}`: "tuning.space: a: a log scale", space + `"method":"best"`: "tuning.method", space + `"arms":100`: "tuning.arms",
	} {
		_, err := define(t, tuning)
		require.ErrorContains(t, err, says)
	}
}

func TestAnInvalidRoundIsRepeatedAndTheBestBreaksNoGuardrail(t *testing.T) {
	e, err := define(t, `"space":{"a":{"min":0,"max":1}},"arms":2,"rounds":2`)
	require.NoError(t, err)
	e, err = e.Start(time.Time{}, time.Now())
	var reports []*report.Report
	for _, c := range []struct {
		verdict     report.Verdict
		round       int
		first, best string
	}{
		{report.Verdict{Decision: report.Invalid}, 1, "r1-1", ""},
		{report.Verdict{Broken: map[string][]string{"r1-2": {"latency"}}}, 1, "r1-1", "r1-1"},
		{report.Verdict{Decision: report.Invalid}, 2, "r2-1", "r1-1"},
		{report.Verdict{Broken: map[string][]string{"r2-2": {"latency"}}}, 2, "r2-1", ""},
		{report.Verdict{Decision: report.Ship, Variant: "best"}, 3, "best", ""},
	} {
		require.NoError(t, err)
		r := &report.Report{Phase: e.Phase, Days: 7, Verdict: c.verdict, Control: "control", Variants: []report.Variant{{Key: "control"}}, Metrics: []report.Metric{{Name: "gain", Comparisons: map[string]*report.Comparison{}}}}
		for i, v := range e.Variants[1:] {
			r.Variants = append(r.Variants, report.Variant{Key: v.Key})
			r.Metrics[0].Comparisons[v.Key] = &report.Comparison{Difference: report.Difference{Diff: report.Number(e.Phase + 10*i), SE: 0.1}}
		}
		reports = append(reports, r)
		require.NoError(t, search.Review(e, reports))
		require.Equal(t, []any{c.round, c.first}, []any{r.Tuning.Round, r.Variants[1].Key})
		if best := r.Tuning.Best; len(reports) > 1 {
			require.Equal(t, []any{cmp.Or(c.best, best.Variant), false, 0}, []any{best.Variant, best.Invalid, len(best.Broken)})
			for _, format := range render.Formats() { // also before the round has a unit
				var out strings.Builder
				require.NoError(t, format.Write(&out, r))
				require.Regexp(t, `"best": \{|\(best\),a 0\.|broke no guardrail is \S+, with a 0\.`, out.String(), format.Name)
			}
		}
		e, err = search.Advance(e, r, time.Now())
	}
	require.Regexp(t, `^a 0\.\d+$`, reports[4].Verdict.Subject())
}

func TestAHeldRoundKeepsItsReasonAndCanBeAdvancedUnlessASourceIsStale(t *testing.T) {
	draft, err := define(t, `"space":{"a":{"min":0,"max":1}},"arms":2,"rounds":2`)
	require.NoError(t, err)
	e, err := draft.Start(time.Time{}, time.Now())
	require.NoError(t, err)
	gain := report.Metric{Name: "gain", Comparisons: map[string]*report.Comparison{}}
	r := &report.Report{Phase: 1, Days: 7, Variants: []report.Variant{{Key: "control"}}, Metrics: []report.Metric{gain}}
	for _, v := range e.Variants[1:] {
		r.Variants = append(r.Variants, report.Variant{Key: v.Key})
		gain.Comparisons[v.Key] = &report.Comparison{Difference: report.Difference{Diff: 1, SE: 0.1}}
	}
	r.Verdict = report.Verdict{Decision: report.Continue, Reason: "Mend it.", Held: true, HeldBy: []string{"a_check"}}
	require.NoError(t, search.Review(e, []*report.Report{r}))
	require.Regexp(t, `^Mend it\. Round 1 of 3`, r.Verdict.Reason)

	_, err = search.Advance(e, r, time.Now())
	require.NoError(t, err)
	r.Verdict.HeldBy = []string{report.StaleSource}
	_, err = search.Advance(e, r, time.Now())
	require.ErrorContains(t, err, "stale source")
}

func TestASearchWhosePointsAreAllWorseKeepsThePresentSettings(t *testing.T) {
	for better, controlIsBest := range map[string]bool{"higher": true, "lower": false} {
		e, err := define(t, `"space":{"a":{"min":0,"max":1}},"rounds":1`)
		require.NoError(t, err)
		e, err = e.Start(time.Time{}, time.Now())
		require.NoError(t, err)
		gain := report.Metric{Name: "gain", Better: better, Comparisons: map[string]*report.Comparison{}}
		r := &report.Report{Phase: 1, Days: 7, Variants: []report.Variant{{Key: "control"}},
			Metrics: []report.Metric{gain}}
		for i, v := range e.Variants[1:] {
			r.Variants = append(r.Variants, report.Variant{Key: v.Key})
			gain.Comparisons[v.Key] = &report.Comparison{Difference: report.Difference{Diff: report.Number(-1 - i),
				SE: 0.1}}
		}
		require.NoError(t, search.Review(e, []*report.Report{r}))
		require.Equal(t, controlIsBest, r.Tuning.Best == nil && r.Tuning.Next == nil)
		require.Equal(t, controlIsBest, strings.Contains(r.Verdict.Reason, "keep the present settings"))
	}
}
