package daily

import (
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
		s := must(store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "store.db")))
		j := &Job{Reporter: &reporting.Reporter{Catalog: must(catalog.Open(t.Context(), catalog.Config{Store: s, Now: time.Now, Log: slog.Default()}))}}
		_, _, err := j.Reporter.Catalog.Put(t.Context(), catalog.Request{Key: "e"}, definition(`"auto_pause":`+c.autoPause))
		require.NoError(t, err)
		must(j.Reporter.Catalog.Change(t.Context(), catalog.Request{Key: "e"}, "start", func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
			return e.Start(now, now)
		}))
		action := must(j.act(t.Context(), &report.Report{Experiment: "e", Phase: c.phase, Verdict: c.verdict}, protect))
		require.Equal(t, []any{c.want, c.want == experiments.Paused}, []any{j.Reporter.Catalog.View().Find("e").Status, action != ""}, name)
		require.NoError(t, s.Close())
	}
}
