package daily

import (
	"context"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
)

// remakePast makes stored reports again where the past that they describe has changed. That happens in two ways: a
// reweight or a stop is recorded with a past time, or the events of a backdated start are still being loaded.
func (t *turn) remakePast(ctx context.Context) error {
	causes, err := t.causesForPast(ctx)
	if err != nil || len(causes) == 0 {
		return err
	}
	names, err := t.Reporter.Archive.Names(ctx, t.experiment.Key, 0)
	if err != nil {
		return err
	}
	var outdated []reporting.Scope
	for _, name := range names {
		stored, err := t.Reporter.Archive.Read(ctx, t.experiment.Key, name)
		if err != nil {
			return err
		}
		changes, err := t.changesSince(ctx, stored)
		if err != nil {
			return err
		}
		if len(changes.Clauses(causes...)) > 0 {
			outdated = append(outdated, reporting.Scope{AsOf: stored.AsOf, Phase: name.Phase, Shipped: t.now})
		}
	}
	if err := t.publishDays(ctx, outdated, nil); err != nil {
		return err
	}
	if watch := t.done.Backfill; watch != nil && t.now.Sub(watch.Requested) > backfillTime {
		t.done.Backfill = nil
	}
	return nil
}

// causesForPast lists those that there can be in this turn.
func (t *turn) causesForPast(ctx context.Context) (causes []reporting.ChangeKind, err error) {
	done := &t.done
	if done.Seen.Experiment != t.revisions.Experiment && reporting.HasBackdatedChanges(t.experiment) {
		causes = append(causes, reporting.Backdated)
	}
	if done.LastDate == "" && done.Backfill == nil { // a watch can begin only before the first day is reported
		done.Backfill, err = t.backfillToWatch(ctx)
	}
	if err != nil || done.Backfill == nil {
		return causes, err
	}
	_, err = t.Reporter.Settle(ctx, t.now)
	t.contents = nil // they may lack what nodes have just shipped
	return append(causes, reporting.Backfilled), err
}

// backfillTime is how long after a backdated start its past events are expected to be still loading.
const backfillTime = 24 * time.Hour

// backfill is the watch on the events of a backdated start.
type backfill struct {
	// Requested is when the start was asked for.
	Requested time.Time `json:"started"`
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
