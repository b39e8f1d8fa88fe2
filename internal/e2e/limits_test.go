package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
	"github.com/evenhand-ab/evenhand/internal/server/app"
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
	t.Parallel()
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

func TestALargeBatchDecidesAsSingleCallsDo(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, app.ServiceConfig{})
	s.Launch("e", fmt.Sprintf(`"eligibility":"'x' in tags","segments":["group"],"variants":[{"key":"a","payload":%q},
		{"key":"b"}]`, strings.Repeat("x", 5000)))
	var requests []M
	for unit := range 600 {
		requests = append(requests, M{
			"experiment": "e",
			"unit":       unit,
			"attributes": M{"tags": []string{"xy"[unit%2:][:1], strings.Repeat("z", 6000)}, "group": unit % 3},
		})
	}
	var reply struct{ Decisions []experiments.Decision }
	s.OK("POST", "/v1/assignments", M{"requests": requests}, &reply)
	require.Len(t, reply.Decisions, len(requests))
	r := s.Report("e")
	require.Equal(t, 300, r.Units())
	require.Equal(t, 3, len(r.Segments))
	require.Equal(t, 100, r.Segments[0].Units["a"]+r.Segments[0].Units["b"])
	for unit, d := range reply.Decisions {
		require.Equal(t, s.Assign("e", unit, requests[unit]["attributes"].(M)), d)
	}
}

func TestADefinitionMayNotGrowPastTheLimitOnAReport(t *testing.T) {
	t.Parallel()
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
	s := testkit.StartEmbedded(t)
	require.Contains(t, s.Do("PUT", "/v1/experiments/e", definition(10, 50)).Error.Message, "210,500 values")

	var d experiments.Definition
	require.NoError(t, json.Unmarshal(must(json.Marshal(definition(10, 50))), &d))
	stored := store.Write{
		Token:      "t",
		Key:        "e",
		Experiment: must(json.Marshal(must(experiments.New(d)))),
		History:    []byte(`{"experiment":{}}`),
	}
	require.NoError(t, s.Store.Commit(t.Context(), s.Catalog.View().Revision, stored))
	require.Equal(t, 400, s.Do("PUT", "/v1/experiments/e", definition(10, 51)).Status)
	s.OK("PUT", "/v1/experiments/e", definition(10, 49), nil)
	s.Act("e", "start", nil)
}

func TestACancelledReportIsNotStored(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, app.ServiceConfig{})
	s.Launch("e", revenue)
	ctx, cancel := context.WithCancel(t.Context())
	s.Reporter.Ship = func(context.Context) error {
		cancel()
		return nil
	}
	_, err := s.Reporter.Publish(ctx, *s.Catalog.View().Find("e"), reporting.Scope{})
	require.ErrorIs(t, err, context.Canceled)
	require.Empty(t, must(s.Reporter.Archive.Names(t.Context(), "e", 0)))
}
