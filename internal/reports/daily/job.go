// Package daily stores a report on each experiment after each of its days, and tells people.
package daily

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/guard"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
)

const interval = time.Minute

// Job may run in any number of processes at once.
type Job struct {
	*reporting.Reporter
	Webhook Webhook
	Log     *slog.Logger
	// Sync syncs the sources that are due, and those that have not been tried since a time.
	// A source's own failure is no error: reports then call it stale.
	Sync func(ctx context.Context, since time.Time) error
}

// work is what is due for one experiment at a time.
type work func(context.Context, experiments.Experiment, time.Time) error

// Run looks for work every minute until ctx ends. Harm checks go on beside a long sync or catch-up.
func (j *Job) Run(ctx context.Context) {
	var loops sync.WaitGroup
	for _, round := range []func(context.Context) error{j.checkAll, j.reportAll} {
		loops.Go(func() {
			for ctx.Err() == nil {
				if err := round(ctx); err != nil && ctx.Err() == nil {
					j.Log.Error("the daily job will try again", "error", err)
				}
				select {
				case <-ctx.Done():
				case <-time.After(interval):
				}
			}
		})
	}
	loops.Wait()
}

// Once makes every sync that is due, and then every harm check and report.
func (j *Job) Once(ctx context.Context) error {
	return errors.Join(j.syncSince(ctx, time.Time{}), j.checkAll(ctx), j.forEach(ctx, j.report))
}

func (j *Job) checkAll(ctx context.Context) error { return j.forEach(ctx, j.checkForHarm) }

func (j *Job) reportAll(ctx context.Context) error {
	return errors.Join(j.syncSince(ctx, time.Time{}), j.forEach(ctx, j.report))
}

// forEach goes on past an experiment that fails.
func (j *Job) forEach(ctx context.Context, w work) error {
	view, err := j.Catalog.Refresh(ctx)
	if err != nil {
		return err
	}
	began := j.Now()
	var failures []error
	for _, listed := range view.All {
		// It may have changed while others were worked on.
		e := cmp.Or(j.Catalog.View().Find(listed.Key), &listed)
		if e.Phase == 0 || ctx.Err() != nil {
			continue
		}
		if err := guard.Run(func() error { return w(ctx, *e, began) }); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", e.Key, err))
		}
	}
	return errors.Join(append(failures, ctx.Err())...)
}

func (j *Job) report(ctx context.Context, e experiments.Experiment, now time.Time) error {
	present, err := j.basisOf(ctx, e)
	if err != nil {
		return err
	}
	// Most minutes there is nothing to do, and that should take no lease.
	done, err := j.readProgress(ctx, e.Key)
	if err != nil || done.idle(e, present, now) {
		return err
	}
	if due := done.lastDue(e, now); !due.IsZero() {
		if err = j.syncSince(ctx, due); err == nil {
			present, err = j.basisOf(ctx, e)
		}
		if err != nil {
			return err
		}
	}
	return store.WithLease(ctx, j.Store, "daily/"+e.Key, func(ctx context.Context) error {
		done, err := j.readProgress(ctx, e.Key)
		if err != nil {
			return err
		}
		if e.Status != experiments.Archived {
			if err = j.correct(ctx, e, &done, present, now); err == nil {
				err = j.catchUp(ctx, e, &done, now)
			}
		}
		if err == nil {
			err = j.reportEndings(ctx, e, &done, now)
		}
		if err = errors.Join(err, j.writeProgress(ctx, e.Key, &done)); err != nil || e.Status == experiments.Archived {
			return err
		}
		return j.followUp(ctx, e.Key, &done)
	})
}

func zoneOf(name string) *time.Location {
	zone, err := time.LoadLocation(name)
	if err != nil {
		return time.UTC // the analysis will say what is wrong
	}
	return zone
}

// dueAfter lists the ends of the days that have passed since one was reported. A
// stopped experiment has days until its last window has closed.
func dueAfter(e experiments.Experiment, reported, now time.Time) (ends []time.Time) {
	zone := zoneOf(e.Timezone)
	if reported.IsZero() {
		reported = e.Phases[0].Start
	}
	for end := plan.EndOfDay(reported, zone); !end.After(now); reported, end = end, plan.EndOfDay(end, zone) {
		if p := e.Phases[plan.PhaseAt(e, end)-1]; p.End.IsZero() || reported.Before(p.End.Add(plan.LongestWait(e.Definition))) {
			ends = append(ends, end)
		}
	}
	return ends
}

func (j *Job) catchUp(ctx context.Context, e experiments.Experiment, done *progress, now time.Time) error {
	if err := j.remakeOutdated(ctx, e, done, now); err != nil {
		return err
	}
	for _, end := range dueAfter(e, done.Reported, now) {
		r, err := j.publish(ctx, e, done, reporting.Scope{AsOf: end, Shipped: now})
		if err != nil {
			return err
		}
		done.Reported, done.Phase, done.Latest = end, r.Phase, r.Date
		if err := j.writeProgress(ctx, e.Key, done); err != nil {
			return err
		}
	}
	return nil
}

// publish has a report acted on again if a change to the past has changed its verdict, or no longer holds it back.
func (j *Job) publish(ctx context.Context, e experiments.Experiment, done *progress, s reporting.Scope) (*report.Report, error) {
	r, err := j.Publish(ctx, e, s)
	if err != nil {
		return nil, err
	}
	j.Log.Debug("stored a report", "experiment", e.Key, "date", r.Date, "verdict", r.Verdict.Decision)
	if r.Date == done.ActedOn && r.Phase == cmp.Or(done.Phase, r.Phase) && (r.Verdict.Decision != done.Decision || done.Held && (!r.Verdict.Held || firmArms(r) > done.Firm)) {
		done.ActedOn, done.Announced = "", ""
	}
	return r, nil
}

// followUp acts on the latest report alone: the verdicts of missed days are out of date.
func (j *Job) followUp(ctx context.Context, key string, done *progress) error {
	name := reporting.Name{Phase: done.Phase, Date: done.Latest}
	if done.Latest == done.Announced {
		if done.Correction == "" {
			return nil
		}
		name, done.Action = reporting.Latest, "" // the action has been told
	}
	r, err := j.Freshest(ctx, key, name)
	if err != nil {
		return err
	}
	if done.Latest != done.ActedOn {
		if done.Action, err = j.act(ctx, r, protect, openNextRound, followThompson); err != nil {
			return err
		}
		done.ActedOn, done.Decision, done.Held, done.Firm = done.Latest, r.Verdict.Decision, r.Verdict.Held, firmArms(r)
		if err := j.writeProgress(ctx, key, done); err != nil {
			return err
		}
		j.Log.Info("daily report", "experiment", key, "date", r.Date, "verdict", r.Verdict.Decision)
	}
	err = j.Webhook.send(ctx, r, r.Date, strings.TrimSpace(done.Correction+" "+done.Action))
	if err != nil && !errors.Is(err, errRefused) {
		return err
	}
	done.Announced, done.Correction = done.Latest, ""
	return errors.Join(err, j.writeProgress(ctx, key, done))
}
