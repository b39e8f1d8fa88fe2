package analysis_test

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

// decidingOn has one metric, m, of the outcome o, which decides from the first day.
func decidingOn(members string) string {
	return `"metrics":[{"name":"m","outcome":"o",` + members + `}],"decision":{"primary":"m","min_days":1}`
}

// requireBlockedBy requires a view to stand against the usual one's signal, and returns its difference.
func requireBlockedBy(t *testing.T, r *report.Report, view string) float64 {
	t.Helper()
	scene.RequireVerdict(t, r, report.Continue, "A second view must agree, and does not.")
	require.False(t, r.Verdict.Held)
	for _, format := range []string{"text", "markdown", "html"} {
		require.Contains(t, memory.Text(t, r, format), r.Views[len(r.Views)-1].Title)
	}
	return diff(scene.View(t, r, view))
}

func TestAPlainExperimentShowsNoViewHoldOrNote(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, scene.DecidesOnRevenue)
	c.Spenders(0, 1.3)
	r := c.ReportAt(14 * day)
	require.Equal(t, report.Ship, r.Verdict.Decision)
	require.Regexp(t, `^treatment is better than control on revenue \(.*\)\. The sequential interval shows this\.$`,
		r.Verdict.Reason)
	require.Empty(t, r.Views)
	require.Empty(t, r.Notes)
	scene.RequireHealthy(t, r)
}

func TestHappyUsersWhoRateMoreOftenAreNoGain(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, decidingOn(`"kind":"mean"`))
	each(c, 1000, 0, func(unit string, n, arm int) {
		if n < 500 {
			c.Outcome("o", unit, 0, nil, float64(1+n%5))
		} else if n < 750 && arm == 1 {
			c.Outcome("o", unit, 0, nil, 5)
		}
	})
	r := c.ReportAt(day)
	require.InDelta(t, 2.0/3, diff(r.Metrics[0]), 1e-12)
	require.InDelta(t, 0, requireBlockedBy(t, r, "equal_rows"), 1e-12, "without 250 of its 350 fives")
}

func TestALatencyThatIsNotLoggedForHangsDoesNotHold(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, `"metrics":[{"name":"clicks","kind":"count","outcome":"click"},
		{"name":"p90","kind":"quantile","quantile":0.9,"outcome":"latency","better":"lower"}],
		"decision":{"primary":"clicks","min_days":1,"guardrails":[{"metric":"p90","margin":0.1}]}`)
	each(c, 1000, 0, func(unit string, n, arm int) {
		c.Predict(unit, 0, "r", 0, scene.Arm(arm))
		c.Outcome("click", unit, 0, nil, float64(max(n%2, arm*(n%4/2))))
		if hangs := arm == 1 && n/100%5 == 0; !hangs {
			c.Outcome("latency", unit, 0, "r", float64(100+2*(n%100)))
		}
	})
	r := c.ReportAt(day)
	require.Zero(t, diff(*r.Metric("p90")))
	require.InDelta(t, 2*(90-0.9*80), requireBlockedBy(t, r, "equal_rows"), 1e-9, "the control without its top fifth")
	require.Equal(t, report.Open, r.Metric("p90").Comparisons["treatment"].Guardrail.State)
}

func TestPuttingOffDeadCartsIsNoGain(t *testing.T) {
	t.Parallel()
	reportWith := func(treatedCarts, treatedBuyers int) *report.Report {
		c := memory.Launch(t, decidingOn(`"kind":"conversion","given":"cart"`))
		each(c, 800, 0, func(unit string, n, arm int) {
			if n < []int{800, treatedCarts}[arm] {
				c.Outcome("cart", unit, 0, nil, 1)
			}
			if n < []int{200, treatedBuyers}[arm] {
				c.Outcome("o", unit, time.Hour, nil, 1)
			}
		})
		return c.ReportAt(day)
	}
	require.Zero(t, requireBlockedBy(t, reportWith(400, 200), "all_units"))
	require.Equal(t, report.Ship, reportWith(600, 350).Verdict.Decision, "more buyers in all")
}

func TestACapHidesNoHarmToTheHeaviestBuyers(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, decidingOn(`"kind":"sum","cap":0.9`))
	each(c, 600, 0, func(unit string, n, arm int) {
		spent := float64(10 + n%3 + arm)
		if n%20 == 0 {
			spent = []float64{200, 100}[arm]
		}
		c.Outcome("o", unit, 0, nil, spent)
	})
	require.InDelta(t, 0.95-0.05*100, requireBlockedBy(t, c.ReportAt(day), "uncapped"), 1e-9)
}

func TestPurchasesThatFireTwiceAreNoGain(t *testing.T) {
	t.Parallel()
	reportWith := func(request any) *report.Report {
		c := memory.Launch(t, decidingOn(`"kind":"sum"`))
		each(c, 400, 0, func(unit string, n, arm int) {
			c.Outcome("o", unit, 0, request, float64(10+n%3))
			if arm == 1 && n%2 == 0 {
				c.Outcome("o", unit, 2*time.Second, request, float64(10+n%3))
			}
		})
		return c.ReportAt(day)
	}
	require.Zero(t, requireBlockedBy(t, reportWith("order"), "without_repeats"))
	require.Equal(t, report.Ship, reportWith(nil).Verdict.Decision, "without a request they may be true clicks")
}

func TestASecondClickIsNoHarm(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, `"model":{"task":"ranking","k":[3],"label":{"outcome":"click","window":"1h","default":0}},
		"decision":{"primary":"ndcg@3","min_days":0}`)
	each(c, 400, 0, func(unit string, n, arm int) {
		c.Predict(unit, 0, "r", 0, scene.Arm(arm), M{"items": []string{"a", "b", "c"}})
		if n%20 > 0 {
			c.Outcome("click", unit, 0, "r", 1, M{"item": "a"})
		}
		if n%20 > 0 && arm == 1 {
			c.Outcome("click", unit, 0, "r", 1, M{"item": "c"})
		}
	})
	r := c.ReportAt(day)
	require.InDelta(t, 0.95*(1.5/(1+1/math.Log2(3))-1), diff(*r.Metric("ndcg@3")), 1e-12)
	require.InDelta(t, 0.95*0.5, requireBlockedBy(t, r, "raw_gain"), 1e-12)
}

func TestAFewLateLabelsMustAgree(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, `"model":{"label":{"outcome":"label","window":"1h","default":0}},
		"decision":{"primary":"accuracy","min_days":1}`)
	// Only the control finds the positives that come late, and without their labels it seems wrong on them.
	each(c, 1000, 0, func(unit string, n, arm int) {
		isPrompt, isLate := n%10 < 4, n%10 == 4
		c.Predict(unit, 0, "r", map[bool]float64{true: 1}[isPrompt || isLate && arm == 0 || n%10 == 9], scene.Arm(arm))
		if isPrompt {
			c.Outcome("label", unit, time.Minute, "r", 1)
		} else if isLate {
			c.Outcome("label", unit, 5*time.Hour, "r", 1)
		}
	})
	r := c.ReportAt(2 * day)
	require.InDelta(t, 0.1, diff(*r.Metric("accuracy")), 1e-12)
	require.InDelta(t, -0.1, requireBlockedBy(t, r, "with_late_labels"), 1e-12)
}

func TestAJudgeIsUsedOnlyOnDaysWithLabels(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, decidingOn(`"kind":"mean","by":"request","judge":"judge"`))
	for today := range 2 {
		at := time.Duration(today) * day
		each(c, 400, at, func(unit string, n, arm int) {
			quality := float64(n % 5)
			c.Predict(unit, at, "r", 0, scene.Arm(arm))
			c.Outcome("judge", unit, at, "r", quality+0.2*float64(today*arm))
			if today == 0 && n%2 == 0 {
				c.Outcome("o", unit, at, "r", quality)
			}
		})
	}
	r := c.ReportAt(2 * day)
	require.InDelta(t, 0, diff(r.Metrics[0]), 1e-12)
	require.InDelta(t, 2, float64(r.Metrics[0].Values["treatment"].Judge.Raw), 1e-12)
}

func TestSlowDeliveriesThatLandInTheNextBlockAreNoGain(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{`"mean"`, `"quantile","quantile":0.5`} {
		c := memory.Launch(t, `"design":{"kind":"switchback","block":"1h"},
			"metrics":[{"name":"wait","outcome":"delivered","better":"lower","kind":`+kind+`}],
			"decision":{"primary":"wait","min_days":1,"planned_units":200}`)
		random, before := rand.New(rand.NewPCG(1, 2)), 0.0
		for block := range 240 {
			at := time.Duration(block)*time.Hour + time.Minute
			c.Set(at)
			variant := c.Decider().Decide(c.Key, "anyone", nil, "").Variant
			treated := map[string]float64{"treatment": 1}[variant]
			for order := range 4 {
				unit := fmt.Sprint(block, "-", order)
				c.Expose(unit, at, M{"variant": variant})
				c.Outcome("delivered", unit, at, nil, 25-12*treated+18*before+3*random.NormFloat64())
			}
			before = treated
		}
		r := c.ReportAt(10 * day)
		if kind == `"mean"` {
			require.InDelta(t, 6, requireBlockedBy(t, r, "carry_over"), 0.7)
		}
		require.NotEqual(t, report.Ship, r.Verdict.Decision)
		require.InDelta(t, 6, diff(scene.View(t, r, "carry_over")), 1)
	}
}

const byCity = `"design":{"kind":"cluster","by":"city"},"metrics":[{"name":"fares","kind":"sum","outcome":"fare"}],
	"decision":{"primary":"fares","min_days":1,"planned_units":30}`

// inCities gives each of 30 cities some units, who pay a fare at some times.
func inCities(c *memory.Scene, name string, units func(int) int, fare func(int) float64, at ...time.Duration) {
	for city := range 30 {
		for n := range units(city) {
			unit := fmt.Sprint(name, city, "-", n)
			c.Expose(unit, 0, scene.Arm(city), M{"cluster": fmt.Sprint("city ", city)})
			for _, at := range at {
				c.Outcome("fare", unit, at, nil, fare(city)+float64(city/2%3)/5)
			}
		}
	}
}

func TestSmallNewcomersAreNoHarm(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, byCity)
	inCities(c, "regular", func(int) int { return 10 }, func(int) float64 { return 10 }, -day, time.Hour)
	inCities(c, "new", func(city int) int { return 10 * (city % 2) }, func(int) float64 { return 2 }, time.Hour)
	r := c.ReportAt(day)
	require.InDelta(t, -4, diff(r.Metrics[0]), 1e-9)
	require.InDelta(t, 2.2, requireBlockedBy(t, r, "totals"), 1e-9)
}

func TestAFunnelsGuardrailNeedsAllUnitsOnlyWhereTheFirstStepHasChanged(t *testing.T) {
	t.Parallel()
	// Each arm has 2,000 units, of which so many take the first step, and so many the second.
	reportWith := func(better string, first, second [2]int) *report.Report {
		c := memory.Launch(t, `"metrics":[{"name":"clicks","kind":"count","outcome":"click"},
			{"name":"g","kind":"conversion","outcome":"second","given":"first","better":"`+better+`"}],
			"decision":{"primary":"clicks","min_days":1,"guardrails":[{"metric":"g","absolute_margin":0.15}]}`)
		each(c, 2000, 0, func(unit string, n, arm int) {
			c.Outcome("click", unit, 0, nil, float64(max(n%2, arm*(n%4/2))))
			if n < first[arm] {
				c.Outcome("first", unit, 0, nil, 1)
			}
			if n < second[arm] {
				c.Outcome("second", unit, time.Hour, nil, 1)
			}
		})
		return c.ReportAt(day)
	}
	newcomersDiluteErrors := reportWith("lower", [2]int{400, 1600}, [2]int{80, 240})
	require.InDelta(t, 0.08, requireBlockedBy(t, newcomersDiluteErrors, "all_units"), 1e-12)
	checkoutBreaks := reportWith("higher", [2]int{150, 150}, [2]int{120, 0})
	require.Equal(t, report.Rollback, checkoutBreaks.Verdict.Decision)
	// A loss of 0.08 of all units is one of 0.2 among the control's carts.
	cartsArePutOff := reportWith("higher", [2]int{800, 480}, [2]int{400, 240})
	require.InDelta(t, -0.08, requireBlockedBy(t, cartsArePutOff, "all_units"), 1e-12)
}
