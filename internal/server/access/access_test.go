package access

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func gate(t *testing.T, c Config) *Gate {
	made, err := New(c)
	require.NoError(t, err)
	return made
}

func TestATokenIsKnownByItsPlaceAmongTheFlags(t *testing.T) {
	known := gate(t, Config{AdminTokens: []string{"a1, a2"}, SDKTokens: []string{"s1"}})
	for token, want := range map[string]Caller{"a1": {"admin token 1", Admin, false}, "a2": {"admin token 2", Admin, false}, "s1": {"SDK token 1", SDK, false}, "": {}, "a": {}, "a1, a2": {}} {
		require.Equal(t, want, known.Identify(token), token)
	}
	require.False(t, known.Open())
	require.True(t, gate(t, Config{SDKTokens: []string{" "}}).Open())
}

func usersIn(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "users.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestBadFlagsAndFilesNameTheCause(t *testing.T) {
	one, none := []string{"x"}, usersIn(t, "")
	for says, c := range map[string]Config{
		"needs --admin-token": {SDKTokens: one}, "the same token": {AdminTokens: one, SDKTokens: one},
		"needs all of":        {Users: none, TrustedHeader: "X-User"},
		"is not an address":   {Users: none, TrustedHeader: "X-User", TrustedProxies: one},
		"name of a header":    {Users: none, TrustedHeader: "X-User:", TrustedProxies: one},
		"creates the file":    {Users: none + ".gone"},
		`user 1: "owner" is`:  {Users: usersIn(t, "- {name: a, role: owner}")},
		"A is a user already": {Users: usersIn(t, "- {name: a, role: sdk}\n- {name: A, role: admin}")},
		"64 hexadecimal":      {Users: usersIn(t, "- {name: a, role: sdk, token_sha256: secret}")},
		"token: is not a":     {Users: usersIn(t, "- {name: a, role: sdk, token: secret}")},
	} {
		_, err := New(c)
		require.ErrorContains(t, err, says)
		require.NotContains(t, err.Error(), "secret")
	}
	require.False(t, gate(t, Config{Users: none}).Open(), "a file with nobody in it lets nobody in")
}

func TestTheFileKeepsHashesAndIsFollowed(t *testing.T) {
	const byHand = "# ours\r\n- name: pm\r\n  role: Viewer"
	path := usersIn(t, byHand)
	g := gate(t, Config{Users: path})
	for _, name := range []string{"ada", `Zoë "Z": #1`, "007", "null"} {
		token, err := AddUser(path, name, Editor)
		require.NoError(t, err)
		require.Equal(t, Caller{name, Editor, true}, g.Identify(token))
		content, _ := os.ReadFile(path)
		require.True(t, strings.HasPrefix(string(content), byHand) && !strings.Contains(string(content), token))
	}
	_, err := AddUser(path, "ADA", Admin)
	require.ErrorContains(t, err, "is a user already")
	_, err = AddUser(usersIn(t, "[{name: a, role: sdk}]"), "b", SDK)
	require.ErrorContains(t, err, "cannot add a line")

	token, err := AddUser(path, "leaving", Admin)
	require.NoError(t, err)
	require.Equal(t, Admin, g.Identify(token).Role)
	require.NoError(t, os.WriteFile(path, []byte("- {name: ["), 0o600))
	require.Error(t, g.users.reload())
	require.Equal(t, Admin, g.Identify(token).Role, "a broken file changes nothing")
	require.NoError(t, os.WriteFile(path, []byte(byHand), 0o600))
	go g.Follow(t.Context(), slog.New(slog.DiscardHandler))
	require.Eventually(t, func() bool { return g.Identify(token) == Caller{} }, time.Minute, 20*time.Millisecond)
}

func TestTheHeaderCountsOnlyFromTheProxy(t *testing.T) {
	c := Config{AdminTokens: []string{"a"}, Users: usersIn(t, "- {name: ada@x.test, role: editor}"), TrustedHeader: "x-user", TrustedProxies: []string{"192.0.2.0/28, 2001:db8::1"}}
	ada := Caller{"ada@x.test", Editor, true}
	admit := func(from string, headers ...string) (Caller, error) {
		r := httptest.NewRequest(http.MethodPost, "/", nil)
		for r.RemoteAddr = from; len(headers) > 0; headers = headers[2:] {
			r.Header.Add(headers[0], headers[1])
		}
		return gate(t, c).Admit(r)
	}
	for from, want := range map[string]Caller{"192.0.2.15:1": ada, "[::ffff:192.0.2.1]:1": ada, "[2001:db8::1]:1": ada, "192.0.2.16:1": {}, "127.0.0.1:1": {}, "[2001:db8::2]:1": {}, "@": {}} {
		caller, err := admit(from, "X-User", "Ada@x.test", "X-Forwarded-For", "192.0.2.1", "X-Real-Ip", "192.0.2.1", "Authorization", "Bearer the proxy's own")
		require.Equal(t, []any{want, nil}, []any{caller, err}, from)
	}
	const proxy = "192.0.2.1:1"
	caller, _ := admit(proxy, "X-User", "ada@x.test", "X-User", "eve")
	require.Zero(t, caller)
	_, err := admit(proxy, "X-User", "ada@x.test", "Sec-Fetch-Site", "cross-site")
	require.Error(t, err)
	caller, _ = admit(proxy, "X-User", "eve")
	require.False(t, caller.May(Read))
	c.TrustedRole = "viewer"
	caller, _ = admit(proxy, "X-User", "eve")
	require.Equal(t, Caller{"eve", Viewer, true}, caller)
}

func TestOnlyASCIICaseIsFoldedInAName(t *testing.T) {
	users := usersIn(t, "- {name: kim@example.com, role: admin}\n- {name: Éva, role: editor}")
	behindProxy := gate(t, Config{Users: users, TrustedHeader: "X-User", TrustedProxies: []string{"192.0.2.1"}})
	for name, role := range map[string]Role{
		"KIM@Example.com":      Admin,
		"k\u0130m@example.com": "", // İ, which Unicode lowers to i
		"\u212Aim@example.com": "", // the Kelvin sign, which it lowers to k
		"ÉVA":                  Editor,
		"éva":                  "",
	} {
		r := httptest.NewRequest(http.MethodGet, "/", nil) // from 192.0.2.1
		r.Header.Set("X-User", name)
		caller, err := behindProxy.Admit(r)
		require.NoError(t, err)
		require.Equal(t, role, caller.Role, name)
	}
	require.False(t, IsLoopback("localho\u017Ft")) // a long s, which Unicode folds to s
}

func TestOnlyThisMachinesOwnPagesAreLocal(t *testing.T) {
	for request, isLocal := range map[string]bool{
		"POST localhost:8080": true, "POST [::1]:8080": true, "POST 127.0.0.9": true, "GET localhost.example": false, "GET 192.0.2.1": false,
		"POST localhost Origin=http://localhost": true, "POST localhost Origin=http://example.test": false, "POST localhost Origin=null": false,
		"POST localhost Sec-Fetch-Site=same-origin": true, "POST localhost Sec-Fetch-Site=same-site": false,
		"GET localhost Sec-Fetch-Site=cross-site Sec-Fetch-Mode=navigate": true, "POST localhost Sec-Fetch-Site=cross-site Sec-Fetch-Mode=navigate": false,
	} {
		words := strings.Fields(request)
		r := httptest.NewRequest(words[0], "http://"+words[1], nil)
		for _, header := range words[2:] {
			name, value, _ := strings.Cut(header, "=")
			r.Header.Set(name, value)
		}
		require.Equal(t, isLocal, local(r) == nil, request)
	}
}
