package lifecycle_test

import (
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/archive"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
	"github.com/evenhand-ab/evenhand/internal/server/lifecycle"
)

var request = catalog.Request{Key: "e", Author: "ada"}

// started returns a manager with no warehouse, and with one running experiment.
func started(t *testing.T) lifecycle.Manager {
	stored, err := store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, stored.Close()) })
	all, err := catalog.Open(t.Context(), catalog.Config{Store: stored, Now: time.Now, Log: slog.Default()})
	require.NoError(t, err)
	reports := &archive.Archive{Store: stored, Catalog: all, Now: time.Now}
	m := lifecycle.Manager{Catalog: all, Reporter: &reporting.Reporter{Catalog: all, Archive: reports, Now: time.Now}}
	saved, err := m.Save(t.Context(), request, experiments.Definition{
		Variants: []experiments.Variant{{Key: "a"}, {Key: "b"}},
	})
	require.NoError(t, err)
	require.True(t, saved.Created)
	do(t, m, lifecycle.Start(time.Time{}))
	return m
}

func do(t *testing.T, m lifecycle.Manager, action lifecycle.Action) lifecycle.Result {
	result, err := m.Do(t.Context(), request, action)
	require.NoError(t, err)
	return result
}

func TestEachActionIsRecordedUnderItsName(t *testing.T) {
	m := started(t)
	require.Equal(t, experiments.Paused, do(t, m, lifecycle.Pause()).Experiment.Status)
	require.Equal(t, experiments.Running, do(t, m, lifecycle.Resume()).Experiment.Status)
	require.Equal(t, 0.25, *do(t, m, lifecycle.Ramp(0.25)).Experiment.Traffic)
	require.Equal(t, 2, do(t, m, lifecycle.Restart(lifecycle.Unchanged)).Experiment.Phase)
	require.Equal(t, "b", do(t, m, lifecycle.RollOut("b")).Experiment.Winner)
	require.Empty(t, do(t, m, lifecycle.Stop("", time.Time{})).Experiment.Winner)
	require.Equal(t, experiments.Archived, do(t, m, lifecycle.Archive()).Experiment.Status)

	history, err := m.Catalog.History(t.Context(), "e")
	require.NoError(t, err)
	var names []string
	for _, entry := range history {
		names = append(names, entry.Action)
	}
	want := []string{"create", "start", "pause", "resume", "ramp", "restart", "rollout", "stop", "archive"}
	require.Equal(t, want, names)
}

func TestTheWarningBeforeAnActionIsTheOneAfterIt(t *testing.T) {
	m := started(t)
	rolledOut := do(t, m, lifecycle.RollOut("b")).Experiment
	restart := lifecycle.Restart(lifecycle.Unchanged)
	before := m.WarningBefore(rolledOut, restart)
	require.Contains(t, before, "This ends the rollout of b")
	require.Equal(t, before, do(t, m, restart).Warning)
}

func TestAnEditThatWouldMoveUnitsCarriesItsRemedy(t *testing.T) {
	_, err := started(t).Save(t.Context(), request, experiments.Definition{
		Variants: []experiments.Variant{{Key: "a"}, {Key: "c"}},
	})
	var refusal *experiments.Error
	require.ErrorAs(t, err, &refusal)
	require.Equal(t, experiments.UseRestartOrReweight, refusal.Remedy)
	require.EqualError(t, err, "variants: cannot change once the experiment has started, because enrolled units "+
		"would move; use restart, which opens a new phase, or reweight, which keeps this one and its data")
}
