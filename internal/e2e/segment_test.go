package e2e_test

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/server/access"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

const plans = revenue + `,"segments":["plan"]`

// Each client sends the same visit: a purchase of 10 before logging in, and one of 32.5 after.
const nodeClients = `
const { Analytics } = require("@segment/analytics-node"), RudderAnalytics = require("@rudderstack/rudder-sdk-node")
const token = "sdk", timestamp = new Date(Date.now() - 60000)
CLIENTS
for (const [name, client] of Object.entries({ segment, rudder })) {
  const anonymousId = name + "-visitor", userId = name + "-account"
  client.page({ anonymousId, name: "Home" })
  client.identify({ userId, anonymousId, timestamp, traits: { plan: "pro", address: { city: "Oslo" } } })
  client.track({ anonymousId, event: "purchase", properties: { value: 10 } })
  client.track({ userId, event: "purchase", properties: { revenue: "32.5", products: [{ sku: 1 }] } })
}
Promise.all([segment.closeAndFlush(), rudder.flush()])
`

func TestSegmentAndRudderStackClientsDeliverEventsThatCountOnce(t *testing.T) {
	t.Parallel()
	node := testkit.Program(t, "node")
	if exec.Command(node, "-e", `require.resolve("@segment/analytics-node"), require.resolve("@rudderstack/rudder-sdk-node")`).Run() != nil {
		require.Empty(t, os.Getenv("CI"), "CI must test against the real clients")
		t.Skip("this test needs the two clients in NODE_PATH, as .ci/run installs them")
	}
	s := testkit.Start(t, app.ServiceConfig{Access: access.Config{AdminTokens: []string{"admin"}, SDKTokens: []string{"sdk"}}})
	s.Token = "admin"
	s.Launch("e", plans)
	s.Send(M{"type": "exposure", "experiment": "e", "unit": "segment-visitor", "variant": "control"}, M{"type": "exposure", "experiment": "e", "unit": "rudder-visitor", "variant": "treatment"})

	// Each batch is kept, but its first answer is lost.
	var seen sync.Map
	var repeats atomic.Int32
	lossy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, again := seen.LoadOrStore(r.UserAgent(), true); again {
			repeats.Add(1)
			s.Router.ServeHTTP(w, r)
			return
		}
		s.Router.ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer lossy.Close()
	clients := strings.ReplaceAll(block(t, "docs/sources.md", "Segment and RudderStack", "js"), "http://localhost:8080", lossy.URL)
	output, err := exec.CommandContext(t.Context(), node, "-e", strings.Replace(nodeClients, "CLIENTS", clients, 1)).CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.GreaterOrEqual(t, repeats.Load(), int32(2))

	r := s.Report("e")
	require.Equal(t, []any{42.5, 42.5, "pro"}, []any{value(r, "revenue", "control"), value(r, "revenue", "treatment"), r.Segments[0].Value})
	require.Empty(t, amiss(r))

	s.Token = ""
	basic := func(key string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(key+":")) }
	require.Equal(t, http.StatusUnauthorized, s.Do("POST", "/v1/batch", `{"batch":[]}`, "Authorization", basic("wrong")).Status)
	require.Equal(t, http.StatusUnauthorized, s.Do("GET", "/v1/experiments", nil, "Authorization", basic("admin")).Status)
}

func TestABadTrackIsSkippedAndItsReportsAreTold(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Launch("e", revenue)
	s.Launch("other", ``)
	s.Send(M{"type": "exposure", "experiment": "e", "unit": "u", "variant": "control"})
	for range 2 {
		require.JSONEq(t, `{"accepted":1,"ignored":1,"skipped":2,"first_error":"message 1: revenue: must be a number"}`, s.Do("POST", "/v1/batch", `{"batch":[
			{"type":"track","messageId":"1","userId":"u","event":"purchase","properties":{"value":"gold","request":{"path":"/"},"total":7}},
			{"type":"track","messageId":"2","userId":"u","event":"purchase","properties":{"revenue":"$12"}}, {"type":"group"}, 5]}`).Body)
	}
	r := s.Report("e")
	requireLost(t, r, 1, `The route /v1/batch reported the loss of 1 outcomes named "purchase"`)
	require.Equal(t, 7.0, value(r, "revenue", "control"))
	require.Empty(t, s.Report("other").Losses)
	require.Contains(t, s.Do("GET", "/metrics", nil).Body, "evenhand_messages_skipped_total 4")
}
