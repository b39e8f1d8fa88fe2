package daily

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

func TestTheWebhooksRetryAfterSetsTheWait(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer server.Close()
	var wait *backoff.RetryAfterError
	require.ErrorAs(t, Webhook{URL: server.URL}.post(t.Context(), nil), &wait)
	require.Equal(t, 7*time.Second, wait.Duration)
}

func TestALongDigestKeepsItsHealthWithinSlacksLimit(t *testing.T) {
	long := strings.Repeat("&", 50_000)
	digest := Webhook{}.digest(&report.Report{Variants: make([]report.Variant, 2), Description: long, Verdict: report.Verdict{Reason: long}}, "", "")
	require.Less(t, len(digest), 40_000)
	require.Contains(t, digest, "Health: ok")
	require.Equal(t, 2, strings.Count(digest, "&amp;…"), "no escape is cut in two")
}

func TestADigestLeadsWithItsAlarmAndHasALineForEachDoubt(t *testing.T) {
	r := &report.Report{
		Experiment: "e",
		Variants:   []report.Variant{{Key: "a", Units: 1}, {Key: "b", Units: 1}},
		Verdict: report.Verdict{
			Decision: report.Continue, Reason: "Why.", Held: true, Alarm: &report.Alarm{Variant: "b", Metric: "sales"},
		},
		Health: []report.Check{
			{Check: "sample_ratio", Question: report.OfSplit, Status: report.OK},
			{Check: "feed", Question: report.OfEvents, Status: report.Warn, Message: "<x>.", Withholds: []string{"m"}},
		},
	}
	require.Equal(t, `e, today: ALARM: b may be doing grave harm to sales; continue (held)
Why.
2 units. Health: warn.
WARN Did all events arrive? feed. Withheld: m.
Every other check passes.`, Webhook{}.digest(r, "today", ""))
}
