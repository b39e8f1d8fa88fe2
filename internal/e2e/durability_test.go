package e2e_test

import (
	"fmt"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

func cleanNumbers(t *testing.T, events []M) string {
	s := start(t)
	s.Launch("e", trafficAnalysis)
	s.Send(events...)
	r := s.Report("e")
	require.Positive(t, value(r, "revenue", "control"))
	return numbers(t, r)
}

func TestRepeatedBatchesCountOnce(t *testing.T) {
	want := cleanNumbers(t, traffic("e", 300))
	for _, withIDs := range []bool{true, false} {
		s := start(t)
		s.Launch("e", trafficAnalysis)
		events := traffic("e", 300)
		for range 2 {
			for n, batch := range slices.Collect(slices.Chunk(events, 500)) {
				headers := []string{"Idempotency-Key", strconv.Itoa(n)}
				if withIDs {
					headers = nil
					for i, e := range batch {
						e["id"] = n*500 + i
					}
				}
				s.OK("POST", "/v1/events", batch, nil, headers...)
			}
			require.Equal(t, want, numbers(t, s.Report("e")))
		}
	}
}

func TestKillAfterTheLastAnswerLosesNothing(t *testing.T) {
	want, data := cleanNumbers(t, traffic("e", 300)), t.TempDir()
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

func TestDecisionsGoOnWithoutClickHouse(t *testing.T) {
	data := t.TempDir()
	s := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Data: data, ClickHouse: "clickhouse://" + testkit.FreeAddress(t)}})
	s.Launch("e", ``)
	for unit := range 20 {
		require.True(t, s.Assign("e", unit, nil).Enrolled)
	}
	s.Send(M{"type": "exposure", "experiment": "e", "unit": "sent", "variant": "control"})
	s.OK("GET", "/readyz", nil, nil)
	require.Positive(t, s.Node.Backlog())
	require.Contains(t, s.Do("GET", "/metrics", nil).Body, fmt.Sprintf("evenhand_spool_bytes %d", s.Node.Backlog()))
	require.Equal(t, 503, s.Do("POST", "/v1/experiments/e/reports", nil).Status)
	s.Stop()

	require.Equal(t, 21, testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Data: data}}).Report("e").Units())
}

func TestServiceRestartsItsEngine(t *testing.T) {
	s := start(t)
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
