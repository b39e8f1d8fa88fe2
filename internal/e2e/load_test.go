package e2e_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

func listOf(entry string, count int) string {
	return strings.TrimSuffix(strings.Repeat(entry+",", count), ",")
}

func packed(body string) []byte {
	var out bytes.Buffer
	w := must(gzip.NewWriterLevel(&out, gzip.BestSpeed))
	must(io.WriteString(w, body))
	must(0, w.Close())
	return out.Bytes()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestLargeRequestsStayWithinTheMemoryLimit(t *testing.T) {
	p := testkit.Serve(t, "--data", t.TempDir(), "--clickhouse", unreachable(t))
	p.Launch("e", `"eligibility":"'x' in l0"`)
	p.Launch("heavy", fmt.Sprintf(`"variants":[{"key":"a","payload":%[1]q},{"key":"b","payload":%[1]q}]`, strings.Repeat("x", 65_000)))
	var lists []string
	for i := range 200 {
		lists = append(lists, fmt.Sprintf(`"l%d":[%s]`, i, listOf("1", 1000)))
	}
	for _, load := range []struct {
		name, method, path, body string
		atOnce, status           int
	}{
		{"payloads", "POST", "/v1/assignments", `{"requests":[` + listOf(`{"experiment":"heavy","unit":1}`, 10_000) + `]}`, 2, 200},
		{"events", "POST", "/v1/events", `[` + listOf(`{"type":"outcome","name":"n","unit":1}`, 830_000) + `]`, 25, 200},
		{"lists", "POST", "/v1/assignments", `{"requests":[` + listOf(`{"experiment":"e","unit":1,"attributes":{`+strings.Join(lists, ",")+`}}`, 80) + `]}`, 4, 200},
		{"definitions", "PUT", "/v1/experiments/big", `{"description":"` + strings.Repeat("x", 14<<20) + `","metrics":[` + listOf("{}", 590_000) + `]}`, 20, 400},
	} {
		body, statuses := packed(load.body), make([]int, load.atOnce)
		var senders sync.WaitGroup
		for i := range statuses {
			senders.Go(func() {
				request := must(http.NewRequestWithContext(t.Context(), load.method, p.Base+load.path, bytes.NewReader(body)))
				request.Header = http.Header{"Content-Type": {"application/json"}, "Content-Encoding": {"gzip"}}
				response, err := http.DefaultClient.Do(request)
				if !assert.NoError(t, err) {
					return
				}
				defer response.Body.Close()
				must(io.Copy(io.Discard, response.Body))
				if statuses[i] = response.StatusCode; statuses[i] != load.status {
					assert.Equal(t, []any{503, "1"}, []any{statuses[i], response.Header.Get("Retry-After")}, load.name)
				}
			})
		}
		for range 20 {
			require.Equal(t, experiments.Ineligible, p.Assign("e", "u", nil).Reason)
		}
		senders.Wait()
		require.Contains(t, statuses, load.status, load.name)
		t.Logf("%s: %d MiB at the peak so far; %v", load.name, p.PeakMemory()>>20, statuses)
		require.Less(t, p.PeakMemory(), 768<<20, load.name)
	}
}

func TestALargeBatchDecidesAsSingleCallsDo(t *testing.T) {
	s := testkit.Start(t, app.ServiceConfig{})
	s.Launch("e", fmt.Sprintf(`"eligibility":"'x' in tags","segments":["group"],"variants":[{"key":"a","payload":%q},{"key":"b"}]`, strings.Repeat("x", 5000)))
	var requests []M
	for unit := range 600 {
		requests = append(requests, M{"experiment": "e", "unit": unit, "attributes": M{"tags": []string{"xy"[unit%2:][:1], strings.Repeat("z", 6000)}, "group": unit % 3}})
	}
	var reply struct{ Decisions []experiments.Decision }
	s.OK("POST", "/v1/assignments", M{"requests": requests}, &reply)
	require.Len(t, reply.Decisions, len(requests))
	r := s.Report("e")
	require.Equal(t, []int{300, 3, 100}, []int{r.Units(), len(r.Segments), r.Segments[0].Units["a"] + r.Segments[0].Units["b"]})
	for unit, d := range reply.Decisions {
		require.Equal(t, s.Assign("e", unit, requests[unit]["attributes"].(M)), d)
	}
}

func TestADefinitionMayNotGrowPastTheLimitOnAReport(t *testing.T) {
	definition := func(variants, metrics int) M {
		d := map[string][]any{}
		for i := range variants {
			d["variants"] = append(d["variants"], M{"key": fmt.Sprint("v", i)})
		}
		for i := range metrics {
			d["metrics"] = append(d["metrics"], M{"name": fmt.Sprint("m", i), "kind": "sum", "outcome": "o"})
		}
		for i := range 20 {
			d["segments"] = append(d["segments"], fmt.Sprint("s", i))
		}
		return M{"key": "e", "variants": d["variants"], "metrics": d["metrics"], "segments": d["segments"]}
	}
	s := testkit.Start(t, app.ServiceConfig{})
	require.Contains(t, s.Do("PUT", "/v1/experiments/e", definition(10, 50)).Error.Message, "210,500 values")

	var d experiments.Definition
	require.NoError(t, json.Unmarshal(must(json.Marshal(definition(10, 50))), &d))
	stored := store.Write{Token: "t", Key: "e", Experiment: must(json.Marshal(must(experiments.New(d)))), History: []byte(`{"experiment":{}}`)}
	require.NoError(t, s.Store.Commit(t.Context(), s.Catalog.View().Revision, stored))
	require.Equal(t, 400, s.Do("PUT", "/v1/experiments/e", definition(10, 51)).Status)
	s.OK("PUT", "/v1/experiments/e", definition(10, 49), nil)
	s.Act("e", "start", nil)
}

func TestACancelledReportIsNotStored(t *testing.T) {
	s := testkit.Start(t, app.ServiceConfig{})
	s.Launch("e", revenue)
	ctx, cancel := context.WithCancel(t.Context())
	s.Reporter.Ship = func(context.Context) error { cancel(); return nil }
	_, err := s.Reporter.Publish(ctx, *s.Catalog.View().Find("e"), reporting.Scope{})
	require.ErrorIs(t, err, context.Canceled)
	require.Empty(t, must(s.Reporter.Names(t.Context(), "e", 0)))
}

func TestAFrozenEngineIsReplaced(t *testing.T) {
	t.Parallel() // it mostly waits
	s := testkit.Start(t, app.ServiceConfig{})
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
	silent, data := testkit.Silent(t), t.TempDir()
	p := testkit.Serve(t, "--data", data, "--clickhouse", "clickhouse://"+silent+"?dial_timeout=1h")
	p.Launch("e", revenue)
	enrol(p.Client, 0, time.Now())
	require.ErrorContains(t, p.Signal(syscall.SIGTERM), "exit status 1")
	requireWhole(t, testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Data: data}}).Report("e"), 100)
}
