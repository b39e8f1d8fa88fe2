package experiments_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/metrics"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// define reads fields over a definition with the key fraud-v2 and two variants.
func define(t testing.TB, fields string) (d experiments.Definition) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(`{"key":"fraud-v2","variants":[{"key":"control"},{"key":"treatment"}]}`), &d))
	require.NoError(t, json.Unmarshal([]byte("{"+fields+"}"), &d))
	return d
}

func must(e experiments.Experiment, err error) experiments.Experiment {
	if err != nil {
		panic(err)
	}
	return e
}

func running(t testing.TB, fields string) experiments.Experiment {
	return must(must(experiments.New(define(t, fields))).Start(noon, noon))
}

func compile(t testing.TB, all ...experiments.Experiment) *experiments.Decider {
	t.Helper()
	var snapshot experiments.Snapshot
	for _, e := range all {
		snapshot.Experiments = append(snapshot.Experiments, e.Entry())
	}
	d, err := experiments.Compile(snapshot, func() time.Time { return noon })
	require.NoError(t, err)
	return d
}

func ExampleDecider_Decide() {
	e, _ := experiments.New(experiments.Definition{
		Key: "fraud-v2", Variants: []experiments.Variant{{Key: "control"}, {Key: "treatment"}}, Eligibility: "age >= 18",
	})
	e, _ = e.Start(time.Time{}, time.Now())
	decider, _ := experiments.Compile(experiments.Snapshot{Experiments: []experiments.Entry{e.Entry()}}, time.Now)
	d := decider.Decide("fraud-v2", "user-42", []eligibility.Attribute{eligibility.Int("age", 31)}, "")
	fmt.Println(d.Variant, d.Reason)
	// Output: treatment assigned
}

// By the bucketing vectors, user-42 has variant bucket 645720, traffic bucket 219567 and layer bucket 519226.
func TestReasons(t *testing.T) {
	const override, adults = `"overrides":{"user-42":"treatment"}`, `"eligibility":"age >= 18"`
	holdout := func(controlWeight string) experiments.Experiment {
		return running(t, `"key":"held","variants":[{"key":"out","weight":`+controlWeight+`},{"key":"in"}]`)
	}
	for name, c := range map[string]struct {
		e, other        experiments.Experiment
		sticky, variant string
		reason          experiments.Reason
	}{
		"assigned":            {e: running(t, ``), variant: "treatment", reason: "assigned"},
		"range ends before":   {e: running(t, `"variants":[{"key":"a","weight":645720},{"key":"b","weight":354280}]`), variant: "b", reason: "assigned"},
		"range ends after":    {e: running(t, `"variants":[{"key":"a","weight":645721},{"key":"b","weight":354279}]`), variant: "a", reason: "assigned"},
		"traffic just out":    {e: running(t, `"traffic":0.219567`), variant: "control", reason: "outside_traffic"},
		"traffic just in":     {e: running(t, `"traffic":0.219568`), variant: "treatment", reason: "assigned"},
		"layer just out":      {e: running(t, `"layer":{"name":"checkout","to":0.519226},"traffic":0`), variant: "control", reason: "outside_layer"},
		"layer just in":       {e: running(t, `"layer":{"name":"checkout","from":0.519226,"to":1}`), variant: "treatment", reason: "assigned"},
		"ineligible":          {e: running(t, adults), variant: "control", reason: "ineligible"},
		"draft":               {e: must(experiments.New(define(t, ``))), variant: "control", reason: "not_running"},
		"override in a draft": {e: must(experiments.New(define(t, override+","+adults))), variant: "treatment", reason: "override"},
		"paused":              {e: must(running(t, `"sticky":true`).Pause(noon)), sticky: "treatment", variant: "control", reason: "not_running"},
		"stopped":             {e: must(running(t, ``).Stop("", noon)), variant: "control", reason: "not_running"},
		"rollout":             {e: must(running(t, `"traffic":0,"sticky":true`).Stop("treatment", noon)), sticky: "control", variant: "treatment", reason: "rollout"},
		"rollout, ineligible": {e: must(running(t, adults).Stop("treatment", noon)), variant: "control", reason: "ineligible"},
		"sticky":              {e: running(t, `"sticky":true,"traffic":0,`+adults), sticky: "treatment", variant: "treatment", reason: "sticky"},
		"not sticky":          {e: running(t, `"traffic":0`), sticky: "treatment", variant: "control", reason: "outside_traffic"},
		"held out":            {e: running(t, `"holdout":"held"`), other: holdout("99999"), variant: "control", reason: "holdout"},
		"held out of rollout": {e: must(running(t, `"holdout":"held"`).Stop("treatment", noon)), other: holdout("99999"), variant: "control", reason: "holdout"},
		"not held out":        {e: running(t, `"holdout":"held"`), other: holdout("0.00001"), variant: "treatment", reason: "assigned"},
		"holdout stopped":     {e: running(t, `"holdout":"held"`), other: must(holdout("99999").Stop("", noon)), variant: "treatment", reason: "assigned"},
	} {
		all := []experiments.Experiment{c.e}
		if c.other.Key != "" {
			all = append(all, c.other)
		}
		d := compile(t, all...).Decide("fraud-v2", "user-42", nil, c.sticky)
		require.Equal(t, []any{c.variant, c.reason, c.reason == "assigned" || c.reason == "sticky"}, []any{d.Variant, d.Reason, d.Enrolled}, name)
	}
	decider := compile(t, running(t, ``))
	require.Equal(t, experiments.UnknownExperiment, decider.Decide("other", "u", nil, "").Reason)
	require.Equal(t, experiments.InvalidUnit, decider.Decide("fraud-v2", "", nil, "").Reason)
}

func TestRampingTrafficMovesNobodyAndReachesEveryVariant(t *testing.T) {
	const variants = `"variants":[{"key":"a","weight":6},{"key":"b","weight":3},{"key":"c"}]`
	low := running(t, variants+`,"traffic":0.1`)
	before, after := compile(t, low), compile(t, must(low.Edit(define(t, variants), noon)))
	counts := make([]int, 4)
	for i := range 200_000 {
		unit := strconv.Itoa(i)
		if d := before.Decide("fraud-v2", unit, nil, ""); d.Enrolled {
			counts[d.Variant[0]-'a']++
			require.Equal(t, d.Variant, after.Decide("fraud-v2", unit, nil, "").Variant)
		} else {
			counts[3]++
		}
	}
	require.Greater(t, metrics.SampleRatio(counts, []float64{6, 3, 1, 90}), 0.001, counts)
}

func TestScheduledStartNeedsNoNewSnapshot(t *testing.T) {
	now := noon
	e := must(must(experiments.New(define(t, ``))).Start(noon.Add(time.Hour), now))
	d, err := experiments.Compile(experiments.Snapshot{Experiments: []experiments.Entry{e.Entry()}}, func() time.Time { return now })
	require.NoError(t, err)
	require.Equal(t, experiments.NotRunning, d.Decide("fraud-v2", "u", nil, "").Reason)
	now = noon.Add(time.Hour)
	require.Equal(t, experiments.Assigned, d.Decide("fraud-v2", "u", nil, "").Reason)
}

func TestSnapshotFromANewerServer(t *testing.T) {
	var snapshot experiments.Snapshot
	require.NoError(t, json.Unmarshal([]byte(`{"novel":1,"experiments":[
		{"key":"a","status":"running","traffic":1,"variants":[{"key":"x","weight":1}],"eligibility":"near(home)"},
		{"key":"b","status":"running","traffic":1,"variants":[{"key":"x","weight":1,"novel":2}]}]}`), &snapshot))
	d, err := experiments.Compile(snapshot, time.Now)
	require.ErrorContains(t, err, "experiment a")
	require.Equal(t, experiments.NotRunning, d.Decide("a", "u", nil, "").Reason)
	require.Equal(t, experiments.Assigned, d.Decide("b", "u", nil, "").Reason)
}

func TestDecideAllocatesNothing(t *testing.T) {
	d := compile(t, running(t, `"key":"held","traffic":0`),
		running(t, `"holdout":"held","overrides":{"qa":"control"},"eligibility":"country in ['US','CA'] and age >= 18"`))
	var reason experiments.Reason
	require.Zero(t, testing.AllocsPerRun(100, func() {
		reason = d.Decide("fraud-v2", "user-42", []eligibility.Attribute{eligibility.String("country", "US"), eligibility.Int("age", 31)}, "").Reason
	}))
	require.Equal(t, experiments.Assigned, reason)
}
