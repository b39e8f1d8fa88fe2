package merge

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
)

const usual = `{key: e, traffic: 0.1, variants: [{key: a}, {key: b, payload: {x: 1, y: 1}}, {key: c}], decision: {max_treatments: 4},
	metrics: [{name: m, kind: sum, outcome: o}, {name: n, kind: count, outcome: o}]}`

// with returns the usual definition with pieces of its text replaced, which are given as old>new, with bars between.
func with(t *testing.T, edits string) experiments.Definition {
	text := usual
	for edit := range strings.SplitSeq(edits, "|") {
		old, replacement, _ := strings.Cut(edit, ">")
		require.Contains(t, text, old)
		text = strings.Replace(text, old, replacement, 1)
	}
	documents, err := strict.Documents([]byte(text))
	require.NoError(t, err)
	d, err := strict.Definition(documents[0])
	require.NoError(t, err)
	return d
}

func paths(fields []Field) (all string) {
	for _, f := range fields {
		all += f.Path + " "
	}
	return strings.TrimSpace(all)
}

func TestEachSideKeepsWhatItChanged(t *testing.T) {
	const ramp, third = "0.1>0.5", "outcome: o}]>outcome: o}, {name: p, kind: sum, outcome: p}]"
	for _, c := range []struct{ edited, live, merged, conflicts, kept string }{
		{"", ramp, ramp, "", "traffic"},
		{"key: e>key: e, owner: x", ramp, "key: e>key: e, owner: x|" + ramp, "", "traffic"},
		{ramp, ramp, ramp, "", ""},
		{"0.1>0.2", ramp, "0.1>0.2", "traffic", ""},
		{"traffic: 0.1,>", "", "0.1>1", "", ""},
		{"key: e>key: e, timezone: UTC", "key: e>key: e, timezone: Asia/Tokyo", "key: e>key: e, timezone: Asia/Tokyo", "", "timezone"},
		{"x: 1>x: 2", "y: 1>y: 2", "x: 1>x: 2", "variants[b].payload", ""},
		{"{name: m, kind: sum, outcome: o},>", "count>count, window: 1d", "{name: m, kind: sum, outcome: o},>|count>count, window: 1d", "", "metrics[n].window"},
		{"{name: m, kind: sum, outcome: o},>", "sum>sum, window: 1d", "{name: m, kind: sum, outcome: o},>", "metrics[m]", ""},
		{"sum>sum, cap: 0.9", third, "sum>sum, cap: 0.9|" + third, "", "metrics[p]"},
		{"key: e>key: e, overrides: {u: a}", "key: e>key: e, overrides: {v: b}", "key: e>key: e, overrides: {u: a, v: b}", "", "overrides.v"},
		{"key: e>key: e, tags: [x]", "key: e>key: e, tags: [z]", "key: e>key: e, tags: [x]", "tags", ""},
	} {
		r, err := Definitions(with(t, ""), with(t, c.edited), with(t, c.live), Edit)
		require.NoError(t, err)
		require.JSONEq(t, string(must(json.Marshal(treeOf(WithDefaults(with(t, c.merged)))))), string(must(json.Marshal(r.Definition))), c)
		require.Equal(t, []string{c.conflicts, c.kept}, []string{paths(r.Conflicts), paths(r.Kept)}, c)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestChangedWeightsBecomeAReweight(t *testing.T) {
	type W = map[string]float64
	const heavier, added = "{key: c}>{key: c, weight: 2}", "{key: c}>{key: c}, {key: d}"
	now := time.Now()
	for _, c := range []struct {
		edited          string
		live, want      W
		conflicts, kept string
	}{
		{"", nil, W{"a": 1, "b": 1, "c": 1}, "", ""},
		{"", W{"a": 8}, W{"a": 8, "b": 1, "c": 1}, "", "weights"},
		{heavier, nil, W{"a": 1, "b": 1, "c": 2}, "", ""},
		{heavier, W{"a": 25, "b": 25, "c": 50}, W{"a": 25, "b": 25, "c": 50}, "", ""},
		{heavier, W{"a": 8}, W{"a": 1, "b": 1, "c": 2}, "weights", ""},
		{heavier, W{"b": 0}, W{"a": 1, "b": 0, "c": 2}, "", ""},
		{"{key: c}>{key: c, weight: 0}", nil, W{"a": 1, "b": 1, "c": 0}, "", ""},
		{", {key: c}>", W{"c": 0}, W{"a": 1, "b": 1, "c": 0}, "", ""},
		{added, nil, W{"a": 1, "b": 1, "c": 1, "d": 1}, "", ""},
		{added, W{"a": 50, "b": 30, "c": 10}, W{"a": 50, "b": 30, "c": 10, "d": 30}, "", "weights"},
	} {
		e := must(must(experiments.New(with(t, ""))).Start(now, now))
		reweight := func(r experiments.Reweighting) {
			var err error
			e, _, err = e.Reweight(r, now)
			require.NoError(t, err, c)
		}
		if c.live != nil {
			reweight(experiments.Reweighting{Weights: c.live})
		}
		r := must(Onto(e, with(t, ""), with(t, c.edited), Edit))
		if r.Reweighting != nil {
			reweight(*r.Reweighting)
		}
		require.Equal(t, e, must(e.Edit(r.Definition, now)), c)
		require.InDeltaMapValues(t, c.want, e.Weights(), 1e-9, c)
		require.Equal(t, []string{c.conflicts, c.kept}, []string{paths(r.Conflicts), paths(r.Kept)}, c)

		again := must(Onto(e, with(t, c.edited), with(t, c.edited), Edit))
		require.Nil(t, again.Reweighting, c)
		require.Equal(t, e, must(e.Edit(again.Definition, now)), "applying it again changes nothing: %v", c)
	}
}

func TestADirectionThatAnEarlierReleaseWroteOutIsNobodysChange(t *testing.T) {
	file := experiments.Definition{
		Key: "e", Variants: []experiments.Variant{{Key: "a"}, {Key: "b"}},
		Metrics: []experiments.Metric{{Name: "revenue", Kind: experiments.Sum, Outcome: "purchase"}},
	}
	stored, err := experiments.New(file)
	require.NoError(t, err)
	stored.Metrics[0].Better = experiments.Higher

	r, err := Onto(stored, file, file, Edit)
	require.NoError(t, err)
	require.Empty(t, r.Kept)
	require.Equal(t, stored.Metrics, r.Definition.Metrics)
}

func TestAShortFieldKeepsTheDifferenceAtTheEndOfALongValue(t *testing.T) {
	start := strings.Repeat("é == 1 and ", 100)
	f := Field{Edited: start + "age >= 18)", Live: start + "age >= 180)"}
	require.Equal(t, Parts{start + "age >= ", "18", "180", ")"}, f.Apart())
	require.Regexp(t, `^….{60}18\)$`, f.Short().Edited)
}
