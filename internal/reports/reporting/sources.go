package reporting

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/synced"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// ReadEvents calls use with all events, those of the sources as they are now.
func (r *Reporter) ReadEvents(ctx context.Context, use func(warehouse.Reader) error) error {
	return synced.Read(ctx, r.Store, r.Warehouse, use)
}

// SourcesOf returns the sources that a report would read if it were made again.
func (r *Reporter) SourcesOf(ctx context.Context, e experiments.Experiment, made *report.Report) ([]synced.State, error) {
	states, err := synced.States(ctx, r.Store)
	if err != nil || len(states) == 0 {
		return nil, err
	}
	p, err := plan.NewPhase(e, made.Phase, made.AsOf)
	if err != nil {
		return nil, err
	}
	read := eventsRead(p)
	read.began = r.Now()
	return slices.DeleteFunc(states, func(s synced.State) bool { return !read.reads(s) }), nil
}

// decidesWho reports whether a source has a say in whose events are whose, on which every metric rests.
func (a audit) decidesWho(s synced.State) bool {
	return s.Feeds(event.Exposure, a.experiment) || s.Feeds(event.Prediction, a.experiment) || s.Feeds(event.Alias, event.AliasesName)
}

func (a audit) outcomesFrom(s synced.State) []string {
	// A rare outcome may have had its first rows since the last load.
	mayHaveAny := s.Type == event.Outcome.String() && s.Of == "" && s.WhyStale(a.began) != ""
	return slices.DeleteFunc(slices.Clone(a.outcomes), func(outcome string) bool { return !mayHaveAny && !s.Feeds(event.Outcome, outcome) })
}

func (a audit) reads(s synced.State) bool {
	return a.decidesWho(s) || len(a.outcomesFrom(s)) > 0 || a.segmented && s.Feeds(event.Profile, event.ProfilesName)
}

func (a audit) whyStale(s synced.State) string {
	switch why := s.WhyStale(a.began); {
	case why != "":
		return why
	case slices.Contains(s.Published.Unknown, a.experiment):
		return "was last synced before this experiment existed"
	case s.Published.Began.Before(a.finalLook):
		return "has not been synced since the final look"
	}
	return ""
}

// withSources tells a phase how far its events can be relied on.
func (a audit) withSources(p *plan.Phase) *plan.Phase {
	told := *p
	for _, s := range a.events.Sources {
		feed := plan.Feed{Outcomes: a.outcomesFrom(s), DecidesWho: a.decidesWho(s), Stale: a.whyStale(s) != "", Read: plan.Forever}
		if s.Published != nil {
			feed.Read = s.Published.Began.UnixNano()
		}
		told.Feeds = append(told.Feeds, feed)
	}
	return &told
}

// sources describes them for the report, and for its checks.
func (a audit) sources() (sources []report.Source, facts analysis.Sources) {
	for _, s := range a.events.Sources {
		why, holds := a.whyStale(s), ""
		source := report.Source{Name: s.Name, Stale: why != ""}
		if l := s.Published; l != nil {
			source.Synced = l.Began.UTC()
			holds = " as it was " + between(l.Began, l.Began)
			for _, warning := range l.Warnings {
				facts.Warnings = append(facts.Warnings, "In "+s.Name+": "+warning)
			}
		}
		switch stale := fmt.Sprintf("The source %s %s.", s.Name, why); {
		case !source.Stale:
			facts.Fresh = append(facts.Fresh, s.Name+holds)
		case holds == "":
			facts.Stale = append(facts.Stale, stale)
		default:
			facts.Stale = append(facts.Stale, stale+" This report has it"+holds+".")
		}
		sources = append(sources, source)
	}
	return sources, facts
}

// sourceLosses finds the synced events that have gone since their sync.
func (a audit) sourceLosses(ctx context.Context, expiredBefore time.Time) (losses []report.Loss, err error) {
	rows := a.rows
	rows.From = 0 // aliases, profiles and repeats count however old they are
	shortfalls, err := a.events.Reconcile(ctx, unexpired(rows, expiredBefore))
	for _, s := range shortfalls {
		losses = append(losses, report.Loss{
			ID: fmt.Sprintf("source/%s/%d", s.Name, s.Published.Generation), Events: s.Missing, Vanished: true, Until: s.Published.Began.UTC(),
			Message: fmt.Sprintf("%s lacks %s of the %s events that were read from the source %s. Run: analyzer sync %[4]s",
				capitalised(a.events.Place()), report.Count(s.Missing), report.Count(s.Of), s.Name),
		})
	}
	return losses, err
}
