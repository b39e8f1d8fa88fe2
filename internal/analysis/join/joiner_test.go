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
		units: 2, crossedUnits: 1, earlyUnits: 1, unknownVariants: 1,
		labels: make([]labelCounts, 2), claimed: make([]int, scan.FirstOutcome), design: abCounts{},
	}, j.Faults())
}

func TestOutcomesCountWithinTheirWindowsAndSpans(t *testing.T) {
	j := joiner(`"outcome_delay":"2h","metrics":[{"name":"sum","kind":"sum","outcome":"o","window":"24h","cuped":"5h"},
		{"name":"count","kind":"count","outcome":"o","by":"request"},{"name":"rate","kind":"ratio","numerator":"count","denominator":"requests"}]`)
	u := j.join(exposure(1, 6), row(scan.Predictions, 1, 7, 1, 0), row(scan.Predictions, 1, 12, 2, 0), row(scan.Predictions, 1, 25, 3, 0),
		outcome(0.5, 9, 1000), outcome(2, 9, 100), outcome(8, 1, 1), outcome(13, 2, 2), outcome(26, 3, 0), outcome(30, 9, 4), outcome(31, 1, 8))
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
		row(scan.Predictions, 1, 2, 1, 0.5), outcome(3, 1, 0), outcome(4, 1, 1), row(scan.Predictions, 1, 30, 2, 0.1), outcome(40, 2, 1), row(scan.Predictions, 1, 96, 3, 0.1))
	require.Equal(t, []plan.Request{
		{Served: true, State: plan.Labelled, Truth: plan.Truth{Value: 1}, Outputs: []plan.Output{{Score: 0.5, Positive: true}, {Variant: 1, Score: 0.4}}},
		{Served: true, Late: true, State: plan.Labelled, Day: 1, Outputs: []plan.Output{{Score: 0.1}}},
		{Served: true, State: plan.Pending, Day: 4, Outputs: []plan.Output{{Score: 0.1}}},
	}, u.Requests)
	require.Equal(t, Faults{
		units: 1, earlyPredictions: 1, served: 4, wrongModel: 1,
		labels: []labelCounts{{inWindow: 1, late: 1}, {}}, claimed: []int{scan.FirstOutcome: 3}, design: abCounts{},
	}, j.Faults())
}

// requireEveryFieldSet makes the test below fail when a count is added and the test does not know of it.
func requireEveryFieldSet(t *testing.T, counts any) {
	for field, value := range reflect.Indirect(reflect.ValueOf(counts)).Fields() {
		require.False(t, value.IsZero(), field.Name)
	}
}

func TestMergingLosesNoCount(t *testing.T) {
	all := Faults{
		units: 1, crossedUnits: 2, misplacedUnits: 3, earlyUnits: 4,
		unknownVariants: 5, outsidePeriods: 6, withoutCluster: 7,
		served: 8, wrongModel: 9, earlyPredictions: 10, unfitPredictions: 11, unfitLabels: 12,
		lateOutcomes: 13, longestDelay: 14, earlyOutcomes: 15, future: 16, furthestAhead: 17,
		differingRepeats: 18, linkedOutcomes: 19,
		labels:  []labelCounts{{inWindow: 20, late: 21, leftLate: 22, leftCensored: 23}},
		claimed: []int{24},
		inputs:  []input{{events: 25, passed: 26, zeros: 27, unseen: []string{"a"}}},
		design:  &clusterCounts{movedUnits: 28},
	}
	merged := Faults{
		labels:  make([]labelCounts, 1),
		claimed: make([]int, 1),
		inputs:  []input{{unseen: []string{"a", "b"}}},
		design:  new(clusterCounts),
	}
	requireEveryFieldSet(t, all)
	merged.Merge(all)
	require.Equal(t, all, merged)

	for merged, all := range map[designCounts]designCounts{
		new(clusterCounts):    &clusterCounts{movedUnits: 1},
		new(switchbackCounts): &switchbackCounts{keptDecisions: 1, unmatchedRequests: 2},
		new(interleavingCounts): &interleavingCounts{
			counted: 1, pending: 2, unfit: 3, fallbacks: 4, reused: 5,
			wentFirst: [2]int{6, 7}, credit: [2]float64{8, 9},
			outcomes: 10, unplaced: 11, unshown: 12, negative: 13,
		},
	} {
		requireEveryFieldSet(t, all)
		merged.merge(all)
		require.Equal(t, all, merged)
	}
}
