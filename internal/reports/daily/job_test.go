package daily

import (
	"encoding/json"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func march(day, hour int) time.Time { return time.Date(2026, 3, day, hour, 0, 0, 0, time.UTC) }

func definition(members string) experiments.Definition {
	return must(strict.Definition([]byte(`{"key":"e","variants":[{"key":"a"},{"key":"b"}],` + members + `}`)))
}

func TestDaysAreDueUntilTheLastWindowHasClosed(t *testing.T) {
	// New York's midnight is at 05:00 UTC until its clocks change on 8 March, and then at 04:00.
	d := definition(`"timezone":"America/New_York","outcome_delay":"1d","metrics":[{"name":"m","kind":"sum","outcome":"o","window":"1d"}]`)
	running := must(must(experiments.New(d)).Start(march(6, 12), march(6, 12)))
	require.Equal(t, []int64{march(7, 5).Unix(), march(8, 5).Unix(), march(9, 4).Unix()}, seconds(dueAfter(running, time.Time{}, march(9, 4))))
	require.Equal(t, []int64{march(9, 4).Unix()}, seconds(dueAfter(running, march(8, 5), march(10, 3))))
	stopped := must(running.Stop("", march(7, 12)))
	require.Equal(t, []int64{march(9, 4).Unix(), march(10, 4).Unix()}, seconds(dueAfter(stopped, march(8, 5), march(30, 0))))
}

func seconds(times []time.Time) (list []int64) {
	for _, t := range times {
		list = append(list, t.Unix())
	}
	return list
}

func TestOnlyARollbackOfTheRunningPhasePauses(t *testing.T) {
	for name, c := range map[string]struct {
		autoPause string
		phase     int
		verdict   report.Verdict
		want      experiments.Status
	}{
		"a rollback":              {"true", 1, report.Verdict{Decision: report.Rollback}, experiments.Paused},
		"without opting in":       {"false", 1, report.Verdict{Decision: report.Rollback}, experiments.Running},
		"held back by a loss":     {"true", 1, report.Verdict{Decision: report.Rollback, Held: true}, experiments.Running},
		"of another phase":        {"true", 2, report.Verdict{Decision: report.Rollback}, experiments.Running},
		"a comparison that fails": {"true", 1, report.Verdict{Decision: report.Invalid}, experiments.Running},
	} {
		j, e := jobWithRunning(t, `"auto_pause":`+c.autoPause)
		r := &report.Report{Experiment: "e", Phase: c.phase, Variants: reportedVariants, Verdict: c.verdict}
		notice := must(j.act(t.Context(), e, r, protect))
		require.Equal(t, c.want, j.Reporter.Catalog.View().Find("e").Status, name)
		require.Equal(t, c.want == experiments.Paused, notice != "", name)
	}
}

var reportedVariants = []report.Variant{{Key: "a"}, {Key: "b"}}

func rollback() *report.Report {
	verdict := report.Verdict{Decision: report.Rollback}
	return &report.Report{Experiment: "e", Phase: 1, Variants: reportedVariants, Verdict: verdict}
}

// jobWithRunning returns a job with no warehouse, and the experiment "e" that it has.
func jobWithRunning(t *testing.T, members string) (*Job, experiments.Experiment) {
	s := must(store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "store.db")))
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	c := must(catalog.Open(t.Context(), catalog.Config{Store: s, Now: time.Now, Log: slog.Default()}))
	_, _, err := c.Put(t.Context(), catalog.Request{Key: "e"}, definition(members))
	require.NoError(t, err)
	start := func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
		return e.Start(now, now)
	}
	e := must(c.Change(t.Context(), catalog.Request{Key: "e"}, "start", start))
	return &Job{Reporter: &reporting.Reporter{Catalog: c}}, e
}

func TestAVerdictIsNotActedOnOnceTheExperimentHasBeenEdited(t *testing.T) {
	j, analysed := jobWithRunning(t, `"auto_pause":true`)
	edit := definition(`"auto_pause":true,"outcome_delay":"1d"`)
	_, _, err := j.Reporter.Catalog.Put(t.Context(), catalog.Request{Key: "e"}, edit)
	require.NoError(t, err)

	_, err = j.act(t.Context(), analysed, rollback(), protect)
	require.ErrorAs(t, err, new(*catalog.VersionError))
	require.Equal(t, experiments.Running, j.Reporter.Catalog.View().Find("e").Status)
}

func TestARollbackSparesATreatmentThatWasAddedSince(t *testing.T) {
	j, e := jobWithRunning(t, `"auto_pause":true,"decision":{"max_treatments":2}`)
	e, _, err := e.Reweight(experiments.Reweighting{Add: []experiments.Variant{{Key: "c"}}}, j.Reporter.Catalog.Now())
	require.NoError(t, err)

	require.Equal(t, "Dropped automatically: b. The other variants go on.", protect(e, rollback()).notice)
}

func TestAReportThatIsMadeAgainCallsForMoreIfItFindsAnotherTreatmentHarmful(t *testing.T) {
	withOne := actedOnVerdict{Decision: report.Continue, Harmful: []string{"b"}}
	withTwo := actedOnVerdict{Decision: report.Continue, Harmful: []string{"b", "c"}}
	require.True(t, withTwo.callsForMoreThan(withOne))
	require.False(t, withOne.callsForMoreThan(withTwo))

	withNone := verdictOf(&report.Report{Verdict: report.Verdict{Decision: report.Continue}})
	document, err := json.Marshal(withNone)
	require.NoError(t, err)
	var stored actedOnVerdict
	require.NoError(t, json.Unmarshal(document, &stored))
	require.True(t, withOne.callsForMoreThan(stored))
	require.False(t, withOne.callsForMoreThan(actedOnVerdict{Decision: report.Continue}), "it may have been known")
}
