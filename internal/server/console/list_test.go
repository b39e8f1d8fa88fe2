package console_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/daily"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

func keysOn(s *testkit.Service, query string) string {
	var keys []string
	for _, match := range regexp.MustCompile(`<th scope="row"><a href="/experiments/([^"]*)"`).FindAllStringSubmatch(visit(s, "/?"+query, nil).Body, -1) {
		keys = append(keys, match[1])
	}
	return strings.Join(keys, " ")
}

// shop sends 300 units an arm, of which the control's spend about 10.
func shop(s *testkit.Service, key string, at time.Time, treated int, gain float64) {
	var events []M
	for i := range 300 + treated {
		unit, arm := fmt.Sprint(key, at.Day(), "-", i), min(i/300, 1)
		events = append(events, M{"type": "exposure", "experiment": key, "unit": unit, "variant": []string{"control", "treatment"}[arm], "time": at},
			M{"type": "outcome", "name": "purchase", "unit": unit, "value": 8 + float64(i%5) + gain*float64(arm), "time": at})
	}
	s.Send(events...)
}

const ofRevenue = `"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase"}],"decision":{"primary":"revenue","min_days":0,"planned_units":600`

func TestWhatNeedsAttentionComesFirst(t *testing.T) {
	t.Parallel()
	s, now := testkit.Start(t, app.ServiceConfig{}), time.Now()
	start := now.Add(-72 * time.Hour)
	for i := range 40 {
		s.Put(fmt.Sprintf("a%02d", i), `"owner":"growth"`)
	}
	s.Put("gone", `"description":"An old idea about checkout"`)
	s.Act("gone", "archive", nil)
	for key, c := range map[string]struct {
		members string
		treated int
		gain    float64
	}{
		"z-harm": {`},"owner":"risk","tags":["checkout"]`, 300, -2}, "y-invalid": {"}", 150, 2}, "x-paused": {`},"auto_pause":true`, 300, -2},
		"w-ship": {`},"tags":["checkout"]`, 300, 2}, "v-over": {`,"max_days":1}`, 300, 0}, "t-fine": {"}", 300, 0},
	} {
		s.Launch(key, ofRevenue+c.members, start)
		shop(s, key, start.Add(time.Hour), c.treated, c.gain)
		shop(s, key, now.Add(-time.Minute), c.treated, c.gain)
	}
	s.Launch("u-idle", ofRevenue+"}", start)
	shop(s, "u-idle", start.Add(time.Hour), 300, 0)
	require.NoError(t, s.Daily(daily.Webhook{}).Once(t.Context()))
	require.Contains(t, keysOn(s, "attention=no-traffic"), "t-fine")
	for _, e := range s.Catalog.View().All {
		if e.Phase > 0 {
			s.Report(e.Key)
		}
	}

	require.Regexp(t, "^z-harm y-invalid x-paused w-ship v-over u-idle t-fine a00 ", keysOn(s, ""))
	page := visit(s, "/", nil).Text
	for _, label := range []string{"Roll back", "Invalid", "Paused automatically", "Ready to ship", "Past its last day", "No traffic"} {
		require.Contains(t, page, "<b>1</b> "+label)
	}
	for query, want := range map[string]string{
		"attention=rollback": "z-harm", "owner=risk": "z-harm", "tag=checkout": "z-harm w-ship", "tag=checkout&verdict=ship": "w-ship", "verdict=rollback": "z-harm x-paused",
		"q=CHECKOUT": "z-harm w-ship gone", "q=checkout+idea": "gone", "q=checkout&status=archived": "gone", "owner=growth&page=2": "a30 a31 a32 a33 a34 a35 a36 a37 a38 a39",
	} {
		require.Equal(t, want, keysOn(s, query), query)
	}
	require.NotContains(t, visit(s, "/experiments/y-invalid", nil).Body, `class="badge better"`)
	require.Contains(t, visit(s, "/results?metric=revenue", nil).Text, "No finished experiment has measured it")

	s.Put("w-ship", ofRevenue+`,"guardrails":[{"metric":"revenue","margin":0.01}]}`)
	require.Empty(t, keysOn(s, "attention=ship"))
	s.Act("z-harm", "stop", nil)
	require.Contains(t, visit(s, "/results?metric=revenue", nil).Text, "Of 1 treatment, 0 made it better and 1 worse")
	require.Empty(t, keysOn(s, "attention=rollback"))
	for key, says := range map[string]string{"w-ship": "version 3 changed decision.guardrails", "z-harm": "version 3 stopped it"} {
		require.Contains(t, visit(s, "/?q="+key, nil).Text, "out of date</span>")
		require.Contains(t, visit(s, "/experiments/"+key, nil).Text, "Since this report, "+says)
		for _, format := range render.Formats() {
			require.Contains(t, s.Do("GET", "/v1/experiments/"+key+"/reports/latest?format="+format.Name, nil).Body, "Since this report", format.Name)
		}
		s.Report(key)
		require.NotContains(t, visit(s, "/experiments/"+key, nil).Text, "Since this report")
	}
	s.Act("z-harm", "stop", M{"variant": "treatment"})
	require.Equal(t, "z-harm", keysOn(s, "attention=rollback"), "a harmful treatment was rolled out")
}

func TestAnAlarmAndAHoldNeedAttention(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	keep := func(key string, verdict report.Verdict) {
		s.Launch(key, ofRevenue+"}")
		verdict.Decision = report.Continue
		r := report.Report{
			Format: report.Format, Experiment: key, Phase: 1, Version: 2, Date: "2026-01-01", Control: "control",
			Variants: []report.Variant{{Key: "control", Units: 5}, {Key: "treatment", Units: 5}}, Verdict: verdict,
		}
		require.NoError(t,
			store.PutJSON(t.Context(), s.Reporter.Archive.Store, "phase-reports/"+key, "000000001/"+r.Date, r))
	}
	keep("a-fine", report.Verdict{})
	keep("b-held", report.Verdict{Held: true})
	keep("c-alarm", report.Verdict{Alarm: &report.Alarm{Variant: "treatment", Metric: "revenue"}})

	require.Equal(t, "c-alarm b-held a-fine", keysOn(s, ""))
	require.Equal(t, "b-held", keysOn(s, "attention=held"))
	require.Contains(t, visit(s, "/experiments/b-held/reports", nil).Body, ">Held<")
	require.Contains(t, visit(s, "/experiments/c-alarm/reports", nil).Body, ">Alarm<")
	require.Contains(t, visit(s, "/experiments/c-alarm", nil).Text, "treatment may be doing grave harm to revenue")

	s.Act("c-alarm", "pause", nil)
	require.Equal(t, "c-alarm", keysOn(s, "attention=alarm"))
	s.Act("c-alarm", "stop", nil)
	require.Empty(t, keysOn(s, "attention=alarm"))
}
