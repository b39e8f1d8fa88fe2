// Package e2e_test uses the whole product from outside, on real ClickHouse.
package e2e_test

import (
	"encoding/csv"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

type M = testkit.M

func TestMain(m *testing.M) { testkit.Main(m) }

// These are short names for what nearly every file here uses.
const (
	day              = scene.Day
	binaryModel      = scene.BinaryModel
	revenue          = scene.Revenue
	decidesOnRevenue = scene.DecidesOnRevenue
	threeArms        = scene.ThreeArms
)

var (
	longAgo        = scene.Start
	arm            = scene.Arm
	value          = scene.Value
	numbers        = scene.Numbers
	amiss          = scene.Amiss
	message        = scene.Message
	requireCounts  = scene.RequireCounts
	requireValues  = scene.RequireValues
	requireHealthy = scene.RequireHealthy
	requireVerdict = scene.RequireVerdict
	block          = testkit.CodeBlock
	shell          = testkit.Shell
	unreachable    = testkit.Unreachable
)

func start(t *testing.T) *testkit.Service { return testkit.Start(t, app.ServiceConfig{}) }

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

func parseReport(t *testing.T, text string) *report.Report {
	r, err := report.Parse([]byte(text))
	require.NoError(t, err)
	return r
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

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func with(m M, more M) M {
	m = maps.Clone(m)
	maps.Copy(m, more)
	return m
}

func put(t *testing.T, path, content string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

// The shared standard errors make no allowance for a unit's share of the rows.
// No student's is large enough to move one by more than this.
const withoutLeverage = 0.002
