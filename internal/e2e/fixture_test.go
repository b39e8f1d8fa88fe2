package e2e_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/spool"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

var writeFixture = flag.String("write-fixture", "", "write today's formats as testdata/data-NAME.tar.gz")

// Each release that changes a format adds a fixture. None is ever removed or written again.
func TestDataFoldersOfEveryReleaseOpenWhole(t *testing.T) {
	t.Parallel()
	if *writeFixture != "" {
		makeFixture(t, noError[string](t)(filepath.Abs("testdata/data-"+*writeFixture+".tar.gz")))
	}
	fixtures := noError[[]string](t)(filepath.Glob("testdata/data-*.tar.gz"))
	require.NotEmpty(t, fixtures)
	for _, fixture := range fixtures {
		storage := app.Storage{Data: testkit.Unpack(t, fixture)}
		s := testkit.Start(t, app.ServiceConfig{Storage: storage, StickyTimeout: time.Minute})

		// By hand, from makeFixture: unit 1 was in ClickHouse, and unit 2 still in the spool.
		r := s.Report("e1")
		requireCounts(t, r, report.Variant{Units: 2, Predictions: 2, Labelled: 2})
		requireValues(t, r, "control", map[string]float64{"brier": 0.025, "accuracy": 0.5, "revenue": 15})
		require.Equal(t, []string{"DE", "US"}, []string{r.Segments[0].Value, r.Segments[1].Value})
		requireValues(t, s.Report("e2"), "control", map[string]float64{"mrr": 0.5})

		stored := parseReport(t, s.Do("GET", "/v1/experiments/e1/reports/2025-03-01", nil).Body)
		require.Equal(t, []any{1, 10.0}, []any{stored.Units(), value(stored, "revenue", "control")})
		for _, format := range render.Formats() {
			require.Contains(t, s.Do("GET", "/v1/experiments/e1/reports/2025-03-01?format="+format.Name, nil).Body, "revenue", format.Name)
		}
		// A phase keeps its method, also when its definition is saved again.
		method := map[bool]string{true: "sequential", false: "hybrid"}[filepath.Base(fixture) == "data-1.tar.gz"]
		s.Put("e1", trafficAnalysis+`,"decision":{"primary":"auc"}`)
		require.Equal(t, []any{method, 2}, []any{s.Report("e1").Method, s.Catalog.View().Find("e1").Version})
		require.Len(t, noError[[]catalog.Entry](t)(s.Catalog.History(t.Context(), "fraud-v2")), 3)
		d := s.Assign("fraud-v2", "user-42", nil)
		require.Equal(t, []any{"treatment", experiments.Sticky}, []any{d.Variant, d.Reason})
		require.Equal(t, 2, s.Report("fraud-v2").Units(), "user-42, and the unit in the spool's buffer")
		if filepath.Base(fixture) >= "data-3" {
			r := s.Report("reweighted")
			require.Equal(t, []int{0, 2}, []int{r.Periods[0].AllUnits(), r.Periods[1].AllUnits()}, "one in ClickHouse, and one in the spool")
			require.Equal(t, 2, s.Assign("reweighted", "user-42", nil).Period)
		}
		if filepath.Base(fixture) >= "data-4" {
			r := s.Report("synced")
			require.Equal(t, []any{7.0, []report.Source{{Name: "orders", Synced: longAgo.Add(day), Stale: true}}}, []any{value(r, "revenue", "control"), r.Sources})
		}
	}
}

func stageOnFixture(t *testing.T, fixture string) *testkit.Stage {
	s := new(testkit.Stage)
	s.Open(t, app.Storage{Data: testkit.Unpack(t, fixture)})
	return s
}

func makeFixture(t *testing.T, archive string) {
	s := new(testkit.Stage)
	data := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(data, "spool"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(data, "spool", "node"), []byte("fixture"), 0o600))
	config := app.ServiceConfig{Storage: app.Storage{Data: data, Now: s.Time}, StickyTimeout: time.Minute}
	s.Service = testkit.Start(t, config)
	binary := s.Scene(trafficAnalysis + `,"decision":{"primary":"auc"}`)
	ranking := s.Scene(`"model":{"task":"ranking","label":{"outcome":"label"}}`)
	s.Launch("fraud-v2", `"sticky":true`)
	s.Assign("fraud-v2", "user-42", nil)
	s.Put("fraud-v2", `"sticky":true,"traffic":0`)
	s.Launch("reweighted", `"sticky":true`)
	s.Act("reweighted", "reweight", M{"weights": M{"treatment": 3}})
	s.Assign("reweighted", "user-42", nil)
	binary.Expose(1, 0, M{"attributes": M{"country": "US"}})
	binary.Predict(1, 0, "r", 0.9)
	binary.Outcome("label", 1, 0, "r", 1)
	binary.Outcome("purchase", 1, 0, nil, 10)
	s.Launch("synced", revenue)
	s.Send(M{"type": "exposure", "experiment": "synced", "unit": "visitor", "variant": "control"}, M{"type": "alias", "unit": "visitor", "alias": "account"})
	declare(s.Service, M{"name": "orders", "kind": "files", "type": "outcome", "outcome": "purchase", "path": testkit.File(t, "a.csv", "unit,time,value\naccount,2025-03-01 12:00,7")})
	require.NoError(t, binary.RunDaily(day, testkit.NewInbox(t)))
	s.Stop()

	config.ClickHouse = "clickhouse://" + testkit.FreeAddress(t)
	s.Service = testkit.Start(t, config)
	binary.Expose(2, day, M{"attributes": M{"country": "DE"}})
	binary.Predict(2, day, "r", 0.2, M{"positive": true})
	binary.Outcome("label", 2, day, "r", 0)
	binary.Outcome("purchase", 2, day, nil, 20)
	s.Assign("reweighted", "user-43", nil)
	ranking.Expose(1, day)
	ranking.Predict(1, day, "r", 0, M{"items": []string{"a", "b"}})
	ranking.Outcome("label", 1, day, "r", 1, M{"item": "b"})
	s.Send(append(binary.Events, ranking.Events...)...)
	s.Stop()
	leaveInBuffer(t, data, event.Event{
		Type: event.Exposure, Name: "fraud-v2", Unit: "buffered", Variant: "control", Phase: 1,
		Time: s.Time().UnixNano(), Received: s.Time().UnixNano(),
	})
	// The engine's configuration and logs are made anew at each start, and name this machine's folders.
	shell(t, fmt.Sprintf("cd %q && tar --numeric-owner --exclude preprocessed_configs --exclude status -czf %q store.db spool clickhouse/db", data, archive))
}

// leaveInBuffer gives a data folder the buffer that a killed service would leave.
func leaveInBuffer(t *testing.T, data string, e event.Event) {
	dir := t.TempDir()
	held := noError[*spool.Spool](t)(spool.Open(dir, spool.Options{}))
	defer held.Close()
	require.NoError(t, held.Buffer(spool.AppendRecord(nil, e.AppendRecord)))
	require.NoError(t, os.WriteFile(filepath.Join(data, "spool", "buffer"), []byte(testkit.Read(t, filepath.Join(dir, "buffer"))), 0o600))
}

// The fixture's experiment e1 was started by the first release, which kept no record of ramps on the phase.
func TestRampsOfTheFirstReleaseComeFromHistory(t *testing.T) {
	t.Parallel()
	s := stageOnFixture(t, "testdata/data-1.tar.gz")
	c := s.SceneOf("e1")
	random := rand.New(rand.NewPCG(1, 1))
	for today := range 12 {
		c.Set(time.Duration(today) * day)
		if today == 2 {
			c.Put(c.Key, scene.Shop("")+`,"traffic":0.1`)
		}
		c.ShopOn(today, c.Catalog.View().Decider, random)
	}
	r := c.ReportAt(12 * day)
	require.Len(t, s.Catalog.View().Find("e1").Phases[0].Ramps, 2, "that of the start, from history, and the new one")
	requireVerdict(t, r, report.Rollback, "over served time")
	require.Contains(t, r.Check("config_changed").Message, "traffic lowered on 2025-03-03")
}
