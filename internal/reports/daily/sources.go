package daily

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/guard"
	"github.com/evenhand-ab/evenhand/internal/events/synced"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

func (j *Job) syncSince(ctx context.Context, since time.Time) error {
	return guard.Run(func() error { return j.Sync(ctx, since) })
}

// lastDue is the as-of time of the latest report that is due, or zero.
func (done *progress) lastDue(e experiments.Experiment, now time.Time) time.Time {
	due := []time.Time{{}}
	if e.Status != experiments.Archived {
		due = append(due, dueAfter(e, done.Reported, now)...)
	}
	for _, s := range endingsDue(e, done.Endings, now) {
		due = append(due, s.AsOf)
	}
	return slices.MaxFunc(due, time.Time.Compare)
}

// latestSync changes whenever a source is synced or forgotten.
func (j *Job) latestSync(ctx context.Context) (digest int64, err error) {
	sources, err := synced.States(ctx, j.Store)
	for _, g := range synced.Published(sources) {
		digest ^= int64(g)
	}
	return digest, err
}

// syncsSince has a clause on each source that has changed since a report, unless the next report is about to take its place.
// The last report of an experiment that is over stays as it is, unless it was made without a sync that it needed.
func (j *Job) syncsSince(ctx context.Context, e experiments.Experiment, done *progress, r *report.Report, now time.Time) (clauses []string, err error) {
	if len(dueAfter(e, done.Reported, now)) > 0 {
		return nil, nil
	}
	end := e.Phases[r.Phase-1].End
	isOver := !end.IsZero() && !r.AsOf.Before(end.Add(plan.LongestWait(e.Definition)))
	present, err := j.SourcesOf(ctx, e, r)
	for _, s := range present {
		var had report.Source
		if i := slices.IndexFunc(r.Sources, func(had report.Source) bool { return had.Name == s.Name }); i >= 0 {
			had = r.Sources[i]
		}
		if s.Published != nil && !s.Published.Began.Equal(had.Synced) && (!isOver || had.Stale || had.Name != "" && had.Synced.Before(r.AsOf)) {
			clauses = append(clauses, fmt.Sprintf("the source %s was synced", s.Name))
		}
	}
	for _, had := range r.Sources {
		if (!isOver || had.Stale) && !slices.ContainsFunc(present, func(s synced.State) bool { return s.Name == had.Name }) {
			clauses = append(clauses, fmt.Sprintf("it no longer reads the source %s", had.Name))
		}
	}
	return clauses, err
}
