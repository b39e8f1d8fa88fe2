package e2e_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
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
	t.Parallel()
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

func TestDecisionsGoOnWithoutClickHouse(t *testing.T) {
	t.Parallel()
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

func TestFullSpoolRefusesEventsAndCountsExposures(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	s := testkit.Start(t,
		app.ServiceConfig{Storage: app.Storage{Data: data, ClickHouse: unreachable(t)}, SpoolLimit: 4000})
	s.Launch("e", ``)
	for unit := range 100 {
		require.True(t, s.Assign("e", unit, nil).Enrolled)
	}
	reply := s.Do("POST", "/v1/events", traffic("e", 1))
	require.Equal(t, 503, reply.Status)
	require.Equal(t, "1", reply.Header.Get("Retry-After"))
	s.Stop()

	r := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Data: data}}).Report("e")
	lost := r.Check("lost_events")
	require.Equal(t, report.Warn, lost.Status)
	require.Equal(t, 100, r.Units()+lost.Count)
}

func TestDamagedSegmentCostsOnlyItsDamagedRecord(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	s := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Data: data, ClickHouse: unreachable(t)}})
	s.Launch("e", ``)
	for unit := range 20 {
		s.Assign("e", fmt.Sprint("unit-", unit), nil)
	}
	s.Stop()
	for _, path := range noError[[]string](t)(filepath.Glob(filepath.Join(data, "spool", "*.seg"))) {
		require.NoError(t,
			os.WriteFile(path, []byte(strings.Replace(testkit.Read(t, path), "unit-7", "unit-X", 1)), 0o600))
	}
	r := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Data: data}}).Report("e")
	require.Equal(t, 19, r.Units())
	require.Equal(t, 1, r.Check("lost_events").Count)
	require.Len(t, noError[[]string](t)(filepath.Glob(filepath.Join(data, "spool", "damaged", "*"))), 1)
}

func TestForgottenNodeStillCountsAsALoss(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Launch("old", ``) // long after the node was last heard, but it may only have been cut off from the store
	require.NoError(t, s.Store.Put(t.Context(), "nodes", "gone",
		[]byte(`{"through":"2025-03-02T00:00:00Z","seen":"2025-03-03T00:00:00Z"}`)))
	require.Contains(t, testkit.Run(t, "analyzer", s.Command("forget-node", "typo")...).Err, "gone")
	s.Analyzer("forget-node", "gone")
	s.Launch("new", ``)
	require.Equal(t, []report.Status{"warn", "ok"},
		[]report.Status{s.Report("old").Check("lost_events").Status, s.Report("new").Check("lost_events").Status})
}

func TestServeRunsTheDailyJob(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	s.Launch("e", ``, time.Now().Add(-day))
	s.Stop()

	address := testkit.FreeAddress(t)
	ctx, interrupt := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	defer serving.Wait()
	defer interrupt()
	serving.Go(func() {
		result := testkit.RunUntil(ctx, "assign", "serve", "--data", s.Data, "--listen", address)
		assert.False(t, result.Failed, result.Err)
	})
	testkit.Eventually(t, func() bool {
		response, err := http.Get("http://" + address + "/v1/experiments/e/reports/latest")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}
