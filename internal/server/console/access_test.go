package console_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/server/access"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

func TestSignIn(t *testing.T) {
	s := testkit.Start(t, app.ServiceConfig{AdminTokens: []string{"secret-old,secret-new"}, SDKTokens: []string{"secret-sdk"}})
	r := visit(s, "/new", nil)
	require.Equal(t, 401, r.StatusCode)
	require.Contains(t, r.Body, `name="next" value="/new"`)
	require.Equal(t, 401, visit(s, "/sign-in", values("token", "wrong")).StatusCode)
	require.Equal(t, 403, visit(s, "/sign-in", values("token", "secret-sdk")).StatusCode)
	require.Equal(t, 403, visit(s, "/sign-in", values("token", "secret-old"), "Sec-Fetch-Site", "cross-site").StatusCode)
	for next, leadsTo := range map[string]string{"/experiments/e/explain?unit=u": "/experiments/e/explain?unit=u", "//other.example": "/", `/\other.example`: "/", "https://other.example": "/"} {
		require.Equal(t, leadsTo, visit(s, "/sign-in", values("token", "secret-old", "next", next)).Header.Get("Location"))
	}

	cookies := visit(s, "/sign-in", values("token", "secret-old", "name", "Zoë M"), "X-Forwarded-Proto", "https").Cookies()
	header := ""
	for _, c := range cookies {
		require.True(t, c.HttpOnly && c.Secure && c.SameSite == http.SameSiteLaxMode && c.MaxAge > 0)
		require.NotContains(t, c.Value, "secret")
		header += c.Name + "=" + c.Value + ";"
	}
	require.Equal(t, 403, visit(s, "/new", values("key", "e"), "Cookie", header, "Sec-Fetch-Site", "same-site").StatusCode)
	require.Equal(t, 303, visit(s, "/new", values("key", "e"), "Cookie", header).StatusCode)
	require.Contains(t, visit(s, "/experiments/e/history", nil, "Cookie", header).Text, "Zoë M (admin token 1)")
	require.Equal(t, 401, visit(s, "/v1/experiments", nil, "Cookie", header).StatusCode, "the API takes no cookie")
	require.Negative(t, visit(s, "/sign-out", values(), "Cookie", header).Cookies()[0].MaxAge)

	for tokens, status := range map[string]int{"other,secret-old": 200, "secret-new": 401} {
		node := testkit.Start(t, app.ServiceConfig{AdminTokens: []string{tokens}})
		require.Equal(t, status, visit(node, "/", nil, "Cookie", header).StatusCode, "on a node with %s", tokens)
	}
	expired := access.Session("secret-old", time.Now().Add(-time.Hour))
	for _, session := range []string{expired, "9" + expired, "", "secret-old"} {
		require.Equal(t, 401, visit(s, "/", nil, "Cookie", cookies[0].Name+"="+session).StatusCode)
	}
}
