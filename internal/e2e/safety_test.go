package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/server/access"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/sdk"
)

// patient never falls back to the hash, however busy the machine.
func patient(t *testing.T) (*testkit.Service, *sdk.Client) {
	s := testkit.Start(t, app.ServiceConfig{StickyTimeout: time.Minute})
	client, err := sdk.New(t.Context(), s.URL, sdk.WithStickyTimeout(time.Minute))
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Close(t.Context()) })
	return s, client
}

// catchUp returns once the client has every change made so far.
func catchUp(t *testing.T, s *testkit.Service, client *sdk.Client) {
	marker := fmt.Sprint("marker-", s.Catalog.View().Revision.Number)
	s.Put(marker, ``)
	testkit.Eventually(t, func() bool { return client.Assign(t.Context(), marker, "u").Variant != "" })
}

func TestStickyUnitKeepsItsVariantAtTrafficZero(t *testing.T) {
	t.Parallel()
	s, client := patient(t)
	s.Launch("fraud-v2", `"sticky":true`)
	catchUp(t, s, client)
	require.Equal(t, experiments.Assigned, client.Assign(t.Context(), "fraud-v2", "user-42").Reason)
	require.Equal(t, experiments.Assigned, s.Assign("fraud-v2", "用户7", nil).Reason)
	s.OK("POST", "/v1/assign", M{"experiment": "fraud-v2", "unit": "only asked about", "log": false}, nil)
	s.OK("POST", "/ofrep/v1/evaluate/flags", M{"context": M{"targetingKey": "only asked about"}}, nil)
	s.Put("fraud-v2", `"sticky":true,"traffic":0`)
	catchUp(t, s, client)
	for _, unit := range []string{"user-42", "用户7"} {
		for _, d := range []experiments.Decision{s.Assign("fraud-v2", unit, nil), client.Assign(t.Context(), "fraud-v2", unit).Decision} {
			require.Equal(t, []any{"treatment", experiments.Sticky}, []any{d.Variant, d.Reason})
		}
	}
	require.Equal(t, experiments.OutsideTraffic, s.Assign("fraud-v2", "only asked about", nil).Reason)
	require.Equal(t, 2, s.Report("fraud-v2").Units())

	s.Stop()
	require.Equal(t, experiments.Sticky, client.Assign(t.Context(), "fraud-v2", "user-42").Reason)
	require.Equal(t, experiments.OutsideTraffic, client.Assign(t.Context(), "fraud-v2", "unknown").Reason)
}

func TestRacingStartsCannotShareALayer(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	other, err := app.Open(t.Context(), app.Storage{Data: s.Data}) // as a second process would
	require.NoError(t, err)
	defer other.Close()
	for round := range 10 {
		var errs [2]error
		var racers sync.WaitGroup
		for i := range errs {
			s.Put(fmt.Sprint("e", round, "-", i), fmt.Sprintf(`"layer":{"name":"l%d","to":0.5}`, round))
		}
		for i, c := range []*catalog.Catalog{s.Catalog, other.Catalog} {
			racers.Go(func() {
				_, errs[i] = c.Change(t.Context(), catalog.Request{Key: fmt.Sprint("e", round, "-", i)}, "start",
					func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
						return e.Start(now, now)
					})
			})
		}
		racers.Wait()
		require.NotEqual(t, errs[0] == nil, errs[1] == nil, "%v", errs)
	}
	s.Put("late", `"layer":{"name":"l0","from":0.4,"to":0.6}`)
	reply := s.Do("POST", "/v1/experiments/late/start", nil)
	require.Equal(t, 409, reply.Status)
	require.Contains(t, reply.Error.Message, "overlaps e0-")
}

func TestHoldoutReportShowsTheCombinedEffect(t *testing.T) {
	t.Parallel()
	s, client := patient(t)
	s.Launch("held", revenue)
	for _, key := range []string{"first", "second"} {
		s.Launch(key, `"holdout":"held"`)
		s.Act(key, "stop", M{"variant": "treatment"})
	}
	catchUp(t, s, client)
	for i := range 100 {
		unit, spent := fmt.Sprint(i), 10
		for gain, key := range []string{"first", "second"} {
			if i%2 == 0 && client.Assign(t.Context(), key, unit).Variant == "treatment" || i%2 == 1 && s.Assign(key, unit, nil).Variant == "treatment" {
				spent += gain + 1
			}
		}
		client.Track(sdk.Outcome{Name: "purchase", Unit: unit, Value: spent})
	}
	require.NoError(t, client.Flush(t.Context()))
	r := s.Report("held")
	require.Equal(t, []any{100, 10.0, 13.0}, []any{r.Units(), value(r, "revenue", "control"), value(r, "revenue", "treatment")})
}

func TestHistoryAndExplain(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	const rule = `"eligibility":"country in ['US'] and age >= 18"`
	s.Launch("e", rule)
	s.OK("PUT", "/v1/experiments/e", testkit.Definition(t, rule+`,"traffic":0`), nil, "Evenhand-Author", "release-bot")
	var out struct{ History []catalog.Entry }
	s.OK("GET", "/v1/experiments/e/history", nil, &out)
	require.Len(t, out.History, 3)
	require.Equal(t, []string{"create", "start", "release-bot", "[~ traffic: 1 -> 0]"},
		[]string{out.History[0].Action, out.History[1].Action, out.History[2].Author, fmt.Sprint(out.History[2].Changes)})

	var why experiments.Explanation
	s.OK("POST", "/v1/experiments/e/explain", M{"unit": "u", "attributes": M{"country": "US", "age": 17}}, &why)
	require.Len(t, why.Clauses, 1)
	require.Equal(t, []any{"age >= 18", M{"age": 17.0}}, []any{why.Clauses[0].Text, why.Clauses[0].Saw})
	s.OK("POST", "/v1/experiments/e/explain", M{"unit": "u", "attributes": M{"country": "US", "age": 18}}, &why)
	require.Contains(t, why.Why, fmt.Sprint("traffic bucket is ", why.Buckets["traffic"]))
}

func TestApplyAFolder(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, app.ServiceConfig{Access: access.Config{AdminTokens: []string{"secret"}}})
	s.Token = "secret"
	dir := t.TempDir()
	write := func(name, content string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	documented := block(t, "docs/experiments.md", "The definition", "yaml")
	write("a.yaml", documented+"holdout: z\n")
	write("team/z.json", `{"key":"z","variants":[{"key":"out"},{"key":"in"}]}`)
	write(".github/ci.yml", "jobs: {}")
	args := []string{"apply", dir, "--url", s.URL, "--admin-token", "secret", "--author", "ci"}
	require.Equal(t, "z: created (version 1, draft)\nfraud-v2: created (version 1, draft)\n", testkit.MustRun(t, "assign", args...))

	write("a.yaml", strings.Replace(documented, "traffic: 0.2", "traffic: 0.5", 1))
	require.Contains(t, testkit.MustRun(t, "assign", append(args, "--dry-run")...), "  - holdout: \"z\"\n  ~ traffic: 0.2 -> 0.5\n")
	var out struct{ History []catalog.Entry }
	s.OK("GET", "/v1/experiments/fraud-v2/history", nil, &out)
	require.Len(t, out.History, 1)
	require.Equal(t, "ci (admin token 1)", out.History[0].Author)

	write("b.yaml", documented)
	require.Contains(t, testkit.Run(t, "assign", args...).Err, "is also in")
}
