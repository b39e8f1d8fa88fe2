package e2e_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/server/access"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

const shop = "https://shop.example.com"

// startForPages gives a service whose clock stands still, a client with no header, and the query that a page sends.
func startForPages(t *testing.T, c access.Config) (s *testkit.Service, page testkit.Client, query string) {
	c.Users = filepath.Join(t.TempDir(), "users.yaml")
	c.AdminTokens = []string{"admin"}
	c.AllowOrigins = []string{"HTTPS://Shop.example.com:443/", "https://*.example.org"}
	token := testkit.MustRun(t, "assign", "token", "pages", "--role", "browser", "--users", c.Users)
	now := time.Now()
	s = testkit.Start(t, app.ServiceConfig{Access: c, Storage: app.Storage{Now: func() time.Time { return now }}})
	s.Token = "admin"
	s.Launch("e", `"design":{"kind":"shadow"},"model":{"label":{"outcome":"label"}}`, now.Add(-time.Hour))
	return s, testkit.Client{T: t, Base: s.URL}, "?token=" + strings.TrimSpace(token)
}

func TestOnlyAllowedOriginsAreAnswered(t *testing.T) {
	t.Parallel()
	_, page, query := startForPages(t, access.Config{})
	question := M{"experiment": "e", "unit": "u"}
	for origin, isAllowed := range map[string]bool{
		shop: true, "https://a.example.org": true,
		"http://shop.example.com": false, shop + ".test": false, "https://notexample.org": false, "null": false,
	} {
		for _, reply := range []testkit.Reply{
			page.Do("POST", "/v1/assign"+query, question, "Origin", origin),
			page.Do("OPTIONS", "/v1/events", nil, "Origin", origin,
				"Access-Control-Request-Method", "POST",
				"Access-Control-Request-Headers", "authorization,content-type"),
		} {
			require.Equal(t, isAllowed, reply.Status < http.StatusMultipleChoices, origin)
			require.Equal(t, isAllowed, reply.Header.Get("Access-Control-Allow-Origin") == origin, origin)
			require.NotContains(t, reply.Body, "shadows")
		}
	}
	for _, reply := range []testkit.Reply{
		page.Do("POST", "/v1/assign?token=admin", question),
		page.Do("POST", "/v1/assign", question, "Origin", shop, "Authorization", "Bearer admin"),
	} {
		require.Contains(t, reply.Error.Message, "must have the role browser")
	}
	require.Equal(t, http.StatusUnauthorized, page.Do("POST", "/v1/assign", question, "Origin", shop).Status)
	require.Equal(t, http.StatusUnauthorized, page.Do("GET", "/v1/snapshot"+query, nil).Status)

	for _, origin := range []string{"*", "shop.example.com", shop + "/cart", "https://*example.com"} {
		_, err := access.New(access.Config{AllowOrigins: []string{origin}})
		require.ErrorContains(t, err, "is not an origin")
	}
}

func TestWithoutTokensAnAllowedOriginIsOnlyAPage(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, app.ServiceConfig{Access: access.Config{AllowOrigins: []string{shop}}})
	s.Launch("e", ``)
	s.OK("POST", "/v1/assign?token=", M{"experiment": "e", "unit": "u"}, nil, "Origin", shop)
	require.Equal(t, "type", s.Do("POST", "/v1/events", M{"type": "loss"}, "Origin", shop).Error.Field)
	require.Equal(t, http.StatusForbidden, s.Do("GET", "/v1/snapshot", nil, "Origin", shop).Status)
	require.Equal(t, http.StatusForbidden, s.Do("POST", "/v1/events", "[]", "Origin", shop, "Host", "a.test").Status)
}

func TestAPageSendsOnlyOutcomesAndAliases(t *testing.T) {
	t.Parallel()
	_, page, query := startForPages(t, access.Config{})
	for body, field := range map[string]string{
		`{"type":"loss"}`: "type",
		`{"type":"exposure","experiment":"e","unit":"u","variant":"control"}`:             "type",
		`{"type":"prediction","experiment":"e","unit":"u","variant":"control","score":1}`: "type",
		`{"type":"profile","unit":"u"}`:                                                   "type",
		`{"type":"outcome","name":"evenhand/dropped/e/1","unit":"u"}`:                     "type",
		`{"type":"outcome","name":"n","unit":"u","probability":1e-12}`:                    "probability",
	} {
		require.Equal(t, field, page.Do("POST", "/v1/events"+query, body).Error.Field, body)
	}
	const allowed = `{"type":"outcome","name":"n","unit":"u"}{"type":"alias","unit":"u","alias":"v"}`
	page.OK("POST", "/v1/events"+query, allowed, nil)
	require.Equal(t, "too_large", page.Do("POST", "/v1/events"+query, strings.Repeat(allowed, 1000)).Error.Code)
	require.Equal(t, "sent_at", page.Do("POST", "/v1/events"+query+"&sent_at=today", allowed).Error.Field)
}

func TestEachAddressHasItsOwnAllowance(t *testing.T) {
	t.Parallel()
	for proxy, isBelieved := range map[string]bool{"127.0.0.1": true, "192.0.2.0/24": false} {
		s, page, query := startForPages(t, access.Config{BrowserRate: 1, BrowserProxies: []string{proxy}})
		send := func(forwardedFor string, events int) testkit.Reply {
			body := strings.Repeat(`{"type":"outcome","name":"n","unit":"u"}`, events)
			return page.Do("POST", "/v1/events"+query, body, "X-Forwarded-For", forwardedFor, "Origin", shop)
		}
		// Twenty seconds' worth is four requests with four events each.
		for i := range 4 {
			require.Equal(t, http.StatusOK, send(fmt.Sprintf("198.51.100.%d, 2001:db8::%d", i, i), 4).Status)
		}
		refused := send("2001:db8::9", 1)
		require.Equal(t, http.StatusTooManyRequests, refused.Status)
		require.Equal(t, "1", refused.Header.Get("Retry-After"))
		require.Equal(t, shop, refused.Header.Get("Access-Control-Allow-Origin"))
		require.Equal(t, isBelieved, send("2001:db8:1::9", 1).Status == http.StatusOK)
		s.Assign("e", "u", nil)
	}
}
