package reporting_test

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

// tablets has a treatment that is right 90% of the time against the control's 80%, but only guesses on tablets.
func tablets(t *testing.T) *testkit.Scene {
	c := testkit.NewStage(t).Scene(`"segments":["country"],"model":{"label":{"outcome":"label"}},
		"decision":{"primary":"accuracy","min_days":0}`)
	random := rand.New(rand.NewPCG(32, 4))
	for unit := range 6000 {
		device, right := []string{"phone", "laptop", "desktop", "watch", "tv", "kiosk", "car", "tablet"}[unit/2%8], 0.8
		if unit%2 == 1 {
			right = map[bool]float64{true: 0.5, false: 0.9}[device == "tablet"]
		}
		label := scene.Coin(random, 0.5)
		score := label
		if random.Float64() > right {
			score = 1 - label
		}
		c.Events = append(c.Events, scene.M{
			"type": "profile", "unit": c.UnitID(unit), "time": scene.Start,
			"attributes": scene.M{"age": 18 + random.IntN(60)},
		})
		c.Expose(unit, time.Hour, scene.Arm(unit),
			scene.M{"attributes": scene.M{"country": []string{"US", "CA"}[unit/16%2]}})
		c.Predict(unit, time.Hour, "r", score, scene.Arm(unit), scene.M{"attributes": scene.M{
			"device": device, "version": 1 + random.IntN(40), "trace": fmt.Sprint("t", unit),
		}})
		c.Outcome("label", unit, time.Hour, "r", label)
	}
	c.SendAt(2 * scene.Day)
	return c
}

func by(c *testkit.Scene, names ...string) *report.Report {
	r := new(report.Report)
	c.OK("POST", "/v1/experiments/"+c.Key+"/reports", scene.M{"by": names}, r)
	return r
}

func groupsOf(r *report.Report) (names []string) {
	for _, s := range r.Segments {
		names = append(names, s.Attribute+" "+s.Label())
	}
	return names
}

func TestAReportIsBrokenDownByWhatWasLogged(t *testing.T) {
	t.Parallel()
	c := tablets(t)

	searched := by(c, "*")
	require.Equal(t, "device tablet", groupsOf(searched)[0])
	require.Len(t, searched.Segments, 2+8+4+4, "ids make no groups")
	require.Len(t, searched.Verdict.Harmed, 1)
	require.Empty(t, searched.Verdict.Harmed[0].Rule, "a rule cannot read a request")
	require.Empty(t, c.Stored())

	plain := c.ReportAt(2 * scene.Day)
	require.Equal(t, report.Ship, plain.Verdict.Decision)
	require.Empty(t, plain.Verdict.Harmed)
	require.Equal(t, plain.Verdict.Reason, searched.Verdict.Reason)
	testkit.RequireClose(t, plain.Metrics, searched.Metrics, 1e-10, nil)
	testkit.RequireClose(t, plain.Health, searched.Health, 1e-10, nil)

	require.Equal(t, []string{"country CA", "country US"}, groupsOf(by(c, "country")))
	require.Len(t, by(c, "age", "version").Segments, 4+4)
	versions := groupsOf(by(c, "version:all"))
	require.Len(t, versions, 40)
	require.Equal(t, []string{"version 9", "version 10"}, versions[8:10])
	require.Empty(t, c.Stored()[0].By)
	require.Equal(t, []string{"trace (other)"}, groupsOf(by(c, "trace")), "no single unit is listed")

	text := c.Analyzer("report", c.Key, "--by", "device", "--as-of", "2025-03-02")
	require.Regexp(t, `(?s)Segments: accuracy.*Segments: recall.*Where it errs.*false alarm`, text)

	for names, says := range map[string]string{"devcie": `\"devcie\" was not logged`, "*,age": "goes alone"} {
		reply := c.Do("POST", "/v1/experiments/e1/reports", scene.M{"by": strings.Split(names, ",")})
		require.Equal(t, 400, reply.Status)
		require.Contains(t, reply.Body, says)
	}
}

func TestTheExportOfErrorsHasThoseThatTheReportCounts(t *testing.T) {
	t.Parallel()
	c := tablets(t)
	exported := c.Do("GET", "/v1/experiments/e1/export?rows=errors", nil).Body
	rows, err := csv.NewReader(strings.NewReader(exported)).ReadAll()
	require.NoError(t, err)
	require.Equal(t, []string{"unit", "variant", "request", "item", "time", "score", "positive", "label", "error"},
		rows[0][:9])
	listed := map[string]int{}
	for _, row := range rows[1:] {
		require.NotEqual(t, row[6], row[7])
		listed[row[1]+" "+row[8]]++
	}
	for variant, errors := range c.ReportAt(2 * scene.Day).Errors {
		for _, kind := range errors.Counts {
			require.Equal(t, kind.Count, listed[variant+" "+kind.Kind])
		}
	}
}
