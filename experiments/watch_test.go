package experiments_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
)

const decidesOnAUC = `"model":{},"decision":{"primary":"auc"}`

func watched(t *testing.T, fields string, share float64) experiments.Experiment {
	return must(running(t, fields).StopAndWatch("treatment", experiments.Watching{Share: &share}, time.Time{}, noon))
}

func TestAWatchedRolloutServesAllAndEnrolsItsShare(t *testing.T) {
	e := watched(t, decidesOnAUC+`,"traffic":0.01,"overrides":{"qa":"control"}`, 0.25)
	decider, enrolled := compile(t, e), 0
	for unit := range 10_000 {
		d := decider.Decide(e.Key, fmt.Sprint(unit), nil, "")
		require.Equal(t, []any{"treatment", experiments.Rollout, 2}, []any{d.Variant, d.Reason, d.Phase})
		if d.Enrolled {
			enrolled++
		}
	}
	require.InDelta(t, 2500, enrolled, 3*43, "three binomial standard deviations")
	require.False(t, decider.Decide(e.Key, "qa", nil, "").Enrolled)
	require.Empty(t, e.Entry().Requires, "an older SDK still serves the winner")
}

func TestWhateverEndsARolloutsPhaseEndsItsWatch(t *testing.T) {
	e := watched(t, decidesOnAUC, 1)
	require.InDelta(t, 1, must(e.Edit(define(t, decidesOnAUC+`,"description":"x"`), hours(1))).Entry().WatchedShare, 0)
	for name, ended := range map[string]experiments.Experiment{
		"a plain rollout": must(e.Stop("treatment", hours(1))),
		"a stop":          must(e.Stop("", hours(1))),
		"a restart":       must(e.Restart(e.Definition, hours(1))),
		"archiving":       must(e.ArchiveAt(hours(1))),
	} {
		require.Zero(t, ended.Entry().WatchedShare, name)
		require.Equal(t, hours(1), ended.Phases[1].End, name)
		require.Nil(t, ended.WatchedIn(1), name)
		require.NotNil(t, ended.WatchedIn(2), name)
		require.Nil(t, ended.WatchedIn(3), name)
	}
}

func TestABadWatchNamesItsField(t *testing.T) {
	e := running(t, decidesOnAUC)
	for field, w := range map[string]experiments.Watching{
		"watch.share": {Share: new(10.0)}, "watch.margin": {Margin: new(0.0)},
	} {
		_, err := e.StopAndWatch("treatment", w, time.Time{}, noon)
		requireRefusal(t, err, field, false)
	}
	_, err := e.StopAndWatch("", experiments.Watching{}, time.Time{}, noon)
	requireRefusal(t, err, "variant", false)
	_, err = experiments.New(define(t, `"design":{"kind":"watch"}`))
	requireRefusal(t, err, "variants", false)
}
