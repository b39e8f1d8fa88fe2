package daily

import (
	"context"
	"errors"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
)

// followUp acts on the latest day's report, and announces it. It passes over the reports of days that were missed,
// whose verdicts are out of date.
func (t *turn) followUp(ctx context.Context) error {
	done := &t.done
	name := done.latestDay()
	if done.AnnouncedDate == done.LatestDate {
		if done.CorrectionNotice == "" {
			return nil
		}
		// Only a correction is left to tell. It goes with the newest report, which a person may have asked for.
		name = reporting.Latest
		done.ActionNotice = ""
	}
	r, err := t.Freshest(ctx, t.experiment.Key, name)
	if err != nil {
		return err
	}
	if done.ActedOnDate != done.LatestDate {
		if err := t.actOnDay(ctx, r); err != nil {
			return err
		}
	}
	return t.announce(ctx, r)
}

// actOnDay saves the progress at once, so that a webhook which fails cannot have an action taken twice.
func (t *turn) actOnDay(ctx context.Context, r *report.Report) error {
	notice, err := t.act(ctx, r, protect, openNextRound, followThompson)
	if err != nil {
		return err
	}
	t.done.ActedOnDate = t.done.LatestDate
	t.done.actedOnVerdict = verdictOf(r)
	t.done.ActionNotice = notice
	if err := t.saveProgress(ctx); err != nil {
		return err
	}
	t.Log.Info("daily report", "experiment", r.Experiment, "date", r.Date, "verdict", r.Verdict.Decision)
	return nil
}

// announce leaves the notice for the next turn if the webhook fails, but not if the webhook refuses it for good.
func (t *turn) announce(ctx context.Context, r *report.Report) error {
	notices := strings.TrimSpace(t.done.CorrectionNotice + " " + t.done.ActionNotice)
	err := t.Webhook.send(ctx, r, r.Date, notices)
	if err != nil && !errors.Is(err, errRefused) {
		return err
	}
	t.done.AnnouncedDate = t.done.LatestDate
	t.done.CorrectionNotice = ""
	return errors.Join(err, t.saveProgress(ctx))
}
