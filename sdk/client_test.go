package sdk_test

import (
	"context"
	"io"
	"math"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/sdk"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const analysis = `"model":{"label":{"outcome":"label"}},"segments":["country"],"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase"}]`

func connect(t *testing.T, url string, options ...sdk.Option) *sdk.Client {
	client, err := sdk.New(t.Context(), url, options...)
	require.NoError(t, err)
	t.Cleanup(func() {
		_ = client.Close(t.Context())
		require.NoError(t, os.RemoveAll(os.Getenv("EVENHAND_STATE_DIR"))) // a later test may get the same port
	})
	return client
}

func launch(t *testing.T, members string) *testkit.Service {
	s := testkit.Start(t, app.ServiceConfig{})
	s.Launch("e", members)
	return s
}

func revenue(r *report.Report) (total float64) {
	for _, v := range r.Metric("revenue").Values {
		if v.Units > 0 {
			total += float64(v.Value) * float64(v.Units)
		}
	}
	return total
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestCloseDeliversEverythingOnceThoughRepliesAreLost(t *testing.T) {
	s := launch(t, analysis)
	var posts atomic.Int64
	client := connect(t, s.URL, sdk.WithHTTPClient(&http.Client{Transport: transport(func(r *http.Request) (*http.Response, error) {
		response, err := http.DefaultTransport.RoundTrip(r)
		if err == nil && r.Method == http.MethodPost && posts.Add(1)%2 == 1 {
			_ = response.Body.Close()
			return nil, context.DeadlineExceeded
		}
		return response, err
	})}))
	var callers sync.WaitGroup
	for caller := range 4 {
		callers.Go(func() {
			for i := range 500 {
				unit := strconv.Itoa(caller*500 + i)
				d := client.Assign(t.Context(), "e", unit, sdk.String("country", "US"))
				client.Predicted(d, "r", 0.9)
				client.Track(sdk.Outcome{Name: "label", Unit: unit, Request: "r", Value: 0})
				client.Track(sdk.Outcome{Name: "purchase", Unit: unit})
				client.Track(sdk.Outcome{Name: "purchase", Unit: unit, Value: float32(1.5)})
			}
		})
	}
	callers.Wait()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	require.NoError(t, client.Close(ctx))
	require.Equal(t, sdk.Stats{Sent: 10_000}, client.Stats())
	r := s.Report("e")
	require.Equal(t, []int{2000, 2000}, []int{r.Units(), r.Variants[0].Labelled + r.Variants[1].Labelled})
	require.InDelta(t, 5000, revenue(r), 1e-6)
	require.EqualValues(t, 1, r.Metric("fpr").Values["control"].Value)
	require.Equal(t, "US", r.Segments[0].Value)
}

func TestExposureCacheHidesNeitherANewPhaseNorANewDay(t *testing.T) {
	s := launch(t, ``)
	var back atomic.Int64
	back.Store(int64(24 * time.Hour))
	today := time.Now()
	client := connect(t, s.URL, sdk.WithClock(func() time.Time { return today.Add(-time.Duration(back.Load())) }))
	sentAfterVisits := func() int {
		client.Assign(t.Context(), "e", "u")
		client.Assign(t.Context(), "e", "u")
		require.NoError(t, client.Flush(t.Context()))
		return client.Stats().Sent
	}
	require.Zero(t, sentAfterVisits(), "by this clock the start is still ahead")
	back.Store(-int64(time.Minute))
	require.NoError(t, client.Flush(t.Context()))
	require.Equal(t, 1, sentAfterVisits())

	s.Act("e", "restart", nil)
	testkit.Eventually(t, func() bool { return client.Assign(t.Context(), "e", "").Phase == 2 })
	require.Equal(t, 2, sentAfterVisits())

	back.Store(-int64(23 * time.Hour))
	require.NoError(t, client.Flush(t.Context()))
	require.Equal(t, 3, sentAfterVisits())
}

func TestServiceAway(t *testing.T) {
	config := app.ServiceConfig{Storage: app.Storage{Data: t.TempDir()}, Listen: testkit.FreeAddress(t)}
	s := testkit.Start(t, config)
	s.Launch("e", ``)
	client := connect(t, s.URL, sdk.WithQueueSize(10))
	s.Stop()

	for i := range 15 {
		require.True(t, client.Assign(t.Context(), "e", strconv.Itoa(i)).Enrolled)
	}
	require.Equal(t, sdk.Stats{Queued: 10, Dropped: 5}, client.Stats())
	brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	err := client.Flush(brief)
	require.ErrorContains(t, err, "10 events are not delivered")
	require.ErrorContains(t, err, "5 events were dropped")
	_, err = sdk.New(t.Context(), s.URL)
	require.Error(t, err)
	late := connect(t, s.URL, sdk.WithOfflineStart())
	require.Equal(t, experiments.UnknownExperiment, late.Assign(t.Context(), "e", "u").Reason)

	s = testkit.Start(t, config)
	require.NoError(t, client.Flush(t.Context()))
	client.Assign(t.Context(), "e", "14") // its exposure was dropped, so it must not be cached
	require.NoError(t, client.Flush(t.Context()))
	r := s.Report("e")
	require.Equal(t, []any{11, report.Warn, 5}, []any{r.Units(), r.Check("lost_events").Status, r.Check("lost_events").Count})

	s.Act("e", "pause", nil)
	for _, c := range []*sdk.Client{client, late} {
		testkit.Eventually(t, func() bool { return c.Assign(t.Context(), "e", "u").Reason == experiments.NotRunning })
	}
}

func TestBadEventsCostNoOthers(t *testing.T) {
	s := launch(t, analysis)
	client := connect(t, s.URL)
	d := client.Assign(t.Context(), "e", "u", sdk.String("country", strings.Repeat("é", 300)))
	client.Predicted(d, "r", math.NaN())
	for range 150 {
		client.Record(d, sdk.Prediction{Request: "r", Shadow: "no such variant"})
		client.Track(sdk.Outcome{Name: "purchase", Unit: "u"})
	}
	client.Predicted(sdk.Decision{}, "r", 1)
	client.Track(sdk.Outcome{Name: "purchase"})
	client.Track(sdk.Outcome{Name: "purchase", Unit: "u", Value: "12"})
	client.Track(sdk.Outcome{Name: "purchase", Unit: "u", Value: 3})
	require.ErrorContains(t, client.Close(t.Context()), "153 events were dropped")
	require.InDelta(t, 153, revenue(s.Report("e")), 0)

	client.Track(sdk.Outcome{Name: "purchase", Unit: "u"})
	require.Equal(t, sdk.Stats{Sent: 152, Dropped: 154}, client.Stats())
	require.Equal(t, d.Variant, client.Assign(t.Context(), "e", "u").Variant)
}

func TestAProxysPageIsNoAcknowledgement(t *testing.T) {
	s := launch(t, ``)
	client := connect(t, s.URL, sdk.WithHTTPClient(&http.Client{Transport: transport(func(r *http.Request) (*http.Response, error) {
		if r.Method == http.MethodPost {
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(`{"maintenance":true}`))}, nil
		}
		return http.DefaultTransport.RoundTrip(r)
	})}))
	client.Assign(t.Context(), "e", "u")
	brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	require.ErrorContains(t, client.Close(brief), "1 events are not delivered")
}

func TestReturningUnitAllocatesNothing(t *testing.T) {
	s := launch(t, `"eligibility":"country in ['US'] and age >= 18"`)
	client, ctx := connect(t, s.URL), t.Context()
	var d sdk.Decision
	// Averaged over many runs, so that the service's own allocations round away.
	require.Zero(t, testing.AllocsPerRun(200_000, func() { d = client.Assign(ctx, "e", "u", sdk.String("country", "US"), sdk.Int("age", 31)) }))
	require.True(t, d.Enrolled)
}

func TestEveryVariantsAnswerIsLoggedInOneCall(t *testing.T) {
	s := launch(t, analysis+`,"design":{"kind":"shadow"}`)
	client := connect(t, s.URL)
	d := client.Assign(t.Context(), "e", "u")
	require.Equal(t, "treatment", d.Shadows[0].Variant)
	client.PredictedAll(d, "r1", map[string]float64{"control": 0.1, "treatment": 0.9})
	client.RecordAll(d, "r2", map[string]sdk.Prediction{"control": {Score: 0.1}, "treatment": {Fallback: true}})
	require.NoError(t, client.Close(t.Context()))
	r := s.Report("e")
	require.Equal(t, &report.Disagreement{Requests: 2, OfRequests: 0.5, OfUnits: new(1.0)}, r.Disagreement)
	require.InDelta(t, 0.5, float64(r.Metric("fallback_rate").Values["treatment"].Value), 0)
}
