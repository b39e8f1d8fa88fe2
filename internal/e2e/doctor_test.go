package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

func requireDiagnosis(t *testing.T, fault string, flags ...string) {
	t.Helper()
	result := testkit.Run(t, "assign", append([]string{"doctor"}, flags...)...)
	require.Equal(t, fault != "", result.Failed, result.Out+result.Err)
	require.Regexp(t, fault, result.Out)
}

func TestDoctorOnOneMachine(t *testing.T) {
	requireDiagnosis(t, "FAULT +store +no Evenhand data", "--data", t.TempDir())
	s := testkit.Start(t, app.ServiceConfig{})
	s.Launch("e", revenue)
	enrol(s.Client, 0, time.Now())
	requireWhole(t, s.Report("e"), 100)
	requireDiagnosis(t, "", "--data", s.Data)
	requireDiagnosis(t, "FAULT +clickhouse .*Check that it is running", "--data", s.Data, "--clickhouse", unreachable(t))
	requireDiagnosis(t, "FAULT +store .*secure=true", "--data", s.Data, "--clickhouse", "https://127.0.0.1:8443")
	sql(t, s, "TRUNCATE TABLE evenhand.events")
	requireDiagnosis(t, "FAULT +ledger +ClickHouse lacks 200 events", "--data", s.Data)
	s.Stop()
	require.NoError(t, os.Truncate(filepath.Join(s.Data, "store.db"), 0))
	for range 2 {
		requireDiagnosis(t, "FAULT +identity .*restore the store", "--data", s.Data)
	}
}

func TestDoctorOnACluster(t *testing.T) {
	t.Parallel()
	testkit.NeedRedisServer(t)
	const documented = "SELECT, INSERT, CREATE DATABASE, CREATE TABLE, ALTER ADD COLUMN, ALTER DELETE, ALTER TTL, ALTER MATERIALIZE TTL ON evenhand.*, TABLE ENGINE ON MergeTree"
	server := testkit.StartShards(t, 1,
		testkit.User{Name: "least", Grants: documented},
		testkit.User{Name: "reader", Grants: "SELECT ON evenhand.*"},
		testkit.User{Name: "readonly", Grants: documented, Profile: "<readonly>1</readonly>"},
		testkit.User{Name: "held", Grants: documented, Profile: "<async_insert>1</async_insert><constraints><async_insert><const/></async_insert></constraints>"},
	)[0]
	redis, data, least := testkit.StartRedis(t), t.TempDir(), server.DSNOf("least")
	flags := func(dsn string) []string { return []string{"--data", data, "--redis", redis.URL, "--clickhouse", dsn} }

	// With only the documented grants and ACL, everything works.
	require.NoError(t, redis.Client.Do(t.Context(), "ACL", "SETUSER", "least", "on", ">secret", "~evenhand:*", "~{evenhand}:*", "&evenhand:*",
		"+@read", "+@write", "+@scripting", "+@pubsub", "+@connection", "-@dangerous", "+info", "+time").Err())
	leastFlags := []string{"--data", data, "--redis", strings.Replace(redis.URL, "://", "://least:secret@", 1), "--clickhouse", least}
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
	for setting, values := range map[string][2]string{"maxmemory-policy": {"allkeys-lru", "noeviction"}, "appendonly": {"no", "yes"}} {
		require.NoError(t, redis.Client.ConfigSet(t.Context(), setting, values[0]).Err())
		requireDiagnosis(t, fmt.Sprintf("FAULT +redis .*Set .*%s", values[1]), leastFlags...)
		require.NoError(t, redis.Client.ConfigSet(t.Context(), setting, values[1]).Err())
	}
	require.Error(t, p.Signal(syscall.SIGKILL))
	requireDiagnosis(t, "FAULT +nodes .*analyzer forget-node", leastFlags...)
}

func TestEvictedDefinitionsAreNotOverwritten(t *testing.T) {
	redis := testkit.StartRedis(t)
	s := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Redis: redis.URL, ClickHouse: unreachable(t)}})
	s.Launch("edited", ``)
	s.Launch("other", ``)
	s.Act("edited", "restart", nil)
	require.NoError(t, redis.Client.Del(t.Context(), "{evenhand}:experiments").Err())
	reply := s.Do("POST", "/v1/experiments/edited/pause", nil)
	require.Equal(t, 503, reply.Status)
	require.Contains(t, reply.Error.Message, "noeviction")
	require.True(t, s.Assign("other", "u", nil).Enrolled)

	require.NoError(t, redis.Client.Del(t.Context(), "{evenhand}:revision").Err())
	s.Launch("edited", ``)
	s.OK("GET", "/v1/experiments/edited/history", nil, nil)
}
