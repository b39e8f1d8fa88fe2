//go:build long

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

// These tests kill or freeze a process, or damage the files that it left.

func TestKillAfterTheLastAnswerLosesNothing(t *testing.T) {
	t.Parallel()
	want := cleanNumbers(t, traffic("e", 300))
	data := t.TempDir()
	p := testkit.Serve(t, "--data", data)
	p.Launch("e", trafficAnalysis)
	p.Launch("decided", ``)
	p.Send(traffic("e", 300)...)
	for unit := range 50 {
		p.Assign("decided", unit, nil)
	}
	require.ErrorContains(t, p.Signal(syscall.SIGKILL), "killed")

	offline := parseReport(t, testkit.MustRun(t, "analyzer", "report", "e", "--data", data, "--format", "json"))
	require.Equal(t, want, numbers(t, offline))
	require.EqualValues(t, "ok", offline.Check("lost_events").Status)

	p = testkit.Serve(t, "--data", data)
	require.Equal(t, want, numbers(t, p.Report("e")))
	p.Assign("decided", "one more", nil)
	beside := parseReport(t, testkit.MustRun(t, "analyzer", "report", "decided", "--data", data, "--format", "json"))
	require.Equal(t, 51, beside.Units(), "the analyzer waits for a running service to ship")
	require.NoError(t, p.Signal(syscall.SIGTERM))
}

func TestServiceRestartsItsEngine(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	s.Launch("e", ``)
	s.Assign("e", "before", nil)
	require.Equal(t, 1, s.Report("e").Units())
	pid, err := s.Engine.PID()
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	s.Assign("e", "after", nil)
	testkit.Eventually(t, func() bool { return s.Node.Backlog() == 0 })
	testkit.Eventually(t, func() bool { return s.Do("POST", "/v1/experiments/e/reports", nil).Status == 200 })
	require.Equal(t, 2, s.Report("e").Units())
}

func TestDamageToAnIdleSpoolIsNoticed(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(segment string, afterFirstBatch int64) error{
		"deleted":             func(segment string, _ int64) error { return os.Remove(segment) },
		"emptied":             func(segment string, _ int64) error { return os.Truncate(segment, 0) },
		"cut between records": os.Truncate,
		"torn by a kill": func(segment string, _ int64) error {
			whole := testkit.Read(t, segment)
			return os.WriteFile(segment, []byte(whole+whole[16:40]), 0o600)
		},
	} {
		data := t.TempDir()
		p := testkit.Serve(t, "--data", data, "--clickhouse", unreachable(t))
		p.Launch("e", revenue)
		enrol(p.Client, 0, time.Now())
		segment := noError[[]string](t)(filepath.Glob(filepath.Join(data, "spool", "*.seg")))[0]
		afterFirstBatch := int64(len(testkit.Read(t, segment)))
		enrol(p.Client, 100, time.Now())
		require.Error(t, p.Signal(syscall.SIGKILL))
		require.NoError(t, damage(segment, afterFirstBatch))
		r := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Data: data}}).Report("e")
		if name == "torn by a kill" {
			requireWhole(t, r, 200)
		} else {
			requireLost(t, r, 1, "loss of an unknown number of events .* its spool was damaged")
		}
	}
}

func TestADeadNodeIsNotForgotten(t *testing.T) {
	t.Parallel()
	redis := testkit.StartRedis(t)
	server := testkit.StartShards(t, 1)[0]
	flags := func(data string) []string {
		return []string{"--data", data, "--redis", redis.URL, "--clickhouse", server.DSN}
	}
	data := t.TempDir()
	copied := t.TempDir()
	p := testkit.Serve(t, flags(data)...)
	p.Launch("e", revenue)
	requireWhole(t, p.Report("e"), 0)
	require.NoError(t, p.Signal(syscall.SIGTERM))
	shell(t, fmt.Sprintf("cp -a %q/. %q", data, copied))
	name := testkit.Read(t, filepath.Join(data, "spool", "node"))

	// It starts while Redis is away, and dies before Redis is back.
	redis.Kill()
	p = testkit.Serve(t, flags(data)...)
	testkit.Eventually(t, func() bool {
		var rows uint64
		row := server.Conn.QueryRow(t.Context(), "SELECT count() FROM evenhand.events WHERE type = 'signed_on'")
		return row.Scan(&rows) == nil && rows == 2
	})
	server.Kill()
	enrol(p.Client, 0, time.Now())
	require.Error(t, p.Signal(syscall.SIGKILL))
	redis.Revive()
	server.Revive()

	twin := testkit.Serve(t, flags(copied)...)
	requireLost(t, twin.Report("e"), 0, name+` \(ClickHouse knows it`)
	p = testkit.Serve(t, flags(data)...)
	requireWhole(t, p.Report("e"), 100)
}

func TestDamageToClickHouseIsCounted(t *testing.T) {
	t.Parallel()
	const firstPart = "evenhand/events/*_1_1_0"
	parts := func(t *testing.T, data string) string {
		found := shell(t,
			fmt.Sprintf("find -L %q -path '*%s' -type d", filepath.Join(data, "clickhouse", "db"), firstPart))
		require.NotEmpty(t, found)
		return strings.Fields(found)[0]
	}
	for name, c := range map[string]struct {
		// Either happens while the service runs, or between two of its lives.
		running func(*testing.T, *testkit.Service)
		stopped func(t *testing.T, data, backup string)
		lost    int
	}{
		"the table is truncated": {
			running: func(t *testing.T, s *testkit.Service) {
				s.SQL("TRUNCATE TABLE evenhand.events")
			},
			lost: 400,
		},
		"the table is dropped": {
			running: func(t *testing.T, s *testkit.Service) {
				s.SQL("DROP TABLE evenhand.events SYNC")
				require.Equal(t, 503, s.Do("POST", "/v1/experiments/e/reports", nil).Status)
			},
			lost: 400,
		},
		"a part is detached": {
			running: func(t *testing.T, s *testkit.Service) {
				s.SQL("ALTER TABLE evenhand.events DETACH PART '" + filepath.Base(parts(t, s.Data)) + "'")
			},
			lost: 200,
		},
		"a part's file is cut": {
			stopped: func(t *testing.T, data, _ string) {
				require.NoError(t, os.Truncate(filepath.Join(parts(t, data), "data.bin"), 100))
			},
			lost: 200,
		},
		"an older backup is restored": {
			stopped: func(t *testing.T, data, backup string) {
				shell(t, fmt.Sprintf("rm -r %[1]q/clickhouse && cp -a %[2]q/clickhouse %[1]q", data, backup))
			},
			lost: 200,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := testkit.StartEmbedded(t)
			backup := t.TempDir()
			again := func() { s = testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Data: s.Data}}) }
			s.Launch("e", revenue)
			enrol(s.Client, 0, time.Now())
			s.Stop()
			shell(t, fmt.Sprintf("cp -a %q/clickhouse %q", s.Data, backup))
			again()
			enrol(s.Client, 100, time.Now())
			requireWhole(t, s.Report("e"), 200)
			if c.running != nil {
				c.running(t, s)
			} else {
				s.Stop()
				c.stopped(t, s.Data, backup)
				again()
			}
			r := s.Report("e")
			requireLost(t, r, c.lost,
				`embedded ClickHouse lacks \d+ of the \d+ events that the node \S+ stored (at|from) 20`)
			require.Equal(t, 200-c.lost/2, r.Units())
			requireWhole(t, parseReport(t, s.Do("GET", "/v1/experiments/e/reports/latest", nil).Body), 200)
			require.Contains(t, s.Do("GET", "/experiments/e", nil).Body, "This report is not stored")
		})
	}
}

func TestAFrozenEngineIsReplaced(t *testing.T) {
	t.Parallel() // it mostly waits
	s := testkit.StartEmbedded(t)
	s.Launch("e", revenue)
	requireWhole(t, s.Report("e"), 0)
	require.NoError(t, syscall.Kill(must(s.Engine.PID()), syscall.SIGSTOP))
	enrol(s.Client, 0, time.Now())
	testkit.Eventually(t, func() bool { return s.Node.Backlog() == 0 })
	requireWhole(t, s.Report("e"), 100)
	require.Contains(t, s.Do("GET", "/metrics", nil).Body, "evenhand_engine_hangs_total 1")

	require.NoError(t, syscall.Kill(must(s.Engine.PID()), syscall.SIGSTOP))
	s.Stop()
}

func TestSIGTERMEndsAServiceWhoseClickHouseIsSilent(t *testing.T) {
	t.Parallel()
	silent := testkit.Silent(t)
	data := t.TempDir()
	p := testkit.Serve(t, "--data", data, "--clickhouse", "clickhouse://"+silent+"?dial_timeout=1h&read_timeout=1h")
	p.Launch("e", revenue)
	enrol(p.Client, 0, time.Now())
	require.ErrorContains(t, p.Signal(syscall.SIGTERM), "exit status 1")
	requireWhole(t, testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Data: data}}).Report("e"), 100)
}
