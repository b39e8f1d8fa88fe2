package daily

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/base/guard"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
)

const interval = time.Minute

// Job may run in any number of processes at once.
type Job struct {
	// Reporter makes the reports, and has the archive, the ledger, the catalog and the clock.
	Reporter *reporting.Reporter
	Webhook  Webhook
	Log      *slog.Logger
	// Sync syncs the sources that are due by their own schedules, and those that have not been tried since a time.
	// A source's own failure is no error: reports then call that source stale.
	Sync func(ctx context.Context, since time.Time) error
}

// Run looks for work until ctx ends, with a pause of a minute after each pass over the experiments.
// Harm checks go on beside a long sync or catch-up.
func (j *Job) Run(ctx context.Context) {
	var loops sync.WaitGroup
	loops.Go(func() { j.everyMinute(ctx, j.checkAllForHarm) })
	loops.Go(func() { j.everyMinute(ctx, j.syncAndReport) })
	loops.Wait()
}

// Once makes every sync that is due, and then every harm check and report.
func (j *Job) Once(ctx context.Context) error {
	syncErr := j.syncSources(ctx, time.Time{})
	checkErr := j.checkAllForHarm(ctx)
	reportErr := j.reportAll(ctx)
	return errors.Join(syncErr, checkErr, reportErr)
}

func (j *Job) everyMinute(ctx context.Context, work func(context.Context) error) {
	for ctx.Err() == nil {
		if err := work(ctx); err != nil && ctx.Err() == nil {
			j.Log.Error("the daily job will try again", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(interval):
		}
	}
}

func (j *Job) checkAllForHarm(ctx context.Context) error {
	return j.forEachStarted(ctx, j.checkForHarm)
}

func (j *Job) syncAndReport(ctx context.Context) error {
	syncErr := j.syncSources(ctx, time.Time{})
	reportErr := j.reportAll(ctx)
	return errors.Join(syncErr, reportErr)
}

// reportAll also deletes the rows that no longer count, where the command that took them back could not.
func (j *Job) reportAll(ctx context.Context) error {
	reportErr := j.forEachStarted(ctx, (&pass{Job: j}).takeTurn)
	return errors.Join(reportErr, j.Reporter.Ledger.Sweep(ctx))
}

// syncSources calls Sync, and turns a panic into an error. With the zero time, only the sources' own schedules count.
func (j *Job) syncSources(ctx context.Context, since time.Time) error {
	return guard.Run(func() error { return j.Sync(ctx, since) })
}

// experimentWork does what is due for one experiment at a time.
type experimentWork func(ctx context.Context, e experiments.Experiment, now time.Time) error

// forEachStarted does some work for each experiment that has a phase. It goes on past an experiment that fails.
func (j *Job) forEachStarted(ctx context.Context, work experimentWork) error {
	view, err := j.Reporter.Catalog.Refresh(ctx)
	if err != nil {
		return err
	}
	now := j.Reporter.Now()
	var failures []error
	for _, listed := range view.All {
		// The experiment may have changed while others were worked on.
		e := cmp.Or(j.Reporter.Catalog.View().Find(listed.Key), &listed)
		if e.Phase == 0 || ctx.Err() != nil {
			continue
		}
		if err := guard.Run(func() error { return work(ctx, *e, now) }); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", e.Key, err))
		}
	}
	return errors.Join(append(failures, ctx.Err())...)
}
