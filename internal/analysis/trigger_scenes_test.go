package analysis_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit/memory"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

// Expected figures are worked out by hand, from the events of each test.

// answer logs both models' scores for a request: that of the unit's arm as served, and the other as a shadow.
func answer(c *memory.Scene, unit int, at time.Duration, request string, control, treatment float64) {
	for arm, score := range []float64{control, treatment} {
		c.Predict(unit, at, request, score, scene.Arm(arm), scene.M{"shadow": arm != unit%2})
	}
}

func TestATriggeredMetricRunsFromTheFirstDisagreement(t *testing.T) {
	const on = `"trigger":"disagreement","outcome":"purchase"`
	c := memory.Launch(t, `"model":{},"metrics":[
		{"name":"day","kind":"sum",`+on+`,"window":"1d"},
		{"name":"open","kind":"count",`+on+`},
		{"name":"next_day","kind":"sum",`+on+`,"after":"1d","window":"1d"},
		{"name":"each","kind":"sum",`+on+`,"by":"request"},
		{"name":"converts","kind":"conversion",`+on+`,"by":"request"},
		{"name":"amount","kind":"mean",`+on+`,"by":"request"},
		{"name":"basket","kind":"ratio","numerator":"day","denominator":"open"},
		{"name":"funnel","kind":"sum",`+on+`,"given":"cart"},
		{"name":"all","kind":"sum","outcome":"purchase"}]`)
	for unit := range 4 {
		c.Expose(unit, time.Hour, scene.Arm(unit))
		answer(c, unit, 2*time.Hour, "agreed", 0.1, 0.4)
		c.Outcome("purchase", unit, 2*time.Hour, "agreed", 1000)
		c.Outcome("cart", unit, 3*time.Hour, nil, 1)
	}
	for unit := range 2 {
		answer(c, unit, 3*scene.Day, "first", 0.4, 0.6)
		c.Outcome("purchase", unit, 3*scene.Day, "first", 1)
		c.Outcome("purchase", unit, 3*scene.Day+time.Hour, "first", 2)
		answer(c, unit, 3*scene.Day+2*time.Hour, "agreed again", 0.6, 0.9)
		c.Outcome("cart", unit, 3*scene.Day+2*time.Hour, nil, 1)
		c.Outcome("purchase", unit, 3*scene.Day+3*time.Hour, "agreed again", 10)
	}
	early := c.ReportAt(3*scene.Day + 23*time.Hour)
	require.Zero(t, early.Metric("day").Values["control"].Units, "the window runs from the trigger")
	for unit := range 2 {
		answer(c, unit, 4*scene.Day, "second", 0.6, 0.4)
		c.Outcome("purchase", unit, 4*scene.Day, nil, 100)
	}
	r := c.ReportAt(6 * scene.Day)
	for _, variant := range []string{"control", "treatment"} {
		scene.RequireValues(t, r, variant, map[string]float64{
			"day": 13, "open": 4, "next_day": 100, "each": 1.5, "converts": 0.5, "amount": 1.5, "basket": 13.0 / 4,
			"funnel": 110, "all": 1056.5,
		})
		require.Equal(t, 1, r.Metric("day").Values[variant].Units)
	}
	require.Equal(t, &report.Disagreement{Requests: 10, OfRequests: 0.4, OfUnits: new(0.5)}, r.Disagreement)
}

func TestAnOutcomeWithOnlyADateCountsOnTheDayOfItsTrigger(t *testing.T) {
	c := memory.Launch(t, `"model":{},"metrics":[
		{"name":"day","kind":"sum","outcome":"purchase","trigger":"disagreement","window":"1d"}]`)
	c.Expose(0, time.Hour)
	answer(c, 0, 2*scene.Day+20*time.Hour, "r", 0.4, 0.6)
	for day := 1; day <= 3; day++ {
		c.Outcome("purchase", 0, time.Duration(day)*scene.Day, nil, float64(day), scene.M{"date_only": true})
	}
	scene.RequireValues(t, c.ReportAt(9*scene.Day), "control", map[string]float64{"day": 2})
}

func TestEachTaskHasItsOwnDisagreement(t *testing.T) {
	list := func(items ...string) scene.M { return scene.M{"items": items} }
	for _, task := range []struct {
		model                  string
		served, alike, another scene.M
	}{
		{`{}`, scene.M{"score": 0.9}, scene.M{"score": 0.1, "positive": true}, scene.M{"score": 0.49}},
		{`{"task":"multiclass"}`, scene.M{"class": "cat"}, scene.M{"class": "cat"}, scene.M{"class": "dog"}},
		{`{"task":"ranking","k":[2,3]}`, list("a", "b", "c"), list("a", "b", "d"), list("b", "a", "c")},
	} {
		c := memory.Launch(t, scene.Revenue+`,"model":`+task.model)
		for unit, shadow := range []scene.M{task.alike, task.alike, task.alike, task.another} {
			c.Expose(unit, time.Hour)
			c.Predict(unit, time.Hour, "r", 0, task.served)
			c.Predict(unit, time.Hour, "r", 0, shadow, scene.Treated, scene.M{"shadow": true})
		}
		require.Contains(t, c.ReportAt(scene.Day).Notes, "The models disagree on 25.0% of requests, and for 25.0% "+
			"of units. With trigger: disagreement, a business metric would need about 4.0 times fewer units "+
			"by request, or 4.0 by unit.", task.model)
	}
}

// payments are 4,000 units with one request each, which brings 9 or 11.
type payments struct {
	// The models disagree on a tenth. There the treatment gains, and elsewhere it brings another difference.
	gain, elsewhere float64
	// alter, if set, changes a unit's shadow, or returns nil to leave it out.
	alter func(unit int, shadow scene.M) scene.M
}

func (p payments) report(t *testing.T, by string) *report.Report {
	c := memory.Launch(t, `"model":{},"decision":{"primary":"profit","min_days":1,"max_days":2},"metrics":[
		{"name":"profit","kind":"sum","outcome":"paid","trigger":"disagreement","by":"`+by+`"}]`)
	for unit := range 4000 {
		isDisputed, treated := unit/4%10 == 0, float64(unit%2)
		scores, paid := []float64{0.1, 0.1}, float64(9+unit/2%2*2)+treated*p.elsewhere
		if isDisputed {
			scores[1] = 0.9
			paid += treated * (p.gain - p.elsewhere)
		}
		c.Expose(unit, time.Hour, scene.Arm(unit))
		c.Predict(unit, time.Hour, "r", scores[unit%2], scene.Arm(unit))
		shadow := scene.M{"shadow": true, "score": scores[1-unit%2]}
		if p.alter != nil {
			shadow = p.alter(unit, shadow)
		}
		if shadow != nil {
			c.Predict(unit, time.Hour, "r", 0, scene.Arm(unit+1), shadow)
		}
		c.Outcome("paid", unit, time.Hour, "r", paid)
	}
	return c.ReportAt(2 * scene.Day)
}

func TestATriggerShipsWhatIsLostAmongAllUnits(t *testing.T) {
	for _, by := range []string{"unit", "request"} {
		r := payments{gain: 0.5}.report(t, by)
		scene.RequireVerdict(t, r, report.Ship, "treatment is better")
		scene.RequireHealthy(t, r)
		c := r.Metric("profit").Comparisons["treatment"]
		require.InDelta(t, 0.5, float64(c.Diff), 1e-9)
		require.InDelta(t, 0.05, float64(c.Overall.Diff), 1e-9)
		require.InDelta(t, 0.005, float64(c.Overall.Lift), 1e-9)
		require.InDelta(t, 0.05*4000/2*365, c.Yearly.Value, 1e-6)
		for _, format := range []string{"text", "markdown", "html"} {
			require.Contains(t, memory.Text(t, r, format), "per exposed unit, the difference of treatment is", format)
		}
		require.Contains(t, memory.Text(t, r, "csv"), "trigger,overall,overall_low,overall_high")
	}
}

func TestHarmOutsideATriggerNeedsTheWholeMetricToAgree(t *testing.T) {
	for _, by := range []string{"unit", "request"} {
		r := payments{gain: 0.5, elsewhere: -0.1}.report(t, by)
		scene.RequireVerdict(t, r, report.Inconclusive, "profit without its trigger")
		whole := scene.View(t, r, "untriggered").Comparisons["treatment"]
		require.InDelta(t, 0.1*0.5-0.9*0.1, float64(whole.Diff), 1e-9)

		scene.RequireVerdict(t, payments{gain: 5, elsewhere: -0.1}.report(t, by), report.Ship, "")
	}
}

func TestShadowsThatAreMissingOrUnlikeTheServedWithholdATriggeredMetric(t *testing.T) {
	missing := func(every int) func(int, scene.M) scene.M {
		return func(unit int, shadow scene.M) scene.M {
			if unit%(2*every) == 7 {
				return nil
			}
			return shadow
		}
	}
	scene.RequireVerdict(t, payments{gain: 0.5, alter: missing(100)}.report(t, "unit"), report.Ship, "")
	r := payments{gain: 0.5, alter: missing(50)}.report(t, "unit")
	require.Equal(t, []string{"missing_shadows"}, r.Verdict.HeldBy)
	require.Contains(t, scene.Message(r, "missing_shadows"),
		"Of 2,000 requests that treatment was to serve, 40 lack the answer of control.")

	stale := func(unit int, shadow scene.M) scene.M {
		if unit%20 == 7 {
			shadow["score"] = 0.9
		}
		return shadow
	}
	require.Equal(t, []string{"trigger_split"}, payments{gain: 0.5, alter: stale}.report(t, "unit").Verdict.HeldBy)
}

func TestADroppedVariantNeedNoLongerAnswer(t *testing.T) {
	c := memory.Launch(t, scene.ThreeArms+`,"model":{},"decision":{"primary":"profit"},"metrics":[
		{"name":"profit","kind":"sum","outcome":"paid","trigger":"disagreement"}]`)
	random := rand.New(rand.NewPCG(31, 1))
	disputed := 0
	serve := func(day, shadows int) {
		decider, at := c.Decider(), time.Duration(day)*scene.Day+time.Hour
		for unit := 1000 * day; unit < 1000*day+300; unit++ {
			d := decider.Decide(c.Key, c.UnitID(unit), nil, "")
			if !d.Enrolled {
				require.Empty(t, d.Shadows)
				continue
			}
			require.Len(t, d.Shadows, shadows)
			scores := map[string]float64{"treatment": scene.Coin(random, 0.3)}
			if d.Variant == "treatment" {
				disputed += int(scores["treatment"])
			}
			c.Expose(unit, at, scene.M{"variant": d.Variant})
			c.Predict(unit, at, fmt.Sprint(unit), scores[d.Variant], scene.M{"variant": d.Variant})
			for _, other := range d.Shadows {
				shadow := scene.M{"variant": other.Variant, "shadow": true}
				c.Predict(unit, at, fmt.Sprint(unit), scores[other.Variant], shadow)
			}
			c.Outcome("paid", unit, at, nil, 1)
		}
	}
	serve(0, 2)
	c.SendAt(scene.Day)
	c.Reweight(experiments.Reweighting{Weights: map[string]float64{"b": 0}})
	serve(1, 1)
	r := c.ReportAt(2 * scene.Day)
	require.False(t, r.Verdict.Held, r.Verdict.Reason)
	require.Equal(t, disputed, r.Metric("profit").Values["treatment"].Units)
}

func TestRequestsThatOneArmLeavesUnloggedWithholdATriggeredMetric(t *testing.T) {
	c := memory.Launch(t, `"model":{},"decision":{"primary":"profit"},"metrics":[
		{"name":"profit","kind":"sum","outcome":"paid","trigger":"disagreement"}]`)
	for unit := range 2000 {
		c.Expose(unit, time.Hour, scene.Arm(unit))
		c.Outcome("paid", unit, time.Hour, nil, float64(unit/2%7))
		if unit%2 == 0 || unit/2%7 > 0 {
			answer(c, unit, time.Hour, "r", 0, float64(unit/2%10/9))
		}
	}
	require.Contains(t, c.ReportAt(scene.Day).Verdict.HeldBy, "prediction_coverage")
}

// Half of the units trigger and gain 2, but the windows of half of those are still open.
func TestTheOverallDifferenceCountsUnitsWhoseWindowIsOpen(t *testing.T) {
	c := memory.Launch(t, `"model":{},"metrics":[
		{"name":"profit","kind":"sum","outcome":"paid","trigger":"disagreement","window":"2d"}]`)
	for unit := range 16 {
		c.Expose(unit, time.Hour, scene.Arm(unit))
		at := time.Duration(1+unit/2%2*2) * scene.Day
		answer(c, unit, at, "r", 0, float64(unit/8))
		c.Outcome("paid", unit, at, nil, float64(unit/4%2+unit%2*2))
	}
	got := c.ReportAt(4 * scene.Day).Metric("profit").Comparisons["treatment"]
	require.InDelta(t, 1, float64(got.Overall.Diff), 1e-12)
}

func TestARequestIsDisputedIfAnyOfItsItemsIs(t *testing.T) {
	c := memory.Launch(t, `"model":{}`)
	c.Expose(0, time.Hour)
	for i := range 20 {
		item := scene.M{"item": i % 10}
		c.Predict(0, time.Hour, i/10, 0, item)
		c.Predict(0, time.Hour, i/10, float64(i/19), item, scene.Treated, scene.M{"shadow": true})
	}
	want := &report.Disagreement{Requests: 2, OfRequests: 0.5, OfUnits: new(1.0)}
	require.Equal(t, want, c.ReportAt(scene.Day).Disagreement)
}
