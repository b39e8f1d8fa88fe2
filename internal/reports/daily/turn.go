package daily

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
)

// turn is one look at one experiment.
type turn struct {
	*Job
	experiment experiments.Experiment
	now        time.Time
	// done is the experiment's progress. The steps move it on, and save it after anything that must not be done twice.
	done progress
	// basis is what a report would rest on if it were made now.
	basis basis
}

// takeTurn does all that is due for an experiment.
func (j *Job) takeTurn(ctx context.Context, e experiments.Experiment, now time.Time) error {
	t := &turn{Job: j, experiment: e, now: now}
	if err := t.readState(ctx); err != nil {
		return err
	}
	if !t.hasWork() { // as in most minutes, and then no lease is needed
		return nil
	}
	if due := t.lastDue(); !due.IsZero() {
		// A report must not be made from a source that was last read before the report's time.
		if err := j.syncSources(ctx, due); err != nil {
			return err
		}
	}
	return store.WithLease(ctx, j.Reporter.Store, "daily/"+e.Key, t.work)
}

func (t *turn) readState(ctx context.Context) (err error) {
	t.basis, err = t.presentBasis(ctx)
	if err != nil {
		return err
	}
	t.done, err = t.readProgress(ctx, t.experiment.Key)
	return err
}

func (t *turn) isArchived() bool { return t.experiment.Status == experiments.Archived }

func (t *turn) daysDue() []time.Time { return dueAfter(t.experiment, t.done.ReportedUntil, t.now) }

func (t *turn) endingsDue() []reporting.Scope {
	return endingsDue(t.experiment, t.done.EndingsUntil, t.now)
}

// hasWork reports whether any step of work would do something.
func (t *turn) hasWork() bool {
	if len(t.endingsDue()) > 0 {
		return true
	}
	if t.isArchived() {
		return false
	}
	done := &t.done
	latestMayBeOutOfDate := done.Basis != t.basis || done.Remaking != nil
	pastMayBeOutOfDate := !done.RemakeAfter.IsZero() || done.Backfill != nil ||
		!slices.EqualFunc(done.KnownBackdated, backdatedChanges(t.experiment), time.Time.Equal)
	hasNews := done.needsAnnouncing() || done.RemakeNotice != ""
	return latestMayBeOutOfDate || pastMayBeOutOfDate || len(t.daysDue()) > 0 || hasNews
}

// lastDue returns the as-of time of the latest report that is due, or zero.
func (t *turn) lastDue() time.Time {
	due := []time.Time{{}}
	if !t.isArchived() {
		due = append(due, t.daysDue()...)
	}
	for _, ending := range t.endingsDue() {
		due = append(due, ending.AsOf)
	}
	return slices.MaxFunc(due, time.Time.Compare)
}

// work needs the experiment's lease.
func (t *turn) work(ctx context.Context) error {
	// A sync may have changed the basis, and another process may have done some of the work.
	if err := t.readState(ctx); err != nil {
		return err
	}
	reportErr := t.storeReports(ctx)
	saveErr := t.saveProgress(ctx)
	if err := errors.Join(reportErr, saveErr); err != nil || t.isArchived() {
		return err
	}
	return t.followUp(ctx)
}

// storeReports stops at the first step that fails. An archived experiment gets only the last reports of its phases.
func (t *turn) storeReports(ctx context.Context) error {
	if t.isArchived() {
		return t.reportEndings(ctx)
	}
	if err := t.remakeLatest(ctx); err != nil {
		return err
	}
	if err := t.remakePast(ctx); err != nil {
		return err
	}
	if err := t.reportDays(ctx); err != nil {
		return err
	}
	return t.reportEndings(ctx)
}

func (t *turn) reportDays(ctx context.Context) error {
	for _, end := range t.daysDue() {
		r, err := t.publishDay(ctx, reporting.Scope{AsOf: end, Shipped: t.now})
		if err != nil {
			return err
		}
		t.done.ReportedUntil = end
		t.done.LastPhase = r.Phase
		t.done.LastDate = r.Date
		if err := t.saveProgress(ctx); err != nil {
			return err
		}
	}
	return nil
}

// publishDay makes and stores a report. If that takes the place of the report which was last acted on, and calls for
// more than that one did, the day is reopened.
func (t *turn) publishDay(ctx context.Context, s reporting.Scope) (*report.Report, error) {
	r, err := t.Reporter.Publish(ctx, t.experiment, s)
	if err != nil {
		return nil, err
	}
	t.Log.Debug("made a report", "experiment", r.Experiment, "date", r.Date, "verdict", r.Verdict.Decision)
	done := &t.done
	// The first release's progress names no phase.
	wasActedOn := r.Date == done.ActedOnDate && (r.Phase == done.LastPhase || done.LastPhase == 0)
	if wasActedOn && verdictOf(r).callsForMoreThan(done.actedOnVerdict) {
		done.reopenDay()
	}
	return r, nil
}

// reportEndings stores the reports that are due on ended phases, unless a day's report has reached as far.
func (t *turn) reportEndings(ctx context.Context) error {
	due := t.endingsDue()
	for _, ending := range due {
		latest, err := t.Reporter.Stored(ctx, t.experiment.Key, reporting.Name{Phase: ending.Phase})
		if errors.Is(err, store.ErrNotFound) || err == nil && latest.AsOf.Before(ending.AsOf) {
			_, err = t.Reporter.Publish(ctx, t.experiment, ending)
		}
		if err != nil {
			return err
		}
	}
	// EndingsUntil does not move up to now, since a phase may have ended a moment ago, unknown to this node.
	for _, ending := range due {
		if ending.AsOf.After(t.done.EndingsUntil) {
			t.done.EndingsUntil = ending.AsOf
		}
	}
	return nil
}
