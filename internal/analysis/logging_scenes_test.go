package analysis_test

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit/memory"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

func TestAnArmThatLogsItsExposureLateLosesNoVerdict(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, decidingOn(`"kind":"conversion"`))
	each(c, 400, time.Hour, func(unit string, n, arm int) {
		if isSlow := arm == 1 && n < 80; isSlow {
			c.Outcome("o", unit, time.Hour-30*time.Second, nil, 1)
		} else if n < 200 {
			c.Outcome("o", unit, time.Hour, nil, 1)
		}
	})
	requireHeldBy(t, c.ReportAt(day), "outcomes_before_exposure", "is 0.0% in control and 20.0% in treatment")
}

func TestAModelThatAnswersAfterItsLabelsIsWithheld(t *testing.T) {
	t.Parallel()
	reportWith := func(lateArms ...bool) *report.Report {
		c := memory.Launch(t, scene.DecidesOnAUC)
		scoring(c, func(unit string, arm int, score, label float64) {
			at := map[bool]time.Duration{true: 2 * time.Hour}[lateArms[arm]]
			c.Predict(unit, at, "r", score, scene.Arm(arm))
			c.Outcome("label", unit, time.Hour, "r", label)
		})
		return c.ReportAt(day)
	}
	requireHeldBy(t, reportWith(false, true), "labels_first", "0.0% in control and 100.0% in treatment")
	require.Equal(t, report.Ship, reportWith(true, true).Verdict.Decision, "as with labels that have only a date")
}

func TestTimeoutsThatAreLoggedAsMinusOneAreNoGain(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, decidingOn(`"kind":"mean","better":"lower"`))
	each(c, 400, 0, func(unit string, n, arm int) {
		c.Outcome("o", unit, 0, nil, map[bool]float64{true: -1, false: float64(100 + n%7)}[arm == 1 && n < 100])
	})
	requireHeldBy(t, c.ReportAt(day), "placeholder_values", "that are -1 is 0.0% in control and 25.0% in treatment")
}

func TestTheEndOfAScaleIsNoPlaceholder(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, decidingOn(`"kind":"mean","better":"lower"`))
	each(c, 600, 0, func(unit string, n, arm int) {
		daysLate := max(-1, n%6-1-arm)
		c.Outcome("o", unit, 0, nil, float64(daysLate))
	})
	require.Equal(t, report.Ship, c.ReportAt(day).Verdict.Decision)
}

func TestOneWholesalersOrdersAreNotCents(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, decidingOn(`"kind":"mean"`))
	each(c, 400, 0, func(unit string, n, arm int) {
		c.Outcome("o", unit, 0, nil, float64(10+n%3))
		for order := 0; order < 30 && n == 0 && arm == 1; order++ {
			c.Outcome("o", unit, time.Duration(order)*time.Minute, nil, 1000)
		}
	})
	require.False(t, c.ReportAt(day).Verdict.Held)
}

func TestAmountsInCentsAreNoGain(t *testing.T) {
	t.Parallel()
	reportWith := func(factor float64, more string) *report.Report {
		c := memory.Launch(t, decidingOn(`"kind":"sum"`+more))
		each(c, 1000, 0, func(unit string, n, arm int) {
			c.Outcome("o", unit, 0, nil, float64(10+n%3)*map[bool]float64{true: factor, false: 1}[arm == 1 && n < 100])
		})
		return c.ReportAt(day)
	}
	requireHeldBy(t, reportWith(100, ""), "outsized_amounts", "treatment has 100 units with values over 330")
	require.Equal(t, report.Ship, reportWith(12, "").Verdict.Decision, "a year's plan for a month's")
	require.Equal(t, report.Rollback, reportWith(100, `,"better":"lower"`).Verdict.Decision, "a cost")
}

func TestOverridingThoseWhoComplainHidesNoHarm(t *testing.T) {
	t.Parallel()
	reportWithout := func(gain int, isOverridden func(n, arm int) bool) *report.Report {
		c := memory.Launch(t, decidingOn(`"kind":"sum"`))
		overrides := map[string]string{}
		each(c, 400, 0, func(unit string, n, arm int) {
			c.Outcome("o", unit, 0, nil, float64(10+n%3+gain*arm))
			if isOverridden(n, arm) {
				overrides[c.UnitID(unit)] = "control"
			}
		})
		c.SendAt(time.Hour)
		listed, err := json.Marshal(overrides)
		require.NoError(t, err)
		c.Edit(fmt.Sprintf(`%s,"overrides":%s`, decidingOn(`"kind":"sum"`), listed))
		return c.ReportAt(day)
	}
	complains := func(n, arm int) bool { return n < 1+20*arm }
	requireHeldBy(t, reportWithout(1, complains),
		"overridden_units", "leave out 21 units that treatment had enrolled, and 1 of control")
	require.Equal(t, report.Rollback, reportWithout(-1, complains).Verdict.Decision, "even without them")
	require.Equal(t, report.Ship, reportWithout(1, func(n, _ int) bool { return n < 20 }).Verdict.Decision)
}

func TestRoundedScoresAreNoWorseModel(t *testing.T) {
	t.Parallel()
	reportWith := func(logged func(score float64) float64) *report.Report {
		c := memory.Launch(t, scene.DecidesOnAUC)
		each(c, 1000, 0, func(unit string, n, arm int) {
			score := float64(n) / 1000
			c.Predict(unit, 0, "r", []float64{logged(score), score}[arm], scene.Arm(arm))
			c.Outcome("label", unit, 0, "r", float64(min(n/700+n%20/19, 1)))
		})
		return c.ReportAt(day)
	}
	r := reportWith(func(score float64) float64 { return math.Round(10*math.Pow(score, 20)) / 10 })
	require.InDelta(t, 0, requireBlockedBy(t, r, "equal_ties"), 1e-12)
	rule := func(score float64) float64 { return []float64{0.1, 0.5, 0.9}[max(0, int(score*20)-17)] }
	require.Equal(t, report.Ship, reportWith(rule).Verdict.Decision)
}

func TestDaysWithoutLabelsFavourNoModel(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, `"model":{"label":{"outcome":"label","window":"1h","default":0}},
		"decision":{"primary":"accuracy","min_days":1}`)
	for today := range 3 {
		at := time.Duration(today) * day
		each(c, 600, at, func(unit string, n, arm int) {
			// Of the flagged half, half are positive. So flagging nothing is as accurate.
			c.Predict(unit, at, "r", float64(n%2*(1-arm)), scene.Arm(arm))
			if n%4 == 1 && today != 1 {
				c.Outcome("label", unit, at, "r", 1)
			}
		})
	}
	r := c.ReportAt(3 * day)
	require.InDelta(t, 0.5/3, diff(*r.Metric("accuracy")), 1e-12)
	require.InDelta(t, 0, requireBlockedBy(t, r, "labelled_days"), 1e-12)
}
