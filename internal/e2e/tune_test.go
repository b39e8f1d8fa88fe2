package e2e_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/command/tune"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// firstRound is of a search with two points, whose ten units each spend 10 and 20 more than the control's.
func firstRound(t *testing.T) *testkit.Scene {
	c := testkit.NewStage(t).Scene(decidesOnRevenue +
		`,"variants":[{"key":"control"}],"tuning":{"space":{"n":{"choices":[1,2]}},"days":1}`)
	for unit := range 30 {
		c.Expose(unit, 0, M{"variant": []string{"control", "r1-1", "r1-2"}[unit%3]})
		c.Outcome("purchase", unit, 0, nil, float64(unit%3*10+unit%2))
	}
	return c
}

func TestAdvanceByHand(t *testing.T) {
	t.Parallel()
	c := firstRound(t)
	advance := "/v1/experiments/" + c.Key + "/advance"
	c.ReportAt(time.Hour)
	require.Contains(t, c.Do("POST", advance, nil).Error.Message, "0.0 of its 1 days")
	c.ReportAt(day)
	winner := c.Catalog.View().Find(c.Key).Variants[2]
	// The console's button.
	c.OK("POST", "/experiments/"+c.Key+"/advance", "version=2", nil, "Content-Type",
		"application/x-www-form-urlencoded")
	e := c.Catalog.View().Find(c.Key)
	require.Equal(t, []any{"best", winner.Payload}, []any{e.Variants[1].Key, e.Variants[1].Payload}, "the space is used up")
	require.Equal(t, 409, c.Do("POST", advance, nil).Status)
	require.Equal(t, "tuning", c.Do("POST", "/v1/experiments/"+c.Key+"/restart",
		M{"tuning": M{"space": M{"m": M{"choices": []int{1}}}}}).Error.Field)
}

// The expected differences are means of the whole numbers that the test sends.
func TestASettledRoundIsReadAgainOnlyWhenItsEventsChange(t *testing.T) {
	t.Parallel()
	c := firstRound(t)
	c.ReportAt(day)
	c.OK("POST", "/v1/experiments/"+c.Key+"/advance", nil, nil)
	now := 3 * day
	firstArm := func() float64 {
		now += time.Hour
		return float64(c.ReportAt(now).Tuning.Trials[0].Diff)
	}
	require.InDelta(t, 10, firstArm(), 1e-9)

	// No event is ever changed in place, so this shows whether the round is read again.
	c.SQL("ALTER TABLE evenhand.events UPDATE value = 2 * value WHERE name = 'purchase' SETTINGS mutations_sync = 1")
	c.Outcome("purchase", 1, now, nil, 1000)
	require.InDelta(t, 10, firstArm(), 1e-9)

	c.Outcome("purchase", 1, time.Hour, nil, 50)
	require.InDelta(t, 25, firstArm(), 1e-9, "an outcome of the round came late")
	c.Outcome("purchase", "other", time.Hour, nil, 70)
	require.InDelta(t, 25, firstArm(), 1e-9)
	c.Link(1, "other", now)
	require.InDelta(t, 32, firstArm(), 1e-9, "its unit was linked after the round")
}

func TestALossAfterASettledRoundAddsToTheOneThatWasAccepted(t *testing.T) {
	t.Parallel()
	c := firstRound(t)
	lose := func(at time.Duration, events int) {
		c.Set(at)
		c.Send(M{"type": "loss", "experiment": c.Key, "value": events})
	}
	lose(time.Hour, 100)
	require.NoError(t, c.Reporter.Archive.Accept(t.Context(), c.ReportAt(day)))
	c.OK("POST", "/v1/experiments/"+c.Key+"/advance", nil, nil)
	lose(5*day, 60)
	loss := c.ReportAt(6 * day).Losses[0]
	require.Equal(t, []any{160, false}, []any{loss.Events, loss.Accepted})
}

func tuneJSON(t *testing.T, args ...string) (result tune.Result) {
	require.NoError(t, json.Unmarshal([]byte(testkit.MustRun(t, "analyzer", append([]string{"tune", "--format", "json"}, args...)...)), &result))
	return result
}

func TestTuneResumesAndSurvivesFailures(t *testing.T) {
	t.Parallel()
	space, journal := testkit.File(t, "space.json", `{"n": {"min": 1, "max": 9, "integer": true}}`), filepath.Join(t.TempDir(), "journal")
	script := `n=$(tr -dc 0-9); case $n in 2) echo boom >&2; exit 3;; 3) echo done;; *) printf 'epoch 1\r%s\n\n' $n;; esac`
	run := func(trials string, more ...string) tune.Result {
		return tuneJSON(t, append(more, "--space", space, "--method", "random", "--trials", trials, "--", "sh", "-c", script)...)
	}
	run("4", "--journal", journal)
	require.NoError(t, os.WriteFile(journal, []byte(testkit.Read(t, journal)+`{"trial":5,"par`), 0o600))
	resumed, straight := run("20", "--journal", journal), run("20")
	require.Len(t, resumed.Trials, 9)
	for i, trial := range resumed.Trials {
		require.Equal(t, straight.Trials[i].Params, trial.Params)
	}
	require.EqualValues(t, 9, resumed.Best.Value)
	require.Regexp(t, `exit status 3.*boom`, asJSON(t, resumed))
	require.Len(t, run("20", "--parallel", "3").Trials, 9)

	for says, args := range map[string][]string{
		`must be a finite number, and was "done"`: {"--space", space, "--", "echo", "done"},
		"past the timeout":                        {"--space", space, "--timeout", "10ms", "--", "sh", "-c", "sleep 600; echo 1"},
		"not found":                               {"--space", space, "--", "no-such-program"},
		"name a new file":                         {"--space", space, "--journal", journal, "--", "true"},
		"n.mx: is not a known field":              {"--space", testkit.File(t, "bad.yaml", "n: {min: 1, mx: 2}"), "--", "true"},
	} {
		result := testkit.Run(t, "analyzer", append([]string{"tune", "--trials", "1"}, args...)...)
		require.True(t, result.Failed)
		require.Contains(t, result.Err, says)
	}
}

func TestTuneScoresTheMeanOverSplits(t *testing.T) {
	t.Parallel()
	space, rows := testkit.File(t, "space.yaml", "n: {choices: [1]}"), testkit.File(t, "rows.csv", "user\na\na\na\nb\nc\nc\n")
	result := tuneJSON(t, "--space", space, "--rows", rows, "--validate", "loo", "--unit", "user", "--",
		"sh", "-c", `test "$0" = "$EVENHAND_TRAIN" && tail -n +2 "$1" | wc -l`, "{train}", "{validation}")
	require.Equal(t, []any{[]float64{3, 1, 2}, report.Number(2)}, []any{result.Best.Splits, result.Best.Value})
}
