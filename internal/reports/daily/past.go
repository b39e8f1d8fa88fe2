package daily

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
)

const backfillTime = 24 * time.Hour

// backfill watches a backdated experiment, whose past events may still be loading when its first reports are made.
type backfill struct {
	// Started is when the start was asked for, and Events how many from before then the reports had.
	Started time.Time `json:"started"`
	Events  uint64    `json:"events"`
}

// declared lists the times of the changes that were recorded afterwards.
func declared(e experiments.Experiment) (times []time.Time) {
	for _, p := range e.Phases {
		for _, period := range p.Periods {
			if period.Elsewhere {
				times = append(times, period.Start)
			}
		}
		if p.EndedElsewhere {
			times = append(times, p.End)
		}
	}
	return times
}

func (done *progress) outdateAfter(t time.Time) {
	if done.Outdated.IsZero() || t.Before(done.Outdated) {
		done.Outdated = t
	}
}

// remakeOutdated makes stored reports again where the past that they describe has changed.
func (j *Job) remakeOutdated(ctx context.Context, e experiments.Experiment, done *progress, now time.Time) error {
	for _, t := range declared(e) {
		if !slices.ContainsFunc(done.Declared, t.Equal) {
			done.outdateAfter(t)
		}
	}
	done.Declared = declared(e)
	if err := j.watchBackfill(ctx, e, done, now); err != nil || done.Outdated.IsZero() {
		return err
	}
	names, err := j.Names(ctx, e.Key, 0)
	if err != nil {
		return err
	}
	for _, name := range names {
		old, err := j.Read(ctx, e.Key, name)
		if err == nil && old.AsOf.After(done.Outdated) {
			_, err = j.publish(ctx, e, done, reporting.Scope{AsOf: old.AsOf, Phase: name.Phase, Shipped: now})
		}
		if err != nil {
			return err
		}
	}
	done.Outdated = time.Time{}
	return nil
}

// watchBackfill outdates the reports whenever the past has grown by over 1%, until a day after a backdated start.
func (j *Job) watchBackfill(ctx context.Context, e experiments.Experiment, done *progress, now time.Time) error {
	if done.Latest == "" && done.Backfill == nil {
		history, err := j.Catalog.History(ctx, e.Key)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(history, func(h catalog.Entry) bool { return h.Action == "start" }); i >= 0 && len(dueAfter(e, time.Time{}, history[i].Time)) > 0 {
			done.Backfill = &backfill{Started: history[i].Time}
		}
	}
	if done.Backfill == nil {
		return nil
	}
	phase, err := plan.NewPhase(e, 1, done.Backfill.Started)
	if err != nil {
		return err
	}
	if _, err := j.Settle(ctx, now); err != nil {
		return err
	}
	var events uint64
	err = j.ReadEvents(ctx, func(r warehouse.Reader) (err error) {
		events, err = r.Count(ctx, join.New(phase).Query())
		return err
	})
	if err != nil {
		return err
	}
	if events > done.Backfill.Events+done.Backfill.Events/100 {
		done.Backfill.Events = events
		done.outdateAfter(e.Phases[0].Start)
	}
	if now.Sub(done.Backfill.Started) > backfillTime {
		done.Backfill = nil
	}
	return nil
}

// endingsDue lists the reports on ended phases that have come due since a time. A phase
// gets one as of its end, and its final one after the day on which its last window closes.
func endingsDue(e experiments.Experiment, since, now time.Time) (due []reporting.Scope) {
	for _, p := range e.Phases {
		d := &e.Definition
		if p.Definition != nil {
			d = p.Definition
		}
		asOf := plan.EndOfDay(p.End.Add(plan.LongestWait(*d)-1), zoneOf(d.Timezone))
		if asOf.After(now) {
			asOf = p.End
		}
		if p.End.After(p.Start) && asOf.After(since) && !asOf.After(now) {
			due = append(due, reporting.Scope{AsOf: asOf, Phase: p.Phase, Shipped: now})
		}
	}
	return due
}

func (j *Job) reportEndings(ctx context.Context, e experiments.Experiment, done *progress, now time.Time) error {
	due := endingsDue(e, done.Endings, now)
	for _, s := range due {
		latest, err := j.Stored(ctx, e.Key, reporting.Name{Phase: s.Phase})
		if errors.Is(err, store.ErrNotFound) || err == nil && latest.AsOf.Before(s.AsOf) {
			_, err = j.Publish(ctx, e, s)
		}
		if err != nil {
			return err
		}
	}
	// Not up to now: a phase may have ended a moment ago, unknown to this node.
	for _, s := range due {
		if s.AsOf.After(done.Endings) {
			done.Endings = s.AsOf
		}
	}
	return nil
}
