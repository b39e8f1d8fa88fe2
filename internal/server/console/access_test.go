package console_test

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/server/access"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// cookiesOf returns what a browser would send after a reply.
func cookiesOf(r reply) (header string) {
	for _, c := range r.Cookies() {
		header += c.Name + "=" + c.Value + ";"
	}
	return header
}

func TestSignIn(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, app.ServiceConfig{Access: access.Config{AdminTokens: []string{"secret-old,secret-new"}, SDKTokens: []string{"secret-sdk"}}})
	r := visit(s, "/new", nil)
	require.Equal(t, 401, r.StatusCode)
	require.Contains(t, r.Body, `name="next" value="/new"`)
	require.Contains(t, visit(s, "/sign-in", nil).Body, `name="token"`)
	require.Contains(t, visit(s, "/experiments/e/pause", nil, "Accept", "text/html").Text, "There is no page at this address")
	require.Equal(t, 401, visit(s, "/sign-in", values("token", "wrong")).StatusCode)
	require.Equal(t, 403, visit(s, "/sign-in", values("token", "secret-sdk")).StatusCode)
	require.Equal(t, 403, visit(s, "/sign-in", values("token", "secret-old"), "Sec-Fetch-Site", "cross-site").StatusCode)
	for next, leadsTo := range map[string]string{"/experiments/e/explain?unit=u": "/experiments/e/explain?unit=u", "//other.example": "/", `/\other.example`: "/", "https://other.example": "/"} {
		require.Equal(t, leadsTo, visit(s, "/sign-in", values("token", "secret-old", "next", next)).Header.Get("Location"))
	}

	r = visit(s, "/sign-in", values("token", "secret-old", "name", "Zoë M"), "X-Forwarded-Proto", "https")
	for _, c := range r.Cookies() {
		require.True(t, c.HttpOnly && c.Secure && c.SameSite == http.SameSiteLaxMode && c.MaxAge > 0)
		require.NotContains(t, c.Value, "secret")
	}
	header := cookiesOf(r)
	require.Equal(t, 403, visit(s, "/new", values("key", "e"), "Cookie", header, "Sec-Fetch-Site", "same-site").StatusCode)
	require.Equal(t, 303, visit(s, "/new", values("key", "e"), "Cookie", header).StatusCode)
	require.Contains(t, visit(s, "/experiments/e/history", nil, "Cookie", header).Text, "Zoë M (admin token 1)")
	require.Equal(t, 401, visit(s, "/v1/experiments", nil, "Cookie", header).StatusCode, "the API takes no cookie")
	session := r.Cookies()[0]
	for _, forged := range []string{"9" + session.Value, session.Value + "A", "", "secret-old"} {
		require.Equal(t, 401, visit(s, "/", nil, "Cookie", session.Name+"="+forged).StatusCode)
	}
}

func TestASignInEndsOnEveryNode(t *testing.T) {
	t.Parallel()
	redis, users := testkit.StartRedis(t), filepath.Join(t.TempDir(), "users.yaml")
	token, err := access.AddUser(users, "ada", access.Editor)
	require.NoError(t, err)
	node := func(c access.Config, ahead time.Duration) *testkit.Service {
		return testkit.Start(t, app.ServiceConfig{Access: c, Storage: app.Storage{
			Redis: redis.URL, ClickHouse: "clickhouse://" + testkit.FreeAddress(t), Now: func() time.Time { return time.Now().Add(ahead) },
		}})
	}
	first, second := node(access.Config{Users: users}, 0), node(access.Config{Users: users}, 0)
	signIn := func() string {
		return cookiesOf(visit(first, "/sign-in", values("token", token, "name", "someone else")))
	}
	laptop, phone := signIn(), signIn()
	require.Equal(t, 303, visit(second, "/new", values("key", "e"), "Cookie", laptop).StatusCode)
	require.Contains(t, visit(second, "/experiments/e/history", nil, "Cookie", laptop).Text, "by <bdi>ada</bdi>")

	require.Negative(t, visit(second, "/sign-out", values(), "Cookie", laptop).Cookies()[0].MaxAge)
	require.Equal(t, 401, visit(first, "/", nil, "Cookie", laptop).StatusCode)
	require.Equal(t, 200, visit(first, "/", nil, "Cookie", phone).StatusCode)
	require.Equal(t, 401, visit(node(access.Config{AdminTokens: []string{"other"}}, 0), "/", nil, "Cookie", phone).StatusCode, "its token has been removed")
	require.Equal(t, 401, visit(node(access.Config{Users: users}, access.SessionLength), "/", nil, "Cookie", phone).StatusCode, "it has expired")
}

func TestAViewerIsOfferedNothingThatWouldBeRefused(t *testing.T) {
	t.Parallel()
	users := filepath.Join(t.TempDir(), "users.yaml")
	token, err := access.AddUser(users, "pm", access.Viewer)
	require.NoError(t, err)
	s := testkit.Start(t, app.ServiceConfig{Access: access.Config{AdminTokens: []string{"admin"}, Users: users}})
	s.Token = "admin"
	s.Launch("e", "")
	for range 2 {
		for _, path := range slices.DeleteFunc(pagesOf("e"), func(path string) bool { return strings.HasSuffix(path, "reweight") }) {
			r := visit(s, path, nil, "Authorization", "Bearer "+token)
			require.Equal(t, 200, r.StatusCode, path)
			require.NotRegexp(t, `action="[^"]*/(pause|refresh|library)|href="[^"]*/(new|reweight)"|id="save"`, r.Body, path)
		}
		s.Report("e")
	}
}
