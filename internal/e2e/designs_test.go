package e2e_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
	"github.com/evenhand-ab/evenhand/sdk"
)

const (
	ofFares     = `"metrics":[{"name":"fares","kind":"sum","outcome":"fare"},{"name":"fare","kind":"mean","outcome":"fare"}],"decision":{"primary":"fares","planned_units":40,"min_days":0},`
	byCity      = ofFares + `"design":{"kind":"cluster","by":"city"}`
	byHours     = ofFares + `"design":{"kind":"switchback","by":"city","block":"2h","burn_in":"20m"}`
	interleaved = `"design":{"kind":"interleaving","outcome":"click","window":"1h"},"decision":{"min_days":0}`
)

// staged is a service and an SDK on one clock, which starts at longAgo.
type staged struct {
	*testkit.Service
	sdk   *sdk.Client
	since atomic.Int64
}

func onOneClock(t *testing.T, definitions map[string]string) *staged {
	s := new(staged)
	now := func() time.Time { return longAgo.Add(time.Duration(s.since.Load())) }
	s.Service = testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Now: now}})
	for key, members := range definitions {
		s.Launch(key, members)
	}
	s.sdk = noError[*sdk.Client](t)(sdk.New(t.Context(), s.Base, sdk.WithClock(now)))
	t.Cleanup(func() { _ = s.sdk.Close(t.Context()) })
	return s
}

// at moves the clock, once what the SDK has is in.
func (s *staged) at(since time.Duration) {
	require.NoError(s.T, s.sdk.Flush(s.T.Context()))
	s.since.Store(int64(since))
}

func statuses(r *report.Report) (amiss []string) {
	for _, c := range r.Health {
		if status := scene.StatusOf(c); status != report.OK {
			amiss = append(amiss, fmt.Sprint(c.Check, " ", status, " ", c.Count))
		}
	}
	return amiss
}

func requireInEveryFormat(t *testing.T, r *report.Report, text string) {
	for _, format := range render.Formats() {
		var out bytes.Buffer
		format.Full = true
		require.NoError(t, format.Write(&out, r))
		require.Contains(t, out.String(), text, format.Name)
	}
}

// The calls go to the router itself, since a million round trips would take minutes.
func TestServiceAndSDKAgreeOnEveryDesign(t *testing.T) {
	t.Parallel()
	const some = `,"eligibility":"age >= 18"`
	s, random := onOneClock(t, map[string]string{"c": byCity + some + `,"traffic":0.8`, "s": byHours + some, "i": interleaved + some + `,"traffic":0.8`}), rand.New(rand.NewPCG(1, 1))
	require.NoError(t, s.sdk.Close(t.Context())) // it goes on deciding, and logs nothing
	post := func(path, body string) []byte {
		reply := httptest.NewRecorder()
		s.Router.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "http://localhost"+path, strings.NewReader(body)))
		return reply.Body.Bytes()
	}
	reasons := map[experiments.Reason]int{}
	for range *agreeOn / 1000 {
		s.since.Add(random.Int64N(int64(5 * time.Hour)))
		var asked, want []string
		for call := range 1000 {
			key, unit, age, city := []string{"c", "s", "i"}[call%3], fmt.Sprint(random.Uint64()), 14+random.IntN(40), random.IntN(5000)
			attrs, own := []sdk.Attribute{sdk.Int("age", age), sdk.String("city", fmt.Sprint(city))}, fmt.Sprintf(`"age":%d,"city":%d`, age, city)
			if city < 100 {
				attrs, own = attrs[:1], fmt.Sprintf(`"age":%d`, age)
			}
			question := fmt.Sprintf(`{"experiment":%q,"unit":%q,"log":false,"attributes":{%s}`, key, unit, own)
			if key != "i" {
				d := s.sdk.Assign(t.Context(), key, unit, attrs...)
				asked, want = append(asked, question+"}"), append(want, asJSON(t, d.Decision))
				reasons[d.Reason]++
				continue
			}
			letters := func() []string {
				items := strings.Split("abcdefgh", "")
				random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
				return items[random.IntN(4):]
			}
			r := sdk.Rankings{Request: fmt.Sprint(city), ByVariant: map[string][]string{"control": letters(), "treatment": letters()}, Length: 1 + random.IntN(9)}
			blend := noError[sdk.Blend](t)(s.sdk.Interleave(key, unit, r, attrs...))
			var got struct {
				Items, Teams []string
				Enrolled     bool
				Reason       string
			}
			var teams []string
			for place := range blend.Items {
				teams = append(teams, blend.Team(place))
			}
			require.NoError(t, json.Unmarshal(post("/v1/interleave", fmt.Sprintf(`%s,"request":%s,"length":%d,"rankings":%s}`, question, r.Request, r.Length, asJSON(t, r.ByVariant))), &got))
			require.Equal(t, fmt.Sprint(blend.Items, teams, blend.Enrolled, blend.Reason), fmt.Sprint(got.Items, got.Teams, got.Enrolled, got.Reason))
		}
		require.Equal(t, `{"decisions":[`+strings.Join(want, ",")+"]}\n", string(post("/v1/assignments", `{"requests":[`+strings.Join(asked, ",")+"]}")))
	}
	require.Len(t, reasons, 4)
}

var agreeOn = flag.Int("agree-on", 30_000, "random calls on which the service and the SDK must agree")

// The expected values are worked out by hand from the events, which the comments number.
func TestASwitchbackCountsWhatFallsInEachBlock(t *testing.T) {
	t.Parallel()
	s := onOneClock(t, map[string]string{"e": byHours + `,"model":{"label":{"outcome":"label"}}`})
	visit := func(at time.Duration, unit, city string) sdk.Decision {
		s.at(at)
		return s.sdk.Assign(t.Context(), "e", unit, sdk.String("city", city))
	}
	fare := func(at time.Duration, unit, request string, value float64) {
		s.at(at)
		s.sdk.Track(sdk.Outcome{Name: "fare", Unit: unit, Request: request, Value: value})
	}
	const m, h = time.Minute, time.Hour
	s.sdk.Predicted(visit(10*m, "a", "Oslo"), "early", 0.5)
	fare(15*m, "a", "", 1000)      // in the burn-in
	fare(50*m, "a", "early", 2000) // its request was
	kept := visit(51*m, "a", "Oslo")
	s.sdk.Predicted(kept, "r", 0.5)
	fare(52*m, "a", "", 1) // Oslo 1
	visit(53*m, "a", "Rome")
	fare(54*m, "a", "", 2) // Rome 1
	visit(55*m, "a", "Oslo")
	fare(56*m, "a", "", 4)     // Oslo 1, since its return is logged within the hour
	fare(2*h+5*m, "a", "r", 8) // Oslo 1, by its request
	fare(3*h, "a", "", 16)     // Oslo 2, where nobody was exposed
	s.sdk.Predicted(kept, "stale", 0.5)
	visit(4*h+30*m, "b", "Rome")
	fare(5*h, "b", "", 4000) // a pause cuts into block 3
	s.Act("e", "pause", nil)
	s.at(5*h + m)
	s.Act("e", "start", nil)
	fare(7*h, "b", "unlogged", 32) // Rome 4
	fare(9*h, "b", "", 8000)       // block 5 has not ended
	s.at(9*h + m)

	r := s.Report("e")
	totals, blocks := map[string]float64{}, map[string]float64{}
	for _, region := range r.Design.Schedule.Regions {
		require.Len(t, region.Variants, 4)
		for block, total := range map[string][]float64{"Oslo": {13, 16, -1, 0}, "Rome": {2, 0, -1, 32}}[region.Key] {
			if total < 0 {
				require.Equal(t, report.Uncounted, region.Variants[block])
				continue
			}
			s.since.Store(int64(time.Duration(block) * 2 * h))
			var d experiments.Decision
			s.OK(http.MethodPost, "/v1/experiments/e/explain", M{"unit": "x", "attributes": M{"city": region.Key}}, &d)
			require.Equal(t, d.Variant, r.Variants[region.Variants[block]].Key)
			totals[d.Variant], blocks[d.Variant] = totals[d.Variant]+total, blocks[d.Variant]+1
		}
	}
	for _, v := range r.Variants {
		require.Equal(t, []any{int(blocks[v.Key]), totals[v.Key] / blocks[v.Key]}, []any{v.Clusters, value(r, "fares", v.Key)})
	}
	require.Equal(t, 1, r.Variants[0].Predictions+r.Variants[1].Predictions)
	require.Equal(t, []string{"kept_decisions fail 1", "config_changed noted 1", "unmatched_requests noted 1"},
		statuses(r))
	requireInEveryFormat(t, r, "Rome")
	require.Contains(t, s.Do("GET", "/experiments/e/schedule", nil).Body, "The variants of Oslo")
}

func TestClustersLiveAndFromAFileAgree(t *testing.T) {
	t.Parallel()
	s := onOneClock(t, map[string]string{"e": strings.Replace(byCity, `"outcome":"fare"`, `"outcome":"fare","cuped":"1d"`, 1)})
	random, file := rand.New(rand.NewPCG(1, 1)), "city,user,variant,fares,before\n"
	s.at(time.Hour)
	for city := range 40 {
		usual := float64(10 + random.IntN(20))
		for user := range 5 + random.IntN(30) {
			unit := fmt.Sprint(city, "-", user)
			d := s.sdk.Assign(t.Context(), "e", unit, sdk.Int("city", city))
			paid := usual + float64(random.IntN(3)+3*strings.Count(d.Variant, "treatment"))
			s.sdk.Track(sdk.Outcome{Name: "fare", Unit: unit, Value: paid})
			s.sdk.Track(sdk.Outcome{Name: "fare", Unit: unit, Value: usual, Time: longAgo.Add(-time.Hour)})
			// Its city had the variant by then, so this is no history.
			s.sdk.Track(sdk.Outcome{Name: "fare", Unit: unit, Value: 5 * paid, Time: longAgo.Add(time.Minute)})
			file += fmt.Sprintf("%d,%s,%s,%g,%g\n", city, unit, d.Variant, paid, usual)
		}
	}
	require.False(t, s.sdk.Assign(t.Context(), "e", "nowhere").Enrolled)
	s.at(2 * time.Hour)
	live := s.Report("e")
	require.Equal(t, []any{report.Ship, []string(nil), 40}, []any{live.Verdict.Decision, statuses(live), len(live.Design.Clusters)})
	require.InDelta(t, 3, float64(live.Metric("fares").Comparisons["treatment"].Diff), 0.2)
	requireInEveryFormat(t, live, "39")

	path := testkit.File(t, "cities.csv", file)
	compare := func(flags string) *report.Report {
		return compareFile(t, path, "--variant variant "+flags)
	}
	figures := func(m *report.Metric) []any {
		c := m.Comparisons["treatment"]
		return []any{m.Values, c.Diff, c.CI, c.LiftCI, c.Unadjusted.CI}
	}
	testkit.RequireClose(t, figures(live.Metric("fares")), figures(compare("--design cluster --unit city --metric fares/rows --covariate before").Metric("fares/rows")), 1e-9, nil)
	require.Contains(t, compare("--unit city --metric fares").Notes[0], "give --design cluster")
	require.Contains(t, compare("--unit user --metric fares").Check("shared_variant").Message, "--design cluster --unit city")

	// The commands have the real clock, and would wait in vain for a node on the test's clock to catch up with it.
	s.Stop()
	exported := filepath.Join(t.TempDir(), "units.csv")
	s.Analyzer("export", "e", "--rows", "units", "--out", exported)
	path = exported
	for variant, v := range compare("--design cluster --unit cluster --metric fares/rows").Metric("fares/rows").Values {
		v.Adjusted = live.Metric("fares").Values[variant].Adjusted
		testkit.RequireClose(t, live.Metric("fares").Values[variant], v, 1e-9, nil)
	}
	require.Contains(t, s.Analyzer("power", "e"), "clusters")
	s.Service = testkit.Start(t, app.ServiceConfig{Storage: s.Storage})

	other := M{"control": "treatment", "treatment": "control"}
	exposure := func(unit, city string, variant any) M {
		return M{"type": "exposure", "experiment": "e", "unit": unit, "variant": variant, "cluster": city}
	}
	first, moved := live.Design.Clusters[0], []M{}
	for user := range 20 {
		moved = append(moved, exposure(fmt.Sprint(first.Key, "-", user), "elsewhere", other[first.Variant]), exposure(fmt.Sprint("stray", user), first.Key, other[first.Variant]))
	}
	s.Send(moved...)
	s.at(3 * time.Hour)
	require.Equal(t, []string{"mixed_clusters fail 20", "moved_units noted 20"}, statuses(s.Report("e")))
	require.Equal(t, "cluster", s.Do("POST", "/v1/events", exposure("u", "", "control")).Error.Field)
}

func TestImportedExposuresFindTheirCluster(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Launch("e", byHours, longAgo)
	load := func(header string) string {
		rows := "unit,variant,time," + header + "\n"
		for block := range 24 {
			rows += fmt.Sprintf("u%d,%s,%s,Oslo\n", block, []string{"control", "treatment"}[block/3%2], longAgo.Add(time.Duration(block)*2*time.Hour).Format(time.RFC3339))
		}
		file := testkit.File(t, "e.csv", rows)
		return testkit.Run(t, "analyzer", s.Command("import", file, "--type", "exposure", "--experiment", "e")...).Err
	}
	require.Contains(t, load("town"), "--column cluster=HEADER")
	load("city")
	r := s.Report("e", "2025-03-03")
	require.Equal(t, []int{0, 0, 0, 1, 1, 1}, r.Design.Schedule.Regions[0].Variants[:6])
	require.Contains(t, r.Check("schedule").Message, "12 blocks with no exposure are left out")
}

// The expected credit is counted here, from the teams that each blend gave.
func TestInterleavingCreditsEachItemOnce(t *testing.T) {
	t.Parallel()
	s, credit := onOneClock(t, map[string]string{"e": interleaved}), map[string]float64{}
	lists := map[string][]string{"control": {"same", "c1", "c2", "t1"}, "treatment": {"same", "t1", "t2", "c1"}}
	click := func(unit, request, item string) {
		s.sdk.Track(sdk.Outcome{Name: "click", Unit: unit, Request: request, Item: item})
	}
	for i := range 400 {
		unit, request := fmt.Sprint("u", i/2), fmt.Sprint("r", i)
		blend := noError[sdk.Blend](t)(s.sdk.Interleave("e", unit, sdk.Rankings{Request: request, ByVariant: lists}))
		if i%2 == 0 { // a retry, over HTTP
			s.OK(http.MethodPost, "/v1/interleave", M{"experiment": "e", "unit": unit, "request": request, "rankings": lists}, nil)
		}
		item := []string{"c1", "c1", "c1", "t1", "same"}[i%5]
		click(unit, request, item)
		click("", request, item)
		credit[blend.Team(slices.Index(blend.Items, item))]++
	}
	s.at(30 * time.Minute)
	early := s.Report("e")
	require.Equal(t, []any{report.Continue, 400}, []any{early.Verdict.Decision, early.Design.Draft.Pending})
	s.at(2 * time.Hour)
	click("u0", "r0", "t1") // past the window
	s.at(3 * time.Hour)
	r := s.Report("e")
	require.Equal(t, map[string]float64{"control": 240, "treatment": 80}, r.Design.Draft.Credit)
	require.Equal(t, (credit["treatment"]-credit["control"])/(credit["treatment"]+credit["control"]), value(r, "preference", "treatment"))
	require.Equal(t, []any{report.Prefer, "control", 200, []string(nil), []string(nil)}, []any{r.Verdict.Decision, r.Verdict.Variant, r.Units(), statuses(r), r.Harmful()})
	require.Contains(t, r.Verdict.Reason, "confirm it with an A/B test")
	requireInEveryFormat(t, r, "prefer")

	s.Send(M{"type": "prediction", "experiment": "e", "unit": "u0", "variant": "control", "request": "r0", "items": []string{}, "fallback": true})
	s.at(4 * time.Hour)
	r = s.Report("e")
	require.Equal(t, []any{239.0, 1, []string(nil)}, []any{r.Design.Draft.Credit["control"], r.Design.Draft.Fallbacks, statuses(r)}, "a blend that was never shown earns nothing")

	for i := range 100 { // lists are lost when the treatment goes first
		s.Send(M{"type": "prediction", "experiment": "e", "unit": "u1", "variant": "control", "request": i, "items": []string{"a", "b"}, "teams": []any{nil, "control"}},
			M{"type": "outcome", "name": "click", "unit": "u1", "request": i, "item": "b", "value": -1})
	}
	s.at(5 * time.Hour)
	require.Equal(t, []string{"sample_ratio fail 0", "uncredited_outcomes fail 100"}, statuses(s.Report("e")))
	for body, want := range map[string]string{
		`"rankings":{"control":["a","a"],"treatment":[]}`: `lists "a" twice`, `"rankings":{"control":[""],"treatment":[]}`: "cannot be empty",
		`"rankings":[]`: "must be an object", `"length":0`: "length", `"ranking":{}`: "not a known field", `"rankings":null`: "rankings.control: is required",
	} {
		require.Contains(t, s.Do("POST", "/v1/interleave", `{"experiment":"e","unit":"u","request":"r",`+body+`}`).Error.Message, want)
	}
}

func TestAStrayRegionClearsNoAbsoluteMargin(t *testing.T) {
	t.Parallel()
	s := onOneClock(t, map[string]string{"e": `"design":{"kind":"switchback","by":"city","block":"2h"},"metrics":[{"name":"cancels","kind":"count","outcome":"cancel","better":"lower"}],
		"decision":{"primary":"cancels","guardrails":[{"metric":"cancels","absolute_margin":50}],"planned_units":48}`})
	for block := range 48 {
		s.at(time.Duration(block)*2*time.Hour + time.Hour)
		for unit := range 5 + block%3 {
			s.sdk.Assign(t.Context(), "e", fmt.Sprint(unit), sdk.String("city", "Oslo"))
			s.sdk.Track(sdk.Outcome{Name: "cancel", Unit: fmt.Sprint(unit)})
		}
		require.NoError(t, s.sdk.Flush(t.Context()))
	}
	guard := func() []any {
		s.at(97 * time.Hour)
		r := s.Report("e")
		return []any{r.Metric("cancels").Comparisons["treatment"].Guardrail.State, r.Check("thin_regions").Status}
	}
	require.Equal(t, []any{report.Holds, report.OK}, guard())
	s.Send(M{"type": "exposure", "experiment": "e", "unit": "qa", "variant": "control", "cluster": "test", "time": s.Now().Add(-50 * time.Hour)})
	require.Equal(t, []any{report.Open, report.Warn}, guard())
}
