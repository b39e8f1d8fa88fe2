//go:build long

package faults_test

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

const (
	reportPause = 500 * time.Millisecond
	lostEvents  = "lost_events"
)

func reportPath(key string) string { return "/v1/experiments/" + key + "/reports" }

// reportWatch asks for reports during the faults. One may fail or warn, but never be silently smaller.
type reportWatch struct{ complete, warned, failed int }

func (w *reportWatch) run(ctx context.Context, load *traffic) error {
	for node := 0; !load.faultsOver.Load() && ctx.Err() == nil; node++ {
		time.Sleep(reportPause)
		before := load.acknowledged()
		reply, err := load.post(ctx, load.process(node), reportPath(eventsKey), testkit.M{}, "")
		if err != nil {
			w.failed++
			continue
		}
		r, err := report.Parse(reply)
		if err != nil {
			return err
		}
		if r.Check(lostEvents).Status != report.OK {
			w.warned++
			continue
		}
		for i, got := range reported(r) {
			if want := before[i]; got.Units < want.Units || got.Labelled < want.Labelled || got.Revenue < want.Revenue {
				return fmt.Errorf("a report with no warning has %+v, after %+v was acknowledged", got, want)
			}
		}
		w.complete++
	}
	return nil
}

// reported turns means back into sums, which are whole numbers far below the limit of a float's precision.
func reported(r *report.Report) (sums totals) {
	for _, v := range r.Variants {
		sum := func(metric string) int {
			return int(math.Round(float64(r.Metric(metric).Values[v.Key].Value) * float64(v.Units)))
		}
		s := &sums[slices.Index(variants[:], v.Key)]
		s.Units, s.Predictions, s.Labelled, s.Orders, s.Revenue = v.Units, v.Predictions, v.Labelled, sum("orders"), sum("revenue")
	}
	return sums
}

func checkReports(t *testing.T, c *cluster, load *traffic) {
	for i := range c.nodes {
		// Every node catches up by itself, and a write that a kill tore was never acknowledged.
		var r *report.Report
		testkit.Eventually(t, func() bool {
			r = settledReport(t, load.process(i), eventsKey)
			return !slices.ContainsFunc(r.Losses, func(l report.Loss) bool { return strings.HasPrefix(l.ID, "node/") })
		})
		require.Equal(t, load.acknowledged(), reported(r))
		require.Empty(t, r.Losses)
	}
	for key, decided := range load.decided {
		want, got := map[string]int{}, map[string]int{}
		for _, variant := range decided {
			want[variant]++
		}
		for _, v := range settledReport(t, load.process(0), key).Variants {
			got[v.Key] = v.Units
		}
		require.Equal(t, want, got, key)
	}
}

// settledReport asks again after a 503, since a pool may still hold a connection to a killed server.
func settledReport(t *testing.T, p *process, key string) *report.Report {
	var reply testkit.Reply
	testkit.Eventually(t, func() bool {
		reply = p.Do(http.MethodPost, reportPath(key), nil)
		return reply.Status != http.StatusServiceUnavailable
	})
	require.Equal(t, http.StatusOK, reply.Status, reply.Body)
	r, err := report.Parse([]byte(reply.Body))
	require.NoError(t, err)
	return r
}
