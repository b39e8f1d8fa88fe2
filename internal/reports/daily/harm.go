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

func checksWithinTheDay(e experiments.Experiment) bool {
	return e.Decision.CheckEvery > 0 && time.Duration(e.Decision.CheckEvery) < 24*time.Hour
}

// checkIsDue goes by fixed slots, so that the job's own delays do not add up.
func checkIsDue(e experiments.Experiment, last, now time.Time) bool {
	return e.Status == experiments.Running && e.Phases[e.Phase-1].Start.Before(now) && now.Truncate(time.Duration(e.Decision.CheckEvery)).After(last)
}

// checkForHarm acts as on a daily report. It announces an action, or harm that the check before did not find.
func (j *Job) checkForHarm(ctx context.Context, e experiments.Experiment, now time.Time) error {
	if !checksWithinTheDay(e) {
		return nil
	}
	if last, err := j.LastHarmCheck(ctx, e.Key); err != nil || !last.Untold && !checkIsDue(e, last.Time, now) {
		return err
	}
	return store.WithLease(ctx, j.Store, "harm/"+e.Key, func(ctx context.Context) error {
		check, err := j.LastHarmCheck(ctx, e.Key)
		if err == nil && checkIsDue(e, check.Time, now) {
			check, err = j.nextCheck(ctx, e, check)
		}
		if err != nil || !check.Untold {
			return err
		}
		err = j.Webhook.send(ctx, check.Report, "harm check at "+check.Report.AsOf.Format(time.DateOnly+" 15:04 UTC"), check.Action)
		if err != nil && !errors.Is(err, errRefused) {
			return err
		}
		check.Untold = false
		return errors.Join(err, j.KeepHarmCheck(ctx, e.Key, check))
	})
}

func (j *Job) nextCheck(ctx context.Context, e experiments.Experiment, last reporting.HarmCheck) (check reporting.HarmCheck, err error) {
	check.Time = j.Now()
	if check.Report, err = j.FindHarm(ctx, e); err != nil {
		return check, err
	}
	if check.Report != nil {
		if check.Action, err = j.act(ctx, check.Report, protect); err != nil {
			return check, err
		}
		if check.Untold = last.Untold || check.Action != "" || isNews(last.Report, check.Report); check.Untold {
			j.Log.Info("harm check", "experiment", e.Key, "harmful", check.Report.Harmful(), "action", check.Action)
		}
	}
	if last.Untold && last.Action != "" && check.Action == "" { // the webhook has yet to hear of what was done
		check.Report, check.Action, check.Untold = last.Report, last.Action, true
	}
	return check, j.KeepHarmCheck(ctx, e.Key, check)
}

func isNews(last, r *report.Report) bool {
	return last == nil || last.Phase != r.Phase || slices.ContainsFunc(r.Harmful(), func(key string) bool { return !slices.Contains(last.Harmful(), key) })
}
