package daily

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const (
	marksShelf   = "daily"
	backfillTime = 24 * time.Hour
)

// mark is how far the job has got with one experiment.
type mark struct {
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

func (m *mark) idle(e experiments.Experiment, now time.Time) bool {
	return len(dueAfter(e, m.Reported, now)) == 0 && m.Announced == m.Latest && m.Backfill == nil
}

func (j *Job) readMark(ctx context.Context, key string) (mark, error) {
	m, err := store.GetJSON[mark](ctx, j.Store, marksShelf, key)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return m, fmt.Errorf("read the job's progress: %w", err)
	}
	return m, nil
}

func (j *Job) writeMark(ctx context.Context, key string, m *mark) error {
	return store.PutJSON(ctx, j.Store, marksShelf, key, m)
}

// watchBackfill has the reports made again whenever the past has grown by over 1%,
// until a day after a backdated start.
func (j *Job) watchBackfill(ctx context.Context, e experiments.Experiment, m *mark, now time.Time) error {
	if m.Latest == "" {
		history, err := j.Catalog.History(ctx, e.Key)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(history, func(h catalog.Entry) bool { return h.Action == "start" }); i >= 0 && len(dueAfter(e, time.Time{}, history[i].Time)) > 0 {
			m.Backfill = &backfill{Started: history[i].Time}
		}
	}
	if m.Backfill == nil {
		return nil
	}
	joiner, err := join.New(e, 1, m.Backfill.Started)
	if err != nil {
		return err
	}
	if _, err := j.Settle(ctx, now); err != nil {
		return err
	}
	events, err := j.Warehouse.Count(ctx, joiner.Query())
	if err != nil {
		return err
	}
	if events > m.Backfill.Events+m.Backfill.Events/100 {
		m.Backfill.Events, m.Reported = events, time.Time{}
	}
	if now.Sub(m.Backfill.Started) > backfillTime {
		m.Backfill = nil
	}
	return j.writeMark(ctx, e.Key, m)
}
