package catalog_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
	"github.com/evenhand-ab/evenhand/internal/testkit/local"
)

func onEachStore(t *testing.T, test func(*testing.T, store.Store)) {
	for name, open := range map[string]func(*testing.T) (store.Store, error){
		"SQLite": func(t *testing.T) (store.Store, error) {
			return store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "store.db"))
		},
		"Redis": func(t *testing.T) (store.Store, error) { return store.OpenRedis(local.StartRedis(t).URL) },
	} {
		t.Run(name, func(t *testing.T) {
			s, err := open(t)
			require.NoError(t, err)
			defer s.Close()
			test(t, s)
		})
	}
}

func openCatalog(t *testing.T, s store.Store, migrations ...catalog.Migration) (*catalog.Catalog, error) {
	config := catalog.Config{Store: s, Now: time.Now, Log: slog.New(slog.DiscardHandler), Migrations: migrations}
	return catalog.Open(t.Context(), config)
}

func inMarch(day int) time.Time { return time.Date(2026, 3, day, 0, 0, 0, 0, time.UTC) }

// saveAsFirstRelease stores a version of an experiment that began on 1 March, with no record of its ramps.
func saveAsFirstRelease(t *testing.T, s store.Store, version, day int, members string) {
	d, err := strict.Definition([]byte(`{"key":"e","variants":[{"key":"a"},{"key":"b"}],` + members + `}`))
	require.NoError(t, err)
	e, err := experiments.New(d)
	require.NoError(t, err)
	e, err = e.Start(inMarch(1), inMarch(1))
	require.NoError(t, err)
	e.Version = version
	e.Phases[0].Method = ""
	e.Phases[0].Ramps = nil
	document, err := json.Marshal(e)
	require.NoError(t, err)
	edit := catalog.Entry{Version: version, Time: inMarch(day), Action: "edit", Experiment: document}
	entry, err := json.Marshal(edit)
	require.NoError(t, err)
	base, err := s.Revision(t.Context())
	require.NoError(t, err)
	w := store.Write{Token: fmt.Sprint(version), Key: "e", Experiment: document, History: entry}
	require.NoError(t, s.Commit(t.Context(), base, w))
}

func TestAPhaseOfTheFirstReleaseGetsItsRampsFromHistoryAndNoNewVersion(t *testing.T) {
	onEachStore(t, func(t *testing.T, s store.Store) {
		saveAsFirstRelease(t, s, 1, 1, `"traffic":1`)
		saveAsFirstRelease(t, s, 2, 3, `"traffic":0.1`)
		saveAsFirstRelease(t, s, 3, 5, `"traffic":0.1,"eligibility":"age > 18"`)

		c, err := openCatalog(t, s)
		require.NoError(t, err)
		e := c.View().Find("e")
		require.Equal(t, []experiments.Ramp{
			{Time: inMarch(1), Traffic: 1}, {Time: inMarch(3), Traffic: 0.1}, {Time: inMarch(5), Traffic: 0.1},
		}, e.Phases[0].Ramps)
		require.Equal(t, []experiments.Change{{Time: inMarch(5), Field: "eligibility"}}, e.Phases[0].Changes)
		require.Equal(t, 3, e.Version)

		_, err = c.Change(t.Context(), catalog.Request{Key: "e"}, "pause", experiments.Experiment.Pause)
		require.NoError(t, err)
		history, err := c.History(t.Context(), "e")
		require.NoError(t, err)
		require.Len(t, history, 4)
	})
}

func TestAMigrationRunsUntilItHasFinishedOnce(t *testing.T) {
	onEachStore(t, func(t *testing.T, s store.Store) {
		runs := 0
		failsOnce := catalog.Migration{Name: "test", Run: func(context.Context, store.Store) error {
			runs++
			if runs == 1 {
				return errors.New("killed")
			}
			return nil
		}}
		_, err := openCatalog(t, s, failsOnce)
		require.ErrorContains(t, err, "migrate the store (test): killed")
		for range 2 {
			_, err = openCatalog(t, s, failsOnce)
			require.NoError(t, err)
		}
		require.Equal(t, 2, runs)
	})
}

func TestAMigrationsWritesDoNotHideThatOthersWereLost(t *testing.T) {
	onEachStore(t, func(t *testing.T, s store.Store) {
		saveAsFirstRelease(t, s, 1, 1, `"traffic":1`)
		backup, err := s.Revision(t.Context())
		require.NoError(t, err)

		// The node last saw a write that the store lacks, and the migration takes the store's number past that one.
		seen := backup
		seen.Token = "lost"
		config := catalog.Config{Now: time.Now, Log: slog.New(slog.DiscardHandler)}
		config.SavePath = filepath.Join(t.TempDir(), "snapshot.json")
		config.Store = emptyAt{Store: s, revision: seen}
		before, err := catalog.Open(t.Context(), config)
		require.NoError(t, err)
		ctx, stop := context.WithCancel(t.Context())
		stop()
		before.Follow(ctx)

		config.Store = s
		after, err := catalog.Open(t.Context(), config)
		require.NoError(t, err)
		require.NotEqual(t, backup.Epoch, after.View().Revision.Epoch)
		require.NotEmpty(t, after.View().Find("e").Phases[0].Ramps)
	})
}

// emptyAt is a store that has no experiments, and has had every migration.
type emptyAt struct {
	store.Store
	revision store.Revision
}

func (s emptyAt) Revision(context.Context) (store.Revision, error)    { return s.revision, nil }
func (s emptyAt) Get(context.Context, string, string) ([]byte, error) { return nil, nil }

func (s emptyAt) Load(context.Context) (store.Revision, map[string][]byte, error) {
	return s.revision, nil, nil
}
