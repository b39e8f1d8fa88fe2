package daily

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/archive"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
)

// turn is one look at one experiment.
type turn struct {
	*pass
	experiment experiments.Experiment
	now        time.Time
	// done is the experiment's progress. The steps move it on, and save it after anything that must not be done twice.
	done      progress
	revisions revisions
}

// takeTurn does all that is due for an experiment.
func (p *pass) takeTurn(ctx context.Context, e experiments.Experiment, now time.Time) error {
	t := &turn{pass: p, experiment: e, now: now}
	if err := t.readState(ctx); err != nil {
		return err
	}
	if !t.hasWork() { // as in most minutes, and then no lease is needed
		return nil
	}
	if due := t.lastDue(); !due.IsZero() {
		// A report must not be made from a source that was last read before the report's time.
		if err := p.syncSources(ctx, due); err != nil {
			return err
		}
	}
	return store.WithLease(ctx, p.Reporter.Archive.Store, "daily/"+e.Key, t.work)
}

func (t *turn) readState(ctx context.Context) (err error) {
	t.revisions.Experiment = t.experiment.Version
	t.revisions.Ledger, err = t.Reporter.Ledger.Revision(ctx)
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
	mayBeOutOfDate := done.Seen != t.revisions || done.Remaking != nil || done.Backfill != nil
	hasNews := done.needsAnnouncing() || done.RemakeNotice != ""
	return mayBeOutOfDate || len(t.daysDue()) > 0 || hasNews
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
	// A sync may have changed the ledger, and another process may have done some of the work.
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
	t.done.Seen = t.revisions
	if err := t.reportDays(ctx); err != nil {
		return err
	}
	return t.reportEndings(ctx)
}

func (t *turn) reportDays(ctx context.Context) error {
	var days []reporting.Scope
	for _, end := range t.daysDue() {
		days = append(days, reporting.Scope{AsOf: end, Shipped: t.now})
	}
	return t.publishDays(ctx, days, func(day reporting.Scope, r *report.Report) error {
		t.done.ReportedUntil = day.AsOf
		t.done.LastPhase = r.Phase
		t.done.LastDate = r.Date
		return t.saveProgress(ctx)
	})
}

// publishDays is publishDay for several in turn, which share one reading of the events. published may be nil.
func (t *turn) publishDays(
	ctx context.Context, days []reporting.Scope, published func(reporting.Scope, *report.Report) error,
) error {
	catchUp := reporting.NewCatchUp(days)
	defer catchUp.End()
	for _, day := range days {
		day.CatchUp = catchUp
		r, err := t.publishDay(ctx, day)
		if err == nil && published != nil {
			err = published(day, r)
		}
		if err != nil {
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
		latest, err := t.Reporter.Archive.Stored(ctx, t.experiment.Key, archive.Name{Phase: ending.Phase})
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
