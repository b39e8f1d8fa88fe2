// Package e2e_test uses the whole product from outside, on real ClickHouse.
package e2e_test

import (
	"encoding/csv"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

type M = testkit.M

func TestMain(m *testing.M) {
	// Many of these tests mostly wait, so there is room for more of them than cores.
	_ = flag.Set("test.parallel", strconv.Itoa(runtime.GOMAXPROCS(0)+1)) // the command line still overrides it
	testkit.Main(m)
}

func start(t *testing.T) *testkit.Service { return testkit.Start(t, app.ServiceConfig{}) }

// longAgo is when backdated experiments start.
var longAgo = time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC)

const binaryModel = `"model":{"label":{"outcome":"label"}}`

// unreachable is the DSN of a ClickHouse that is down.
func unreachable(t *testing.T) string { return "clickhouse://" + testkit.FreeAddress(t) }

func readRows(t *testing.T, path string) (rows []map[string]string) {
	records, err := csv.NewReader(strings.NewReader(testkit.Read(t, path))).ReadAll()
	require.NoError(t, err)
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, name := range records[0] {
			row[name] = record[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func value(r *report.Report, metric, variant string) float64 {
	return float64(r.Metric(metric).Values[variant].Value)
}

func parseReport(t *testing.T, text string) *report.Report {
	r, err := report.Parse([]byte(text))
	require.NoError(t, err)
	return r
}

// numbers is the part of a report that must not depend on how or when events arrived.
func numbers(t *testing.T, r *report.Report) string {
	text, err := json.Marshal([]any{r.Variants, r.Metrics, r.Segments})
	require.NoError(t, err)
	return regexp.MustCompile(`,"yearly":{.*?}`).ReplaceAllString(string(text), "") // it follows the clock
}

// traffic returns the events of units that each get three labelled predictions and may buy.
func traffic(key string, units int) (events []M) {
	random := rand.New(rand.NewPCG(7, 7))
	for i := range units {
		unit, variant := fmt.Sprint(key, "-", i), []string{"control", "treatment"}[i%2]
		events = append(events, M{"type": "exposure", "experiment": key, "unit": unit, "variant": variant, "attributes": M{"country": []string{"US", "CA", "DE"}[i%3]}})
		for request := range 3 {
			score := random.Float64()
			events = append(events,
				M{"type": "prediction", "experiment": key, "unit": unit, "variant": variant, "request": request, "score": score},
				M{"type": "outcome", "name": "label", "unit": unit, "request": request, "value": random.Float64() < score})
		}
		if random.IntN(3) == 0 {
			events = append(events, M{"type": "outcome", "name": "purchase", "unit": unit, "value": random.IntN(50) + 1})
		}
	}
	return events
}

const trafficAnalysis = binaryModel + `,"segments":["country"],"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase"},{"name":"orders","kind":"count","outcome":"purchase"}]`
