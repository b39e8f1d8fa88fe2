package analysis_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit/memory"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

// shadowTest has 1,500 units with one request each. Each model errs on a share of them, and the better on a part of
// the worse one's errors.
type shadowTest struct {
	// errs follows control, treatment and b.
	errs  []float64
	label string
	// log, if set, may change or leave out the events of a request: each variant's answer, and then the label.
	log func(unit int, events []scene.M) []scene.M
}

// play also returns, for each request, whether the treatment was right less whether the control was.
func (s shadowTest) play(t *testing.T) (r *report.Report, gains []float64) {
	members := scene.Revenue + `,"design":{"kind":"shadow"},"model":{"label":{"outcome":"label"` + s.label + `}},
		"decision":{"primary":"accuracy","min_days":1,"max_days":4}`
	if len(s.errs) == 3 {
		members += "," + scene.ThreeArms
	}
	c, random := memory.Launch(t, members), rand.New(rand.NewPCG(31, 2))
	for unit := range 1500 {
		label, difficulty := scene.Coin(random, 0.4), random.Float64()
		c.Expose(unit, time.Hour)
		first, right := len(c.Events), []float64{}
		for arm, errs := range s.errs {
			score := label
			right = append(right, 1)
			if difficulty < errs {
				score, right[arm] = 1-label, 0
			}
			variant := []string{"control", "treatment", "b"}[arm]
			c.Predict(unit, time.Hour, "r", score, scene.M{"variant": variant, "shadow": arm > 0})
		}
		c.Outcome("label", unit, 2*time.Hour, "r", label)
		if s.log != nil {
			c.Events = append(c.Events[:first], s.log(unit, slices.Clone(c.Events[first:]))...)
		}
		gains = append(gains, right[1]-right[0])
	}
	return c.ReportAt(3 * scene.Day), gains
}

// The expected difference and error are those of a one-sample t-test, by gonum.
func TestThePairedDifferenceDecidesAShadowTest(t *testing.T) {
	r, gains := shadowTest{errs: []float64{0.2, 0.17}}.play(t)
	scene.RequireVerdict(t, r, report.Prefer, `restart with {"design": null, "traffic": 0.05}`)
	scene.RequireHealthy(t, r)
	require.Equal(t, "treatment", r.Verdict.Variant)
	require.Equal(t, 1500, r.Units())
	require.Nil(t, r.Metric("revenue"))
	mean, sd := stat.MeanStdDev(gains, nil)
	c := r.Metric("accuracy").Comparisons["treatment"]
	require.InDelta(t, mean, float64(c.Diff), 1e-12)
	require.InDelta(t, stat.StdErr(sd, 1500), float64(c.SE), 1e-12)
	require.InDelta(t, mean, r.Disagreement.OfRequests, 1e-12)
}

func TestAWorseShadowHasHarmedNobody(t *testing.T) {
	r, _ := shadowTest{errs: []float64{0.2, 0.3}}.play(t)
	scene.RequireVerdict(t, r, report.Prefer, "treatment is worse")
	require.Equal(t, "control", r.Verdict.Variant)

	r, _ = shadowTest{errs: []float64{0.2, 0.3, 0.2}}.play(t)
	require.Equal(t, report.Continue, r.Verdict.Decision)
	require.Equal(t, report.Drop, r.Verdict.Arms["treatment"].Decision)
	require.Empty(t, r.Harmful())
}

func TestOnlyRequestsThatEveryVariantAnsweredCount(t *testing.T) {
	without := func(answer, every int) func(int, []scene.M) []scene.M {
		return func(unit int, events []scene.M) []scene.M {
			if unit%every == 0 {
				return slices.Delete(events, answer, answer+1)
			}
			return events
		}
	}
	for answer := range 3 {
		r, _ := shadowTest{errs: []float64{0.2, 0.1, 0.2}, log: without(answer, 100)}.play(t)
		require.Equal(t, report.Prefer, r.Verdict.Decision)
		for _, v := range r.Variants {
			require.Equal(t, report.States{Labelled: 1485}, *v.States)
		}
		r, _ = shadowTest{errs: []float64{0.2, 0.1, 0.2}, log: without(answer, 50)}.play(t)
		require.Equal(t, []string{"missing_shadows"}, r.Verdict.HeldBy)
		require.Equal(t, report.Continue, r.Verdict.Decision)
	}
}

func TestAShadowTestIsHeldWhereTheLabelsFavourAModel(t *testing.T) {
	const control, shadow, label = 0, 1, 2
	blocking := func(marks bool) func(int, []scene.M) []scene.M {
		return func(_ int, events []scene.M) []scene.M {
			if events[control]["score"] == 0.0 {
				return events
			}
			events[control]["censored"] = marks
			return events[:label]
		}
	}
	blockingAllOfASample := func(unit int, events []scene.M) []scene.M {
		events[label]["probability"] = 0.5
		if events = blocking(true)(unit, events); unit%2 == 0 {
			return events[:label]
		}
		return events
	}
	scoredLater := func(_ int, events []scene.M) []scene.M {
		events[shadow]["time"] = scene.Start.Add(scene.Day)
		return events
	}
	for _, c := range []struct {
		shadowTest
		heldBy string
	}{
		{shadowTest{log: blocking(true)}, "censoring"},
		{shadowTest{log: blocking(false)}, "controls_labels"},
		{shadowTest{log: blocking(false), label: `,"window":"1d","default":0`}, "controls_labels"},
		{shadowTest{log: blockingAllOfASample}, "controls_labels"},
		{shadowTest{log: scoredLater}, "labels_first"},
	} {
		c.errs = []float64{0.2, 0.1}
		r, _ := c.play(t)
		require.Equal(t, []string{c.heldBy}, r.Verdict.HeldBy)
		require.Equal(t, report.Continue, r.Verdict.Decision)
	}
}

func TestEachShadowHasItsOwnFallbacks(t *testing.T) {
	timesOut := func(unit int, events []scene.M) []scene.M {
		events[1]["fallback"] = unit%10 == 0
		return events
	}
	r, _ := shadowTest{errs: []float64{0.2, 0.2}, log: timesOut}.play(t)
	scene.RequireValues(t, r, "control", map[string]float64{"fallback_rate": 0})
	scene.RequireValues(t, r, "treatment", map[string]float64{"fallback_rate": 0.1})
}

func TestServingTheCandidateMakesAShadowTestInvalid(t *testing.T) {
	served := func(_ int, events []scene.M) []scene.M {
		events[1]["shadow"] = false
		return events
	}
	r, _ := shadowTest{errs: []float64{0.2, 0.1}, log: served}.play(t)
	scene.RequireVerdict(t, r, report.Invalid, "shadow: true")
}

func TestAModelIsNotPreferredToItsOwnRoundedScores(t *testing.T) {
	c := memory.Launch(t, scene.DecidesOnAUC+`,"design":{"kind":"shadow"}`)
	random := rand.New(rand.NewPCG(31, 4))
	for unit := range 12_000 {
		score := random.Float64()
		c.Expose(unit, time.Hour)
		c.Predict(unit, time.Hour, "r", math.Round(score*8)/8)
		c.Predict(unit, time.Hour, "r", score, scene.Treated, scene.M{"shadow": true})
		c.Outcome("label", unit, time.Hour, "r", scene.Coin(random, score))
	}
	scene.RequireVerdict(t, c.ReportAt(scene.Day), report.Continue, "auc with equal ties")
}
