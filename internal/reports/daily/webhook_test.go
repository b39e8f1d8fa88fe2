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
}
