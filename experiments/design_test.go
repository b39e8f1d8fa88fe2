package experiments_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/experiments"
)

const (
	planned     = `"decision":{"planned_units":40},`
	byCity      = planned + `"design":{"kind":"cluster","by":"city"}`
	byHours     = planned + `"design":{"kind":"switchback","by":"city","block":"2h","burn_in":"20m"}`
	interleaved = `"design":{"kind":"interleaving","outcome":"click"}`
)

func city(name string) []eligibility.Attribute {
	return []eligibility.Attribute{eligibility.String("city", name)}
}

func deciderAt(t testing.TB, fields string, at time.Time) *experiments.Decider {
	d, err := experiments.Compile(experiments.Snapshot{Experiments: []experiments.Entry{running(t, fields).Entry()}}, func() time.Time { return at })
	require.NoError(t, err)
	return d
}

func rankings(request string, control, treatment []string, length int) experiments.Rankings {
	return experiments.Rankings{Request: request, ByVariant: map[string][]string{"control": control, "treatment": treatment}, Length: length}
}

func teamsOf(b experiments.Blend) []string {
	teams := make([]string, len(b.Items))
	for place := range teams {
		teams[place] = b.Team(place)
	}
	return teams
}

// The vectors are from tools/design_reference.py.
func TestPinnedDraws(t *testing.T) {
	var pinned struct {
		Clusters, Blocks []struct {
			Cluster       string
			Block, Bucket int
		}
		Blends []struct {
			Unit, Request                    string
			Control, Treatment, Items, Teams []string
			Length                           int
		}
	}
	text, err := os.ReadFile("testdata/designs.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &pinned))
	for _, v := range slices.Concat(pinned.Clusters, pinned.Blocks) {
		fields, start := byCity, noon
		if v.Block > 0 {
			fields, start = byHours, noon.Add(time.Duration(v.Block-1)*2*time.Hour)
		}
		if v.Cluster == "" {
			fields = strings.Replace(fields, `"by":"city",`, "", 1)
		}
		for _, at := range []time.Time{start, start.Add(2*time.Hour - 1)} {
			e := deciderAt(t, fields, at).Explain("fraud-v2", fmt.Sprint(at), city(v.Cluster), "")
			require.Equal(t, []any{v.Bucket, v.Block, v.Bucket >= 500_000, true}, []any{e.Buckets["variant"], e.Block, e.Variant == "treatment", e.Enrolled}, v)
		}
	}
	require.Len(t, pinned.Blends, 30)
	for _, v := range pinned.Blends {
		b, err := deciderAt(t, interleaved, noon).Interleave("fraud-v2", v.Unit, rankings(v.Request, v.Control, v.Treatment, v.Length), nil)
		require.NoError(t, err)
		require.Equal(t, [][]string{v.Items, v.Teams}, [][]string{b.Items, teamsOf(b)}, v)
	}
}

func TestAUnitNeedsItsCluster(t *testing.T) {
	for _, fields := range []string{byCity, byHours} {
		d := deciderAt(t, fields, noon)
		for _, attrs := range [][]eligibility.Attribute{nil, city(""), city(strings.Repeat("x", 257)), {eligibility.String("town", "Paris")}} {
			e := d.Explain("fraud-v2", "u", attrs, "")
			require.Equal(t, []any{experiments.NoCluster, false, "control"}, []any{e.Reason, e.Enrolled, e.Variant})
			require.Contains(t, e.Why, "the attribute city, which the unit lacks")
		}
		number := []eligibility.Attribute{eligibility.Float("city", 42)}
		require.Equal(t, d.Explain("fraud-v2", "a", city("42"), "").Buckets, d.Explain("fraud-v2", "b", number, "").Buckets)
		require.Zero(t, testing.AllocsPerRun(100, func() {
			d.Decide("fraud-v2", "u", number, "")
			d.Decide("fraud-v2", "u", []eligibility.Attribute{eligibility.String("city", "Paris"), eligibility.Strings("groups", []string{"a"})}, "")
		}))
	}
	rolledOut := compile(t, must(running(t, byCity).Stop("treatment", noon))).Decide("fraud-v2", "u", nil, "")
	require.Equal(t, "treatment", rolledOut.Variant)
}

func TestTrafficTakesWholeClustersAndBlocksNeverAlternate(t *testing.T) {
	half, enrolled, switches, last := deciderAt(t, byCity+`,"traffic":0.5`, noon), 0, 0, ""
	at := noon
	blocks, err := experiments.Compile(experiments.Snapshot{Experiments: []experiments.Entry{running(t, byHours).Entry()}}, func() time.Time { return at })
	require.NoError(t, err)
	for i := range 10_000 {
		a, b := half.Decide("fraud-v2", "a", city(fmt.Sprint(i)), ""), half.Decide("fraud-v2", "b", city(fmt.Sprint(i)), "")
		require.Equal(t, a, b)
		if a.Enrolled {
			enrolled++
		}
		if variant := blocks.Decide("fraud-v2", "a", city("Paris"), "").Variant; variant != last {
			switches, last = switches+1, variant
		}
		at = at.Add(2 * time.Hour)
	}
	require.InDelta(t, 5000, enrolled, 200) // four standard errors of a fair coin
	require.InDelta(t, 5000, switches, 200)
}

func TestABlendKeepsEachRankersOrder(t *testing.T) {
	d, random := deciderAt(t, interleaved, noon), rand.New(rand.NewPCG(1, 1))
	for run := range 300 {
		lists, pool := map[string][]string{}, 1+random.IntN([]int{20, 1000}[run%2])
		for _, variant := range []string{"control", "treatment"} {
			lists[variant] = []string{}
			for _, item := range random.Perm(pool)[random.IntN(pool):] {
				lists[variant] = append(lists[variant], strings.Repeat("0", item%20)+fmt.Sprint(item))
			}
		}
		b, err := d.Interleave("fraud-v2", "u", experiments.Rankings{Request: fmt.Sprint(run), ByVariant: lists}, nil)
		require.NoError(t, err)
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(b.Items))), max(len(lists["control"]), len(lists["treatment"])))
		picks, placed := map[string]int{}, map[string]bool{}
		for i, team := range teamsOf(b) {
			if picks[team]++; team != "" {
				require.Equal(t, lists[team][slices.IndexFunc(lists[team], func(item string) bool { return !placed[item] })], b.Items[i])
			}
			placed[b.Items[i]] = true
		}
		require.InDelta(t, picks["control"], picks["treatment"], 1)
	}
}

func TestAUnitOutsideAnInterleavingGetsOneList(t *testing.T) {
	a, b := []string{"a", "b", "c"}, []string{"c", "b"}
	for want, d := range map[string]*experiments.Decider{
		"outside_traffic [a b]": deciderAt(t, interleaved+`,"traffic":0`, noon), "override [c b]": deciderAt(t, interleaved+`,"overrides":{"u":"treatment"}`, noon),
		"rollout [c b]": compile(t, must(running(t, interleaved).Stop("treatment", noon))), "not_running [a b]": compile(t, must(running(t, interleaved).Pause(noon))),
	} {
		blend, err := d.Interleave("fraud-v2", "u", rankings("r", a, b, 2), nil)
		require.NoError(t, err)
		require.Equal(t, []any{want, false, []string{"", ""}}, []any{fmt.Sprint(blend.Reason, " ", blend.Items), blend.Enrolled, teamsOf(blend)})
	}
	d := deciderAt(t, interleaved, noon)
	decision := d.Decide("fraud-v2", "u", nil, "")
	require.Equal(t, []any{experiments.Interleaved, false}, []any{decision.Reason, decision.Enrolled})
	for want, r := range map[string]experiments.Rankings{
		`rankings.treatment: lists "c" twice`: rankings("r", a, []string{"c", "d", "c"}, 0), `lists "d" twice`: rankings("r", a, []string{"d", "d"}, 0),
		"request: must be": rankings("", a, b, 0), "length": rankings("r", a, b, -1), "more than 1000": rankings("r", a, make([]string, 1001), 0),
		"rankings.treatment: is required": {Request: "r", ByVariant: map[string][]string{"control": a}},
		"only the two variants":           {Request: "r", ByVariant: map[string][]string{"control": a, "treatment": b, "other": b}},
	} {
		blend, err := d.Interleave("fraud-v2", "u", r, nil)
		require.ErrorContains(t, err, want)
		require.Equal(t, []any{a, false}, []any{blend.Items, blend.Enrolled})
	}
	_, err := deciderAt(t, byCity, noon).Interleave("fraud-v2", "u", rankings("r", a, b, 0), city("x"))
	require.ErrorContains(t, err, "does not interleave")
}

func TestWhatADesignCannotBeAnalysedWithIsRefused(t *testing.T) {
	const three, sum = `,"variants":[{"key":"a"},{"key":"b"},{"key":"c"}]`, `,"metrics":[{"name":"m","kind":"sum","outcome":"o"`
	for fields, field := range map[string]string{
		`"design":{"kind":"geo"}`: "design.kind", planned + `"design":{"kind":"cluster"}`: "design.by", planned + `"design":{"kind":"cluster","by":"unit"}`: "design.by",
		`"design":{"kind":"cluster","by":"city"}`: "decision.planned_units", `"design":{"kind":"switchback","block":"1h"}`: "decision.planned_units",
		planned + `"design":{"kind":"cluster","by":"c","block":"1h"}`: "design.block", planned + `"design":{"kind":"switchback"}`: "design.block",
		planned + `"design":{"kind":"switchback","block":"1h","burn_in":"31m"}`: "design.burn_in", `"design":{"kind":"interleaving"}`: "design.outcome",
		byCity + `,"sticky":true`: "sticky", byCity + `,"allocation":"thompson"`: "allocation", byCity + `,"tuning":{"space":{}}`: "tuning", byCity + `,"holdout":"h"`: "holdout",
		byHours + `,"layer":{"name":"l","to":1}`: "layer", byCity + three + `,"auto_pause":true`: "auto_pause", byCity + `,"decision":{"max_treatments":2}`: "decision.max_treatments",
		byHours + `,"traffic":0.5`: "traffic", byHours + sum + `,"cuped":"1d"}]`: "metrics[0].cuped", byHours + sum + `,"cap":0.9}]`: "metrics[0].cap",
		byHours + sum + `,"given":"g"}]`: "metrics[0].given", byHours + sum + `,"after":"1d"}]`: "metrics[0].after", byHours + sum + `,"kind":"conversion"}]`: "metrics[0].kind",
		byHours + `,"model":{"label":{"outcome":"l","by":"unit"}}`:                                            "model.label.by",
		byCity + sum + `},{"name":"r","kind":"ratio","numerator":"m","denominator":"requests","cuped":"1d"}]`: "metrics[1].cuped",
		interleaved + three: "variants", interleaved + sum + `}]`: "metrics", interleaved + `,"model":{}`: "model", interleaved + `,"auto_pause":true`: "auto_pause",
		interleaved + `,"decision":{"guardrails":[{"metric":"preference","margin":0}]}`: "decision.guardrails", interleaved + `,"decision":{"primary":"auc"}`: "decision.primary",
		interleaved + `,"variants":[{"key":"a"},{"key":"b","weight":2}]`: "variants[1].weight",
	} {
		_, err := experiments.New(define(t, fields))
		require.ErrorContains(t, err, field+": ", fields)
	}
	e, later := running(t, byHours), noon.Add(time.Hour)
	_, _, err := e.Reweight(experiments.Reweighting{Weights: map[string]float64{"treatment": 2}}, later)
	require.ErrorContains(t, err, "fixed for the phase")
	for _, moved := range []string{byCity, strings.Replace(byHours, "2h", "3h", 1), planned + `"design":null`} {
		_, err = e.Edit(define(t, moved), later)
		require.ErrorContains(t, err, "design: cannot change")
	}
	require.Equal(t, "design", must(e.Edit(define(t, strings.Replace(byHours, "20m", "30m", 1)), later)).Phases[0].PlanChanges[0].Field)
	require.ErrorContains(t, must(experiments.New(define(t, `"key":"held","holdout":"fraud-v2"`))).FitsWith([]experiments.Experiment{e}), "has a design")
}
