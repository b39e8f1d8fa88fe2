package daily

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const progressFolder = "daily"

// progress is how far the job has got with one experiment.
type progress struct {
	// Reported is the end of the last day with a stored report. Latest and Phase name that report.
	Phase    int       `json:"phase,omitempty"`
	Reported time.Time `json:"reported,omitzero"`
	Latest   string    `json:"latest,omitempty"`
	// ActedOn and Announced are the dates of the last reports whose Decision led to Action, and to a notice.
	ActedOn   string          `json:"acted_on,omitempty"`
	Decision  report.Decision `json:"decision,omitempty"`
	Held      bool            `json:"held,omitempty"`
	Firm      int             `json:"firm,omitempty"`
	Action    string          `json:"action,omitempty"`
	Announced string          `json:"announced,omitempty"`
	// Endings is the as-of time of the last report on a phase that had ended.
	Endings time.Time `json:"endings,omitzero"`
	// The stored reports from after Outdated are to be made again. Declared has the changes to the past that they already allow for.
	Outdated time.Time   `json:"outdated,omitzero"`
	Declared []time.Time `json:"declared,omitempty"`
	Backfill *backfill   `json:"backfill,omitempty"`
	// Basis is what the latest reports allow for. Correction says how that changed a verdict, until it is announced.
	Basis      basis  `json:"basis,omitzero"`
	Correction string `json:"correction,omitempty"`
}

func (done *progress) idle(e experiments.Experiment, present basis, now time.Time) bool {
	return len(endingsDue(e, done.Endings, now)) == 0 && (e.Status == experiments.Archived || len(dueAfter(e, done.Reported, now)) == 0 && done.Basis == present && done.Correction == "" &&
		done.Announced == done.Latest && done.Backfill == nil && done.Outdated.IsZero() && slices.EqualFunc(done.Declared, declared(e), time.Time.Equal))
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
