package daily

import (
	"context"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
)

// remakePast makes stored reports again where the past that they describe has changed. That happens in two ways: a
// reweight or a stop is recorded with a past time, or the events of a backdated start are still being loaded.
func (t *turn) remakePast(ctx context.Context) error {
	t.noteBackdatedChanges()
	if err := t.watchBackfill(ctx); err != nil {
		return err
	}
	if t.done.RemakeAfter.IsZero() {
		return nil
	}
	names, err := t.Reporter.Names(ctx, t.experiment.Key, 0)
	if err != nil {
		return err
	}
	for _, name := range names {
		stored, err := t.Reporter.Read(ctx, t.experiment.Key, name)
		if err != nil {
			return err
		}
		if !stored.AsOf.After(t.done.RemakeAfter) {
			continue
		}
		again := reporting.Scope{AsOf: stored.AsOf, Phase: name.Phase, Shipped: t.now}
		if _, err := t.publishDay(ctx, again); err != nil {
			return err
		}
	}
	t.done.RemakeAfter = time.Time{}
	return nil
}

// remakeFrom moves RemakeAfter back to a time, unless it is earlier already.
func (p *progress) remakeFrom(changed time.Time) {
	if p.RemakeAfter.IsZero() || changed.Before(p.RemakeAfter) {
		p.RemakeAfter = changed
	}
}

// backdatedChanges lists the times of the reweights and stops that were made elsewhere, and recorded here afterwards.
func backdatedChanges(e experiments.Experiment) (times []time.Time) {
	for _, phase := range e.Phases {
		for _, period := range phase.Periods {
			if period.Elsewhere {
				times = append(times, period.Start)
			}
		}
		if phase.EndedElsewhere {
			times = append(times, phase.End)
		}
	}
	return times
}

func (t *turn) noteBackdatedChanges() {
	changes := backdatedChanges(t.experiment)
	for _, changed := range changes {
		if !slices.ContainsFunc(t.done.KnownBackdated, changed.Equal) {
			t.done.remakeFrom(changed)
		}
	}
	t.done.KnownBackdated = changes
}

// backfillTime is how long after a backdated start its past events are expected to be still loading.
const backfillTime = 24 * time.Hour

// backfill is the watch on the events of a backdated start.
type backfill struct {
	// Requested is when the start was asked for.
	Requested time.Time `json:"started"`
	// Events is how many events from before then there were, when the reports were last made.
	Events uint64 `json:"events"`
}

// watchBackfill has all reports made again whenever the events before a backdated start have grown by over 1%.
func (t *turn) watchBackfill(ctx context.Context) (err error) {
	done := &t.done
	if done.LastDate == "" && done.Backfill == nil { // a watch can begin only before the first day is reported
		done.Backfill, err = t.backfillToWatch(ctx)
	}
	if err != nil || done.Backfill == nil {
		return err
	}
	events, err := t.countEventsBefore(ctx, done.Backfill.Requested)
	if err != nil {
		return err
	}
	if events > done.Backfill.Events+done.Backfill.Events/100 {
		done.Backfill.Events = events
		done.remakeFrom(t.experiment.Phases[0].Start)
	}
	if t.now.Sub(done.Backfill.Requested) > backfillTime {
		done.Backfill = nil
	}
	return nil
}

// backfillToWatch returns nil unless a whole day of the experiment had passed when its start was asked for.
func (t *turn) backfillToWatch(ctx context.Context) (*backfill, error) {
	history, err := t.Reporter.Catalog.History(ctx, t.experiment.Key)
	if err != nil {
		return nil, err
	}
	start := slices.IndexFunc(history, func(h catalog.Entry) bool { return h.Action == "start" })
	if start < 0 || len(dueAfter(t.experiment, time.Time{}, history[start].Time)) == 0 {
		return nil, nil
	}
	return &backfill{Requested: history[start].Time}, nil
}

// countEventsBefore counts the events that a report on the first phase, as of a time, could draw on.
func (t *turn) countEventsBefore(ctx context.Context, asOf time.Time) (events uint64, err error) {
	phase, err := plan.NewPhase(t.experiment, 1, asOf)
	if err != nil {
		return 0, err
	}
	if _, err := t.Reporter.Settle(ctx, t.now); err != nil {
		return 0, err
	}
	err = t.Reporter.ReadEvents(ctx, func(r warehouse.Reader) (err error) {
		events, err = r.Count(ctx, join.New(phase).Query())
		return err
	})
	return events, err
}
