package audit

import (
	"fmt"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/synced"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// decidesWho reports whether a source has a say in whose events are whose, on which every metric rests.
func (a *Audit) decidesWho(s synced.State) bool {
	return s.Feeds(event.Exposure, a.query.Experiment) || s.Feeds(event.Prediction, a.query.Experiment) ||
		s.Feeds(event.Alias, "")
}

func (a *Audit) outcomesFrom(s synced.State) []string {
	// A rare outcome may have had its first rows since the last load.
	mayHaveAny := s.Type == event.Outcome.String() && s.Of == "" && s.WhyStale(a.began) != ""
	return slices.DeleteFunc(slices.Clone(a.query.Outcomes), func(outcome string) bool {
		return !mayHaveAny && !s.Feeds(event.Outcome, outcome)
	})
}

func (a *Audit) reads(s synced.State) bool {
	return a.decidesWho(s) || len(a.outcomesFrom(s)) > 0 || len(a.query.Segments) > 0 && s.Feeds(event.Profile, "")
}

func (a *Audit) whyStale(s synced.State) string {
	switch why := s.WhyStale(a.began); {
	case why != "":
		return why
	case slices.Contains(s.Published.Sync.Unknown, a.query.Experiment):
		return "was last synced before this experiment existed"
	case s.Published.Sync.Began.Before(a.finalLook):
		return "has not been synced since the final look"
	}
	return ""
}

// WithSources tells a phase how far its events can be relied on.
func (a *Audit) WithSources(p *plan.Phase) *plan.Phase {
	told := *p
	for _, s := range a.sources {
		feed := plan.Feed{
			Outcomes: a.outcomesFrom(s), DecidesWho: a.decidesWho(s), Stale: a.whyStale(s) != "", Read: plan.Forever,
		}
		if s.Published != nil {
			feed.Read = s.Published.Sync.Began.UnixNano()
		}
		told.Feeds = append(told.Feeds, feed)
	}
	return &told
}

// Sources describes them for the report, and for its checks.
func (a *Audit) Sources() (sources []report.Source, facts analysis.Sources) {
	for _, s := range a.sources {
		why, holds := a.whyStale(s), ""
		source := report.Source{Name: s.Name, Stale: why != ""}
		if l := s.Published; l != nil {
			source.Synced = l.Sync.Began.UTC()
			holds = " as it was " + between(l.Sync.Began, l.Sync.Began)
			for _, warning := range l.Sync.Warnings {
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
