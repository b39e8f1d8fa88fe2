//go:build long

package e2e_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/archive"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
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

// Revenue peaks at freshness 0.6 and diversity 0.5, and diversity over 0.8 brings complaints.
func TestTuningThroughAllItsRounds(t *testing.T) {
	t.Parallel()
	s := testkit.NewStage(t)
	in := testkit.NewInbox(t)
	definition := strings.NewReplacer("days: 7 ", "days: 1 ", "auto: false", "auto: true").Replace(block(t,
		"docs/tuning.md", "On live traffic", "yaml"))
	apply := []string{"apply", testkit.File(t, "e.yaml", definition), "--url", s.URL, "--start"}
	testkit.MustRun(t, "assign", apply...)
	c := s.SceneOf("ranker-blend")
	random := rand.New(rand.NewPCG(1, 1))
	type blend struct{ Freshness, Diversity float64 }
	gain := func(p blend) float64 {
		return 5 * math.Exp(-((p.Freshness-0.6)*(p.Freshness-0.6)+(p.Diversity-0.5)*(p.Diversity-0.5))/0.2)
	}

	var r *report.Report
	for today := range 12 {
		var requests []M
		for unit := range 2000 {
			requests = append(requests, M{"experiment": c.Key, "unit": fmt.Sprint(c.Key, "-", today, "-", unit)})
		}
		var reply struct{ Decisions []experiments.Decision }
		s.OK("POST", "/v1/assignments", M{"requests": requests}, &reply)
		for unit, d := range reply.Decisions {
			var p blend
			require.NoError(t, json.Unmarshal(d.Payload, &p))
			require.Contains(t, string(d.Payload), "ranker-3")
			id := fmt.Sprint(today, "-", unit)
			at := time.Duration(today)*day + time.Hour
			c.Outcome("purchase", id, at, nil, 20+gain(p)+3*random.NormFloat64())
			if random.Float64() < map[bool]float64{false: 0.1, true: 0.5}[p.Diversity > 0.8] {
				c.Outcome("complaint", id, at, nil, 1)
			}
		}
		require.NoError(t, c.RunDaily(time.Duration(today+1)*day, in))
		r = noError[*report.Report](t)(s.Reporter.Archive.Stored(t.Context(), c.Key, archive.Latest))
		require.Equal(t, min(today+1, 6), r.Phase)
		require.True(t, r.Verdict.Decision != report.Ship || today == 11, r.Verdict.Reason)
	}
	require.Equal(t, report.Ship, r.Verdict.Decision, r.Verdict.Reason)
	require.Equal(t, "best", r.Verdict.Variant, r.Verdict.Reason)
	require.Len(t, r.Tuning.Trials, 21)
	require.Contains(t, asJSON(t, r.Tuning), `"broken":["complained"]`)
	params := r.Tuning.Trials[20].Params
	found := gain(blend{params["freshness"].(float64), params["diversity"].(float64)})
	require.Greater(t, found, 4.5)
	truth := found - gain(blend{0.2, 0.1})
	interval := r.Metric("revenue").Comparisons["best"].Sequential.CI
	require.True(t, interval[0] < truth && truth < interval[1], "%v is outside %v", truth, interval)
	require.Contains(t, testkit.MustRun(t, "assign", apply...), "unchanged",
		"the file still matches, though the treatments have changed")
	require.Contains(t, s.Do("GET", "/v1/experiments/"+c.Key+"/reports/latest?format=html", nil).Body, "The search")
}

func TestHugeInputDoesNotGrowMemoryToItsSize(t *testing.T) {
	s := testkit.StartEmbedded(t)
	allocated := func() uint64 {
		var m runtime.MemStats
		runtime.ReadMemStats(&m)
		return m.TotalAlloc
	}
	bomb := strings.Repeat(gzipped(t, strings.Repeat(" ", 8<<20)), 512) // 4 GiB
	emptyVariants := gzipped(t, `{"variants":[`+strings.Repeat("{},", 5_000_000)+`{}]}`)
	bodies := map[string]string{
		"POST /v1/events":       bomb,
		"POST /v1/assign":       bomb,
		"PUT /v1/experiments/e": emptyVariants,
	}
	for route, body := range bodies {
		method, path, _ := strings.Cut(route, " ")
		before, began := allocated(), time.Now()
		require.Contains(t, []int{400, 413}, s.Do(method, path, body, "Content-Encoding", "gzip").Status)
		t.Logf("%s: refused in %v", route, time.Since(began).Round(time.Millisecond))
		require.Less(t, allocated()-before, uint64(400<<20), route)
	}
}
