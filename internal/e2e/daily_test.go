package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/reports/daily"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// inbox is a webhook that answers with the given statuses in turn, and then with 200.
type inbox struct {
	url      string
	mu       sync.Mutex
	statuses []int
	notices  []string
}

func newInbox(t *testing.T, statuses ...int) *inbox {
	in := &inbox{statuses: statuses}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		in.mu.Lock()
		defer in.mu.Unlock()
		if len(in.statuses) > 0 {
			w.WriteHeader(in.statuses[0])
			in.statuses = in.statuses[1:]
			return
		}
		var message struct{ Text string }
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&message))
		in.notices = append(in.notices, message.Text)
	}))
	t.Cleanup(server.Close)
	in.url = server.URL + "/secret-path"
	return in
}

func (in *inbox) received() []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.notices
}

// runDaily runs the job at the given time, after sending the scene's events.
func (c *scene) runDaily(now time.Duration, in *inbox) error {
	c.set(now)
	c.Send(c.events...)
	c.events = nil
	return c.Daily(daily.Webhook{URL: in.url}).Once(c.T.Context())
}

func (c *scene) stored() (reports []*report.Report) {
	names, err := c.Reporter.Names(c.T.Context(), c.key, 0)
	require.NoError(c.T, err)
	for _, name := range names {
		r, err := c.Reporter.Stored(c.T.Context(), c.key, name)
		require.NoError(c.T, err)
		reports = append(reports, r)
	}
	return reports
}

const decidesOnRevenue = revenue + `,"decision":{"primary":"revenue"}`

func TestDailyCatchesUpOnMissedDays(t *testing.T) {
	c, in := newStage(t).scene(decidesOnRevenue), newInbox(t)
	for unit := range 4 {
		c.expose(unit, time.Duration(unit)*day+time.Hour)
	}
	c.reportAt(3*day + 2*time.Hour) // a look at the fourth day, before it ends
	require.NoError(t, c.runDaily(3*day+3*time.Hour, in))
	require.NoError(t, c.runDaily(4*day-1, in))
	require.Len(t, in.received(), 1)
	require.Contains(t, in.received()[0], "2025-03-03: continue")
	require.NoError(t, c.runDaily(4*day, in))
	require.Len(t, in.received(), 2)
	reports := c.stored()
	require.Len(t, reports, 4)
	for i, r := range reports {
		require.Equal(t, []any{longAgo.AddDate(0, 0, i+1), i + 1, i + 1}, []any{r.AsOf, r.Units(), len(r.Daily.Days)})
	}
}

// The instants are from the IANA database: New York loses an hour on 9 March 2025,
// and Havana skips its midnight on the same day.
func TestDaysFollowTheLocalClock(t *testing.T) {
	s, in := newStage(t), newInbox(t)
	scenes := []*scene{s.scene(`"timezone":"America/New_York"`), s.scene(`"timezone":"America/Havana"`)}
	require.NoError(t, scenes[0].runDaily(11*day, in))
	for _, c := range scenes {
		var got []string
		for _, r := range c.stored()[7:] {
			got = append(got, r.Date+" "+r.AsOf.Format("02 15:04"))
		}
		require.Equal(t, []string{"2025-03-07 08 05:00", "2025-03-08 09 05:00", "2025-03-09 10 04:00", "2025-03-10 11 04:00"}, got)
	}
	reports := scenes[0].stored()
	require.InDelta(t, 1, reports[9].Days-reports[8].Days, 1e-9, "a 23-hour day counts as one")
}

func TestRacingJobsMakeOneReportAndOneNotice(t *testing.T) {
	c, in := newStage(t).scene(decidesOnRevenue), newInbox(t)
	c.set(day)
	require.NoError(t, c.Node.Ship(t.Context()))
	var racers sync.WaitGroup
	for range 3 {
		other := noError[*app.Backend](t)(app.Open(t.Context(), app.Storage{Data: c.Data, Now: c.now}))
		defer other.Close()
		racers.Go(func() { assert.NoError(t, other.Daily(daily.Webhook{URL: in.url}).Once(t.Context())) })
	}
	racers.Wait()
	require.Len(t, c.stored(), 1)
	require.Len(t, in.received(), 1)
}

func TestStoppedExperimentIsReportedUntilItsWindowCloses(t *testing.T) {
	s, in := newStage(t), newInbox(t)
	broken, c := s.scene(``), s.scene(`"outcome_delay":"12h","model":{"label":{"outcome":"label","window":"2d"}}`)
	require.NoError(t, s.Store.Put(t.Context(), "reports/"+broken.key, "2025-03-01", []byte("not a report")))
	c.set(day + time.Hour)
	c.Act(c.key, "stop", nil)
	require.ErrorContains(t, c.runDaily(30*day, in), broken.key+": ")
	require.Len(t, c.stored(), 4, "and another experiment's failure does not stop it")
}

func TestNoticeIsRetriedAndRollbackPauses(t *testing.T) {
	t.Parallel()
	s, in := newStage(t), newInbox(t, 503, 429, 500, 500)
	c := s.scene(decidesOnRevenue + `,"auto_pause":true,"description":"<!channel> @here & <https://x|y>"`)
	optedOut := s.scene(decidesOnRevenue)
	for _, each := range []*scene{c, optedOut} {
		for unit := range 400 {
			each.expose(unit, 0, M{"variant": []string{"control", "treatment"}[unit%2]})
			each.outcome("purchase", unit, 0, nil, float64(10-5*(unit%2)+unit%3))
		}
		each.reportAt(time.Hour)
	}
	err := c.runDaily(day, in)
	require.ErrorContains(t, err, "500")
	require.NotContains(t, err.Error(), "secret-path")
	require.Equal(t, []experiments.Status{"paused", "running"}, []experiments.Status{s.Catalog.View().Find(c.key).Status, s.Catalog.View().Find(optedOut.key).Status})
	history := noError[[]catalog.Entry](t)(s.Catalog.History(t.Context(), c.key))
	require.Equal(t, []string{"daily job", "auto_pause"}, []string{history[2].Author, history[2].Action})

	require.NoError(t, c.runDaily(day+time.Minute, in))
	require.Len(t, in.received(), 2)
	require.Contains(t, in.received()[1], "\n&lt;!channel&gt; @\u200bhere &amp; &lt;https://x|y&gt;\n")
	require.Regexp(t, `: rollback\ntreatment is worse.*\n.*paused automatically`, in.received()[1])
}

func TestBackfilledDaysAreReportedAgain(t *testing.T) {
	t.Parallel()
	s := start(t)
	began := time.Now().Add(-2 * day)
	s.Launch("e", ``, began)
	unitsOnFirstDay := func() int {
		testkit.MustRun(t, "analyzer", "daily", "--once", "--data", s.Data)
		return noError[*report.Report](t)(s.Reporter.Stored(t.Context(), "e", reporting.Name{Date: began.UTC().Format(time.DateOnly)})).Units()
	}
	require.Zero(t, unitsOnFirstDay())
	s.Send(M{"type": "exposure", "experiment": "e", "unit": 1, "variant": "control", "time": began})
	require.Equal(t, 1, unitsOnFirstDay())
}

func TestNamesStayTextInEveryFormat(t *testing.T) {
	s := start(t)
	const name = "=1+1 <b>*x*</b> | [a](http://b) @channel;=2"
	quoted := fmt.Sprintf("%q", name)
	s.Launch("e", `"description":"# \u001b[2J\n`+name+`","segments":["s"],"variants":[{"key":"a"},{"key":`+quoted+`}],"metrics":[{"name":`+quoted+`,"kind":"sum","outcome":"o"}]`)
	s.Send(M{"type": "exposure", "experiment": "e", "unit": 1, "variant": name, "attributes": M{"s": name}})
	get := func(format string) string { return s.Do("POST", "/v1/experiments/e/reports?format="+format, nil).Body }

	require.NotContains(t, get("text"), "\x1b")
	markdown := get("markdown")
	require.Contains(t, markdown, "\\=1+1 \\<b\\>\\*x\\*\\</b\\> \\| \\[a\\](http:/\\/b) @\u200bchannel")
	require.NotRegexp(t, `[^\\][<*\[]|@channel|\n# `, markdown)
	rows := readRows(t, testkit.File(t, "report.csv", get("csv")))
	require.Len(t, rows, 4)
	for _, column := range []string{"variant", "metric", "segment_value"} {
		require.Equal(t, "'=1+1 <b>*x*</b> | [a](http://b) @channel;'=2", rows[3][column])
	}
	require.Equal(t, "0", rows[1]["value"])
}
