package e2e_test

import (
	"os"
	"path/filepath"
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
	t.Parallel()
	requireDiagnosis(t, "", "--data", t.TempDir())
	lostStore := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(lostStore, "spool"), 0o700))
	requireDiagnosis(t, "FAULT +store +no Evenhand data", "--data", lostStore)
	s := testkit.StartEmbedded(t)
	s.Launch("e", revenue)
	enrol(s.Client, 0, time.Now())
	requireWhole(t, s.Report("e"), 100)
	requireDiagnosis(t, "", "--data", s.Data)
	requireDiagnosis(t, "FAULT +clickhouse .*Check that it is running", "--data", s.Data, "--clickhouse", unreachable(t))
	requireDiagnosis(t, "FAULT +store .*secure=true", "--data", s.Data, "--clickhouse", "https://127.0.0.1:8443")
	requireDiagnosis(t, "FAULT +store .*native protocol", "--data", s.Data, "--clickhouse", "http://127.0.0.1:8123")
	s.SQL("TRUNCATE TABLE evenhand.events")
	requireDiagnosis(t, "FAULT +ledger +ClickHouse lacks 200 events", "--data", s.Data)
	s.Stop()
	require.NoError(t, os.Truncate(filepath.Join(s.Data, "store.db"), 0))
	for range 2 {
		requireDiagnosis(t, "FAULT +identity .*restore the store", "--data", s.Data)
	}
}

func TestEvictedDefinitionsAreNotOverwritten(t *testing.T) {
	t.Parallel()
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
