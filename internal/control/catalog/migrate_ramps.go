package catalog

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/store"
)

// recordRamps gives each phase that the first release opened what later releases record as they go: its changes of
// traffic and of rule. The history has them. An experiment keeps its version, since nobody has edited it.
func recordRamps(ctx context.Context, s store.Store) error {
	for {
		err := tryToRecordRamps(ctx, s)
		if !errors.Is(err, store.ErrStale) {
			return err
		}
	}
}

func tryToRecordRamps(ctx context.Context, s store.Store) error {
	revision, documents, err := s.Load(ctx)
	if err != nil {
		return err
	}
	for key, document := range documents {
		var e experiments.Experiment
		if err := json.Unmarshal(document, &e); err != nil {
			return fmt.Errorf("read the stored experiment %s: %w", key, err)
		}
		if !slices.ContainsFunc(e.Phases, lacksRamps) {
			continue
		}
		history, err := s.History(ctx, key)
		if err != nil {
			return fmt.Errorf("read the history of %s: %w", key, err)
		}
		versions, err := parseVersions(history)
		if err != nil { // which costs this experiment its reports, and must not keep the service from deciding
			slog.Error("cannot recover the traffic of an experiment from its history", "experiment", key, "error", err)
			continue
		}
		for i, phase := range e.Phases {
			if lacksRamps(phase) {
				e.Phases[i] = withRamps(phase, e.Definition, versions)
			}
		}
		w := store.Write{Token: rand.Text(), Key: key}
		w.Experiment, err = json.Marshal(e)
		if err != nil {
			return err
		}
		if err := s.Commit(ctx, revision, w); err != nil {
			return err
		}
		revision = revision.After(w)
	}
	return nil
}

func lacksRamps(phase experiments.Phase) bool { return len(phase.Ramps) == 0 }

// storedVersion is an experiment as it was saved at some time.
type storedVersion struct {
	Time       time.Time              `json:"time"`
	Experiment experiments.Experiment `json:"experiment"`
}

func parseVersions(documents [][]byte) ([]storedVersion, error) {
	versions := make([]storedVersion, len(documents))
	for i, document := range documents {
		if err := json.Unmarshal(document, &versions[i]); err != nil {
			return nil, err
		}
	}
	return versions, nil
}

// withRamps takes a phase, the experiment's present definition, and all its versions.
func withRamps(phase experiments.Phase, present experiments.Definition, versions []storedVersion) experiments.Phase {
	var lastRule string
	for _, saved := range versions {
		e := saved.Experiment
		if e.Phase != phase.Phase {
			continue
		}
		ruleChanged := len(phase.Ramps) > 0 && e.Eligibility != lastRule && !saved.Time.Before(phase.Start)
		change := experiments.Change{Time: saved.Time, Field: "eligibility"}
		if ruleChanged && !slices.Contains(phase.Changes, change) {
			phase.Changes = append(phase.Changes, change)
		}
		phase.Ramps = append(phase.Ramps, experiments.Ramp{Time: saved.Time, Traffic: *e.Traffic, Sticky: e.Sticky})
		lastRule = e.Eligibility
	}
	if lacksRamps(phase) { // Redis has evicted the history, so only the last traffic is known
		last := cmp.Or(phase.Definition, &present)
		phase.Ramps = []experiments.Ramp{{Time: phase.Start, Traffic: *last.Traffic, Sticky: last.Sticky}}
	}
	slices.SortStableFunc(phase.Changes, func(a, b experiments.Change) int { return a.Time.Compare(b.Time) })
	return phase
}
