//go:build long

package e2e_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/sdk"
)

func TestClusterGivesTheSingleMachinesReport(t *testing.T) {
	t.Parallel()
	events := traffic("e", 600)
	c := testkit.StartCluster(t, 2)
	want := cleanNumbers(t, events)
	nodes := []*testkit.Service{c.Node(t, 0, ""), c.Node(t, 1, "")}
	nodes[0].Launch("e", trafficAnalysis)
	for i, batch := range slices.Collect(slices.Chunk(events, 101)) {
		nodes[(i+1)%2].Send(batch...)
	}
	r := nodes[1].Report("e")
	require.Equal(t, want, numbers(t, r))
	require.Empty(t, amiss(r))
	require.Equal(t, want,
		numbers(t, parseReport(t, testkit.MustRun(t, "analyzer", c.Command("report", "e", "--format", "json")...))))
	for _, shard := range c.Shards {
		var units uint64
		require.NoError(t, shard.Conn.QueryRow(t.Context(), "SELECT uniqExact(unit) FROM evenhand.events_local").Scan(&units))
		require.InDelta(t, 300, units, 50)
	}

	nodes[1].Act("e", "pause", nil)
	edited := time.Now()
	testkit.Eventually(t, func() bool { return nodes[0].Assign("e", "e-1", nil).Reason == experiments.NotRunning })
	t.Logf("the other node served the edit after %v", time.Since(edited))

	require.Contains(t, testkit.Run(t, "analyzer", "report", "e", "--redis", c.Redis.URL, "--clickhouse",
		c.Shards[0].DSN).Err, "--clickhouse-cluster")
	require.Equal(t, "Erased 7 rows.\n", testkit.MustRun(t, "analyzer", c.Command("erase", "e-0")...))
	require.Equal(t, 599, nodes[0].Report("e").Units())

	c.Shards[1].Kill()
	require.Equal(t, 503, nodes[0].Do("POST", "/v1/experiments/e/reports", nil).Status, "a shard that is down is never a smaller report")
	c.Shards[1].Revive()
}

func TestNodeStartsFromItsSnapshotWhileRedisIsAway(t *testing.T) {
	t.Parallel()
	c := testkit.StartCluster(t, 1)
	data := t.TempDir()
	first := c.Node(t, 0, data)
	first.Launch("e", ``)
	first.Launch("sticky", `"sticky":true`)
	first.Stop()
	c.Redis.Kill()

	node := c.Node(t, 0, data)
	node.OK("GET", "/readyz", nil, nil)
	require.True(t, node.Assign("e", "u", nil).Enrolled)
	require.True(t, node.Assign("sticky", "u", nil).Enrolled)
	node.Send(M{"type": "exposure", "experiment": "e", "unit": "sent", "variant": "control"})
	require.Equal(t, 503, node.Do("POST", "/v1/experiments/e/pause", nil).Status)
	require.Equal(t, 503, node.Do("POST", "/v1/events", M{"type": "exposure", "experiment": "perhaps new", "unit": 1, "variant": "v"}).Status)

	c.Redis.Revive()
	testkit.Eventually(t, func() bool { return node.Do("POST", "/v1/experiments/e/pause", nil).Status == 200 })
	require.Equal(t, 2, node.Report("e").Units())
}

// The store is changed behind the node's back, so no message is published and only polling can notice.
func TestNodesAndSDKsFollowAStoreThatLostWrites(t *testing.T) {
	t.Parallel()
	c := testkit.StartCluster(t, 1)
	data := t.TempDir()
	node := c.Node(t, 0, data)
	node.Launch("e", ``)
	const revision, definitions = "{evenhand}:revision", "{evenhand}:experiments"
	backup := func(key string) map[string]string { return c.Redis.Client.HGetAll(t.Context(), key).Val() }
	oldRevision, oldDefinitions := backup(revision), backup(definitions)
	node.Act("e", "pause", nil)
	client := noError[*sdk.Client](t)(sdk.New(t.Context(), node.URL))
	defer client.Close(t.Context())

	restore := c.Redis.Client.TxPipeline()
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
	t.Parallel()
	single := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Data: t.TempDir()}, StickyTimeout: time.Minute})
	c := testkit.StartCluster(t, 2)
	single.Launch("e", trafficAnalysis)
	single.Launch("sticky", `"sticky":true`)
	single.Assign("sticky", "u", nil)
	single.Send(traffic("e", 200)...)
	want, history := single.Report("e"), single.Do("GET", "/v1/experiments/e/history", nil).Body
	move := c.Command("move", "--data", single.Data)
	require.Contains(t, testkit.Run(t, "analyzer", move...).Err, "stop it first")
	single.Stop()
	for range 2 {
		require.Contains(t, testkit.MustRun(t, "analyzer", move...), "Copied 2 experiments")
	}
	node := c.Node(t, 1, "")
	require.Equal(t, numbers(t, want), numbers(t, parseReport(t, node.Do("GET", "/v1/experiments/e/reports/latest", nil).Body)))
	require.Equal(t, numbers(t, want), numbers(t, node.Report("e")))
	require.Equal(t, history, node.Do("GET", "/v1/experiments/e/history", nil).Body)
	require.Equal(t, experiments.Sticky, node.Assign("sticky", "u", nil).Reason)
}

func TestNodesCannotSplitEventsBetweenWarehouses(t *testing.T) {
	t.Parallel()
	c := testkit.StartCluster(t, 2)
	node := func(dsn string) *testkit.Service {
		return testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Redis: c.Redis.URL, ClickHouse: dsn}})
	}
	// The driver takes the first of a DSN's hosts that answers.
	_, spare, _ := strings.Cut(c.Shards[1].DSN, "@")
	right := node(c.Shards[0].DSN + "," + spare + "/prod")
	right.Launch("e", revenue)
	enrol(right.Client, 0, time.Now())
	requireWhole(t, right.Report("e"), 100)

	wrong := node(c.Shards[0].DSN + "/other")
	enrol(wrong.Client, 100, time.Now())
	require.ErrorContains(t, wrong.Node.Ship(t.Context()), "events went to the database prod")
	require.Positive(t, wrong.Node.Backlog())

	c.Shards[0].Kill()
	enrol(right.Client, 200, time.Now())
	testkit.Eventually(t, func() bool {
		reply := right.Do("POST", "/v1/experiments/e/reports", nil)
		require.Equal(t, 503, reply.Status)
		return strings.Contains(reply.Error.Message, "holds none of them")
	})
	var created uint8
	require.NoError(t, c.Shards[1].Conn.QueryRow(t.Context(), "EXISTS DATABASE prod").Scan(&created))
	require.Zero(t, created)
}

func TestAReportWaitsForANodeWhoseClockIsFast(t *testing.T) {
	t.Parallel()
	c := testkit.StartCluster(t, 1)
	s := c.Node(t, 0, "")
	s.Launch("e", revenue)
	fast := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{
		Redis:      c.Redis.URL,
		ClickHouse: c.Shards[0].DSN,
		Cluster:    testkit.Cluster,
		Now:        func() time.Time { return time.Now().Add(time.Hour) },
	}})
	require.NoError(t, fast.Node.Ship(t.Context()))
	enrol(fast.Client, 0, time.Now())
	require.Equal(t, 100, s.Report("e").Units())
}

func TestDoctorOnACluster(t *testing.T) {
	t.Parallel()
	testkit.NeedRedisServer(t)
	const documented = "SELECT, INSERT, CREATE DATABASE, CREATE TABLE, ALTER ADD COLUMN, ALTER DELETE, ALTER TTL, " +
		"ALTER MATERIALIZE TTL ON evenhand.*, TABLE ENGINE ON MergeTree"
	server := testkit.StartShards(t, 1,
		testkit.User{Name: "least", Grants: documented},
		testkit.User{Name: "reader", Grants: "SELECT ON evenhand.*"},
		testkit.User{Name: "readonly", Grants: documented, Profile: "<readonly>1</readonly>"},
		testkit.User{
			Name:    "held",
			Grants:  documented,
			Profile: "<async_insert>1</async_insert><constraints><async_insert><const/></async_insert></constraints>",
		},
	)[0]
	redis := testkit.StartRedis(t)
	data := t.TempDir()
	least := server.DSNOf("least")
	flags := func(dsn string) []string { return []string{"--data", data, "--redis", redis.URL, "--clickhouse", dsn} }

	// With only the documented grants and ACL, everything works.
	require.NoError(t, redis.Client.Do(t.Context(), "ACL", "SETUSER", "least", "on", ">secret", "~evenhand:*",
		"~{evenhand}:*", "&evenhand:*",
		"+@read", "+@write", "+@scripting", "+@pubsub", "+@connection", "-@dangerous", "+info", "+time").Err())
	leastFlags := []string{
		"--data", data, "--redis", strings.Replace(redis.URL, "://", "://least:secret@", 1), "--clickhouse", least,
	}
	requireDiagnosis(t, "", flags(server.DSN+"/mistyped")...) // which must not become the store's own
	p := testkit.Serve(t, leastFlags...)
	p.Launch("e", revenue)
	enrol(p.Client, 0, time.Now())
	requireWhole(t, p.Report("e"), 100)
	testkit.MustRun(t, "analyzer", append([]string{"erase", "7"}, leastFlags...)...)
	testkit.MustRun(t, "analyzer", append([]string{"retain", "400d"}, leastFlags...)...)
	requireWhole(t, p.Report("e"), 99)
	requireDiagnosis(t, "", leastFlags...)

	for fault, dsn := range map[string]string{
		"FAULT +grants .*GRANT SELECT, INSERT ON `evenhand`.\\* TO reader": server.DSNOf("reader"),
		"FAULT +clickhouse .*without readonly=1":                           server.DSNOf("readonly"),
		"FAULT +clickhouse .*async_insert.*that constraint":                server.DSNOf("held"),
		"FAULT +identity .*adopt-warehouse":                                server.DSN + "/other",
	} {
		requireDiagnosis(t, fault, flags(dsn)...)
	}
	for setting, values := range map[string][2]string{
		"maxmemory-policy": {"allkeys-lru", "noeviction"}, "appendonly": {"no", "yes"},
	} {
		require.NoError(t, redis.Client.ConfigSet(t.Context(), setting, values[0]).Err())
		requireDiagnosis(t, fmt.Sprintf("FAULT +redis .*Set .*%s", values[1]), leastFlags...)
		require.NoError(t, redis.Client.ConfigSet(t.Context(), setting, values[1]).Err())
	}
	require.Error(t, p.Signal(syscall.SIGKILL))
	requireDiagnosis(t, "FAULT +nodes .*analyzer forget-node", leastFlags...)
}

func TestSyncedEventsAreRetainedAndMoved(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	to := testkit.StartCluster(t, 2)
	ago := func(days time.Duration) string { return time.Now().Add(-days * day).UTC().Format(time.RFC3339) }
	s.Launch("e", revenue, time.Now().Add(-5*day))
	s.Send(M{"type": "exposure", "experiment": "e", "unit": "u", "variant": "control", "time": ago(4)})
	declare(s, M{
		"name":    "orders",
		"kind":    "files",
		"type":    "outcome",
		"outcome": "purchase",
		"path":    testkit.File(t, "a.csv", "unit,time,value\nu,"+ago(3)+",7\nv,"+ago(2)+",1\nu,"+ago(90)+",1"),
	})
	syncAll(s)
	s.Analyzer("retain", "30d")
	s.SQL("SELECT throwIf(count() != 2) FROM evenhand.events WHERE origin = 'source'")
	require.Equal(t, map[string]int{"as older than the retention": 1}, syncAll(s)["orders"].LeftOut)
	s.Analyzer("erase", "v")
	s.Stop()
	testkit.MustRun(t, "analyzer", to.Command("move", "--data", s.Data)...)
	r := to.Node(t, 1, "").Report("e")
	require.Equal(t, 7.0, value(r, "revenue", "control"))
	require.Equal(t, map[string]report.Status{}, amiss(r))
}

func TestASourceThatHadFailedIsStaleAfterAMove(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	to := testkit.StartCluster(t, 1)
	s.Launch("e", revenue, longAgo)
	path := testkit.File(t, "a.csv", "unit,time,value\nu,2025-03-02,7\n")
	declare(s, M{"name": "orders", "kind": "files", "type": "outcome", "outcome": "purchase", "path": path})
	syncAll(s)
	require.NoError(t, os.Remove(path))
	require.NotEqual(t, http.StatusOK, s.Do("POST", "/v1/sources/orders/sync", nil).Status)
	s.Stop()
	testkit.MustRun(t, "analyzer", to.Command("move", "--data", s.Data)...)
	require.True(t, to.Node(t, 0, "").Report("e").Sources[0].Stale)
}
