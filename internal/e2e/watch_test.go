package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

// serveDays has 300 units ask for their variant on each of some days. Its model is right so often, by device.
func serveDays(c *testkit.Scene, from, until int, right map[string]float64) {
	for day := from; day < until; day++ {
		random, at := rand.New(rand.NewPCG(32, uint64(day))), time.Duration(day)*scene.Day+time.Hour
		for unit, d := range c.Visit(at, 0, 300, nil) {
			device := []string{"phone", "laptop"}[unit%2]
			label := scene.Coin(random, 0.5)
			score := map[bool]float64{true: label, false: 1 - label}[random.Float64() < right[device]]
			c.Predict(unit, at, fmt.Sprint(day), score,
				M{"variant": d.Variant, "enrolled": d.Enrolled, "attributes": M{"device": device}})
			c.Outcome("label", unit, at, fmt.Sprint(day), label)
		}
		c.SendAt(at)
	}
}

func TestARolloutIsWatchedFromTheConsoleToTheWebhook(t *testing.T) {
	t.Parallel()
	c := testkit.NewStage(t).Scene(binaryModel + `,"decision":{"primary":"accuracy"}`)
	healthy, inbox := map[string]float64{"phone": 0.9, "laptop": 0.9}, testkit.NewInbox(t)
	lastNotice := func(day time.Duration) string {
		require.NoError(t, c.RunDaily(day*scene.Day+time.Minute, inbox))
		notices := inbox.Received()
		return notices[len(notices)-1]
	}
	serveDays(c, 0, 7, healthy)
	c.Set(7 * scene.Day)
	require.Contains(t, c.Do("GET", "/experiments/e1", nil).Body, "Watch it afterwards")
	c.Do("POST", "/experiments/e1/rollout",
		url.Values{"variant": {"treatment"}, "watch": {"80"}, "version": {"2"}}.Encode(),
		"Content-Type", "application/x-www-form-urlencoded")
	require.Equal(t, &experiments.Watched{Variant: "treatment", Share: 0.8, Margin: 0.05}, c.Present().WatchedIn(2))

	serveDays(c, 7, 15, healthy)
	require.Regexp(t, `^e1, .*: steady`, lastNotice(15))
	baseline := c.Report(c.Key).Watch.Metric("accuracy").Baseline
	require.InDelta(t, 0.9, float64(baseline.Value), 0.03)

	serveDays(c, 15, 21, map[string]float64{"phone": 0.5, "laptop": 0.9})
	require.Regexp(t, `^e1, .*: degraded.*\naccuracy has degraded`, lastNotice(21))
	require.Contains(t, c.Do("GET", "/", nil).Body, "<b>1</b> Degraded")
	require.Contains(t, c.Do("GET", "/experiments/e1", nil).Body, "accuracy, day by day")
	r := c.Report(c.Key)
	require.Equal(t, baseline, r.Watch.Metric("accuracy").Baseline)
	require.Equal(t, "2025-03-21", r.Watch.Metric("accuracy").Days[len(r.Watch.Metric("accuracy").Days)-1].Through)

	var searched report.Report
	c.OK("POST", "/v1/experiments/e1/reports", M{"by": []string{"*"}}, &searched)
	require.Equal(t, "phone", searched.Segments[0].Value)
	exported := c.Do("GET", "/v1/experiments/e1/export?rows=predictions", nil).Body
	require.Equal(t, 1+r.Watch.Metric("accuracy").Week.Rows, strings.Count(exported, "\n"), "the week that is read")

	var ofTheTest report.Report
	c.OK("POST", "/v1/experiments/e1/reports", M{"phase": 1}, &ofTheTest)
	require.Nil(t, ofTheTest.Watch)
	require.Equal(t, 300, ofTheTest.Units())

	c.Act(c.Key, "stop", M{"variant": "treatment"})
	d := c.Assign(c.Key, "anyone", nil)
	require.Equal(t, []any{"treatment", false}, []any{d.Variant, d.Enrolled})
	require.NotContains(t, c.Do("GET", "/", nil).Body, "<b>1</b> Degraded")
}
