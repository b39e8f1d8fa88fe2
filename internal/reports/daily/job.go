// Package daily stores a report on each experiment after each of its days, and tells people.
package daily

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/base/guard"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/rounds"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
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
	if m, err := j.readMark(ctx, e.Key); err != nil || m.idle(e, now) {
		return err
	}
	return withLease(ctx, j.Store, "daily/"+e.Key, func(ctx context.Context) error {
		m, err := j.readMark(ctx, e.Key)
		if err != nil {
			return err
		}
		if err := j.catchUp(ctx, e, &m, now); err != nil {
			return err
		}
		return j.followUp(ctx, e.Key, &m)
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
	for end := join.EndOfDay(reported, zone); !end.After(now); reported, end = end, join.EndOfDay(end, zone) {
		if p := e.Phases[reporting.PhaseAt(e, end)-1]; p.End.IsZero() || reported.Before(p.End.Add(longestWait(e))) {
			ends = append(ends, end)
		}
	}
	return ends
}

func longestWait(e experiments.Experiment) time.Duration {
	var window experiments.Duration
	if e.Model != nil {
		window = e.Model.Label.Window
	}
	for _, m := range e.Metrics {
		window = max(window, m.Window)
	}
	return time.Duration(window + e.OutcomeDelay)
}

func (j *Job) catchUp(ctx context.Context, e experiments.Experiment, m *mark, now time.Time) error {
	if err := j.watchBackfill(ctx, e, m, now); err != nil {
		return err
	}
	for _, end := range dueAfter(e, m.Reported, now) {
		r, err := j.Publish(ctx, e, reporting.Scope{AsOf: end, Shipped: now})
		if err != nil {
			return err
		}
		j.Log.Debug("stored a report", "experiment", e.Key, "date", r.Date, "verdict", r.Verdict.Decision)
		if r.Date == m.ActedOn && r.Verdict.Decision != m.Decision { // a backfill has changed its verdict
			m.ActedOn, m.Announced = "", ""
		}
		m.Reported, m.Latest = end, r.Date
		if err := j.writeMark(ctx, e.Key, m); err != nil {
			return err
		}
	}
	return nil
}

// followUp acts on the latest report alone: the verdicts of missed days are out of date.
func (j *Job) followUp(ctx context.Context, key string, m *mark) error {
	if m.Latest == m.Announced {
		return nil
	}
	r, err := j.Freshest(ctx, key, m.Latest)
	if err != nil {
		return err
	}
	if m.Latest != m.ActedOn {
		if m.Action, err = j.act(ctx, r); err != nil {
			return err
		}
		m.ActedOn, m.Decision = m.Latest, r.Verdict.Decision
		if err := j.writeMark(ctx, key, m); err != nil {
			return err
		}
		j.Log.Info("daily report", "experiment", key, "date", r.Date, "verdict", r.Verdict.Decision)
	}
	err = j.Webhook.send(ctx, r, m.Action)
	if err != nil && !errors.Is(err, errRefused) {
		return err
	}
	m.Announced = m.Latest
	return errors.Join(err, j.writeMark(ctx, key, m))
}

// act does what the experiment has opted in to, and says what that was.
func (j *Job) act(ctx context.Context, r *report.Report) (done string, err error) {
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
			return rounds.Advance(e, r, now)
		})
		return "The next round was opened automatically.", err
	}
	return "", nil
}
