// Package daily stores a report on each experiment after each of its days, and tells people.
package daily

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/guard"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
	"github.com/evenhand-ab/evenhand/internal/reports/search"
)

const (
	interval = time.Minute
	author   = "daily job"
)

// Job may run in any number of processes at once.
type Job struct {
	*reporting.Reporter
	Catalog *catalog.Catalog
	Webhook Webhook
	Log     *slog.Logger
}

// Run looks for work every minute until ctx ends.
func (j *Job) Run(ctx context.Context) {
	for {
		if err := j.Once(ctx); err != nil && ctx.Err() == nil {
			j.Log.Error("the daily job will try again", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
	}
}

// Once makes every report that is due. One experiment's failure does not stop the others.
func (j *Job) Once(ctx context.Context) error {
	view, err := j.Catalog.Refresh(ctx)
	if err != nil {
		return err
	}
	began := j.Now()
	var failures []error
	for _, e := range view.All {
		if e.Phase == 0 || e.Status == experiments.Archived || ctx.Err() != nil {
			continue
		}
		if err := guard.Run(func() error { return j.experiment(ctx, e, began) }); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", e.Key, err))
		}
	}
	return errors.Join(append(failures, ctx.Err())...)
}

func (j *Job) experiment(ctx context.Context, e experiments.Experiment, now time.Time) error {
	// Most minutes there is nothing to do, and that should take no lease.
	if done, err := j.readProgress(ctx, e.Key); err != nil || done.idle(e, now) {
		return err
	}
	return withLease(ctx, j.Store, "daily/"+e.Key, func(ctx context.Context) error {
		done, err := j.readProgress(ctx, e.Key)
		if err != nil {
			return err
		}
		if err := j.catchUp(ctx, e, &done, now); err != nil {
			return err
		}
		return j.followUp(ctx, e.Key, &done)
	})
}

// dueAfter lists the ends of the days that have passed since one was reported. A
// stopped experiment has days until its last window has closed.
func dueAfter(e experiments.Experiment, reported, now time.Time) (ends []time.Time) {
	zone, err := time.LoadLocation(e.Timezone)
	if err != nil {
		zone = time.UTC // the analysis will say what is wrong
	}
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
	if err := j.watchBackfill(ctx, e, done, now); err != nil {
		return err
	}
	for _, end := range dueAfter(e, done.Reported, now) {
		r, err := j.Publish(ctx, e, reporting.Scope{AsOf: end, Shipped: now})
		if err != nil {
			return err
		}
		j.Log.Debug("stored a report", "experiment", e.Key, "date", r.Date, "verdict", r.Verdict.Decision)
		if r.Date == done.ActedOn && r.Verdict.Decision != done.Decision { // a backfill has changed its verdict
			done.ActedOn, done.Announced = "", ""
		}
		done.Reported, done.Latest = end, r.Date
		if err := j.writeProgress(ctx, e.Key, done); err != nil {
			return err
		}
	}
	return nil
}

// followUp acts on the latest report alone: the verdicts of missed days are out of date.
func (j *Job) followUp(ctx context.Context, key string, done *progress) error {
	if done.Latest == done.Announced {
		return nil
	}
	r, err := j.Freshest(ctx, key, done.Latest)
	if err != nil {
		return err
	}
	if done.Latest != done.ActedOn {
		if done.Action, err = j.act(ctx, r); err != nil {
			return err
		}
		done.ActedOn, done.Decision = done.Latest, r.Verdict.Decision
		if err := j.writeProgress(ctx, key, done); err != nil {
			return err
		}
		j.Log.Info("daily report", "experiment", key, "date", r.Date, "verdict", r.Verdict.Decision)
	}
	err = j.Webhook.send(ctx, r, done.Action)
	if err != nil && !errors.Is(err, errRefused) {
		return err
	}
	done.Announced = done.Latest
	return errors.Join(err, j.writeProgress(ctx, key, done))
}

// act does what the experiment has opted in to, and says what that was.
func (j *Job) act(ctx context.Context, r *report.Report) (action string, err error) {
	e, err := j.Catalog.View().Get(r.Experiment)
	if err != nil || e.Status != experiments.Running || e.Phase != r.Phase || r.Verdict.Held {
		return "", err
	}
	// If someone changes it meanwhile, the next minute looks again.
	request := catalog.Request{Key: e.Key, Author: author, Expect: func(version int) bool { return version == e.Version }}
	switch {
	case e.AutoPause && r.Verdict.Decision == report.Rollback:
		_, err = j.Catalog.Change(ctx, request, "auto_pause", experiments.Experiment.Pause)
		return "The experiment was paused automatically.", err
	case e.Tuning != nil && e.Tuning.Auto && r.Tuning != nil && len(r.Tuning.Next) > 0:
		_, err = j.Catalog.Change(ctx, request, "advance", func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
			return search.Advance(e, r, now)
		})
		return "The next round was opened automatically.", err
	}
	return "", nil
}
