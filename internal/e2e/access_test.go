package e2e_test

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/sdk"
)

var (
	openRoutes = []string{"GET /healthz", "GET /readyz"}
	sdkRoutes  = []string{"POST /v1/assign", "POST /v1/assignments", "POST /v1/events", "POST /v1/batch", "GET /v1/snapshot", "POST /ofrep/v1/evaluate/flags", "POST /ofrep/v1/evaluate/flags/:key"}
)

func TestEveryRouteWithEveryToken(t *testing.T) {
	var logged bytes.Buffer
	s := testkit.Start(t, app.ServiceConfig{
		Storage:     app.Storage{Log: slog.New(slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelDebug}))},
		AdminTokens: []string{"secret-old,secret-new"}, SDKTokens: []string{"secret-a", "secret-b"},
	})
	routes := s.Router.Routes()
	require.Greater(t, len(routes), 20)
	for _, route := range routes {
		name := route.Method + " " + route.Path
		// The refusal of no token, of an SDK token and of an admin token; 0 for none.
		want := [3]int{401, 403, 0}
		if slices.Contains(sdkRoutes, name) {
			want = [3]int{401, 0, 0}
		} else if slices.Contains(openRoutes, name) {
			want = [3]int{}
		}
		for token, level := range map[string]int{"": 0, "secret": 0, "secret-a": 1, "secret-b": 1, "secret-old": 2, "secret-new": 2} {
			s.Token = token
			reply := s.Do(route.Method, route.Path, nil)
			if reply.Status != 401 && reply.Status != 403 {
				reply.Status = 0
			}
			require.Equal(t, want[level], reply.Status, "%s with %q", name, token)
			require.NotContains(t, reply.Body, "secret")
		}
	}
	s.Stop()
	require.NotContains(t, logged.String(), "secret")
}

func TestWithoutTokensOnlyThisMachineIsServed(t *testing.T) {
	s := start(t)
	for _, route := range s.Router.Routes() {
		if slices.Contains(openRoutes, route.Method+" "+route.Path) {
			continue
		}
		for _, header := range [][]string{{"Host", "rebound.example:8080"}, {"Origin", "http://localhost:1"}, {"Origin", "null"}, {"Sec-Fetch-Site", "cross-site"}} {
			require.Equal(t, 403, s.Do(route.Method, route.Path, nil, header...).Status, "%s %v", route.Path, header)
		}
	}
	s.OK("GET", "/v1/snapshot", nil, nil, "Origin", s.URL)

	for says, c := range map[string]app.ServiceConfig{
		"set --admin-token":   {Listen: ":0"},
		"needs --admin-token": {Listen: "127.0.0.1:0", SDKTokens: []string{"a"}},
		"the same token":      {Listen: "127.0.0.1:0", SDKTokens: []string{"a"}, AdminTokens: []string{"a"}},
	} {
		_, err := app.Start(t.Context(), c)
		require.ErrorContains(t, err, says)
	}
}

func TestTLS(t *testing.T) {
	donor := httptest.NewTLSServer(http.NotFoundHandler()) // for its certificate, and a client that trusts it
	defer donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	s := testkit.Start(t, app.ServiceConfig{
		AdminTokens: []string{"admin"}, SDKTokens: []string{"sdk"},
		TLSCert: testkit.File(t, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}))),
		TLSKey:  testkit.File(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))),
	})
	require.True(t, strings.HasPrefix(s.URL, "https://"))
	_, err = sdk.New(t.Context(), s.URL, sdk.WithHTTPClient(donor.Client()))
	require.ErrorContains(t, err, "valid token")
	client, err := sdk.New(t.Context(), s.URL, sdk.WithHTTPClient(donor.Client()), sdk.WithToken("sdk"))
	require.NoError(t, err)
	client.Track(sdk.Outcome{Name: "click", Unit: "u"})
	require.NoError(t, client.Close(t.Context()))
}
