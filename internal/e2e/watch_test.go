package e2e_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
)

const guardsRevenue = `"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase"},{"name":"clicked","kind":"conversion","outcome":"click"}],
	"decision":{"primary":"clicked","min_days":0,"check_every":"5m","guardrails":[{"metric":"revenue","margin":0.05}]}`

func (c *scene) history() []catalog.Entry {
	return noError[[]catalog.Entry](c.T.(*testing.T))(c.Catalog.History(c.T.Context(), c.key))
}

func (c *scene) present() *experiments.Experiment { return c.Catalog.View().Find(c.key) }

func TestHarmIsActedOnWithinTheDay(t *testing.T) {
	c, in := newStage(t).scene(threeArms+`,"auto_pause":true,`+guardsRevenue), newInbox(t)
	for unit, d := range c.visit(time.Minute, 0, 1500, map[string]float64{"control": 10, "treatment": 10, "b": 5}) {
		if unit%10 == 0 || d.Variant == "treatment" && unit%2 == 0 {
			c.outcome("click", unit, time.Minute, nil, 1)
		}
	}
	require.NoError(t, c.runDaily(5*time.Minute, in))
	require.Equal(t, map[string]float64{"control": 1, "treatment": 1, "b": 0}, c.present().Weights())
	dropped := c.history()[2]
	require.Equal(t, []string{"auto_drop", "daily job"}, []string{dropped.Action, dropped.Author})
	require.Contains(t, dropped.Reason, "b breaks the guardrail revenue")
	require.Len(t, in.received(), 1)
	require.Regexp(t, `^e1, harm check at 2025-03-01 00:05 UTC: drop b; continue\nb breaks the guardrail revenue.*\nDropped automatically: b\.`, in.received()[0])
	require.NotContains(t, in.received()[0], "ship")
	require.Contains(t, c.Do(http.MethodGet, "/experiments/e1", nil).Body, "The harm check of 2025-03-01 00:05 UTC found: b breaks")

	require.NoError(t, c.runDaily(10*time.Minute, in))
	c.visit(11*time.Minute, 1500, 6000, map[string]float64{"control": 10, "treatment": 1})
	require.NoError(t, c.runDaily(14*time.Minute, in))
	require.Equal(t, []any{experiments.Running, 1}, []any{c.present().Status, len(in.received())})
	require.NoError(t, c.runDaily(15*time.Minute, in))
	require.Equal(t, []any{experiments.Paused, 2}, []any{c.present().Status, len(in.received())})
	require.Contains(t, in.received()[1], "rollback")
	require.Empty(t, c.stored())
}

func TestHarmIsAnnouncedOnceThoughTheWebhookIsAwayAtFirst(t *testing.T) {
	c, in := newStage(t).scene(guardsRevenue), newInbox(t, 500, 500, 500)
	c.visit(time.Minute, 0, 1000, map[string]float64{"control": 10, "treatment": 5})
	require.Error(t, c.runDaily(5*time.Minute, in))
	for _, minutes := range []time.Duration{6, 10, 15} {
		require.NoError(t, c.runDaily(minutes*time.Minute, in))
		require.Equal(t, []any{experiments.Running, 1}, []any{c.present().Status, len(in.received())})
	}
}

func TestThompsonSamplingFollowsThePrimaryAndDropsWhatBreaksAGuardrail(t *testing.T) {
	c, in := newStage(t).scene(threeArms+`,"sticky":true,"allocation":"thompson",`+guardsRevenue), newInbox(t)
	live := func(days int, revenueOfB float64) {
		now := time.Duration(days)*day - time.Hour
		for i, d := range c.visit(now, 1000*days, 1000*days+1000, map[string]float64{"control": 10, "treatment": 10, "b": revenueOfB}) {
			if i%10 == 0 || d.Variant == "treatment" && i%2 == 0 {
				c.outcome("click", 1000*days+i, now, nil, 1)
			}
		}
		require.NoError(t, c.runDaily(now+time.Hour+time.Minute, in))
	}
	for days := range 3 {
		require.Empty(t, c.present().Phases[0].Periods)
		live(1+days, 10)
	}
	// The treatment is sure to be the best, and the others have their floors.
	require.InDeltaMapValues(t, map[string]float64{"control": 0.2, "treatment": 0.8 - 0.2/3, "b": 0.2 / 3}, c.present().Weights(), 1e-9)
	require.Contains(t, in.received()[2], "The new shares are: control 20")
	live(4, 10)
	r := c.stored()[3]
	requireHealthy(t, r)
	require.Equal(t, []any{"sequential", report.Better, 2}, []any{r.Method, r.Metric("clicked").Comparisons["treatment"].Signal, len(r.Periods)})
	require.Contains(t, c.Do(http.MethodGet, "/experiments/e1", nil).Body, "share of new units, %")
	live(5, -20)
	require.Zero(t, c.present().Weights()["b"])
	live(6, 10)
	require.InDeltaMapValues(t, map[string]float64{"control": 0.2, "treatment": 0.8, "b": 0}, c.present().Weights(), 1e-9)
	require.True(t, slices.ContainsFunc(c.history(), func(h catalog.Entry) bool { return h.Action == "auto_drop" }))
}

func TestEachPhaseKeepsItsReportsAndGetsAFinalOne(t *testing.T) {
	c, in := newStage(t).scene(`"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase","window":"2d"}]`), newInbox(t)
	c.expose(1, time.Hour)
	c.outcome("purchase", 1, day, nil, 7)
	c.reportAt(2 * time.Hour)
	c.set(3 * time.Hour)
	c.Act(c.key, "restart", M{})
	c.set(4 * time.Hour)
	c.Do(http.MethodPost, "/experiments/e1/refresh", nil)
	c.Report(c.key)
	get := func(path string) *report.Report {
		return parseReport(t, c.Do(http.MethodGet, "/v1/experiments/e1/reports/"+path, nil).Body)
	}
	require.Equal(t, []int{1, 0, 2}, []int{get("2025-03-01?phase=1").Units(), get("2025-03-01").Units(), get("latest").Phase})

	require.NoError(t, c.runDaily(5*time.Hour, in))
	require.Equal(t, longAgo.Add(3*time.Hour), get("latest?phase=1").AsOf)
	require.NoError(t, c.runDaily(5*day, in))
	final := get("latest?phase=1")
	require.Equal(t, []any{"2025-03-03", 7.0}, []any{final.Date, value(final, "revenue", "control")})
	for query, reports := range map[string]int{"?phase=1": 2, "?phase=2": 5, "": 7} {
		var list struct{ Reports []reporting.Summary }
		c.OK(http.MethodGet, "/v1/experiments/e1/reports"+query, nil, &list)
		require.Len(t, list.Reports, reports)
	}
	require.Len(t, in.received(), 1)
	require.Equal(t, "phase", c.Do(http.MethodGet, "/v1/experiments/e1/reports?phase=3", nil).Error.Field)
	require.Contains(t, c.Do(http.MethodGet, "/experiments/e1?phase=1", nil).Body, "This report is of phase 1, which has ended")
}
