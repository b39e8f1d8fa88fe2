package daily_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/archive"
	"github.com/evenhand-ab/evenhand/internal/reports/daily"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

type M = testkit.M

func TestMain(m *testing.M) { testkit.Main(m) }

func TestDailyCatchesUpOnMissedDays(t *testing.T) {
	t.Parallel()
	c := testkit.NewStage(t).Scene(scene.DecidesOnRevenue)
	in := testkit.NewInbox(t)
	for unit := range 4 {
		c.Expose(unit, time.Duration(unit)*scene.Day+time.Hour)
	}
	c.ReportAt(3*scene.Day + 2*time.Hour) // a look at the fourth day, before it ends
	require.NoError(t, c.RunDaily(3*scene.Day+3*time.Hour, in))
	require.NoError(t, c.RunDaily(4*scene.Day-1, in))
	require.Len(t, in.Received(), 1)
	require.Contains(t, in.Received()[0], "2025-03-03: continue")
	require.NoError(t, c.RunDaily(4*scene.Day, in))
	require.Len(t, in.Received(), 2)
	reports := c.Stored()
	require.Len(t, reports, 4)
	for i, r := range reports {
		require.Equal(t, scene.Start.AddDate(0, 0, i+1), r.AsOf)
		require.Equal(t, i+1, r.Units())
		require.Len(t, r.Daily.Days, i+1)
	}
}

// The instants are from the IANA database: New York loses an hour on 9 March 2025,
// and Havana skips its midnight on the same day.
func TestDaysFollowTheLocalClock(t *testing.T) {
	t.Parallel()
	s := testkit.NewStage(t)
	in := testkit.NewInbox(t)
	scenes := []*testkit.Scene{s.Scene(`"timezone":"America/New_York"`), s.Scene(`"timezone":"America/Havana"`)}
	require.NoError(t, scenes[0].RunDaily(11*scene.Day, in))
	for _, c := range scenes {
		var got []string
		for _, r := range c.Stored()[7:] {
			got = append(got, r.Date+" "+r.AsOf.Format("02 15:04"))
		}
		require.Equal(t,
			[]string{"2025-03-07 08 05:00", "2025-03-08 09 05:00", "2025-03-09 10 04:00", "2025-03-10 11 04:00"}, got)
	}
	reports := scenes[0].Stored()
	require.InDelta(t, 1, reports[9].Days-reports[8].Days, 1e-9, "a 23-hour day counts as one")
}

func TestRacingJobsMakeOneReportAndOneNotice(t *testing.T) {
	t.Parallel()
	c := testkit.NewStage(t).Scene(scene.DecidesOnRevenue)
	in := testkit.NewInbox(t)
	c.Set(scene.Day)
	require.NoError(t, c.Node.Ship(t.Context()))
	var racers sync.WaitGroup
	for range 3 {
		other, err := app.Open(t.Context(), app.Storage{Data: c.Data, ClickHouse: c.ClickHouse, Now: c.Time})
		require.NoError(t, err)
		defer other.Close()
		racers.Go(func() { assert.NoError(t, other.Daily(daily.Webhook{URL: in.URL}).Once(t.Context())) })
	}
	racers.Wait()
	require.Len(t, c.Stored(), 1)
	require.Len(t, in.Received(), 1)
}

func TestStoppedExperimentIsReportedUntilItsWindowCloses(t *testing.T) {
	t.Parallel()
	s := testkit.NewStage(t)
	in := testkit.NewInbox(t)
	broken := s.Scene(``)
	c := s.Scene(`"outcome_delay":"12h","model":{"label":{"outcome":"label","window":"2d"}}`)
	damaged := []byte("not a report")
	require.NoError(t, s.Store.Put(t.Context(), "phase-reports/"+broken.Key, "000000001/2025-03-01", damaged))
	c.Set(scene.Day + time.Hour)
	c.Act(c.Key, "stop", nil)
	require.ErrorContains(t, c.RunDaily(30*scene.Day, in), broken.Key+": ")
	require.Len(t, c.Stored(), 4, "and another experiment's failure does not stop it")
}

func TestNoticeIsRetriedAndRollbackPauses(t *testing.T) {
	t.Parallel()
	s := testkit.NewStage(t)
	in := testkit.NewInbox(t, 503, 429, 500, 500)
	const settled = scene.Revenue + `,"decision":{"primary":"revenue","min_days":1}`
	c := s.Scene(settled + `,"auto_pause":true,"description":"<!channel> @here & <https://x|y>"`)
	optedOut := s.Scene(settled)
	for _, each := range []*testkit.Scene{c, optedOut} {
		for unit := range 400 {
			each.Expose(unit, 0, M{"variant": []string{"control", "treatment"}[unit%2]})
			each.Outcome("purchase", unit, 0, nil, float64(10-5*(unit%2)+unit%3))
		}
		each.ReportAt(time.Hour)
	}
	err := c.RunDaily(scene.Day, in)
	require.ErrorContains(t, err, "500")
	require.NotContains(t, err.Error(), "secret-path")
	require.Equal(t, experiments.Paused, c.Present().Status)
	require.Equal(t, experiments.Running, optedOut.Present().Status)
	history := c.History()
	require.Equal(t, "daily job", history[2].Author)
	require.Equal(t, "auto_pause", history[2].Action)

	require.NoError(t, c.RunDaily(scene.Day+time.Minute, in))
	require.Len(t, in.Received(), 2)
	require.Contains(t, in.Received()[1], "\n&lt;!channel&gt; @\u200bhere &amp; &lt;https://x|y&gt;\n")
	require.Regexp(t, `: rollback\ntreatment is worse.*\n.*paused automatically`, in.Received()[1])
}

func TestBackfilledDaysAreReportedAgain(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, app.ServiceConfig{})
	began := time.Now().Add(-2 * scene.Day)
	s.Launch("e", ``, began)
	unitsOnFirstDay := func() int {
		s.Analyzer("daily", "--once")
		r, err := s.Reporter.Archive.Stored(t.Context(), "e", archive.Name{Date: began.UTC().Format(time.DateOnly)})
		require.NoError(t, err)
		return r.Units()
	}
	require.Zero(t, unitsOnFirstDay())
	s.Send(M{"type": "exposure", "experiment": "e", "unit": 1, "variant": "control", "time": began})
	require.Equal(t, 1, unitsOnFirstDay())
}

func TestEachPhaseKeepsItsReportsAndGetsAFinalOne(t *testing.T) {
	t.Parallel()
	c := testkit.NewStage(t).Scene(`"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase","window":"2d"}]`)
	in := testkit.NewInbox(t)
	c.Expose(1, time.Hour)
	c.Outcome("purchase", 1, scene.Day, nil, 7)
	c.ReportAt(2 * time.Hour)
	c.Set(3 * time.Hour)
	c.Act(c.Key, "restart", M{})
	c.Set(4 * time.Hour)
	c.Do(http.MethodPost, "/experiments/e1/refresh", nil)
	c.Report(c.Key)
	get := func(path string) *report.Report {
		r := new(report.Report)
		c.OK(http.MethodGet, "/v1/experiments/e1/reports/"+path, nil, r)
		return r
	}
	require.Equal(t, 1, get("2025-03-01?phase=1").Units())
	require.Equal(t, 0, get("2025-03-01").Units())
	require.Equal(t, 2, get("latest").Phase)

	require.NoError(t, c.RunDaily(5*time.Hour, in))
	require.Equal(t, scene.Start.Add(3*time.Hour), get("latest?phase=1").AsOf)
	require.NoError(t, c.RunDaily(5*scene.Day, in))
	final := get("latest?phase=1")
	require.Equal(t, "2025-03-03", final.Date)
	require.Equal(t, 7.0, scene.Value(final, "revenue", "control"))
	for query, reports := range map[string]int{"?phase=1": 2, "?phase=2": 5, "": 7} {
		var list struct{ Reports []archive.Summary }
		c.OK(http.MethodGet, "/v1/experiments/e1/reports"+query, nil, &list)
		require.Len(t, list.Reports, reports)
	}
	require.Len(t, in.Received(), 1)
	require.Equal(t, "phase", c.Do(http.MethodGet, "/v1/experiments/e1/reports?phase=3", nil).Error.Field)
	require.Contains(t, c.Do(http.MethodGet, "/experiments/e1?phase=1", nil).Body,
		"This report is of phase 1, which has ended")
}
