package catalog

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newStore(t *testing.T) store.Store {
	s := must(store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "store.db")))
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func open(t *testing.T, s store.Store) *Catalog {
	return must(Open(t.Context(), Config{Store: s, Now: time.Now, Log: slog.New(slog.DiscardHandler)}))
}

func put(t *testing.T, c *Catalog, key, members string) (experiments.Experiment, error) {
	var d experiments.Definition
	require.NoError(t, json.Unmarshal([]byte(`{"variants":[{"key":"a"},{"key":"b"}]`+members+`}`), &d))
	e, _, err := c.Put(t.Context(), Request{Key: key}, d)
	return e, err
}

func start(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
	return e.Start(time.Time{}, now)
}

func restart(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
	return e.Restart(e.Definition, now)
}

// change tries a random edit or action, which the experiment's state may refuse.
func change(t *testing.T, c *Catalog, random *rand.Rand, key, members string) (experiments.Experiment, error) {
	steps := []Step{start, restart, restart, experiments.Experiment.Pause}
	if i := random.IntN(len(steps) + 1); i < len(steps) {
		return c.Change(t.Context(), Request{Key: key}, "step", steps[i])
	}
	return put(t, c, key, fmt.Sprintf(`%s,"traffic":%g`, members, random.Float64()))
}

func TestAViewBuiltEditByEditIsTheOneLoadedAfresh(t *testing.T) {
	s, random := newStore(t), rand.New(rand.NewPCG(1, 1))
	writers := []*Catalog{open(t, s), open(t, s)}
	members := map[string]string{"holdout": ``, "held": `,"holdout":"holdout"`, "alone": `,"eligibility":"unit != '7'"`}
	keys := []string{"holdout", "held", "alone"}
	decisions := func(v *View) (all []string) {
		for unit := range 90 {
			d := v.Decider.Decide(keys[unit%3], fmt.Sprint(unit), nil, "")
			all = append(all, string(must(json.Marshal([]any{d, d.Holdout()}))))
		}
		return all
	}
	for range 150 {
		c, key := writers[random.IntN(2)], keys[random.IntN(3)]
		before := c.View()
		decided := decisions(before)
		_, _ = change(t, c, random, key, members[key])
		afresh := open(t, s).View()
		require.Equal(t, []any{afresh.Revision, afresh.All, must(afresh.Snapshot()), decisions(afresh)},
			[]any{c.View().Revision, c.View().All, must(c.View().Snapshot()), decisions(c.View())})
		require.Equal(t, decided, decisions(before), "a view never changes")
	}
	require.Greater(t, writers[0].View().Find("held").Phase, 3)
}

func TestHistoryGivesEveryVersionWholeAndStoresEachPhaseAFewTimes(t *testing.T) {
	c, random := open(t, newStore(t)), rand.New(rand.NewPCG(2, 2))
	var versions []experiments.Experiment
	for range 200 {
		if e, err := change(t, c, random, "e", `,"eligibility":"age < 3"`); err == nil {
			versions = append(versions, e)
		}
	}
	require.Greater(t, versions[len(versions)-1].Phase, 50)
	for _, document := range must(c.Store.History(t.Context(), "e")) {
		var stored struct{ Experiment experiments.Experiment }
		require.NoError(t, json.Unmarshal(document, &stored))
		require.LessOrEqual(t, len(stored.Experiment.Phases), 2)
	}
	whole := slices.Collect(WithAllPhases(must(c.History(t.Context(), "e"))))
	require.Len(t, whole, len(versions))
	for i, h := range whole {
		require.JSONEq(t, string(must(json.Marshal(versions[i]))), string(h.Experiment))
	}

	// The first release stored each version with all its phases.
	first := newStore(t)
	for i, h := range whole {
		h.Changes = nil
		require.NoError(t, first.Commit(t.Context(), must(first.Revision(t.Context())),
			store.Write{Token: fmt.Sprint(i), Key: "e", Experiment: h.Experiment, History: must(json.Marshal(h))}))
	}
	require.JSONEq(t, string(must(json.Marshal(must(c.History(t.Context(), "e"))))), string(must(json.Marshal(must(open(t, first).History(t.Context(), "e"))))))
}

func TestADefinitionThatCannotBeReadCostsNoOther(t *testing.T) {
	s := newStore(t)
	c := open(t, s)
	must(put(t, c, "good", ""))
	e := must(c.Change(t.Context(), Request{Key: "good"}, "start", start))
	e.Key, e.Eligibility = "newer", "a <=> b"
	require.NoError(t, s.Commit(t.Context(), c.View().Revision, store.Write{Token: "t", Key: e.Key, Experiment: must(json.Marshal(e)), History: []byte("{}")}))
	decider := open(t, s).View().Decider
	require.Equal(t, experiments.Assigned, decider.Decide("good", "u", nil, "").Reason)
	require.Equal(t, experiments.NotRunning, decider.Decide("newer", "u", nil, "").Reason)
}

func TestAnAcknowledgedPauseIsInTheSavedSnapshot(t *testing.T) {
	s := newStore(t)
	config := Config{Store: s, SavePath: filepath.Join(t.TempDir(), "snapshot.json"), Now: time.Now, Log: slog.New(slog.DiscardHandler)}
	c := must(Open(t.Context(), config))
	must(put(t, c, "e", ""))
	must(c.Change(t.Context(), Request{Key: "e"}, "start", start))
	must(c.Change(t.Context(), Request{Key: "e"}, "pause", experiments.Experiment.Pause))
	require.NoError(t, s.Close())
	require.Equal(t, experiments.Paused, must(Open(t.Context(), config)).View().Find("e").Status)
}
