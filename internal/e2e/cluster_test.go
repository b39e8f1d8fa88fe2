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
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/sdk"
)

type cluster struct {
	redis  *testkit.Redis
	shards []*testkit.Shard
}

func newCluster(t *testing.T, shards int) cluster {
	return cluster{testkit.StartRedis(t), testkit.StartShards(t, shards)}
}

// node talks to the given shard, and keeps its spool in data, if that is set.
func (c cluster) node(t *testing.T, shard int, data string) *testkit.Service {
	return testkit.Start(t, app.ServiceConfig{
		Storage: app.Storage{Data: data, Redis: c.redis.URL, ClickHouse: c.shards[shard].DSN, Cluster: testkit.Cluster}, StickyTimeout: time.Minute,
	})
}

func (c cluster) command(args ...string) []string {
	return append(args, "--redis", c.redis.URL, "--clickhouse", c.shards[0].DSN, "--clickhouse-cluster", testkit.Cluster)
}

func TestClusterGivesTheSingleMachinesReport(t *testing.T) {
	t.Parallel()
	events, c := traffic("e", 600), newCluster(t, 2)
	want, nodes := cleanNumbers(t, events), []*testkit.Service{c.node(t, 0, ""), c.node(t, 1, "")}
	nodes[0].Launch("e", trafficAnalysis)
	for i, batch := range slices.Collect(slices.Chunk(events, 101)) {
		nodes[(i+1)%2].Send(batch...)
	}
	r := nodes[1].Report("e")
	require.Equal(t, want, numbers(t, r))
	require.Empty(t, amiss(r))
	require.Equal(t, want, numbers(t, parseReport(t, testkit.MustRun(t, "analyzer", c.command("report", "e", "--format", "json")...))))
	for _, shard := range c.shards {
		var units uint64
		require.NoError(t, shard.Conn.QueryRow(t.Context(), "SELECT uniqExact(unit) FROM evenhand.events_local").Scan(&units))
		require.InDelta(t, 300, units, 50)
	}

	nodes[1].Act("e", "pause", nil)
	edited := time.Now()
	testkit.Eventually(t, func() bool { return nodes[0].Assign("e", "e-1", nil).Reason == experiments.NotRunning })
	t.Logf("the other node served the edit after %v", time.Since(edited))

	require.Contains(t, testkit.Run(t, "analyzer", "report", "e", "--redis", c.redis.URL, "--clickhouse", c.shards[0].DSN).Err, "--clickhouse-cluster")
	require.Equal(t, "Erased 7 rows.\n", testkit.MustRun(t, "analyzer", c.command("erase", "e-0")...))
	require.Equal(t, 599, nodes[0].Report("e").Units())

	c.shards[1].Kill()
	require.Equal(t, 503, nodes[0].Do("POST", "/v1/experiments/e/reports", nil).Status, "a shard that is down is never a smaller report")
	c.shards[1].Revive()
}

func TestNodeStartsFromItsSnapshotWhileRedisIsAway(t *testing.T) {
	c, data := newCluster(t, 1), t.TempDir()
	first := c.node(t, 0, data)
	first.Launch("e", ``)
	first.Launch("sticky", `"sticky":true`)
	first.Stop()
	c.redis.Kill()

	node := c.node(t, 0, data)
	node.OK("GET", "/readyz", nil, nil)
	require.True(t, node.Assign("e", "u", nil).Enrolled)
	require.True(t, node.Assign("sticky", "u", nil).Enrolled)
	node.Send(M{"type": "exposure", "experiment": "e", "unit": "sent", "variant": "control"})
	require.Equal(t, 503, node.Do("POST", "/v1/experiments/e/pause", nil).Status)
	require.Equal(t, 503, node.Do("POST", "/v1/events", M{"type": "exposure", "experiment": "perhaps new", "unit": 1, "variant": "v"}).Status)

	c.redis.Revive()
	testkit.Eventually(t, func() bool { return node.Do("POST", "/v1/experiments/e/pause", nil).Status == 200 })
	require.Equal(t, 2, node.Report("e").Units())
}

// The store is changed behind the node's back, so no message is published and only polling can notice.
func TestNodesAndSDKsFollowAStoreThatLostWrites(t *testing.T) {
	c, data := newCluster(t, 1), t.TempDir()
	node := c.node(t, 0, data)
	node.Launch("e", ``)
	const revision, definitions = "{evenhand}:revision", "{evenhand}:experiments"
	backup := func(key string) map[string]string { return c.redis.Client.HGetAll(t.Context(), key).Val() }
	oldRevision, oldDefinitions := backup(revision), backup(definitions)
	node.Act("e", "pause", nil)
	client := noError[*sdk.Client](t)(sdk.New(t.Context(), node.URL))
	defer client.Close(t.Context())

	restore := c.redis.Client.TxPipeline()
	restore.HSet(t.Context(), definitions, oldDefinitions)
	restore.HSet(t.Context(), revision, oldRevision)
	_, err := restore.Exec(t.Context())
	require.NoError(t, err)
	testkit.Eventually(t, func() bool { return client.Assign(t.Context(), "e", "u").Enrolled })
	testkit.Eventually(t, func() bool {
		return len(noError[[]string](t)(filepath.Glob(filepath.Join(data, "snapshot.json.*")))) == 1
	})
}

func TestMove(t *testing.T) {
	single, c := testkit.Start(t, app.ServiceConfig{StickyTimeout: time.Minute}), newCluster(t, 2)
	single.Launch("e", trafficAnalysis)
	single.Launch("sticky", `"sticky":true`)
	single.Assign("sticky", "u", nil)
	single.Send(traffic("e", 200)...)
	want, history := single.Report("e"), single.Do("GET", "/v1/experiments/e/history", nil).Body
	move := c.command("move", "--data", single.Data)
	require.Contains(t, testkit.Run(t, "analyzer", move...).Err, "stop it first")
	single.Stop()
	for range 2 {
		require.Contains(t, testkit.MustRun(t, "analyzer", move...), "Copied 2 experiments")
	}
	node := c.node(t, 1, "")
	require.Equal(t, numbers(t, want), numbers(t, parseReport(t, node.Do("GET", "/v1/experiments/e/reports/latest", nil).Body)))
	require.Equal(t, numbers(t, want), numbers(t, node.Report("e")))
	require.Equal(t, history, node.Do("GET", "/v1/experiments/e/history", nil).Body)
	require.Equal(t, experiments.Sticky, node.Assign("sticky", "u", nil).Reason)
}

func TestAnalyzerWithRedisButNoEventsIsRefused(t *testing.T) {
	data := filepath.Join(t.TempDir(), "new")
	result := testkit.Run(t, "analyzer", "report", "e", "--data", data, "--redis", "redis://"+testkit.FreeAddress(t))
	require.Contains(t, result.Err, "give the --clickhouse")
	require.NoDirExists(t, data)
}

func TestRetention(t *testing.T) {
	s := start(t)
	s.Launch("e", ``, time.Now().Add(-30*day))
	for _, age := range []time.Duration{20 * day, day} {
		s.Send(M{"type": "exposure", "experiment": "e", "unit": age.String(), "variant": "control", "time": time.Now().Add(-age)})
	}
	testkit.MustRun(t, "analyzer", "retain", "off", "--data", s.Data)
	require.Equal(t, 2, s.Report("e").Units())
	require.Contains(t, testkit.Run(t, "analyzer", "retain", "6m", "--data", s.Data).Err, "under a day")
	for _, age := range []string{"10d", "off"} {
		testkit.MustRun(t, "analyzer", "retain", age, "--data", s.Data)
		r := s.Report("e")
		require.Equal(t, 1, r.Units())
		require.Contains(t, r.Check("lost_events").Message, "Retention")
	}
	s.Send(M{"type": "exposure", "experiment": "e", "unit": "kept", "variant": "control", "time": time.Now().Add(-20 * day)})
	require.Equal(t, 2, s.Report("e").Units())
}

func TestRetentionThatFailsToLengthenStillWarns(t *testing.T) {
	s := start(t)
	s.Launch("e", ``, time.Now().Add(-30*day))
	require.NoError(t, s.Reporter.Retain(t.Context(), 40*day))
	away := noError[*app.Backend](t)(app.Open(t.Context(), app.Storage{Data: s.Data, ClickHouse: unreachable(t)}))
	defer away.Close()
	require.Error(t, away.Reporter.Retain(t.Context(), 400*day))

	// In 20 days the table, which still keeps 40, has lost the experiment's first 10.
	later := &reporting.Reporter{Warehouse: s.Warehouse, Store: s.Store, Catalog: s.Catalog, Ship: s.Node.Ship, Now: func() time.Time { return time.Now().Add(20 * day) }}
	r := noError[*report.Report](t)(later.Analyse(t.Context(), *s.Catalog.View().Find("e"), reporting.Scope{Shipped: time.Now()}))
	require.Contains(t, r.Check("lost_events").Message, "Retention")
}

func TestFullSpoolRefusesEventsAndCountsExposures(t *testing.T) {
	data := t.TempDir()
	s := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Data: data, ClickHouse: unreachable(t)}, SpoolLimit: 4000})
	s.Launch("e", ``)
	for unit := range 100 {
		require.True(t, s.Assign("e", unit, nil).Enrolled)
	}
	reply := s.Do("POST", "/v1/events", traffic("e", 1))
	require.Equal(t, []any{503, "1"}, []any{reply.Status, reply.Header.Get("Retry-After")})
	s.Stop()

	r := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Data: data}}).Report("e")
	lost := r.Check("lost_events")
	require.Equal(t, []any{report.Warn, 100}, []any{lost.Status, r.Units() + lost.Count})
}

func TestDamagedSegmentCostsOnlyItsDamagedRecord(t *testing.T) {
	data := t.TempDir()
	s := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Data: data, ClickHouse: unreachable(t)}})
	s.Launch("e", ``)
	for unit := range 20 {
		s.Assign("e", fmt.Sprint("unit-", unit), nil)
	}
	s.Stop()
	for _, path := range noError[[]string](t)(filepath.Glob(filepath.Join(data, "spool", "*.seg"))) {
		require.NoError(t, os.WriteFile(path, []byte(strings.Replace(testkit.Read(t, path), "unit-7", "unit-X", 1)), 0o600))
	}
	r := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Data: data}}).Report("e")
	require.Equal(t, []int{19, 1}, []int{r.Units(), r.Check("lost_events").Count})
	require.Len(t, noError[[]string](t)(filepath.Glob(filepath.Join(data, "spool", "damaged", "*"))), 1)
}

func TestForgottenNodeStillCountsAsALoss(t *testing.T) {
	s := start(t)
	s.Launch("old", ``) // long after the node was last heard, but it may only have been cut off from the store
	require.NoError(t, s.Store.Put(t.Context(), "nodes", "gone", []byte(`{"through":"2025-03-02T00:00:00Z","seen":"2025-03-03T00:00:00Z"}`)))
	require.Contains(t, testkit.Run(t, "analyzer", "forget-node", "typo", "--data", s.Data).Err, "gone")
	testkit.MustRun(t, "analyzer", "forget-node", "gone", "--data", s.Data)
	s.Launch("new", ``)
	require.Equal(t, []report.Status{"warn", "ok"}, []report.Status{s.Report("old").Check("lost_events").Status, s.Report("new").Check("lost_events").Status})
}

func TestServeRunsTheDailyJob(t *testing.T) {
	s := start(t)
	s.Launch("e", ``, time.Now().Add(-day))
	s.Stop()
	p := testkit.Serve(t, "--data", s.Data)
	testkit.Eventually(t, func() bool { return p.Do("GET", "/v1/experiments/e/reports/latest", nil).Status == 200 })
}
