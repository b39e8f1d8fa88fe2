package join

import (
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// Every expected number here is worked out by hand from the events beside it.

func hour(h float64) time.Time { return newYear.Add(time.Duration(h * float64(time.Hour))) }

// joiner reads a phase that began at hour 0 and was paused from 10 to 20, as of hour 100.
func joiner(members string) *Joiner {
	e := must(experiments.New(must(strict.Definition([]byte(`{"key":"e","variants":[{"key":"a"},{"key":"b"}],` + members + `}`)))))
	e = must(must(must(e.Start(newYear, newYear)).Pause(hour(10))).Start(time.Time{}, hour(20)))
	return New(must(plan.NewPhase(e, 1, hour(100))))
}

func row(stream, variant uint8, at float64, request uint64, value float64) scan.Row {
	nanos := hour(at).UnixNano()
	return scan.Row{Stream: stream, Variant: variant, Key: uint64(nanos) + request, Request: request, Time: nanos, Received: nanos, Flags: event.HasValue, Value: value}
}

func exposure(variant uint8, at float64) scan.Row { return row(scan.Exposures, variant, at, 0, 0) }

func outcome(at float64, request uint64, value float64) scan.Row {
	return row(scan.FirstOutcome, 0, at, request, value)
}

// join shuffles the rows and repeats each, which must change nothing.
func (j *Joiner) join(rows ...scan.Row) (joined *plan.Unit) {
	rows = append(rows, rows...)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(rows), func(a, b int) { rows[a], rows[b] = rows[b], rows[a] })
	j.Join(scan.Unit{Rows: rows, Extras: []scan.Extra{{}}}, func(u *plan.Unit) { joined = u })
	return joined
}

func TestAUnitIsInTheArmOfItsFirstExposureInThePhase(t *testing.T) {
	j := joiner(`"segments":[]`)
	u := j.join(exposure(1, -5), exposure(2, 30), exposure(1, 60))
	require.Equal(t, []int{1, 1}, []int{u.Arm, u.Day})
	for _, alone := range []scan.Row{exposure(1, -5), exposure(1, 15), exposure(0, 5), exposure(1, 100)} {
		require.Nil(t, j.join(alone))
	}
	ahead := exposure(1, 200)
	ahead.Stream, ahead.Received = scan.Predictions, 0
	require.Nil(t, j.join(ahead, exposure(1, 101)), "a source need not leave out the rows of others")
	named := exposure(1, 15)
	named.Phase = 1
	require.NotNil(t, j.join(named), "its sender had not heard of the pause")
	require.Equal(t, Faults{
		Units: 2, CrossedUnits: 1, EarlyUnits: 1, UnknownVariants: 1, Activity: []int{1, 1, 1},
		Labels: make([]LabelCounts, 2), Claimed: make([]int, scan.FirstOutcome), Design: abCounts{},
	}, plainCounts(j.Faults()))
}

func plainCounts(f Faults) Faults {
	f.Lags, f.Answers = nil, nil
	return f
}

func TestOutcomesCountWithinTheirWindowsAndSpans(t *testing.T) {
	j := joiner(`"outcome_delay":"2h","metrics":[{"name":"sum","kind":"sum","outcome":"o","window":"24h","cuped":"5h"},
		{"name":"count","kind":"count","outcome":"o","by":"request"},{"name":"rate","kind":"ratio","numerator":"count","denominator":"requests"}]`)
	u := j.join(exposure(1, 6), row(scan.Predictions, 1, 7, 1, 0), row(scan.Predictions, 1, 12, 2, 0), row(scan.Predictions, 1, 25, 3, 0),
		outcome(-23.5, 9, 1000), outcome(-22, 9, 100), outcome(2, 9, 10_000),
		outcome(8, 1, 1), outcome(13, 2, 2),
		outcome(26, 3, 0), outcome(29.9, 9, 4), outcome(31, 1, 8))
	for i := range u.Values {
		require.Zero(t, u.Values[i].Sample.With)
		u.Values[i].Sample = plan.Sample{}
	}
	require.Equal(t, []plan.Value{
		{Counts: true, Y: 7, X: 100, PreSum: 100, PreCount: 1},
		{Counts: true, Y: 2},
		{Counts: true, Y: 2, X: 2},
		{Counts: true, Y: 5, X: 100, PreSum: 100, PreCount: 1, DaysServed: 14.0 / 24},
	}, u.Values)
	require.True(t, j.join(exposure(1, 74)).Values[0].Counts)
	require.False(t, j.join(exposure(1, 74.1)).Values[0].Counts)
}

func TestPredictionsAreServedShadowedPendingOrLeftOut(t *testing.T) {
	j := joiner(`"model":{"label":{"outcome":"o","window":"5h","default":0}}`)
	shadow := row(scan.Predictions, 2, 2.5, 1, 0.4)
	shadow.Flags |= event.Shadow
	u := j.join(exposure(1, 1), row(scan.Predictions, 1, 0.5, 9, 0), row(scan.Predictions, 2, 3, 8, 0), shadow,
		row(scan.Predictions, 1, 2, 1, 0.5), outcome(3, 1, 0), outcome(4, 1, 1),
		row(scan.Predictions, 1, 30, 2, 0.1), outcome(39, 2, 1), row(scan.Predictions, 1, 96, 3, 0.1))
	require.Equal(t, []plan.Request{
		{
			Served: true, State: plan.Labelled, Truth: plan.Truth{Value: 1},
			Outputs: []plan.Output{{Score: 0.5, Positive: true, Row: 1}, {Variant: 1, Score: 0.4, Row: 2}},
		},
		{
			Served: true, Late: true, State: plan.Labelled, Day: 1, Outputs: []plan.Output{{Score: 0.1, Row: 4}},
			HasLateTruth: true, LateTruth: plan.Truth{Value: 1},
		},
		{Served: true, State: plan.Pending, Day: 4, Outputs: []plan.Output{{Score: 0.1, Row: 5}}},
	}, u.Requests)
	require.Equal(t, Faults{
		Units: 1, EarlyPredictions: 1, Served: 4, WrongModel: 1, Activity: []int{5, 1, 0, 0, 1},
		Labels:  []LabelCounts{{InWindow: 1, Late: 1, SoonAfter: 1, Closed: 2, WatchedAfter: 2}, {}},
		Claimed: []int{scan.FirstOutcome: 3}, Design: abCounts{},
		Matches: []Match{{Outcome: "o", Found: true, stream: scan.FirstOutcome}},
	}, plainCounts(j.Faults()))
}

// requireEveryFieldSet makes the test below fail when a count is added and the test does not know of it.
func requireEveryFieldSet(t *testing.T, counts any) {
	for field, value := range reflect.Indirect(reflect.ValueOf(counts)).Fields() {
		require.False(t, value.IsZero(), field.Name)
	}
}

func TestMergingLosesNoCount(t *testing.T) {
	all := Faults{
		Units: 1, CrossedUnits: 2, MisplacedUnits: 3, EarlyUnits: 4, UnitsOnDayOfChange: 44,
		UnknownVariants: 5, OutsidePeriods: 6, WithoutCluster: 7,
		OffScale: 43, Served: 8, WrongModel: 9, EarlyPredictions: 10, UnfitPredictions: 11, UnfitLabels: 12,
		LateOutcomes: 13, LongestDelay: 14, SlowEvents: 15, Future: 16, FurthestAhead: 17,
		DifferingRepeats: 18, CorrectedOutcomes: 38, LinkedOutcomes: 19, LastSign: 53, LastAnswer: 54,
		Labels: []LabelCounts{
			{InWindow: 20, Late: 21, LeftLate: 22, LeftCensored: 23, SoonAfter: 29, Closed: 30, WatchedAfter: 31},
		},
		Answers: []AnswerCounts{
			{
				Requests: 45, Complete: 52, Due: 46, Missing: []int{47},
				Compared: 48, Disputed: 49, ComparedUnits: 50, DisputedUnits: 51,
			},
		},
		Claimed:  []int{24},
		Activity: []int{32},
		Lags:     Lags{{{days: []dayLags{{events: 33, lags: 34, squares: 35, times: 36}}, bins: [lagBins]float64{37}}}},
		Inputs: []Input{{
			Events: 25, Passed: 26, Zeros: 27, Untested: []string{"a"},
			Needed: 39, WithoutAmount: 40, Occurred: 41, Negative: 42,
		}},
		Matches: []Match{{Found: true, Strays: 55}},
		Design:  &ClusterCounts{MovedUnits: 28},
	}
	merged := Faults{
		Labels:  make([]LabelCounts, 1),
		Answers: newFaults(1).Answers,
		Claimed: make([]int, 1),
		Lags:    newLags(1, 1),
		Inputs:  []Input{{Untested: []string{"a", "b"}}},
		Matches: make([]Match, 1),
		Design:  new(ClusterCounts),
	}
	requireEveryFieldSet(t, all)
	merged.Merge(all)
	require.Equal(t, all, merged)

	for merged, all := range map[DesignCounts]DesignCounts{
		new(ClusterCounts):    &ClusterCounts{MovedUnits: 1},
		new(SwitchbackCounts): &SwitchbackCounts{Untimed: 3, KeptDecisions: 1, UnmatchedRequests: 2},
		new(InterleavingCounts): &InterleavingCounts{
			Counted: 1, Pending: 2, Unfit: 3, Fallbacks: 4, Reused: 5,
			WentFirst: [2]int{6, 7}, Credit: [2]float64{8, 9},
			Outcomes: 10, Unplaced: 11, Unshown: 12, Negative: 13,
		},
	} {
		requireEveryFieldSet(t, all)
		merged.merge(all)
		require.Equal(t, all, merged)
	}
}
