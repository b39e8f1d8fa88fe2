package daily

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const (
	progressFolder = "daily"
	backfillTime   = 24 * time.Hour
)

// progress is how far the job has got with one experiment.
type progress struct {
	// Reported is the end of the last day with a stored report, and Latest is its date.
	Reported time.Time `json:"reported,omitzero"`
	Latest   string    `json:"latest,omitempty"`
	// ActedOn and Announced are the dates of the last reports whose Decision led to Action, and to a notice.
	ActedOn   string          `json:"acted_on,omitempty"`
	Decision  report.Decision `json:"decision,omitempty"`
	Action    string          `json:"action,omitempty"`
	Announced string          `json:"announced,omitempty"`
	Backfill  *backfill       `json:"backfill,omitempty"`
}

// backfill watches a backdated experiment, whose past events may still be loading when its first reports are made.
type backfill struct {
	// Started is when the start was asked for, and Events how many from before then the reports had.
	Started time.Time `json:"started"`
	Events  uint64    `json:"events"`
}

func (done *progress) idle(e experiments.Experiment, now time.Time) bool {
	return len(dueAfter(e, done.Reported, now)) == 0 && done.Announced == done.Latest && done.Backfill == nil
}

func (j *Job) readProgress(ctx context.Context, key string) (progress, error) {
	done, err := store.GetJSON[progress](ctx, j.Store, progressFolder, key)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return done, fmt.Errorf("read the job's progress: %w", err)
	}
	return done, nil
}

func (j *Job) writeProgress(ctx context.Context, key string, done *progress) error {
	return store.PutJSON(ctx, j.Store, progressFolder, key, done)
}

// watchBackfill has the reports made again whenever the past has grown by over 1%,
// until a day after a backdated start.
func (j *Job) watchBackfill(ctx context.Context, e experiments.Experiment, done *progress, now time.Time) error {
	if done.Latest == "" {
		history, err := j.Catalog.History(ctx, e.Key)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(history, func(h catalog.Entry) bool { return h.Action == "start" }); i >= 0 && len(dueAfter(e, time.Time{}, history[i].Time)) > 0 {
			done.Backfill = &backfill{Started: history[i].Time}
		}
	}
	if done.Backfill == nil {
		return nil
	}
	phase, err := plan.NewPhase(e, 1, done.Backfill.Started)
	if err != nil {
		return err
	}
	if _, err := j.Settle(ctx, now); err != nil {
		return err
	}
	events, err := j.Warehouse.Count(ctx, join.New(phase).Query())
	if err != nil {
		return err
	}
	if events > done.Backfill.Events+done.Backfill.Events/100 {
		done.Backfill.Events, done.Reported = events, time.Time{}
	}
	if now.Sub(done.Backfill.Started) > backfillTime {
		done.Backfill = nil
	}
	return j.writeProgress(ctx, e.Key, done)
}
