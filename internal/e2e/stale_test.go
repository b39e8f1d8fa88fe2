package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// warehoused is a scene in which one outcome comes from a file.
type warehoused struct {
	*testkit.Scene
	t             *testing.T
	in            *testkit.Inbox
	outcomes, csv string
	lines         []string
}

func newWarehoused(t *testing.T, members, outcome string) *warehoused {
	c := &warehoused{
		Scene:    testkit.NewStage(t).Scene(members),
		t:        t,
		in:       testkit.NewInbox(t),
		outcomes: outcome,
		csv:      filepath.Join(t.TempDir(), "a.csv"),
	}
	declare(c.Service, M{"name": "db", "kind": "files", "path": c.csv, "type": "outcome", "outcome": outcome})
	return c
}

// day has 1,000 users come in the last hour of one. The control spends 10, and one in ten of it clicks.
func (c *warehoused) day(number int, spent float64, clicksEvery int) {
	at := time.Duration(number)*day - time.Hour
	for i, d := range c.Visit(at, 1000*number, 1000*number+1000,
		map[string]float64{"control": 10, "treatment": spent}) {
		if i%10 == 0 || d.Variant == "treatment" && i%clicksEvery == 0 {
			c.Outcome("click", 1000*number+i, at, nil, 1)
		}
	}
	c.Events = slices.DeleteFunc(c.Events, func(e M) bool {
		if e["name"] == c.outcomes {
			c.lines = append(c.lines, fmt.Sprint(e["unit"], ",", e["time"].(time.Time).Format(time.RFC3339), ",", e["value"]))
		}
		return e["name"] == c.outcomes
	})
	c.mend()
	c.SendAt(at + time.Minute)
	syncAll(c.Service)
}

func (c *warehoused) mend() { put(c.t, c.csv, "unit,time,value\n"+strings.Join(c.lines, "\n")) }

// night runs the job so long after the end of a day, and returns the latest report.
func (c *warehoused) night(number int, after time.Duration) *report.Report {
	require.NoError(c.t, c.RunDaily(time.Duration(number)*day+after, c.in))
	return c.Stored()[number-1]
}

func (c *warehoused) staleNight(number int) *report.Report {
	require.NoError(c.t, os.Remove(c.csv))
	defer c.mend()
	r := c.night(number, time.Minute)
	require.Equal(c.t, report.Warn, amiss(r)["stale_source"])
	return r
}

const clicksAndRevenue = `"auto_pause":true,"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase"},{"name":"clicked","kind":"conversion","outcome":"click"}],`

func TestAStaleSourceHoldsBackWhatRestsOnIt(t *testing.T) {
	t.Parallel()
	const guarded = clicksAndRevenue + `"decision":{"primary":"clicked","min_days":1,"check_every":"1d","guardrails":[{"metric":"revenue","margin":0.1}]}`

	t.Run("ship, until a retry succeeds", func(t *testing.T) {
		t.Parallel()
		c := newWarehoused(t, guarded, "purchase")
		c.day(1, 12, 2)
		r := c.staleNight(1)
		requireVerdict(t, r, report.Continue, "a source is stale")
		require.Equal(t, []string{"stale_source"}, r.Verdict.HeldBy)
		require.Equal(t, report.Continue, c.night(1, 15*time.Minute).Verdict.Decision)
		requireVerdict(t, c.night(1, 16*time.Minute), report.Ship, "treatment")
		require.Contains(t, c.in.Received()[1], "was continue, now ship, because the source db was synced")
		c.night(1, 17*time.Minute)
		require.Len(t, c.in.Received(), 2)
	})
	t.Run("nothing, if no deciding metric reads it", func(t *testing.T) {
		t.Parallel()
		c := newWarehoused(t, clicksAndRevenue+`"decision":{"primary":"clicked","min_days":1}`, "purchase")
		c.day(1, 10, 2)
		require.Equal(t, report.Ship, c.staleNight(1).Verdict.Decision)
	})
	t.Run("a pause for its harm, until it is synced", func(t *testing.T) {
		t.Parallel()
		c := newWarehoused(t, guarded, "purchase")
		c.day(1, 5, 10)
		requireVerdict(t, c.staleNight(1), report.Continue, "revenue is withheld")
		require.Equal(t, experiments.Running, c.Present().Status)
		c.night(1, 20*time.Minute)
		require.Equal(t, experiments.Paused, c.Present().Status)
	})
	t.Run("no pause for a harm that is seen without it", func(t *testing.T) {
		t.Parallel()
		c := newWarehoused(t, guarded, "click")
		c.day(1, 5, 10)
		require.True(t, c.staleNight(1).Verdict.Held)
		require.Equal(t, experiments.Paused, c.Present().Status)
	})
	t.Run("ship, if it might by now have rows of a guardrail", func(t *testing.T) {
		t.Parallel()
		c := newWarehoused(t, guarded, "none")
		c.day(1, 12, 2)
		declare(c.Service, M{"name": "db", "kind": "files", "path": testkit.File(t, "b.csv", "name,unit,time\nvisit,u,2025-03-01"), "type": "outcome"})
		syncAll(c.Service)
		require.Equal(t, report.Ship, c.night(1, time.Minute).Verdict.Decision)
		require.NoError(t, os.Remove(c.Syncer.Sources[0].Path))
		c.Do("POST", "/v1/sources/db/sync", nil)
		requireVerdict(t, c.Report(c.Key), report.Continue, "a source is stale")
	})
	t.Run("a pause, only until the source that shows the harm is synced", func(t *testing.T) {
		t.Parallel()
		c := newWarehoused(t, guarded, "purchase")
		c.day(1, 5, 10)
		declare(c.Service, M{"name": "db", "kind": "files", "path": c.csv, "type": "outcome", "outcome": "purchase"},
			M{"name": "clicks", "kind": "files", "path": c.csv + ".gone", "type": "outcome", "outcome": "click"})
		c.staleNight(1)
		require.Equal(t, experiments.Running, c.Present().Status)
		require.True(t, c.night(1, 20*time.Minute).Verdict.Held)
		require.Equal(t, experiments.Paused, c.Present().Status)
	})
	t.Run("Thompson sampling", func(t *testing.T) {
		t.Parallel()
		c := newWarehoused(t, `"sticky":true,"allocation":"thompson",`+guarded, "click")
		for number := 1; number <= 3; number++ {
			c.day(number, 10, 2)
		}
		require.Contains(t, c.staleNight(3).Thompson.Reason, "A deciding metric is withheld")
		require.Empty(t, c.Present().Phases[0].Periods)
		c.night(3, 20*time.Minute)
		require.InDelta(t, 0.8, c.Present().Weights()["treatment"], 1e-9)
	})
}

func TestALabelThatHasNotBeenReadTakesNoDefault(t *testing.T) {
	t.Parallel()
	c := testkit.NewStage(t).Scene(`"model":{"label":{"outcome":"label","window":"1d","default":0}}`)
	declare(c.Service, M{"name": "labels", "kind": "files", "type": "outcome", "outcome": "label", "path": testkit.File(t, "a.csv", "request,time,value\nr1,2025-03-01T05:00:00Z,1")})
	c.Expose(1, 0)
	c.Predict(1, time.Hour, "r1", 0.9)
	c.Predict(1, 2*time.Hour, "r2", 0.9)
	c.Predict(1, 12*time.Hour, "r3", 0.9)
	c.ReportAt(30 * time.Hour)
	require.Equal(t, 1, syncAll(c.Service)["labels"].Requests.Found)
	requireCounts(t, c.ReportAt(2*day), report.Variant{Units: 1, Predictions: 2, Labelled: 2, Pending: 1})
	require.NoError(t, c.RunDaily(2*day, testkit.NewInbox(t)))
	requireCounts(t, c.Stored()[1], report.Variant{Units: 1, Predictions: 3, Labelled: 3})
}

func TestAnExperimentGetsItsRowsFromASourceThatWasSyncedBeforeIt(t *testing.T) {
	t.Parallel()
	s := testkit.NewStage(t)
	declare(s.Service, M{"name": "log", "kind": "files", "type": "exposure", "path": testkit.File(t, "a.csv", "experiment,unit,variant,time\ne1,u,control,2025-03-01")})
	require.Equal(t, map[string]int{`for an experiment that does not exist ("e1")`: 1}, syncAll(s.Service)["log"].LeftOut)
	c := s.Scene(revenue)
	require.Contains(t, message(c.ReportAt(time.Minute), "stale_source"),
		"was last synced before this experiment existed")
	require.NoError(t, c.RunDaily(2*time.Minute, testkit.NewInbox(t)))
	require.Equal(t, 1, c.Report(c.Key).Units())
	require.Regexp(t, `(?s)control.*1`, c.Do("GET", "/experiments/e1/events?part=counts", nil).Body)
	require.Contains(t, c.Do("GET", "/v1/experiments/e1/export?rows=units", nil).Body, "\nu,control")
}

func TestAVerdictToShipIsOutOfDateAsSoonAsASyncFails(t *testing.T) {
	t.Parallel()
	c := newWarehoused(t, clicksAndRevenue+`"decision":{"primary":"revenue","min_days":1}`, "purchase")
	c.day(1, 12, 2)
	require.Equal(t, report.Ship, c.night(1, time.Minute).Verdict.Decision)
	require.Contains(t, c.Do("GET", "/", nil).Body, "Ready to ship")
	require.NoError(t, os.Remove(c.csv))
	c.Do("POST", "/v1/sources/db/sync", nil)
	require.NotContains(t, c.Do("GET", "/", nil).Body, "Ready to ship")
	require.Contains(t, c.Text("text"), "Its source db failed to sync")
}
