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
)

// checkForHarm looks at an experiment between its daily reports, if its check_every asks for that. A check can only
// protect: it never ships. It is announced if it has led to an action, found harm that the check before did not, or
// raised an alarm that is new in the phase.
func (j *Job) checkForHarm(ctx context.Context, e experiments.Experiment, now time.Time) error {
	every := time.Duration(e.Decision.CheckEvery)
	if every <= 0 || every >= 24*time.Hour {
		return nil
	}
	last, err := j.Reporter.Archive.LastHarmCheck(ctx, e.Key)
	if err != nil {
		return err
	}
	if !last.Untold && !checkIsDue(e, last.Time, now) { // as in most minutes, and then no lease is needed
		return nil
	}
	return store.WithLease(ctx, j.Reporter.Archive.Store, "harm/"+e.Key, func(ctx context.Context) error {
		check, err := j.Reporter.Archive.LastHarmCheck(ctx, e.Key) // another process may have made the check meanwhile
		if err == nil && checkIsDue(e, check.Time, now) {
			check, err = j.nextCheck(ctx, e, check)
		}
		if err != nil || !check.Untold {
			return err
		}
		return j.announceCheck(ctx, e.Key, check)
	})
}

// checkIsDue divides time into fixed slots of check_every, so that the job's own delays do not add up.
func checkIsDue(e experiments.Experiment, last, now time.Time) bool {
	isServing := e.Status == experiments.Running && e.Phases[e.Phase-1].Start.Before(now)
	slotStart := now.Truncate(time.Duration(e.Decision.CheckEvery))
	return isServing && slotStart.After(last)
}

// nextCheck looks for harm, and acts on it.
func (j *Job) nextCheck(
	ctx context.Context, e experiments.Experiment, last archive.HarmCheck,
) (check archive.HarmCheck, err error) {
	check.Time = j.Reporter.Now()
	check.Report, err = j.Reporter.FindHarm(ctx, e)
	if err != nil {
		return check, err
	}
	return j.actOnCheck(ctx, e, check, last)
}

// actOnCheck acts on what a check has found, and stores it in place of the last check.
func (j *Job) actOnCheck(
	ctx context.Context, e experiments.Experiment, check, last archive.HarmCheck,
) (_ archive.HarmCheck, err error) {
	check.ToldAlarms = last.ToldAlarms
	if check.Report != nil {
		check.Action, err = j.act(ctx, e, check.Report)
		if err != nil {
			return check, err
		}
		hasNews := findsNewHarm(check.Report, last.Report) || check.HasNewAlarm()
		check.Untold = last.Untold || check.Action != "" || hasNews
	}
	if check.Untold {
		j.Log.Info("harm check", "experiment", e.Key, "harmful", check.Report.Harmful(),
			"alarm", check.Report.Verdict.Alarm != nil, "action", check.Action)
	}
	if last.Untold && last.Action != "" && check.Action == "" { // the webhook has yet to hear of what was done then
		check.Report = last.Report
		check.Action = last.Action
		check.Untold = true
	}
	return check, j.Reporter.Archive.KeepHarmCheck(ctx, e.Key, check)
}

// findsNewHarm reports whether r names a harmful treatment that the last check's report, which may be nil, did not.
func findsNewHarm(r, last *report.Report) bool {
	if last == nil || last.Phase != r.Phase {
		return len(r.Harmful()) > 0
	}
	return hasNewTreatment(r.Harmful(), last.Harmful())
}

// hasNewTreatment reports whether a list of harmful treatments has one that was not known to be.
func hasNewTreatment(harmful, known []string) bool {
	return slices.ContainsFunc(harmful, func(key string) bool { return !slices.Contains(known, key) })
}

// announceCheck leaves the check untold if the webhook fails, but not if the webhook refuses it for good.
func (j *Job) announceCheck(ctx context.Context, key string, check archive.HarmCheck) error {
	occasion := "harm check at " + check.Report.AsOf.Format(time.DateOnly+" 15:04 UTC")
	err := j.Webhook.send(ctx, check.Report, occasion, check.Action)
	if err != nil && !errors.Is(err, errRefused) {
		return err
	}
	check.MarkTold()
	return errors.Join(err, j.Reporter.Archive.KeepHarmCheck(ctx, key, check))
}
