package verdict_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit/memory"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

// Each test here plants an effect, or none, and the right verdict follows from that.

type M = scene.M

// Each change comes after two of twelve days, and takes the harmful treatment from most units.
func TestHarmIsNotDilutedByTimeWithoutTheVariant(t *testing.T) {
	t.Parallel()
	plain := scene.Shop("")
	for name, change := range map[string]struct {
		definition string
		apply      func(*memory.Scene)
	}{
		"traffic is lowered": {
			definition: plain,
			apply:      func(c *memory.Scene) { c.Edit(plain + `,"traffic":0.1`) },
		},
		"the rule is narrowed": {
			definition: plain,
			apply:      func(c *memory.Scene) { c.Edit(plain + `,"eligibility":"unit endsWith \"0\""`) },
		},
		"a long pause":         {definition: plain, apply: (*memory.Scene).Pause},
		"a window past a stop": {definition: scene.Shop(`,"window":"9d"`), apply: (*memory.Scene).Stop},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := memory.Launch(t, change.definition)
			random := rand.New(rand.NewPCG(1, 1))
			for day := range 12 {
				c.Set(time.Duration(day) * scene.Day)
				if day == 2 {
					change.apply(c)
				}
				c.ShopOn(day, c.Decider(), random)
			}
			requireHarmOverServedTime(t, c.ReportAt(12*scene.Day))
		})
	}
}

func requireHarmOverServedTime(t *testing.T, r *report.Report) {
	view := r.Views[0]
	scene.RequireVerdict(t, r, report.Rollback, "breaks the guardrail revenue")
	says := map[string]string{
		report.ServedTime:       "over served time",
		report.SurelyServedTime: "up to the stop or the new rule",
	}
	require.Contains(t, r.Verdict.Reason, says[view.Name])
	require.True(t, view.Partial)

	served := view.Metrics[len(view.Metrics)-1]
	overAllTime := r.Metric("revenue")
	require.InDelta(t, -0.1, float64(served.Comparisons["treatment"].Lift), 0.015)
	require.Greater(t, float64(overAllTime.Comparisons["treatment"].Lift), -0.04, "the change dilutes the harm")
	require.Equal(t, overAllTime.Values["control"].Units, served.Values["control"].Units)
	for _, format := range []string{"text", "markdown", "html"} {
		require.Contains(t, memory.Text(t, r, format), " (partial)")
	}
	require.Contains(t, memory.Text(t, r, "csv"), "(view),"+view.Name+",revenue")
}

func TestRefundsDuringAPauseStillCount(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, scene.Revenue+`,"decision":{"primary":"revenue","min_days":1}`)
	for unit := range 1000 {
		c.Expose(unit, 0, scene.Arm(unit))
		c.Outcome("purchase", unit, time.Hour, nil, float64(10+unit%7+unit%2))
	}
	scene.RequireVerdict(t, c.ReportAt(2*scene.Day), report.Ship, "")
	c.Pause()
	for unit := range 1000 {
		c.Outcome("purchase", unit, 8*scene.Day, nil, -float64(unit%2))
	}
	scene.RequireVerdict(t, c.ReportAt(9*scene.Day), report.Continue,
		"not shown to be better or worse on revenue over all time")
}

func TestAnEffectThatComesAfterTheStopStillShips(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, `"metrics":[{"name":"renewed","kind":"conversion","outcome":"renewal","window":"10d"}],
		"decision":{"primary":"renewed","min_days":1}`)
	for minute, act := range []func(){c.Pause, c.Resume, c.Stop} {
		c.Set(5*scene.Day + time.Duration(minute)*time.Minute)
		act()
	}
	for unit := range 2000 {
		c.Expose(unit, 0, scene.Arm(unit))
		if unit/2%10 < 3+2*(unit%2) {
			c.Outcome("renewal", unit, 8*scene.Day, nil, 1)
		}
	}
	r := c.ReportAt(16 * scene.Day)
	scene.RequireVerdict(t, r, report.Ship, "better than control on renewed over served time")
	require.Len(t, r.Views, 2)
}

func TestRetriesDoNotShipAWorseModel(t *testing.T) {
	t.Parallel()
	c := memory.Launch(t, scene.DecidesOnAUC)
	random := rand.New(rand.NewPCG(1, 1))
	for unit := range 4000 {
		c.Expose(unit, 0, scene.Arm(unit))
		label := scene.Coin(random, 0.3)
		worse := float64(unit % 2)
		c.Score(unit, time.Hour, "first", (1.2-0.1*worse)*label+random.NormFloat64(), label)
		for retry := range int(3 * label * worse) {
			c.Score(unit, 2*time.Hour, retry, 3+random.NormFloat64(), 1)
		}
	}
	r := c.ReportAt(scene.Day)
	scene.RequireVerdict(t, r, report.Continue, "not shown to be better or worse on auc over first predictions")
	require.Equal(t, report.Better, r.Metric("auc").Comparisons["treatment"].Signal)
	require.Equal(t, report.FirstPredictions, r.Views[0].Name)
	for _, format := range []string{"text", "markdown", "html"} {
		require.Contains(t, memory.Text(t, r, format), "First predictions only")
	}
}

func TestARareHarmCanBeRuledOut(t *testing.T) {
	t.Parallel()
	definition := func(kind string, margin float64) string {
		return fmt.Sprintf(`"metrics":[{"name":"bought","kind":"conversion","outcome":"purchase"},
			{"name":"timeouts","kind":%q,"outcome":"timeout","better":"lower"}],
			"decision":{"primary":"bought","min_days":0,"guardrails":[{"metric":"timeouts","absolute_margin":%g}]}`,
			kind, margin)
	}
	c := memory.Launch(t, definition("conversion", 0.01))
	for unit := range 12_000 {
		c.Expose(unit, 0, scene.Arm(unit))
		if unit%20 < 2 || unit%20 == 3 {
			c.Outcome("purchase", unit, time.Hour, nil, 1)
		}
		if unit < 10 && unit%2 == 1 {
			c.Outcome("timeout", unit, time.Hour, nil, 1)
		}
	}
	scene.RequireVerdict(t, c.ReportAt(scene.Day), report.Ship, "In treatment, 5 of 6,000 units had the bad result")
	c.Edit(definition("conversion", 0.003))
	scene.RequireVerdict(t, c.ReportAt(scene.Day), report.Continue, "still open")
	c.Edit(definition("count", 0.01))
	scene.RequireVerdict(t, c.ReportAt(scene.Day), report.Continue, "as a conversion")
}

func TestAChangeOfSplitIsInvalid(t *testing.T) {
	t.Parallel()
	// The split is 95/5, and then 50/50 in a week of higher spending. The weights are the overall split.
	c := memory.Launch(t,
		`"variants":[{"key":"control","weight":145},{"key":"treatment","weight":55}],`+scene.DecidesOnRevenue)
	for unit := range 14 * 200 {
		at := time.Duration(unit/200) * scene.Day
		variant := scene.Arm(0)
		spent := 10.0
		if sale := unit >= 7*200; sale {
			variant = scene.Arm(unit)
			spent = 20
		} else if unit%20 == 1 {
			variant = scene.Treated
		}
		c.Expose(unit, at, variant)
		c.Outcome("purchase", unit, at, nil, spent+float64(unit%5))
	}
	r := c.ReportAt(14 * scene.Day)
	scene.RequireVerdict(t, r, report.Invalid, "The weights may have changed")
	require.Equal(t, map[string]report.Status{"split_by_day": report.Fail}, scene.Amiss(r))
}

func TestAPooledAUCThatEveryWeekContradictsDecidesNothing(t *testing.T) {
	t.Parallel()
	// The model that drifts is the worse one in each week, and the better one over both.
	withDrift := func(drifting int) *memory.Scene {
		c := memory.Launch(t, scene.DecidesOnAUC)
		random := rand.New(rand.NewPCG(1, 1))
		for unit := range 6000 {
			week := float64(unit / 3000)
			drifts := float64((unit + drifting + 1) % 2)
			at := time.Duration(week) * 7 * scene.Day
			label := scene.Coin(random, 0.1+0.5*week)
			c.Expose(unit, at, scene.Arm(unit))
			c.Score(unit, at, "r", (0.8-0.4*drifts)*label+3*week*drifts+random.NormFloat64(), label)
		}
		return c
	}
	mirrored := withDrift(0).ReportAt(14 * scene.Day)
	scene.RequireVerdict(t, mirrored, report.Continue, "auc is withheld")
	require.Contains(t, mirrored.Check("time_consistency").Message, "treatment is worse on auc over all the data")
	c := withDrift(1)
	r := c.ReportAt(14 * scene.Day)
	require.Equal(t, map[string]report.Status{"time_consistency": report.Warn}, scene.Amiss(r))
	scene.RequireVerdict(t, r, report.Continue, "time_consistency")
	require.Equal(t, "2025-03-01", r.Weeks[0].Start)
	require.Equal(t, "2025-03-08", r.Weeks[1].Start)
	for _, week := range r.Weeks {
		require.InDelta(t, 0.611-0.714, float64(week.Metric.Comparisons["treatment"].Diff), 0.06,
			"Φ(0.4/√2) - Φ(0.8/√2)")
	}
	for _, format := range []string{"text", "markdown", "html"} {
		require.Contains(t, memory.Text(t, r, format), "auc, week by week")
	}
}
