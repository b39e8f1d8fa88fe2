package daily

import (
	"context"
	"errors"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/archive"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// followUp acts on the last day's report, and announces it. It passes over the reports of days that were missed,
// whose verdicts are out of date.
func (t *turn) followUp(ctx context.Context) error {
	t.done.dropAnnouncedNotice()
	if !t.done.needsAnnouncing() {
		return t.announceRemake(ctx)
	}
	r, err := t.Reporter.Archive.Freshest(ctx, t.experiment.Key, t.done.lastDay())
	if err != nil {
		return err
	}
	if t.done.needsAction() {
		if err := t.actOnDay(ctx, r); err != nil {
			return err
		}
	}
	return t.announce(ctx, r)
}

// announceRemake tells of a changed verdict where there is no new day to tell of. That goes with the newest report.
func (t *turn) announceRemake(ctx context.Context) error {
	if t.done.RemakeNotice == "" {
		return nil
	}
	r, err := t.Reporter.Archive.Freshest(ctx, t.experiment.Key, archive.Latest)
	if err != nil {
		return err
	}
	return t.announce(ctx, r)
}

// actOnDay saves the progress at once, so that a webhook which fails cannot have an action taken twice.
func (t *turn) actOnDay(ctx context.Context, r *report.Report) error {
	notice, err := t.act(ctx, t.experiment, r, openNextRound, followThompson)
	if err != nil {
		return err
	}
	t.done.ActedOnDate = t.done.LastDate
	t.done.actedOnVerdict = verdictOf(r)
	t.done.ActionNotice = withNotice(t.done.ActionNotice, notice)
	if err := t.saveProgress(ctx); err != nil {
		return err
	}
	t.Log.Info("daily report", "experiment", r.Experiment, "date", r.Date, "verdict", r.Verdict.Decision)
	return nil
}

// withNotice adds a notice to those that are yet to be announced. While the webhook is down, they must not grow
// without end, so only the latest are kept.
func withNotice(unannounced, notice string) string {
	const mostBytes = 2000
	all := strings.TrimSpace(unannounced + " " + notice)
	if len(all) > mostBytes {
		return "…" + strings.ToValidUTF8(all[len(all)-mostBytes:], "")
	}
	return all
}

// announce leaves the notice for the next turn if the webhook fails, but not if the webhook refuses it for good.
func (t *turn) announce(ctx context.Context, r *report.Report) error {
	notices := strings.TrimSpace(t.done.RemakeNotice + " " + t.done.ActionNotice)
	err := t.Webhook.send(ctx, r, r.Date, notices)
	if err != nil && !errors.Is(err, errRefused) {
		return err
	}
	t.done.AnnouncedDate = t.done.LastDate
	t.done.RemakeNotice = ""
	return errors.Join(err, t.saveProgress(ctx))
}
