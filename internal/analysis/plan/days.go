package plan

import (
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/bucketing"
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Schedule places a report in the life of a running experiment.
type Schedule struct {
	// DaysRun counts the phase's running days, and Days those whose windows have closed.
	DaysRun, Days float64
	// ThinDays counts those of them that gathered too little to count towards MinDays. It is set for one treatment.
	ThinDays         float64
	MinDays, MaxDays int
	// DaysToFirstClose is how long until a window closes, while none has.
	DaysToFirstClose float64
	// DaysToWaitOutEdit is how many more days must be counted after the last edit of a payload or threshold.
	DaysToWaitOutEdit float64
	// Ended is set when no more units will arrive.
	Ended bool
	// FinalLook has a status only under the Hybrid method.
	FinalLook report.FinalLook
}

// week holds each weekday once. A phase that has ended after one has its min_days, and an edit must be that old.
const week = 7

// IsOver reports whether waiting would bring no more days that were planned.
func (s Schedule) IsOver() bool { return s.Ended || s.Days >= float64(s.MaxDays) }

// DaysToMinDays is 0 once min_days have passed. They have at the latest when the days are over, or slow ramps and
// short imported tests would never decide.
func (s Schedule) DaysToMinDays() float64 {
	if s.Ended && s.Days >= week {
		return 0
	}
	const rounding = 1e-9
	left := min(float64(s.MinDays)-(s.Days-s.ThinDays), float64(s.MaxDays)-s.Days)
	if left < rounding {
		return 0
	}
	return left
}

// ScheduleOf gives a treatment its own schedule: its days count from when it was added, and it may have no final look.
func (p *Plan) ScheduleOf(arm int) Schedule {
	v, s := p.Variants[arm], p.Schedule
	s.Days = max(0, s.Days-v.DaysBefore)
	s.ThinDays = v.ThinDays
	switch status := s.FinalLook.Status; {
	case v.NoLook != "" && status != report.Forfeited:
		s.FinalLook = report.FinalLook{Status: report.Forfeited, Reason: v.NoLook}
	case status == report.Ahead:
		s.MaxDays -= int(v.DaysBefore)
	}
	return s
}

// Days counts the running days whose windows have closed for one metric.
func (p *Phase) Days(metric string) float64 { return p.schedule(metric, nil).Days }

// schedule counts the days whose windows have closed for every metric that decides.
func (p *Phase) schedule(primary string, guardrails []experiments.Guardrail) Schedule {
	t, policy, lag := &p.Timeline, p.Experiment.Decision, p.lag(primary, guardrails)
	closed := t.AsOf - lag
	s := Schedule{
		DaysRun: p.DaysRun(), Days: t.daysRun(closed), MinDays: *policy.MinDays, MaxDays: *policy.MaxDays,
		Ended: t.Until <= closed,
	}
	if lag > 0 {
		s.DaysToFirstClose = max(0, InDays(t.From-closed))
	}
	if edited := p.LastEdit(); edited != 0 {
		s.DaysToWaitOutEdit = max(0, week-(s.Days-t.daysRun(edited)))
	}
	return s
}

// LastEdit returns when a payload or threshold last changed while the phase ran, or 0.
func (p *Phase) LastEdit() int64 {
	t := &p.Timeline
	for _, c := range slices.Backward(t.Changes) {
		at := c.Time.UnixNano()
		if (c.Field == "payload" || c.Field == "threshold") && t.From < at && at < min(t.AsOf, t.Until) {
			return at
		}
	}
	return 0
}

// lag is how long after a unit's exposure the last of these metrics counts it.
func (p *Phase) lag(primary string, guardrails []experiments.Guardrail) int64 {
	d := p.Experiment.Definition
	window := d.Window(primary)
	for _, g := range guardrails {
		window = max(window, d.Window(g.Metric))
	}
	if window == 0 || p.TakesOpenWindows {
		return 0
	}
	return int64(window + d.OutcomeDelay)
}

func (p *Phase) decidingLag() int64 {
	return p.lag(p.Experiment.Decision.Primary, p.Experiment.Decision.Guardrails)
}

// pace is how much a treatment's comparison learns in a day, over a time with one traffic and one set of weights.
type pace struct {
	TimeRange
	// information is traffic / (1/c + 1/t), for the shares c and t of the control and the treatment.
	information float64
}

func (p *Phase) paces(arm int) (paces []pace) {
	for _, r := range p.Audience.ramps {
		traffic := float64(r.served) / bucketing.Buckets
		if p.Allocation.Periods == nil {
			paces = append(paces, pace{r.TimeRange, traffic}) // the shares are the same throughout
		}
		for i, period := range p.Allocation.Periods {
			span := TimeRange{period.From, Forever}
			if i+1 < len(p.Allocation.Periods) {
				span.Until = p.Allocation.Periods[i+1].From
			}
			if period.Shares[arm] > 0 {
				paces = append(paces, pace{span.within(r.TimeRange), traffic * period.information(arm)})
			}
		}
	}
	return paces
}

// daysIn counts the running days of a range, up to an instant.
func (t *Timeline) daysIn(r TimeRange, until int64) float64 {
	return max(0, t.daysRun(min(r.Until, until))-t.daysRun(r.From))
}

// thinDays counts the days with closed windows that gathered under a quarter of a treatment's highest information.
// Five weekdays at 99/1 and a weekend at 50/50 are not a week.
func (p *Phase) thinDays(arm int) (days float64) {
	t, paces := &p.Timeline, p.paces(arm)
	highest := 0.0
	for _, pace := range paces {
		if t.daysIn(pace.TimeRange, t.AsOf) >= InDays(int64(time.Hour)) { // a slip that was undone sets no standard
			highest = max(highest, pace.information)
		}
	}
	for _, pace := range paces {
		if pace.information < highest/4*wholeBuckets {
			days += t.daysIn(pace.TimeRange, t.AsOf-p.decidingLag())
		}
	}
	return days
}

// SoFar returns the phase with every window taken as it stands.
func (p *Phase) SoFar() *Phase {
	soFar := *p
	soFar.TakesOpenWindows = true
	return &soFar
}

// IsMostlyOpen reports whether the open windows of a deciding metric hold at least half of what has been gathered. It
// goes by each treatment's pace, and by any activity that is known for each day of UTC since the start.
func (p *Phase) IsMostlyOpen(activity []int) bool {
	t, closedUntil := &p.Timeline, p.Timeline.AsOf-p.decidingLag()
	if design := p.Design.Traits(); design.Blends || design.ServesControl || closedUntil == t.AsOf { // none can harm
		return false
	}
	for arm := 1; arm < len(t.Variants); arm++ {
		var closed, all float64
		for _, pace := range p.paces(arm) {
			closed += pace.information * t.daysIn(pace.TimeRange, closedUntil)
			all += pace.information * t.daysIn(pace.TimeRange, t.AsOf)
		}
		if all > 0 && 2*closed <= all {
			return true
		}
	}
	var open, all int
	for i, events := range activity {
		all += events
		if (t.From/day+int64(i))*day >= closedUntil {
			open += events
		}
	}
	return all > 0 && 2*open >= all
}

// growsWithRun reports whether a metric is a total with no window, whose absolute margin is meant for max_days.
func (p *Phase) growsWithRun(m experiments.Metric) bool {
	isTotal := m.Kind == experiments.Sum || m.Kind == experiments.Count
	return isTotal && m.Window == 0 && m.By != experiments.ByRequest && !p.Design.Traits().HasBlocks
}

// MarginSoFar is the share of an absolute margin that a treatment may have used up by now.
func (p *Plan) MarginSoFar(metric string, arm int) float64 {
	if place := p.MetricPlace(metric, Whole); place < 0 || !p.Metrics[place].GrowsWithRun {
		return 1
	}
	return min(1, (p.Schedule.DaysRun-p.Variants[arm].DaysBefore)/float64(p.Schedule.MaxDays))
}
