package daily_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

const guardsRevenue = `"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase"},
	{"name":"clicked","kind":"conversion","outcome":"click"}],
	"decision":{"primary":"clicked","min_days":0,"check_every":"5m","guardrails":[{"metric":"revenue","margin":0.05}]}`

func TestHarmIsActedOnWithinTheDay(t *testing.T) {
	t.Parallel()
	c := testkit.NewStage(t).Scene(scene.ThreeArms + `,"auto_pause":true,` + guardsRevenue)
	in := testkit.NewInbox(t)
	for unit, d := range c.Visit(time.Minute, 0, 1500, map[string]float64{"control": 10, "treatment": 10, "b": 5}) {
		if unit%10 == 0 || d.Variant == "treatment" && unit%2 == 0 {
			c.Outcome("click", unit, time.Minute, nil, 1)
		}
	}
	require.NoError(t, c.RunDaily(5*time.Minute, in))
	require.Equal(t, map[string]float64{"control": 1, "treatment": 1, "b": 0}, c.Present().Weights())
	dropped := c.History()[2]
	require.Equal(t, "auto_drop", dropped.Action)
	require.Equal(t, "daily job", dropped.Author)
	require.Contains(t, dropped.Reason, "b breaks the guardrail revenue")
	require.Len(t, in.Received(), 1)
	require.Regexp(t,
		`^e1, harm check at 2025-03-01 00:05 UTC: drop b; continue\nb breaks the guardrail revenue.*\nDropped `+
			`automatically: b\.`, in.Received()[0])
	require.NotContains(t, in.Received()[0], "ship")
	require.Contains(t, c.Do(http.MethodGet, "/experiments/e1", nil).Body,
		"The harm check of 2025-03-01 00:05 UTC found: b breaks")

	require.NoError(t, c.RunDaily(10*time.Minute, in))
	c.Visit(11*time.Minute, 1500, 6000, map[string]float64{"control": 10, "treatment": 1})
	require.NoError(t, c.RunDaily(14*time.Minute, in))
	require.Equal(t, experiments.Running, c.Present().Status)
	require.Len(t, in.Received(), 1)
	require.NoError(t, c.RunDaily(15*time.Minute, in))
	require.Equal(t, experiments.Paused, c.Present().Status)
	require.Len(t, in.Received(), 2)
	require.Contains(t, in.Received()[1], "rollback")
	require.Empty(t, c.Stored())
}

func TestHarmIsAnnouncedOnceThoughTheWebhookIsAwayAtFirst(t *testing.T) {
	t.Parallel()
	c := testkit.NewStage(t).Scene(guardsRevenue)
	in := testkit.NewInbox(t, 500, 500, 500)
	c.Visit(time.Minute, 0, 1000, map[string]float64{"control": 10, "treatment": 5})
	require.Error(t, c.RunDaily(5*time.Minute, in))
	for _, minutes := range []time.Duration{6, 10, 15} {
		require.NoError(t, c.RunDaily(minutes*time.Minute, in))
		require.Equal(t, experiments.Running, c.Present().Status)
		require.Len(t, in.Received(), 1)
	}
}

func TestThompsonSamplingFollowsThePrimaryAndDropsWhatBreaksAGuardrail(t *testing.T) {
	t.Parallel()
	c := testkit.NewStage(t).Scene(scene.ThreeArms + `,"sticky":true,"allocation":"thompson",` + guardsRevenue)
	in := testkit.NewInbox(t)
	live := func(days int, revenueOfB float64) {
		now := time.Duration(days)*scene.Day - time.Hour
		for i, d := range c.Visit(now, 1000*days, 1000*days+1000,
			map[string]float64{"control": 10, "treatment": 10, "b": revenueOfB}) {
			if i%10 == 0 || d.Variant == "treatment" && i%2 == 0 {
				c.Outcome("click", 1000*days+i, now, nil, 1)
			}
		}
		require.NoError(t, c.RunDaily(now+time.Hour+time.Minute, in))
	}
	for days := range 3 {
		require.Empty(t, c.Present().Phases[0].Periods)
		live(1+days, 10)
	}
	// The treatment is sure to be the best, and the others have their floors.
	require.InDeltaMapValues(t, map[string]float64{"control": 0.2, "treatment": 0.8 - 0.2/3, "b": 0.2 / 3},
		c.Present().Weights(), 1e-9)
	require.Contains(t, in.Received()[2], "The new shares are: control 20")
	live(4, 10)
	r := c.Stored()[3]
	scene.RequireHealthy(t, r)
	require.Equal(t, "sequential", r.Method)
	require.Equal(t, report.Better, r.Metric("clicked").Comparisons["treatment"].Signal)
	require.Len(t, r.Periods, 2)
	require.Contains(t, c.Do(http.MethodGet, "/experiments/e1", nil).Body, "share of new units, %")
	live(5, -20)
	require.Zero(t, c.Present().Weights()["b"])
	live(6, 10)
	require.InDeltaMapValues(t, map[string]float64{"control": 0.2, "treatment": 0.8, "b": 0},
		c.Present().Weights(), 1e-9)
	require.True(t, slices.ContainsFunc(c.History(), func(h catalog.Entry) bool { return h.Action == "auto_drop" }))
}

func TestTotalFailurePauses(t *testing.T) {
	t.Parallel()
	s := testkit.NewStage(t)
	in := testkit.NewInbox(t)
	const metrics = `"auto_pause":true,"metrics":[{"name":"bought","kind":"conversion","outcome":"purchase"},
		{"name":"crashed","kind":"conversion","outcome":"crash","better":"lower"}],
		"decision":{"primary":"bought","guardrails":[{"metric":"crashed","margin":0.1}]}`
	for says, happens := range map[string]func(unit int) (outcome string){
		"worse than control on bought": func(unit int) string {
			return map[bool]string{true: "purchase"}[unit%10 == 0]
		},
		"breaks the guardrail crashed": func(unit int) string { return map[bool]string{true: "crash"}[unit%10 == 1] },
	} {
		c := s.Scene(metrics)
		for unit := range 2000 {
			c.Expose(unit, 0, scene.Arm(unit))
			if happens(unit) != "" {
				c.Outcome(happens(unit), unit, time.Hour, nil, 1)
			}
		}
		require.NoError(t, c.RunDaily(scene.Day, in))
		scene.RequireVerdict(t, c.Stored()[0], report.Rollback, says)
		require.NotContains(t, c.Stored()[0].Verdict.Reason, "n/a")
		require.Equal(t, experiments.Paused, c.Present().Status)
	}
}

func TestTheHarmfulArmComesFirst(t *testing.T) {
	t.Parallel()
	c := testkit.NewStage(t).Scene(`"variants":[{"key":"control"},{"key":"good"},{"key":"ruinous"}],` + scene.Shop(""))
	in := testkit.NewInbox(t)
	for unit := range 900 {
		c.Expose(unit, 0, M{"variant": []string{"control", "good", "ruinous"}[unit%3]})
		c.Outcome("purchase", unit, time.Hour, nil, []float64{100, 100, 50}[unit%3]+float64(unit%5))
		if unit%3 > 0 || unit%2 == 0 {
			c.Outcome("click", unit, time.Hour, nil, 1)
		}
	}
	require.NoError(t, c.RunDaily(scene.Day, in))
	v := c.Stored()[0].Verdict
	require.Equal(t, report.Ship, v.Decision)
	require.Equal(t, "good", v.Variant)
	require.Equal(t, report.Ship, v.Arms["good"].Decision)
	require.Equal(t, report.Drop, v.Arms["ruinous"].Decision)
	require.Regexp(t, `^ruinous breaks the guardrail revenue.*For good, the guardrail revenue holds`, v.Reason)
	require.Contains(t, in.Received()[0], ": drop ruinous; ship good\nruinous breaks")
	require.Contains(t, c.Text("text"), "ruinous: drop.")
}
