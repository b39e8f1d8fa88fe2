package analysis_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit/memory"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

func TestGraveHarmDoesNotWaitForItsWindows(t *testing.T) {
	t.Parallel()
	reportWith := func(treatedBuyers int) *report.Report {
		c := memory.Launch(t, bought(`,"window":"7d"`))
		each(c, 1000, 0, func(unit string, n, arm int) {
			if n < []int{400, treatedBuyers}[arm] {
				c.Outcome("purchase", unit, time.Hour, nil, 1)
			}
		})
		return c.ReportAt(day)
	}
	none := reportWith(0)
	scene.RequireVerdict(t, none, report.Rollback, "beyond a factor of four")
	require.InDelta(t, -0.4, diff(scene.View(t, none, "so_far")), 1e-12)

	half := reportWith(200)
	require.Equal(t, report.Continue, half.Verdict.Decision)
	require.Equal(t, &report.Alarm{Variant: "treatment", Metric: "bought"}, half.Verdict.Alarm)
	require.Regexp(t, "^Alarm: treatment is worse", half.Verdict.Reason)

	slight := reportWith(320)
	require.Nil(t, slight.Verdict.Alarm)
	require.Empty(t, slight.Views)
}

func TestOpenLabelsRaiseAnAlarmAtTheirDefault(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, `"model":{"label":{"outcome":"label","window":"30d","default":0}},
		"decision":{"primary":"accuracy"}`)
	each(c, 400, 0, func(unit string, n, arm int) {
		c.Predict(unit, 0, "r", float64(max(n%10/9, arm*(n%2))), scene.Arm(arm))
		if n%20 == 19 {
			c.Outcome("label", unit, time.Hour, "r", 1)
		}
	})
	r := c.ReportAt(day)
	require.Equal(t, &report.Alarm{Variant: "treatment", Metric: "accuracy"}, r.Verdict.Alarm, r.Verdict.Reason)
	require.InDelta(t, 0.55-0.95, diff(scene.View(t, r, "so_far")), 1e-12)
}

func TestUnitsThatComeLateHaveTheirOpenWindowsRead(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, bought(`,"window":"7d"`))
	each(c, 500, 14*day, func(unit string, n, arm int) {
		if n < 200 && arm == 0 {
			c.Outcome("purchase", unit, 14*day+time.Hour, nil, 1)
		}
	})
	scene.RequireVerdict(t, c.ReportAt(15*day), report.Rollback, "beyond a factor of four")
}

func TestLabelsThatHaveYetToComeRollNoModelBack(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, `"model":{"label":{"outcome":"label","window":"30d","default":0}},
		"decision":{"primary":"brier"}`)
	each(c, 1000, 0, func(unit string, n, arm int) {
		c.Predict(unit, 0, "r", []float64{0.1, 0.5}[arm]+float64(n%3)/100, scene.Arm(arm))
		if n%2 == 0 { // so the treatment is right
			c.Outcome("label", unit, time.Duration(n)*24*time.Minute, "r", 1)
		}
	})
	scene.RequireVerdict(t, reportOn(c, 1), report.Continue, "Alarm:")
	require.Equal(t, report.Ship, reportOn(c, 38).Verdict.Decision)
}

func TestOpenWindowsThatFailACheckRaiseNoAlarm(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, `"model":{"task":"multiclass","label":{"outcome":"label","window":"7d"}},
		"decision":{"primary":"accuracy"}`)
	each(c, 300, 0, func(unit string, n, arm int) {
		said := [][]string{{"cat", "dog"}, {"Cat", "Dog"}}[arm][(n+n%10/9)%2]
		c.Predict(unit, 0, "r", 0, scene.Arm(arm), M{"class": said})
		c.Outcome("label", unit, 0, "r", 0, M{"class": []string{"cat", "dog"}[n%2]})
	})
	require.Nil(t, c.ReportAt(day).Verdict.Alarm)
	require.Equal(t, report.Invalid, c.ReportAt(8*day).Verdict.Decision)
}

func TestNothingShipsBesideAnAlarm(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, `"metrics":[{"name":"bought","kind":"conversion","outcome":"purchase","window":"7d"},
		{"name":"crashed","kind":"conversion","outcome":"crash","better":"lower","window":"7d"}],
		"decision":{"primary":"bought","guardrails":[{"metric":"crashed","absolute_margin":0.04}]}`)
	for today := range 14 {
		at := time.Duration(today) * day
		each(c, 150, at, func(unit string, n, arm int) {
			if n < 40+30*arm {
				c.Outcome("purchase", unit, at, nil, 1)
			}
			if n < 6 || today >= 8 && arm == 1 && n < 40 {
				c.Outcome("crash", unit, at, nil, 1)
			}
		})
	}
	r := c.ReportAt(14 * day)
	require.Equal(t, report.Holds, r.Metric("crashed").Comparisons["treatment"].Guardrail.State, "in closed windows")
	scene.RequireVerdict(t, r, report.Continue, "Nothing ships while that alarm stands.")
}
