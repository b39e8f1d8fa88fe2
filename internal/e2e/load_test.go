//go:build long

package e2e_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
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
