package e2e_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/client/feature"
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

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomEdit(random *rand.Rand, d M, key string) M {
	switch random.IntN(7) {
	case 0:
		d["traffic"] = oneOf(random, 0, 0.3, 0.7, 1)
	case 1:
		d["eligibility"] = oneOf(random, "", `age >= 18`, `country not in ["US"]`, `not (age < 30) or has(country)`)
	case 2:
		d["overrides"] = M{fmt.Sprint(random.IntN(12)): oneOf(random, "a", "b")}
	case 3:
		d["sticky"] = random.IntN(2) == 0
	case 4:
		variants := []M{{"key": "a", "weight": oneOf(random, 1, 1, 2.5)}, {"key": "b", "payload": oneOf[any](random, nil, 7, M{"x": true})}, {"key": "c"}}
		d["variants"] = variants[:2+random.IntN(2)]
	case 5:
		d["layer"] = M{"name": key, "from": oneOf(random, 0, 0.2), "to": oneOf(random, 0.8, 1)}
	case 6:
		d["holdout"] = "held"
	}
	return d
}

func TestEveryPathAgreesAndNoEditMovesAUnit(t *testing.T) {
	t.Parallel()
	s, client := patient(t)
	random := rand.New(rand.NewPCG(5, 5))
	s.Launch("held", `"traffic":0.5`)
	enrolledIn, reasons := map[string]string{}, map[experiments.Reason]bool{}
	for round := range 30 {
		for n := range 6 {
			key, definition := fmt.Sprint("e", n), M{"variants": []M{{"key": "a"}, {"key": "b"}}}
			if round > 0 {
				s.OK("GET", "/v1/experiments/"+key, nil, &definition)
			}
			path, action := "/v1/experiments/"+key, oneOf(random, "", "", "", "start", "start", "restart", "pause", "stop")
			replies := []testkit.Reply{s.Do("PUT", path, randomEdit(random, definition, key))}
			if body := map[string]M{"restart": randomEdit(random, M{}, key), "stop": {"variant": oneOf(random, "", "b")}}; action != "" {
				replies = append(replies, s.Do("POST", path+"/"+action, body[action]))
			}
			for _, reply := range replies {
				require.Contains(t, []int{200, 201, 409}, reply.Status, reply.Body)
			}
		}
		catchUp(t, s, client)
		for i := range 6 * 12 {
			key, unit, age := fmt.Sprint("e", i%6), fmt.Sprint(i/6), 10+random.IntN(40)
			attributes, attrs := M{"age": age}, []sdk.Attribute{sdk.Int("age", age)}
			if country := oneOf(random, "", "US", "DE"); country != "" {
				attributes["country"], attrs = country, append(attrs, sdk.String("country", country))
			}
			s.Assign(key, unit, attributes) // a sticky unit's first answer has a reason of its own
			d, local := s.Assign(key, unit, attributes), client.Assign(t.Context(), key, unit, attrs...)
			want, _ := json.Marshal(d)
			got, _ := json.Marshal(local.Decision)
			require.JSONEq(t, string(want), string(got))

			var flag feature.Flag
			attributes["targetingKey"] = unit
			s.OK("POST", "/ofrep/v1/evaluate/flags/"+key, M{"context": attributes}, &flag)
			require.Equal(t, []any{d.Variant, string(d.Reason)}, []any{flag.Variant, flag.Metadata["reason"]})

			reasons[d.Reason] = true
			if id := fmt.Sprint(key, "/", d.Phase, "/", unit); d.Enrolled {
				require.Contains(t, []string{"", d.Variant}, enrolledIn[id], id)
				enrolledIn[id] = d.Variant
			}
		}
	}
	require.Len(t, reasons, 9, "the run must meet every reason: %v", reasons)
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
