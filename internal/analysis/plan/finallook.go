package plan

import (
	"fmt"
	"sort"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// FinalLookOf says where the final look of a phase stands. It is nil for a phase that does not exist or is not under the hybrid method.
func FinalLookOf(e experiments.Experiment, phase int, now time.Time) *report.FinalLook {
	if phase < 1 || phase > e.Phase {
		return nil
	}
	p, err := NewPhase(e, phase, now)
	if err != nil {
		return nil // the report will say what is wrong
	}
	return p.finalLook()
}

// Forfeit says what a change to an experiment gives up, or is empty. Without a primary there is nothing to lose.
func Forfeit(before, after experiments.Experiment, now time.Time) string {
	was, is := FinalLookOf(before, before.Phase, now), FinalLookOf(after, before.Phase, now)
	if was == nil || is == nil || was.Status == report.Forfeited || is.Status != report.Forfeited ||
		before.Decision.Primary+after.Decision.Primary == "" || now.Before(before.Phases[before.Phase-1].Start) {
		return ""
	}
	return fmt.Sprintf("This gives up the final look of %s, because %s. Only the sequential interval, which needs about twice the units, can then decide this phase.", was.Date, is.Reason)
}

// finalLook places the look at the end of the first day on which max_days are counted.
func (p *Phase) finalLook() *report.FinalLook {
	if p.Timeline.Method != experiments.Hybrid {
		return nil
	}
	policy := p.Experiment.Decision
	run := p.Timeline.whenRun(*policy.MaxDays)
	counted := run + p.lag(policy.Primary, policy.Guardrails)
	if reason := p.forfeit(run, counted-p.lag(policy.Primary, nil)); reason != "" {
		return &report.FinalLook{Status: report.Forfeited, Reason: reason}
	}
	asOf := EndOfDay(time.Unix(0, counted-1), p.Timeline.zone)
	look := &report.FinalLook{Status: report.Taken, Date: p.Timeline.Date(asOf.UnixNano() - 1), AsOf: asOf.UTC()}
	if asOf.UnixNano() > p.Timeline.AsOf {
		look.Status = report.Ahead
	}
	return look
}

// forfeit names anything by which the results could have chosen what the look tests, or its size. That is
// settled once max_days have run or, if the look waits for a guardrail's longer window, by that much later.
func (p *Phase) forfeit(run, settled int64) string {
	t, known := &p.Timeline, min(settled-1, p.Timeline.AsOf)
	if len(t.PlanChanges) > 0 {
		return fmt.Sprintf("%s changed on %s", t.PlanChanges[0].Field, t.Date(t.PlanChanges[0].Time.UnixNano()))
	}
	for _, r := range p.Audience.ramps {
		if r.lowered && r.From <= known {
			return "traffic was lowered on " + t.Date(r.From)
		}
	}
	const waiting = "while the look waited for a guardrail's window"
	for _, pause := range t.Paused {
		if run <= pause.From && pause.From <= known {
			return fmt.Sprintf("it was paused on %s, %s", t.Date(pause.From), waiting)
		}
	}
	switch {
	case t.Until > known:
		return ""
	case t.Until >= run:
		return fmt.Sprintf("the phase ended on %s, %s", t.Date(t.Until), waiting)
	}
	return fmt.Sprintf("the phase ended on %s, before its %d days had run", t.Date(t.Until), *p.Experiment.Decision.MaxDays)
}

// horizon is later than any phase, and early enough that a window after it does not overflow.
var horizon = time.Date(2240, 1, 1, 0, 0, 0, 0, time.UTC).UnixNano()

// whenRun returns when the phase had run so many days, or will have if it runs on from asOf.
func (t *Timeline) whenRun(days int) int64 {
	onward := Timeline{zone: t.zone, Period: Period{t.From, Forever}}
	for _, pause := range t.Paused {
		onward.Paused = append(onward.Paused, Period{pause.From, min(pause.Until, t.AsOf)})
	}
	return int64(sort.Search(int(horizon), func(at int) bool { return onward.daysRun(int64(at)) >= float64(days) }))
}
