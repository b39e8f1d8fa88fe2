package e2e_test

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/server/access"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/sdk"
)

// rules lists every route and page under the roles that may use it. A route that it lacks fails the test.
var rules = map[string]string{
	"none browser sdk viewer editor admin": "GET /healthz, GET /readyz",
	"browser sdk editor admin":             "POST /v1/assign, POST /v1/events",
	"sdk editor admin": `POST /v1/assignments, POST /v1/interleave, POST /v1/batch, GET /v1/snapshot,
		POST /v1/b, POST /v1/import, POST /v1/import/, POST /v1/track, POST /v1/t, POST /v1/identify, POST /v1/i,
		POST /v1/alias, POST /v1/a, POST /v1/page, POST /v1/p, POST /v1/screen, POST /v1/s, POST /v1/group, POST /v1/g,
		POST /ofrep/v1/evaluate/flags, POST /ofrep/v1/evaluate/flags/:key`,
	"viewer editor admin": `GET /openapi.yaml, GET /metrics, GET /v1/experiments, GET /v1/E, GET /v1/E/history, GET /v1/E/applied, POST /v1/E/explain,
		GET /v1/E/reports, GET /v1/E/reports/:date, GET /v1/sources, GET /v1/metrics, GET /v1/metrics/:name, GET /v1/results,
		GET /sign-in, POST /sign-in, POST /sign-out, GET /, GET /library, GET /results, GET /sources,
		GET /E, GET /E/reports, GET /E/reports/:date, GET /E/events, GET /E/schedule, GET /E/history, GET /E/explain, GET /E/edit`,
	"editor admin": `PUT /v1/E, PUT /v1/E/applied, POST /v1/E/start, POST /v1/E/pause, POST /v1/E/stop, POST /v1/E/restart, POST /v1/E/archive,
		POST /v1/E/reweight, POST /v1/E/advance, POST /v1/E/reports, PUT /v1/metrics/:name,
		DELETE /v1/metrics/:name, POST /library/remove, POST /E/drop,
		GET /new, POST /new, POST /library, POST /E/refresh, POST /E/edit, GET /E/reweight, POST /E/reweight, POST /E/start, POST /E/resume,
		GET /E/groups, POST /E/ramp, POST /E/canary, POST /E/advance, POST /E/pause,
		POST /E/stop, POST /E/rollout, POST /E/restart, POST /E/archive`,
	"admin": "GET /v1/E/export, GET /E/rows, POST /v1/imports, POST /v1/sources/:name/sync, POST /sources/:name/sync",
}

func rolesOf(t *testing.T, route gin.RouteInfo) []string {
	name := route.Method + " " + strings.Replace(route.Path, "experiments/:key", "E", 1)
	for roles, routes := range rules {
		if slices.Contains(regexp.MustCompile(`,\s*`).Split(routes, -1), name) {
			return strings.Fields(roles)
		}
	}
	require.Fail(t, "there is no rule for "+name)
	return nil
}

func TestEveryRouteWithEveryRole(t *testing.T) {
	t.Parallel()
	type credential struct{ role, header, value string }
	users := filepath.Join(t.TempDir(), "users.yaml")
	credentials := []credential{{"none", "X-Other", ""}, {"none", "Authorization", "Bearer secret"}, {"admin", "Authorization", "Bearer secret-new"}, {"sdk", "X-Api-Key", "secret-b"}}
	for _, role := range []string{"viewer", "editor", "admin", "sdk", "browser"} {
		token := testkit.MustRun(t, "assign", "token", "the "+role, "--role", role, "--users", users)
		require.Regexp(t, `^eh_\w{26}\n$`, token)
		credentials = append(credentials, credential{role, "Authorization", "Bearer " + strings.TrimSpace(token)}, credential{role, "X-User", "the " + role})
	}
	for proxy, trusted := range map[string]bool{"127.0.0.0/8": true, "192.0.2.0/24": false} {
		var logged bytes.Buffer
		s := testkit.Start(t, app.ServiceConfig{
			Storage: app.Storage{ClickHouse: unreachable(t), Log: slog.New(slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelDebug}))},
			Access:  access.Config{AdminTokens: []string{"secret-old,secret-new"}, SDKTokens: []string{"secret-a", "secret-b"}, Users: users, TrustedHeader: "X-User", TrustedProxies: []string{proxy}},
		})
		for _, route := range s.Router.Routes() {
			if route.Method == http.MethodOptions {
				continue // a preflight goes by its origin alone
			}
			for _, c := range credentials {
				if c.header == "X-User" && !trusted {
					c.role = "none"
				}
				want := map[bool]int{true: 401, false: 403}[c.role == "none"]
				reply := s.Do(route.Method, route.Path, nil, c.header, c.value, "X-Forwarded-For", "192.0.2.1")
				if slices.Contains(rolesOf(t, route), c.role) {
					require.NotContains(t, []int{401, 403}, reply.Status, "%s %s as %v", route.Method, route.Path, c)
				} else {
					require.Equal(t, want, reply.Status, "%s %s as %v", route.Method, route.Path, c)
				}
				require.NotRegexp(t, "secret|eh_", reply.Body)
			}
		}
		s.Stop()
		require.NotRegexp(t, "secret|eh_", logged.String())
	}
}

func TestWithoutTokensOnlyThisMachineIsServed(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	for _, route := range s.Router.Routes() {
		if route.Method != http.MethodOptions && slices.Contains(rolesOf(t, route), "none") {
			continue
		}
		for _, header := range [][]string{{"Host", "rebound.example:8080"}, {"Origin", "http://localhost:1"}, {"Origin", "null"}, {"Sec-Fetch-Site", "cross-site"}} {
			require.Equal(t, 403, s.Do(route.Method, route.Path, nil, header...).Status, "%s %v", route.Path, header)
		}
	}
	s.OK("GET", "/v1/snapshot", nil, nil, "Origin", s.URL)

	for says, c := range map[string]app.ServiceConfig{
		"set --admin-token":   {Listen: ":0"},
		"needs --admin-token": {Listen: "127.0.0.1:0", Access: access.Config{SDKTokens: []string{"a"}}},
		"the same token":      {Listen: "127.0.0.1:0", Access: access.Config{AdminTokens: []string{"a"}, SDKTokens: []string{"a"}}},
	} {
		_, err := app.Start(t.Context(), c)
		require.ErrorContains(t, err, says)
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	donor := httptest.NewTLSServer(http.NotFoundHandler()) // for its certificate, and a client that trusts it
	defer donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	s := testkit.Start(t, app.ServiceConfig{
		Access:  access.Config{AdminTokens: []string{"admin"}, SDKTokens: []string{"sdk"}},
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
