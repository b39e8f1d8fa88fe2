package daily

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// pauseOnAlarm returns the pause that an alarm calls for, or nil. An alarm may be only a delay, so it drops no arm,
// which could not be undone. It pauses once in a phase: a person who has resumed the experiment has weighed it.
func (j *Job) pauseOnAlarm(ctx context.Context, e experiments.Experiment, r *report.Report) (*action, error) {
	alarm := r.Verdict.Alarm
	isServed := alarm != nil && e.Status == experiments.Running && e.Weights()[alarm.Variant] > 0
	if !isServed || !e.AutoPause || e.Tuning != nil { // a search expects some of its points to be worse
		return nil, nil
	}
	if paused, err := j.hasPausedItself(ctx, e); paused || err != nil {
		return nil, err
	}
	return &action{
		name:   catalog.AutoPause,
		reason: r.Verdict.Reason,
		notice: "The experiment was paused automatically. If you resume it, no alarm pauses this phase again.",
		step:   experiments.Experiment.Pause,
	}, nil
}

// hasPausedItself asks the history, which is written together with the pause. So no kill can part the two, and daily
// reports and harm checks get the same answer.
func (j *Job) hasPausedItself(ctx context.Context, e experiments.Experiment) (bool, error) {
	history, err := j.Reporter.Catalog.History(ctx, e.Key)
	if err != nil {
		return false, err
	}
	for _, entry := range slices.Backward(history) {
		if entry.Action != catalog.AutoPause {
			continue
		}
		var then struct{ Phase int }
		if err := json.Unmarshal(entry.Experiment, &then); err != nil {
			return false, fmt.Errorf("read version %d of %s: %w", entry.Version, e.Key, err)
		}
		return then.Phase == e.Phase, nil
	}
	return false, nil
}
