//go:build long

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
	if exec.Command(node, "-e",
		`require.resolve("@segment/analytics-node"), require.resolve("@rudderstack/rudder-sdk-node")`).Run() != nil {
		require.Empty(t, os.Getenv("CI"), "CI must test against the real clients")
		t.Skip("this test needs the two clients in NODE_PATH, as .ci/run installs them")
	}
	s := testkit.Start(t,
		app.ServiceConfig{Access: access.Config{AdminTokens: []string{"admin"}, SDKTokens: []string{"sdk"}}})
	s.Token = "admin"
	s.Launch("e", plans)
	s.Send(M{"type": "exposure", "experiment": "e", "unit": "segment-visitor", "variant": "control"},
		M{"type": "exposure", "experiment": "e", "unit": "rudder-visitor", "variant": "treatment"})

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
	clients := strings.ReplaceAll(block(t, "docs/sources.md", "Segment and RudderStack", "js"),
		"http://localhost:8080", lossy.URL)
	output, err := exec.CommandContext(t.Context(), node, "-e",
		strings.Replace(nodeClients, "CLIENTS", clients, 1)).CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.GreaterOrEqual(t, repeats.Load(), int32(2))

	r := s.Report("e")
	require.Equal(t, 42.5, value(r, "revenue", "control"))
	require.Equal(t, 42.5, value(r, "revenue", "treatment"))
	require.Equal(t, "pro", r.Segments[0].Value)
	require.Empty(t, amiss(r))

	s.Token = ""
	basic := func(key string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(key+":")) }
	require.Equal(t, http.StatusUnauthorized,
		s.Do("POST", "/v1/batch", `{"batch":[]}`, "Authorization", basic("wrong")).Status)
	require.Equal(t, http.StatusUnauthorized,
		s.Do("GET", "/v1/experiments", nil, "Authorization", basic("admin")).Status)
}
