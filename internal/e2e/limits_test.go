package e2e_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/testkit"
)

func repeated(n int, format string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, ",")
}

func TestInputAtALimitPassesAndPastItIsRefused(t *testing.T) {
	s := start(t)
	s.Launch("e", ``)
	definition := func(members string) string { return asJSON(t, testkit.Definition(t, members)) }
	for name, c := range map[string]struct {
		route string
		limit int
		body  func(n int) string
	}{
		"unit":       {"POST /v1/assign", 256, func(n int) string { return `{"experiment":"e","unit":"` + strings.Repeat("u", n) + `"}` }},
		"attributes": {"POST /v1/assign", 200, func(n int) string { return `{"experiment":"e","unit":1,"attributes":{` + repeated(n, `"a%d":1`) + `}}` }},
		"decisions":  {"POST /v1/assignments", 10_000, func(n int) string { return `{"requests":[` + repeated(n, `{"experiment":"e","unit":%d}`) + `]}` }},
		"items": {"POST /v1/events", 1000, func(n int) string {
			return `{"type":"prediction","experiment":"e","unit":1,"variant":"control","items":[` + repeated(n, "%d") + `]}`
		}},
		"event bytes": {"POST /v1/events", 32 << 20, func(n int) string { return "[]" + strings.Repeat(" ", n-2) }},
		"variants":    {"PUT /v1/experiments/v", 100, func(n int) string { return definition(`"variants":[` + repeated(n, `{"key":"%d"}`) + `]`) }},
		"rule bytes":  {"PUT /v1/experiments/r", 1 << 20, func(n int) string { return definition(`"eligibility":"a == '` + strings.Repeat("x", n-7) + `'"`) }},
		"rule depth": {"PUT /v1/experiments/d", 64, func(n int) string {
			return definition(`"eligibility":"` + strings.Repeat("(", n) + "a" + strings.Repeat(")", n) + `"`)
		}},
	} {
		method, path, _ := strings.Cut(c.route, " ")
		s.OK(method, path, c.body(c.limit), nil)
		past, began := c.body(c.limit+1), time.Now()
		require.Contains(t, []int{400, 413}, s.Do(method, path, past).Status, name)
		t.Logf("%s: refused in %v", name, time.Since(began).Round(time.Millisecond))
	}
}

func TestHugeInputDoesNotGrowMemoryToItsSize(t *testing.T) {
	s := start(t)
	allocated := func() uint64 {
		var m runtime.MemStats
		runtime.ReadMemStats(&m)
		return m.TotalAlloc
	}
	bomb := strings.Repeat(gzipped(t, strings.Repeat(" ", 8<<20)), 512) // 4 GiB
	emptyVariants := gzipped(t, `{"variants":[`+strings.Repeat("{},", 5_000_000)+`{}]}`)
	for route, body := range map[string]string{"POST /v1/events": bomb, "POST /v1/assign": bomb, "PUT /v1/experiments/e": emptyVariants} {
		method, path, _ := strings.Cut(route, " ")
		before, began := allocated(), time.Now()
		require.Contains(t, []int{400, 413}, s.Do(method, path, body, "Content-Encoding", "gzip").Status)
		t.Logf("%s: refused in %v", route, time.Since(began).Round(time.Millisecond))
		require.Less(t, allocated()-before, uint64(400<<20), route)
	}
}
