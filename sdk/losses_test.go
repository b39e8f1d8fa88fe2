package sdk_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/sdk"
)

func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func TestADropWarnsOnlyWhereItMatters(t *testing.T) {
	s := launch(t, analysis)
	s.Launch("unrelated", `"metrics":[{"name":"clicks","kind":"count","outcome":"click"}]`)
	client := connect(t, s.URL)
	client.Track(sdk.Outcome{Name: "purchase", Unit: "u", Value: "12"})
	client.Track(sdk.Outcome{Unit: "u"})
	require.ErrorContains(t, client.Close(t.Context()), "2 events were dropped")
	require.Regexp(t, `A client reported the loss of 1 outcomes named "purchase" .*: they had an invalid value`, s.Report("e").Check("lost_events").Message)
	require.Empty(t, s.Report("unrelated").Losses)
}

func TestAClockTwoDaysFastIsReported(t *testing.T) {
	s := launch(t, analysis)
	client := connect(t, s.URL, sdk.WithClock(func() time.Time { return time.Now().Add(48 * time.Hour) }))
	client.Predicted(client.Assign(t.Context(), "e", "u"), "r", 0.5)
	require.ErrorContains(t, client.Flush(t.Context()), "2 events were dropped")
	require.NoError(t, client.Close(t.Context()))
	require.Regexp(t, "loss of 2 events .*: the service refused their time", s.Report("e").Check("lost_events").Message)
}

func TestTheNextClientReportsWhatOneClosedWith(t *testing.T) {
	config := app.ServiceConfig{Storage: app.Storage{Data: t.TempDir()}, Listen: testkit.FreeAddress(t)}
	s := testkit.Start(t, config)
	s.Launch("e", analysis)
	givesUp, triesAgain := connect(t, s.URL), connect(t, s.URL)
	s.Stop()
	for _, client := range []*sdk.Client{givesUp, triesAgain} {
		client.Predicted(client.Assign(t.Context(), "e", "u"), "r", 0.5)
		client.Track(sdk.Outcome{Name: "unread", Unit: "u"})
		require.ErrorContains(t, client.Close(briefly(t)), "3 events are not delivered")
	}
	s = testkit.Start(t, config)
	require.NoError(t, triesAgain.Flush(t.Context()))
	for range 2 {
		require.NoError(t, connect(t, s.URL).Close(t.Context()))
		lost := s.Report("e").Check("lost_events")
		require.Equal(t, 2, lost.Count)
		require.Contains(t, lost.Message, "it was closed while the service was away")
	}
}

// behind puts a proxy before a service. It passes on the requests that intercept does not answer.
func behind(t *testing.T, s *testkit.Service, intercept func(http.ResponseWriter, *http.Request) bool) string {
	target, err := url.Parse(s.URL)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestOnlyARedirectThatKeepsThePostIsFollowed(t *testing.T) {
	s := launch(t, ``)
	for status, refused := range map[int]bool{http.StatusMovedPermanently: true, http.StatusPermanentRedirect: false} {
		client := connect(t, behind(t, s, func(w http.ResponseWriter, r *http.Request) bool {
			w.Header().Set("Location", s.URL+r.URL.RequestURI())
			w.WriteHeader(status)
			return true
		}))
		client.Assign(t.Context(), "e", "u")
		if refused {
			require.ErrorContains(t, client.Flush(briefly(t)), "would turn POST into GET")
		} else {
			require.NoError(t, client.Flush(t.Context()))
		}
	}
}

func TestRetryAfterIsObeyed(t *testing.T) {
	var posts atomic.Int64
	client := connect(t, behind(t, launch(t, ``), func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPost {
			posts.Add(1)
			w.Header().Set("Retry-After", "20")
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return r.Method == http.MethodPost
	}))
	client.Assign(t.Context(), "e", "u")
	require.ErrorContains(t, client.Flush(t.Context()), "503")
	require.LessOrEqual(t, posts.Load(), int64(2), "the Flush, and perhaps the background")
}

func TestATagThatAProxyMarkedStillMatches(t *testing.T) {
	s := launch(t, ``)
	marked := strings.TrimSuffix(s.Do("GET", "/v1/snapshot", nil).Header.Get("ETag"), `"`) + `-gzip"`
	require.Equal(t, http.StatusNotModified, s.Do("GET", "/v1/snapshot", nil, "If-None-Match", marked).Status)
}
