package access

import (
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func tokens(t *testing.T, admin, sdk string) *Tokens {
	made, err := NewTokens([]string{admin}, []string{sdk})
	require.NoError(t, err)
	return made
}

func TestATokenIsKnownByItsPlaceAmongTheFlags(t *testing.T) {
	known := tokens(t, "a1, a2", "s1")
	for token, want := range map[string]Caller{"a1": {Admin, "admin token 1"}, "a2": {Admin, "admin token 2"}, "s1": {SDK, "SDK token 1"}, "": {}, "a": {}, "a1, a2": {}} {
		require.Equal(t, want, known.Identify(token), token)
	}
	require.False(t, known.Open())
	require.True(t, tokens(t, "", " ").Open())
	for says, flags := range map[string][2]string{"needs --admin-token": {"", "s"}, "the same token": {"x", "x"}} {
		_, err := NewTokens(flags[:1], flags[1:])
		require.ErrorContains(t, err, says)
	}
}

func TestASessionLastsAsLongAsItsTimeAndItsToken(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	session := Session("a2", now.Add(time.Hour))
	require.Equal(t, Admin, tokens(t, "a1,a2", "").Resume(session, now).Level)
	require.Equal(t, Nobody, tokens(t, "a1,a2", "").Resume(session, now.Add(time.Hour)).Level)
	require.Equal(t, Nobody, tokens(t, "a1", "").Resume(session, now).Level)
	require.Equal(t, Nobody, tokens(t, "a1,a2", "").Resume(strings.Replace(session, "18", "19", 1), now).Level)
}

func TestOnlyThisMachinesOwnPagesAreLocal(t *testing.T) {
	for request, local := range map[string]bool{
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
		require.Equal(t, local, Local(r) == nil, request)
	}
}
