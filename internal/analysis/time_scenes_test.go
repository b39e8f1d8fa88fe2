package analysis_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit/memory"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

// Expected figures in these scenes are by hand. loadtest/calibration has the same cases with noise, read daily.

type M = scene.M

const day = scene.Day

// bought decides on a conversion. Any further members of that metric start with a comma.
func bought(more string) string {
	return `"metrics":[{"name":"bought","kind":"conversion","outcome":"purchase"` + more + `}],
		"decision":{"primary":"bought"}`
}

// each exposes so many units of each arm at a time, and has them act. n counts within an arm, which is 0 or 1.
func each(c *memory.Scene, units int, at time.Duration, act func(unit string, n, arm int)) {
	for i := range 2 * units {
		unit := fmt.Sprint(at, "-", i)
		c.Expose(unit, at, scene.Arm(i))
		act(unit, i/2, i%2)
	}
}

func diff(m report.Metric) float64 { return float64(m.Comparisons["treatment"].Diff) }

// buyingSooner has half of 40 new units a day buy: in one arm at once, and in the other six days on.
func buyingSooner(t *testing.T, soonerArm int) *memory.Scene {
	c := memory.Launch(t, bought(""))
	for entered := range 28 {
		at := time.Duration(entered) * day
		each(c, 40, at, func(unit string, n, arm int) {
			if n%2 == 0 && arm == soonerArm {
				c.Outcome("purchase", unit, at+time.Hour, nil, 1)
			} else if n%2 == 0 {
				c.Outcome("purchase", unit, at+6*day, nil, 1)
			}
		})
	}
	return c
}

// reportOn has the events up to a day come in, as they would have.
func reportOn(c *memory.Scene, days int) *report.Report {
	now := time.Duration(days) * day
	var later []M
	for _, e := range c.Take() {
		if e["time"].(time.Time).Before(scene.Start.Add(now)) {
			c.Events = append(c.Events, e)
		} else {
			later = append(later, e)
		}
	}
	r := c.ReportAt(now)
	c.Events = later
	return r
}

func TestPurchasesThatOnlyComeSoonerDecideNothing(t *testing.T) {
	t.Parallel()
	c := buyingSooner(t, 1)
	scene.RequireVerdict(t, reportOn(c, 7), report.Continue, "treatment is better")
	r := reportOn(c, 14)
	scene.RequireVerdict(t, r, report.Continue, "it waits for max_days")
	require.Len(t, r.Ages, 5)
	for age, want := range []float64{0.5, 0, -0.5, 0, 0} {
		require.InDelta(t, want, diff(r.Ages[age].Metric), 1e-12)
	}
	require.Empty(t, r.Weeks)

	swapped := buyingSooner(t, 0)
	scene.RequireVerdict(t, reportOn(swapped, 14), report.Continue, "Alarm:")

	// By now no outcome is late enough to be among the later ones.
	r = reportOn(c, 20)
	scene.RequireVerdict(t, r, report.Continue, "among the older half")
	require.Zero(t, diff(scene.View(t, r, report.OlderHalf)))
	require.Equal(t, report.Inconclusive, reportOn(c, 28).Verdict.Decision)
}

func TestATreatmentThatBreaksInMidRunRollsBack(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, bought(""))
	for today := range 21 {
		at := time.Duration(today) * day
		each(c, 40, at, func(unit string, n, arm int) {
			if isBroken := arm == 1 && today >= 15; n%2 == 0 && !isBroken {
				c.Outcome("purchase", unit, at, nil, 1)
			}
		})
	}
	require.Equal(t, report.Rollback, c.ReportAt(21*day).Verdict.Decision)
}

func TestRefundsThatComeLaterKeepAGainFromShipping(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, scene.DecidesOnRevenue)
	for entered := range 28 {
		at := time.Duration(entered) * day
		each(c, 30, at, func(unit string, n, arm int) {
			c.Outcome("purchase", unit, at, nil, float64(10+n%3+3*arm))
			c.Outcome("purchase", unit, at+11*day, nil, float64(-n%2-4*arm))
		})
	}
	scene.RequireVerdict(t, reportOn(c, 14), report.Continue, "revenue over later outcomes")
	r := reportOn(c, 28)
	require.InDelta(t, 3-4*17.0/28, diff(r.Metrics[0]), 1e-9)
	scene.RequireVerdict(t, r, report.Inconclusive, "worse than control on revenue among the older half")
	require.InDelta(t, -1, diff(scene.View(t, r, report.OlderHalf)), 1e-9)
}

func TestHarmToAnUnsettledPrimaryIsAnAlarmUntilMinDays(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, scene.DecidesOnRevenue)
	c.Spenders(0, 0.8)
	r := c.ReportAt(day)
	scene.RequireVerdict(t, r, report.Continue, "can roll back once min_days (14) have passed")
	require.NotNil(t, r.Verdict.Alarm)
	r = c.ReportAt(14 * day)
	require.Equal(t, report.Rollback, r.Verdict.Decision)
	require.Nil(t, r.Verdict.Alarm)

	c = memory.Launch(t, scene.DecidesOnRevenue)
	c.Spenders(0, 0.8)
	c.SendAt(5 * day)
	c.Stop()
	scene.RequireVerdict(t, c.ReportAt(60*day), report.Continue, "The phase ended too soon for revenue to settle.")
}

func TestDaysWithLittleTrafficDoNotCountTowardsMinDays(t *testing.T) {
	t.Parallel()
	const members = scene.Revenue + `,"decision":{"primary":"revenue","min_days":7},"traffic":`
	c := memory.Launch(t, members+"0.04")
	c.Set(5 * day)
	c.Edit(members + "1")
	c.Spenders(5*day, 1.3)
	scene.RequireVerdict(t, c.ReportAt(7*day), report.Continue,
		"another 5 days to reach min_days (7). That leaves out 5")
	c.Stop()
	require.Equal(t, report.Ship, c.ReportAt(8*day).Verdict.Decision, "the phase has ended after 7")
}

func TestAnAbsoluteMarginIsMeantForMaxDays(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, `"metrics":[{"name":"clicks","kind":"count","outcome":"click"},
		{"name":"revenue","kind":"sum","outcome":"purchase"}],
		"decision":{"primary":"clicks","min_days":7,"guardrails":[{"metric":"revenue","absolute_margin":3}]}`)
	each(c, 300, 0, func(unit string, n, arm int) {
		c.Outcome("click", unit, 0, nil, float64(max(n%2, arm*(n%4/2))))
		c.Outcome("purchase", unit, 0, nil, float64(10+n%3-arm))
	})
	scene.RequireVerdict(t, c.ReportAt(7*day), report.Continue, "the margin is 0.7500 (of 3.000 by max_days)")
	require.Equal(t, report.Ship, c.ReportAt(21*day).Verdict.Decision, "a loss of 1 lies within 2.25")
}

func TestAnAddedArmUsesItsMarginUpFromItsOwnFirstDay(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, `"metrics":[{"name":"clicks","kind":"count","outcome":"click"},
		{"name":"revenue","kind":"sum","outcome":"purchase"}],"decision":{"primary":"clicks","min_days":7,
		"max_treatments":2,"guardrails":[{"metric":"revenue","absolute_margin":3}]}`)
	c.Set(20 * day)
	c.Reweight(experiments.Reweighting{
		Weights: map[string]float64{"control": 1, "treatment": 1, "b": 1}, Add: []experiments.Variant{{Key: "b"}},
	})
	decider, at := c.Decider(), 20*day+time.Hour
	for n := range 900 {
		variant := decider.Decide(c.Key, c.UnitID(n), nil, "").Variant
		isAdded := map[string]int{"b": 1}[variant]
		c.Expose(n, at, M{"variant": variant, "period": 2})
		c.Outcome("click", n, at, nil, float64(max(n%2, isAdded)))
		c.Outcome("purchase", n, at, nil, float64(10+n%3-2*isAdded))
	}
	added := c.ReportAt(27 * day).Verdict.Arms["b"]
	require.Equal(t, report.Continue, added.Decision)
	require.Contains(t, added.Reason, "the margin is 0.7500 (of 3.000 by max_days)")
}

func TestAnEditGivesUpAFinalLookThatHasBeenTaken(t *testing.T) {
	t.Parallel()
	const members = scene.Revenue + `,"decision":{"primary":"revenue","min_days":1,"max_days":4},
		"variants":[{"key":"control"},{"key":"treatment","payload":%q}]`
	c := memory.Launch(t, fmt.Sprintf(members, "good"))
	c.Spend(0, 4, 1)
	require.Equal(t, report.Ship, c.ReportAt(5*day).Verdict.Decision)
	c.Edit(fmt.Sprintf(members, "bad"))
	c.Spend(5, 8, -1)
	scene.RequireVerdict(t, c.ReportAt(8*day), report.Inconclusive, "a payload or threshold was edited after it")
}

func TestAnEditedPayloadIsJudgedByItself(t *testing.T) {
	t.Parallel()
	const members = scene.Revenue + `,"decision":{"primary":"revenue","min_days":1},
		"variants":[{"key":"control"},{"key":"treatment","payload":%q}]`
	reportAfter := func(factor float64, days time.Duration) *report.Report {
		c := memory.Launch(t, fmt.Sprintf(members, "first"))
		c.Spenders(0, 1.6)
		c.SendAt(day)
		c.Edit(fmt.Sprintf(members, "second"))
		c.Spenders(day+time.Hour, factor)
		return c.ReportAt(days * day)
	}
	scene.RequireVerdict(t, reportAfter(1.6, 7), report.Continue,
		"another 1 day, since a payload or threshold was edited")
	require.Equal(t, report.Ship, reportAfter(1.6, 8).Verdict.Decision)
	r := reportAfter(0.9, 8)
	scene.RequireVerdict(t, r, report.Continue, "revenue since the edit")
	require.InDelta(t, -1, diff(scene.View(t, r, "since_edit")), 1e-9)
}

func TestArmsAreReadUpToWhenTheEventsOfBothAreIn(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, scene.Revenue+`,"decision":{"primary":"revenue","min_days":1}`)
	var onTheirWay [][]M
	for today := range 8 {
		at := time.Duration(today) * day
		var purchases scene.Script
		purchases.Key = c.Key
		each(c, 50, at, func(unit string, n, arm int) {
			[]*scene.Script{&c.Script, &purchases}[arm].Outcome("purchase", unit, at, nil, float64(10+n%3))
		})
		onTheirWay = append(onTheirWay, purchases.Events)
		if today >= 3 {
			c.Events = append(c.Events, onTheirWay[today-3]...)
		}
		c.SendAt(at + time.Minute)
	}
	r := c.ReportAt(7*day + time.Hour)
	scene.RequireVerdict(t, r, report.Continue, "the events of treatment arrive late")
	require.Zero(t, diff(r.Metrics[0]))
	require.Equal(t, 400, r.Units(), "the first four days")
	require.Equal(t, scene.Start.Add(7*day+time.Hour), r.AsOf)
}

func TestOneBackfillIsNoLag(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, scene.DecidesOnRevenue)
	stuck := scene.Script{Key: c.Key}
	for today := range 14 {
		at := time.Duration(today) * day
		each(c, 40, at, func(unit string, n, arm int) {
			sender := &c.Script
			if today == 1 && arm == 1 {
				sender = &stuck
			}
			sender.Outcome("purchase", unit, at, nil, float64(10+n%3-3*arm))
		})
		c.SendAt(at + time.Minute)
	}
	c.Events = stuck.Events
	r := c.ReportAt(14 * day)
	require.Equal(t, 14*80, r.Units())
	require.Equal(t, report.Rollback, r.Verdict.Decision)
}

func TestAPastTestThatIsSentArmByArmHasNoLag(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, scene.DecidesOnRevenue)
	c.Set(20 * day)
	c.Stop()
	for arm := range 2 {
		for n := range 400 {
			at, unit := time.Duration(n)*20*day/400, fmt.Sprint(arm, "-", n)
			c.Expose(unit, at, scene.Arm(arm))
			c.Outcome("purchase", unit, at, nil, float64(10+n%3+3*arm))
		}
		c.SendAt(22*day + time.Duration(arm)*20*time.Hour)
	}
	require.Equal(t, report.Ship, c.ReportAt(23*day).Verdict.Decision)
}
