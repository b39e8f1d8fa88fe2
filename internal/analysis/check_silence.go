package analysis

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

const (
	// A feed can fall silent once it has had so many events, and then has none for so many whole days.
	leastFeedEvents, leastSilentDays = 5, 3
	// rhythmDays is how far before the start a feed's gaps still say what is usual for it. It holds two monthly
	// batches.
	rhythmDays = 70
	// leastSteadyDays is on how many days a feed must have had events before the start, for its rate then to count.
	leastSteadyDays = 7
)

func (f *facts) silentFeed() (o observation) {
	phase := f.events.phase
	for _, feed := range f.decidingOutcomes() {
		// What may still be on its way, or unread in a source, is not missing.
		known := phase.Timeline.AsOf - int64(phase.Experiment.OutcomeDelay)
		known = min(known, phase.KnownUntil([]string{feed.name}))
		h := feedHistory{
			events: feed.ByDay, activity: f.events.Activity,
			firstDay: scan.Day(phase.Timeline.From), today: scan.Day(known),
		}
		if silence, found := h.findSilence(); found {
			message := fmt.Sprintf("No outcome named %q is dated from %s to %s, when about %.0f were to be expected. "+
				"Those days count as if nothing had happened.",
				feed.name, dateOf(silence.from), dateOf(silence.until-1), h.expected(silence))
			f.suspect(&o, "silent/"+feed.name+"/"+dateOf(silence.from), message, "", f.readersOf(feed.name))
		}
	}
	return o
}

func dateOf(day int) string { return time.Unix(0, 0).UTC().AddDate(0, 0, day).Format(time.DateOnly) }

// feedHistory has an outcome's events by scan.Day, and the experiment's exposures and predictions from its firstDay on.
// today is the first day that is not over.
type feedHistory struct {
	events          map[int]int
	activity        accumulate.Counts
	firstDay, today int
}

// gap is some whole days with no event, from one up to another.
type gap struct{ from, until int }

func (g gap) days() int { return g.until - g.from }

// gaps lists those since the feed had its first few events, which may have been tests. Before the start, that is any
// number under what a day has brought since.
func (h feedHistory) gaps() (gaps []gap) {
	days := slices.Sorted(maps.Keys(h.events))
	soFar, usualDay := 0, h.usualDay()
	for i, day := range days {
		soFar += h.events[day]
		g := gap{day + 1, h.today}
		if i+1 < len(days) {
			g.until = min(g.until, days[i+1])
		}
		hasBegun := soFar >= leastFeedEvents && (day >= h.firstDay || soFar >= usualDay)
		if hasBegun && g.days() > 0 && g.until > h.firstDay-rhythmDays {
			gaps = append(gaps, g)
		}
	}
	return gaps
}

// usualDay is the mean number of events on those days since the start that have any.
func (h feedHistory) usualDay() int {
	var events, days int
	for day, count := range h.events {
		if day >= h.firstDay {
			events += count
			days++
		}
	}
	return events / max(1, days)
}

// findSilence returns a gap in which events were to be expected, and which is over twice as long as any other.
func (h feedHistory) findSilence() (silence gap, found bool) {
	gaps := h.gaps()
	if len(gaps) == 0 {
		return gap{}, false
	}
	slices.SortStableFunc(gaps, func(a, b gap) int { return b.days() - a.days() })
	silence = gaps[0]
	standsOut := len(gaps) == 1 || silence.days() > 2*gaps[1].days()
	return silence, standsOut && silence.days() >= leastSilentDays && h.expected(silence) >= enoughExpected
}

// expected is how many events the experiment's activity in a gap would have brought, at the rate of its other days.
// A feed that has had none since the start is taken at its daily rate before.
func (h feedHistory) expected(g gap) float64 {
	var activityInside, activityOutside, activeDaysInside, eventsOutside int
	for day := h.firstDay; day < h.today; day++ {
		activity := 0
		if day-h.firstDay < len(h.activity) {
			activity = h.activity[day-h.firstDay]
		}
		if g.from <= day && day < g.until {
			activityInside += activity
			activeDaysInside += min(activity, 1)
		} else {
			activityOutside += activity
			eventsOutside += h.events[day]
		}
	}
	if activityOutside > 0 && eventsOutside > 0 {
		return float64(activityInside) * float64(eventsOutside) / float64(activityOutside)
	}
	const span = 28
	var before, daysWithEvents int
	for day := g.from - span; day < g.from; day++ {
		before += h.events[day]
		daysWithEvents += min(h.events[day], 1)
	}
	if daysWithEvents < leastSteadyDays {
		return 0
	}
	return float64(activeDaysInside) * float64(before) / span
}
