package daily

import (
	"context"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/archive"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// ActOnDaily acts on a report that a test has built, as on a day's.
func (j *Job) ActOnDaily(ctx context.Context, e experiments.Experiment, r *report.Report) (string, error) {
	return j.act(ctx, e, r, openNextRound, followThompson)
}

// CheckFinding makes a harm check that finds a report which a test has built, or nothing.
func (j *Job) CheckFinding(ctx context.Context, e experiments.Experiment, r *report.Report) error {
	last, err := j.Reporter.Archive.LastHarmCheck(ctx, e.Key)
	if err != nil {
		return err
	}
	check, err := j.actOnCheck(ctx, e, archive.HarmCheck{Time: j.Reporter.Now(), Report: r}, last)
	if err != nil || !check.Untold {
		return err
	}
	return j.announceCheck(ctx, e.Key, check)
}

// CallsForMore reports whether a remade report reopens the day of the one that was acted on.
func CallsForMore(remade, actedOn *report.Report) bool {
	return verdictOf(remade).callsForMoreThan(verdictOf(actedOn))
}
