package lifecycle

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/archive"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/search"
)

// Action is one thing that can be done to an existing experiment.
type Action struct {
	// name is what history calls it.
	name string
	// step is the action as far as the experiment alone decides it. It is nil where that says nothing.
	step catalog.Step
	// withStorage, if set, takes the place of step when the action is done, since that needs stored data too.
	withStorage func(context.Context, Manager) catalog.Step
	// lastChanceToEdit is set where doubts about the definition are to be heard first.
	lastChanceToEdit bool
}

// Start starts a draft, moves a start that is still ahead, or resumes. A zero time means now.
func Start(at time.Time) Action {
	step := func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
		return e.Start(at, now)
	}
	return Action{name: "start", step: step, lastChanceToEdit: true}
}

// Resume goes on after a pause.
func Resume() Action { return Action{name: "resume", step: Start(time.Time{}).step} }

// Pause gives everyone the control until the experiment is resumed.
func Pause() Action { return Action{name: "pause", step: experiments.Experiment.Pause} }

// Ramp sets the share of eligible units that are enrolled.
func Ramp(traffic float64) Action {
	step := func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
		d := e.Definition
		d.Traffic = &traffic
		return e.Edit(d, now)
	}
	return Action{name: "ramp", step: step}
}

// Stop ends the phase, with a winner or with none. A zero time means now.
// A past one is refused if this service has enrolled anyone since.
func Stop(winner string, at time.Time) Action {
	step := func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
		return e.StopAt(winner, at, now)
	}
	withStorage := func(ctx context.Context, m Manager) catalog.Step { return m.backdated(ctx, at, step) }
	return Action{name: "stop", step: step, withStorage: withStorage}
}

// RollOut stops now, and gives every eligible unit the winner.
func RollOut(winner string) Action {
	return Action{name: "rollout", step: Stop(winner, time.Time{}).step}
}

// StopAndWatch is Stop with a winner, whose rollout is then watched.
func StopAndWatch(winner string, w experiments.Watching, at time.Time) Action {
	step := func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
		return e.StopAndWatch(winner, w, at, now)
	}
	withStorage := func(ctx context.Context, m Manager) catalog.Step { return m.backdated(ctx, at, step) }
	return Action{name: "stop", step: step, withStorage: withStorage}
}

// RollOutAndWatch does that now.
func RollOutAndWatch(winner string, w experiments.Watching) Action {
	return Action{name: "rollout", step: StopAndWatch(winner, w, time.Time{}).step}
}

// Redefine returns the definition of a new phase, given the present one.
type Redefine func(experiments.Definition) (experiments.Definition, error)

// Unchanged keeps the definition.
func Unchanged(d experiments.Definition) (experiments.Definition, error) { return d, nil }

// Restart opens a new phase, with the latest of the library's metrics.
func Restart(redefine Redefine) Action {
	step := func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
		d, err := redefine(e.Definition)
		if err != nil {
			return e, err
		}
		return e.Restart(d, now)
	}
	withStorage := func(ctx context.Context, m Manager) catalog.Step {
		return func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
			d, err := redefine(e.Definition)
			if err != nil {
				return e, err
			}
			return m.Catalog.Restart(ctx, e, d, now)
		}
	}
	return Action{name: "restart", step: step, withStorage: withStorage}
}

// Canary restarts a shadow test as an ordinary one, on a share of the traffic. It leaves out the variants that the
// latest report has found worse, with their overrides.
func Canary(traffic float64) Action {
	withStorage := func(ctx context.Context, m Manager) catalog.Step {
		return func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
			latest, err := m.Reporter.Archive.Stored(ctx, e.Key, archive.Latest)
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return e, err
			}
			d := e.Definition
			d.Design = nil
			d.Traffic = &traffic
			hasLost := func(variant string) bool {
				return err == nil && latest.Phase == e.Phase && latest.Verdict.Arms[variant].Decision == report.Drop
			}
			isOfLoser := func(v experiments.Variant) bool { return hasLost(v.Key) }
			d.Variants = slices.DeleteFunc(slices.Clone(d.Variants), isOfLoser)
			d.Overrides = maps.Clone(d.Overrides)
			maps.DeleteFunc(d.Overrides, func(_, variant string) bool { return hasLost(variant) })
			if len(d.Variants) == 1 {
				const why = "the shadow test has found every treatment worse than the control, so there is none to try"
				return e, &experiments.Error{Message: why, Conflict: true}
			}
			return m.Catalog.Restart(ctx, e, d, now)
		}
	}
	return Action{name: "restart", withStorage: withStorage}
}

// Advance opens the round of a search that the latest report proposes.
func Advance() Action {
	withStorage := func(ctx context.Context, m Manager) catalog.Step {
		return func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
			latest, err := m.Reporter.Archive.Stored(ctx, e.Key, archive.Latest)
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return e, err
			}
			return search.Advance(e, latest, now)
		}
	}
	return Action{name: "advance", withStorage: withStorage}
}

// Archive retires a draft or a stopped experiment.
func Archive() Action { return Action{name: "archive", step: experiments.Experiment.ArchiveAt} }
