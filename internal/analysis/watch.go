package analysis

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/analysis/verdict"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// A watch's report is that of its last closed week, as an experiment with one arm, and its metrics there set against
// their baselines. A metric with another window has another last week. Baselines are measured once, and then carried on
// from report to report.

// mostWatchedDays bounds the chart, so that a report does not grow with the age of its watch.
const mostWatchedDays = 91

// watching makes one report.
type watching struct {
	Live
	*plan.Watch
	ctx context.Context //nolint:containedctx // it lasts for one call
}

func (l Live) reportOnWatch(ctx context.Context) (r *report.Report, err error) {
	if l.Losses != nil {
		l.Losses = sync.OnceValues(l.Losses)
	}
	w := watching{l, l.Phase.Watch, ctx}
	shown := &report.Watch{Share: w.Share, Metrics: []report.WatchedMetric{}}
	var evidence verdict.WatchEvidence
	for _, window := range w.Windows() {
		last, err := w.lastWeek(window, r == nil)
		if err != nil {
			return nil, err
		}
		if r == nil {
			r = last.report
		} else {
			addChecks(r, last.report)
		}
		evidence.Weeks = append(evidence.Weeks, last.evidence)
		shown.Metrics = append(shown.Metrics, last.metrics...)
	}
	order := w.Definition.WatchedMetrics()
	slices.SortFunc(shown.Metrics, func(a, b report.WatchedMetric) int {
		return slices.Index(order, a.Name) - slices.Index(order, b.Name)
	})
	for i := range shown.Metrics {
		evidence.Said = append(evidence.Said, verdict.Weigh(&shown.Metrics[i], w.Watch))
	}
	if err := w.findSigns(shown, &evidence); err != nil {
		return nil, err
	}
	w.head(r)
	r.Watch = shown
	evidence.Conclude(r)
	return r, nil
}

// head gives the report of a week the heading of the whole watch, and its metrics their own roles.
func (w watching) head(r *report.Report) {
	t := &w.Timeline
	r.AsOf, r.Date = time.Unix(0, t.AsOf).UTC(), t.Date(t.AsOf-1)
	r.Method, r.Sequential = report.WatchMethod, false
	r.Days = math.Floor(w.DaysRun()*100) / 100
	tables := [][]report.Metric{r.Metrics}
	for _, segment := range r.Segments {
		tables = append(tables, segment.Metrics)
	}
	for _, metrics := range tables {
		for i, m := range metrics {
			if m.Role != "" {
				metrics[i].Role = w.roleOf(m.Name)
			}
		}
	}
}

func (w watching) roleOf(metric string) string {
	if metric == w.Definition.Decision.Primary {
		return report.Primary
	}
	return report.Guardrail
}

func (w watching) betterOf(metric string) string {
	m, isBusiness := w.Definition.BusinessMetric(metric)
	if !isBusiness {
		choice, _ := known.TaskNamed(w.Definition.Model.Task).Find(metric)
		if choice.Traits.Has(known.Lower) {
			m.Better = experiments.Lower
		}
	}
	return string(cmp.Or(m.Better, experiments.Higher))
}

// addChecks gives a report what the checks of another week have found.
func addChecks(r, other *report.Report) {
	for _, c := range other.Health {
		at := slices.IndexFunc(r.Health, func(own report.Check) bool { return own.Check == c.Check })
		switch {
		case at < 0:
			r.Health = append(r.Health, c)
		case r.Health[at].Status == report.OK && c.Status != report.OK:
			r.Health[at] = c
		case c.Withholds != nil:
			all := slices.Concat(r.Health[at].Withholds, c.Withholds)
			r.Health[at].Withholds = slices.Compact(slices.Sorted(slices.Values(all)))
		}
	}
	for _, loss := range other.Losses {
		if !slices.ContainsFunc(r.Losses, func(own report.Loss) bool { return own.ID == loss.ID }) {
			r.Losses = append(r.Losses, loss)
		}
	}
}

// weekOf is what a report has of one window's last week.
type weekOf struct {
	*measuredStretch
	metrics []report.WatchedMetric
}

func (w watching) lastWeek(window experiments.Duration, isWhole bool) (last weekOf, err error) {
	baselines, err := w.baselines(window)
	if err != nil {
		return last, err
	}
	asked := w.Live
	asked.DecidingOnly = w.DecidingOnly || !isWhole
	last.measuredStretch, err = w.measure(asked, w.LastWeek(window), window, baselines)
	if err != nil {
		return last, err
	}
	isWholeWeek := w.DaysClosed(window) >= daysAWeek
	for _, name := range w.MetricsWith(window) {
		m := report.WatchedMetric{
			Name: name, Role: w.roleOf(name), Better: w.betterOf(name),
			Meaning: w.Meaning(name), Baseline: baselines[name], Week: last.levels[name],
		}
		if m.Baseline == nil && isWholeWeek && isFitForBaseline(m.Week) { // no earlier week was
			m.Baseline = new(m.Week)
		}
		if earlier := w.carried(name); earlier != nil {
			m.Days = earlier.Days
		}
		m.Days = withDay(m.Days, m.Week)
		last.metrics = append(last.metrics, m)
	}
	return last, nil
}

// carried returns what the report before had of a metric, unless that has been redefined since. It may be nil.
func (w watching) carried(metric string) *report.WatchedMetric {
	if m := w.EarlierWatch.Metric(metric); m != nil && m.Meaning == w.Meaning(metric) {
		return m
	}
	return nil
}

func withDay(days []report.WatchedDay, week report.Level) []report.WatchedDay {
	isSuperseded := func(day report.WatchedDay) bool { return day.Through >= cmp.Or(week.Through, "never") }
	days = slices.DeleteFunc(slices.Clone(days), isSuperseded)
	if week.Undecided == "" {
		days = append(days, report.WatchedDay{Through: week.Through, Value: week.Value, CI: week.CI})
	}
	return days[max(0, len(days)-mostWatchedDays):]
}

func (w watching) datesOf(s plan.Stretch) report.Dates {
	if s.IsEmpty() {
		return report.Dates{}
	}
	return report.Dates{From: w.Timeline.Date(s.From), Through: w.Timeline.Date(s.Until - 1)}
}
