package e2e_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"html"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/analysis/bayes"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

func written(t *testing.T, r *report.Report, format string) string {
	var out bytes.Buffer
	full := noError[render.Format](t)(render.ByName(format))
	full.Full = true
	require.NoError(t, full.Write(&out, r))
	return html.UnescapeString(out.String())
}

func TestAYearIsOfAllEligibleUnits(t *testing.T) {
	t.Parallel()
	// 3,000 units come each day, so a year has 3,000 × 365 times what one unit gains.
	const arms = threeArms + `,"layer":{"name":"l","from":0.1,"to":0.9}`
	c := testkit.NewStage(t).Scene(arms + `,"traffic":0.5,` + decidesOnRevenue)
	amounts := map[string]float64{"control": 1, "treatment": 2, "b": 1}
	for days, change := range []func(){
		func() {},
		func() { reweight(c, day, M{"weights": M{"b": 0}}) },
		func() { c.Put(c.Key, arms+`,"traffic":1,`+decidesOnRevenue) },
	} {
		c.Set(time.Duration(days) * day)
		change()
		c.Visit(time.Duration(days)*day+time.Hour, 3000*days, 3000*(days+1), amounts)
		r := c.ReportAt(time.Duration(days+1) * day)
		shown := r.Metrics[0].Comparisons["treatment"]
		require.InEpsilon(t, 3000*365, shown.Yearly.Value/float64(shown.Diff), 0.04, "after %d days", days+1)
		require.Equal(t, days > 0, r.Metrics[0].Comparisons["b"].Yearly == nil, "a dropped arm has none")
		require.Contains(t, written(t, r, "text"), " a year (")
	}
}

func TestAPriorIsOfWhatHadFinishedAtTheStart(t *testing.T) {
	t.Parallel()
	s := testkit.NewStage(t)
	run := func(factor float64) (*testkit.Scene, *report.Comparison) {
		c := s.Scene(decidesOnRevenue)
		c.Spenders(time.Hour, factor)
		return c, c.ReportAt(2 * time.Hour).Metrics[0].Comparisons["treatment"]
	}
	finish := func() {
		c, _ := run(1.001)
		c.Act(c.Key, "stop", M{"at": longAgo.Add(90 * time.Minute)})
	}
	for range bayes.LeastHistory - 1 {
		finish()
	}
	launch := func(key string) *testkit.Scene {
		s.Launch(key, decidesOnRevenue)
		c := s.SceneOf(key)
		c.Spenders(3*time.Hour, 1.1)
		return c
	}
	early := launch("early")
	before := early.ReportAt(4 * time.Hour).Metrics[0].Comparisons["treatment"].Bayes
	finish()
	late := launch("late").ReportAt(4 * time.Hour).Metrics[0].Comparisons["treatment"]
	require.Equal(t, before, early.ReportAt(4 * time.Hour).Metrics[0].Comparisons["treatment"].Bayes)
	require.Equal(t, []report.Prior{{Scale: 0.05}, {Experiments: 20}}, []report.Prior{before.Prior, late.Bayes.Prior})
	require.InDelta(t, 0.1, float64(late.Lift), 1e-9)
	require.Less(t, late.Bayes.Lift, before.Lift, "lifts have been far smaller than 5% here")
	var past struct{ Results []M }
	s.OK("GET", "/v1/results?metric=revenue", nil, &past)
	require.Len(t, past.Results, 20)
}

func TestAGuardrailsStateIsInEveryFormat(t *testing.T) {
	t.Parallel()
	s := testkit.NewStage(t)
	for state, factor := range map[report.GuardState]float64{report.Holds: 1.2, report.Open: 0.93, report.Broken: 0.5} {
		c := s.Scene(`"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase"},
			{"name":"orders","kind":"count","outcome":"purchase"}],
			"decision":{"primary":"orders","guardrails":[{"metric":"revenue","margin":0.07}],"planned_units":800}`)
		c.Spenders(time.Hour, factor)
		r := c.ReportAt(day)
		shown := r.Metric("revenue").Comparisons["treatment"]
		require.Equal(t, state, shown.Guardrail.State)
		require.InDelta(t, 0.7, float64(shown.Guardrail.Margin), 1e-9)
		for format, want := range map[string]string{"text": "margin 7.0%: " + string(state), "markdown": "margin 7.0%: " + string(state), "html": string(state) + "</"} {
			require.Contains(t, written(t, r, format), want, format)
		}
		rows := noError[[][]string](t)(csv.NewReader(strings.NewReader(written(t, r, "csv"))).ReadAll())
		cell := func(column string) string { return rows[2][slices.Index(rows[0], column)] }
		require.Equal(t, []string{string(state), "ok", string(r.Verdict.Arms["treatment"].Decision)}, []string{cell("guardrail"), cell("health"), cell("arm_verdict")})
		require.Equal(t, fmt.Sprint(shown.Deciding.P), cell("deciding_p"))

		c.Buyers(400, "treatment", 2*time.Hour, 50)
		invalid := c.ReportAt(day)
		require.Equal(t, report.Invalid, invalid.Verdict.Decision)
		require.NotRegexp(t, `"(signal|bayes|yearly|state)"`, written(t, invalid, "json"))
	}
}

func TestAReportIsMarkedOnceItIsOutOfDate(t *testing.T) {
	t.Parallel()
	c := testkit.NewStage(t).Scene(decidesOnRevenue)
	c.Spenders(time.Hour, 1)
	latest := func() *report.Report {
		return parseReport(t, c.Do("GET", "/v1/experiments/"+c.Key+"/reports/latest", nil).Body)
	}
	const guarded = revenue + `,"decision":{"primary":"revenue","guardrails":[{"metric":"revenue","margin":0.1}]}`
	for _, edit := range [][2]string{{"", "changed decision.guardrails"}, {`,"traffic":0.5`, "lowered the traffic"}, {`,"eligibility":"age > 9"`, "changed eligibility"}} {
		c.ReportAt(day)
		require.Empty(t, latest().OutOfDate)
		c.Put(c.Key, guarded+edit[0])
		requireInEveryFormat(t, latest(), edit[1])
	}
	c.Act(c.Key, "stop", nil)
	require.Contains(t, latest().OutOfDate, "stopped it")
}

func TestNamesStayTextInEveryFormat(t *testing.T) {
	t.Parallel()
	s := start(t)
	const name = "=1+1 <b>*x*</b> | [a](http://b) @channel;=2"
	quoted := fmt.Sprintf("%q", name)
	s.Launch("e", `"description":"# \u001b[2J\n`+name+`","segments":["s"],"variants":[{"key":"a"},{"key":`+quoted+
		`}],"metrics":[{"name":`+quoted+`,"kind":"sum","outcome":"o"}]`)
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
