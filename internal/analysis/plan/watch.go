package plan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
)

const (
	aWeek = 7 * day
	// mostBaselineWeeks bounds what is read of a long experiment.
	mostBaselineWeeks = 8
	// WatchAlpha is that of a watch's intervals.
	WatchAlpha = 0.01
)

// Watch is a phase that sets one variant against its own past. It has no report of its own events as a whole: each of
// its Stretches is analysed like a small experiment with one arm.
type Watch struct {
	experiments.Watched
	// Definition is the experiment's own, AsWatched.
	Definition experiments.Definition
	// Timeline is that of the whole phase.
	Timeline Timeline
	// shipped is that of the experiment which chose the variant, or nil.
	shipped *Timeline
	// whole is what each Stretch is cut from.
	whole *Phase
}

// Stretch is some time within a phase.
type Stretch struct {
	TimeRange
	phase *experiments.Phase
}

// IsEmpty reports whether it has no time at all.
func (s Stretch) IsEmpty() bool { return s.Until <= s.From }

// newWatch returns a Phase whose Timeline has only the days that a report reads, so that neither its cost nor its
// proof grows with the age of the watch.
func newWatch(e experiments.Experiment, whole *Phase, watched experiments.Watched) *Phase {
	whole.Experiment.Definition = whole.Experiment.AsWatched()
	w := &Watch{Watched: watched, Definition: whole.Experiment.Definition, Timeline: whole.Timeline, whole: whole}
	if number := whole.Timeline.Phase.Phase; number > 1 && whole.Timeline.Watched != nil {
		before := e.Phases[number-2]
		// In any other design, the variant's units were not served as they are now.
		if before.Watched == nil && before.Definition.Design == nil {
			w.shipped = new(newTimeline(before, whole.Timeline.zone, time.Unix(0, whole.Timeline.AsOf)))
		}
	}
	read := w.LastWeek(w.Definition.LongestWindow())
	read.Until = whole.Timeline.Until
	p := w.phaseOf(read, w.Definition.WatchedMetrics(), whole.Timeline.AsOf)
	p.Watch = w
	return p
}

// closedUntil returns the end of what has had its window, and the delay of its outcomes.
func (w *Watch) closedUntil(t *Timeline, window experiments.Duration) int64 {
	return min(t.Until, t.AsOf-int64(window+w.Definition.OutcomeDelay))
}

// midnights lists those that bound the watch's whole days, as far as these have closed.
func (w *Watch) midnights(window experiments.Duration) (bounds []int64) {
	t := &w.Timeline
	until := w.closedUntil(t, window)
	for at := EndOfDay(t.Start.Add(-1), t.zone); at.UnixNano() <= until; at = EndOfDay(at, t.zone) {
		bounds = append(bounds, at.UnixNano())
	}
	return bounds
}

// DaysClosed counts the watch's whole days whose windows have closed.
func (w *Watch) DaysClosed(window experiments.Duration) int {
	return max(0, len(w.midnights(window))-1)
}

// LastWeek returns the last seven of those days, or as many as there are. Until there is one, it has what has closed.
func (w *Watch) LastWeek(window experiments.Duration) Stretch {
	t, bounds := &w.Timeline, w.midnights(window)
	if len(bounds) < 2 {
		return Stretch{TimeRange{t.From, max(t.From, w.closedUntil(t, window))}, &t.Phase}
	}
	return Stretch{TimeRange{bounds[max(0, len(bounds)-1-week)], bounds[len(bounds)-1]}, &t.Phase}
}

// FirstWeek returns the first seven, which must have closed.
func (w *Watch) FirstWeek(window experiments.Duration) Stretch {
	bounds := w.midnights(window)
	return Stretch{TimeRange{bounds[0], bounds[week]}, &w.Timeline.Phase}
}

// shippedAsItIs returns the closed time of the experiment, since its payloads and thresholds last changed.
func (w *Watch) shippedAsItIs(window experiments.Duration) TimeRange {
	if w.shipped == nil {
		return TimeRange{}
	}
	edited := (&Phase{Timeline: *w.shipped}).LastEdit()
	return TimeRange{max(w.shipped.From, edited), w.closedUntil(w.shipped, window)}
}

// ShippedWeeks returns the last whole weeks of the experiment that chose the variant. It may be empty.
func (w *Watch) ShippedWeeks(window experiments.Duration) Stretch {
	all := w.shippedAsItIs(window)
	weeks := min((all.Until-all.From)/aWeek, mostBaselineWeeks)
	if weeks <= 0 {
		return Stretch{}
	}
	return Stretch{TimeRange{all.Until - weeks*aWeek, all.Until}, &w.shipped.Phase}
}

// LastShippedWeek returns the last of the ShippedWeeks.
func (w *Watch) LastShippedWeek(window experiments.Duration) Stretch {
	s := w.ShippedWeeks(window)
	s.From = max(s.From, s.Until-aWeek)
	return s
}

// LikeDays is for an experiment that has less than a week. It returns as much of it as the watch's first week has in
// one piece, and that piece. They may be empty.
func (w *Watch) LikeDays(window experiments.Duration) (shipped, watched Stretch) {
	all, first := w.shippedAsItIs(window), w.FirstWeek(window)
	if all.Until <= all.From {
		return Stretch{}, Stretch{}
	}
	nearest := (first.Until - all.Until) / aWeek * aWeek
	for _, later := range []int64{nearest, nearest + aWeek} {
		piece := TimeRange{all.From + later, all.Until + later}.within(first.TimeRange)
		if piece.length() > watched.length() {
			watched = Stretch{piece, first.phase}
			shipped = Stretch{TimeRange{piece.From - later, piece.Until - later}, &w.shipped.Phase}
		}
	}
	return shipped, watched
}

// ShippedLike returns the latest time of that experiment which has the weekdays of a stretch. It may be empty.
func (w *Watch) ShippedLike(s Stretch, window experiments.Duration) Stretch {
	all := w.shippedAsItIs(window)
	if all.Until <= all.From {
		return Stretch{}
	}
	earlier := (s.Until - all.Until + aWeek - 1) / aWeek * aWeek
	if s.From-earlier < all.From {
		return Stretch{}
	}
	return Stretch{TimeRange{s.From - earlier, s.Until - earlier}, &w.shipped.Phase}
}

// Windows lists each that the report waits for. The first is that of the model's labels, if there is a model.
func (w *Watch) Windows() (windows []experiments.Duration) {
	if m := w.Definition.Model; m != nil {
		windows = append(windows, m.Label.Window)
	}
	for _, metric := range w.Definition.WatchedMetrics() {
		if window := w.Definition.Window(metric); !slices.Contains(windows, window) {
			windows = append(windows, window)
		}
	}
	if windows == nil {
		return []experiments.Duration{0}
	}
	return windows
}

// MetricsWith lists the watched metrics that have a window.
func (w *Watch) MetricsWith(window experiments.Duration) []string {
	hasAnother := func(metric string) bool { return w.Definition.Window(metric) != window }
	return slices.DeleteFunc(w.Definition.WatchedMetrics(), hasAnother)
}

// Meaning is the same for as long as a metric is.
func (w *Watch) Meaning(metric string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, w.Definition.MeaningOf(metric))))
}

// During returns a stretch of a watch as it stood when its windows had just closed, so that every stretch has had as
// long for its outcomes. It has the metrics of one window, and the model.
func (p *Phase) During(s Stretch, window experiments.Duration) *Phase {
	w := p.Watch
	closed := s.Until + int64(window+w.Definition.OutcomeDelay)
	part := w.phaseOf(s, w.MetricsWith(window), min(closed, w.Timeline.AsOf))
	part.Feeds, part.breakdown = p.Feeds, p.breakdown
	d := &part.Experiment.Definition
	isRead := func(m experiments.Metric) bool {
		stated, _ := w.Definition.BusinessMetric(m.Name)
		// With no trigger it would be another metric under the same name, which only watching it is worth.
		isAsStated := !w.Definition.IsTriggered(stated) || slices.Contains(w.MetricsWith(window), m.Name)
		return isAsStated && w.Definition.Window(m.Name) == window
	}
	all := slices.Clone(d.Metrics)
	isUnread := func(m experiments.Metric) bool {
		isOperand := func(of experiments.Metric) bool {
			return isRead(of) && (of.Numerator == m.Name || of.Denominator == m.Name)
		}
		return !isRead(m) && !slices.ContainsFunc(all, isOperand)
	}
	d.Metrics = slices.DeleteFunc(d.Metrics, isUnread)
	return part
}

// AnswersDuring returns a stretch with nothing to measure but the model's answers, if it has one.
func (p *Phase) AnswersDuring(s Stretch) *Phase {
	part := p.Watch.phaseOf(s, nil, s.Until)
	d := &part.Experiment.Definition
	d.Metrics, d.Segments = nil, nil
	if m := d.Model; m != nil {
		d.Model = &experiments.Model{Task: m.Task, Threshold: m.Threshold, K: m.K}
	}
	return part
}

// phaseOf plans a stretch as a phase with one variant, whose guardrails are some watched metrics.
func (w *Watch) phaseOf(s Stretch, metrics []string, asOf int64) *Phase {
	e := w.whole.Experiment
	isOther := func(v experiments.Variant) bool { return v.Key != w.Variant }
	e.Variants = slices.DeleteFunc(slices.Clone(e.Variants), isOther)
	e.Design, e.Allocation, e.Tuning = &experiments.Design{Kind: experiments.Watch}, "", nil
	e.Metrics = slices.Clone(e.Metrics)
	for i := range e.Metrics {
		e.Metrics[i].Trigger, e.Metrics[i].CUPED = "", experiments.NoHistory
	}
	e.Decision.Primary, e.Decision.Guardrails, e.Decision.MaxTreatments = "", nil, 0
	e.Decision.Alpha, e.Decision.PlannedUnits = new(WatchAlpha), cmp.Or(e.Decision.PlannedUnits, new(1))
	for _, metric := range metrics {
		e.Decision.Guardrails = append(e.Decision.Guardrails, experiments.Guardrail{Metric: metric, Margin: &w.Margin})
	}
	part := experiments.Phase{
		Phase: s.phase.Phase, Start: time.Unix(0, s.From).UTC(), Variants: e.Variants, Pauses: s.phase.Pauses,
		Method: experiments.Sequential,
	}
	if s.Until != Forever {
		part.End = time.Unix(0, s.Until).UTC()
	}
	part.Ramps = []experiments.Ramp{{Time: part.Start, Traffic: 1}}
	p := &Phase{
		Experiment: e, Timeline: Timeline{Phase: part, zone: w.Timeline.zone}, Audience: newAudience(e.Key, part),
		assignedElsewhere: true,
	}
	return p.AsOf(time.Unix(0, asOf))
}

// DaysRun counts those of the whole phase.
func (w *Watch) DaysRun() float64 { return w.Timeline.daysRun(w.Timeline.AsOf) }

// WasPaused reports whether the watch was, at any time of a stretch.
func (w *Watch) WasPaused(during TimeRange) bool {
	overlaps := func(pause TimeRange) bool { return pause.within(during).length() > 0 }
	return slices.ContainsFunc(w.Timeline.Paused, overlaps)
}

// LastDay returns the last whole day whose events have had time to come in. It may be empty.
func (w *Watch) LastDay() TimeRange {
	bounds := w.midnights(0)
	if len(bounds) < 2 {
		return TimeRange{}
	}
	return TimeRange{bounds[len(bounds)-2], bounds[len(bounds)-1]}
}
