package join

import (
	"fmt"
	"sort"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// FinalLook says where the final look of a phase stands. It is nil for a phase that does not exist or is not under the hybrid method.
func FinalLook(e experiments.Experiment, phase int, now time.Time) *report.FinalLook {
	if phase < 1 || phase > e.Phase {
		return nil
	}
	j, err := prepare(e, phase, now)
	if err != nil {
		return nil // the report will say what is wrong
	}
	return j.finalLook()
}

// Forfeit says what a change to an experiment gives up, or is empty. Without a primary there is nothing to lose.
func Forfeit(before, after experiments.Experiment, now time.Time) string {
	was, is := FinalLook(before, before.Phase, now), FinalLook(after, before.Phase, now)
	if was == nil || is == nil || was.Status == report.Forfeited || is.Status != report.Forfeited ||
		before.Decision.Primary+after.Decision.Primary == "" || now.Before(before.Phases[before.Phase-1].Start) {
		return ""
	}
	return fmt.Sprintf("This gives up the final look of %s, because %s. Only the sequential interval, which needs about twice the units, can then decide this phase.", was.Date, is.Reason)
}

// finalLook places the look at the end of the first day on which max_days are counted.
func (j *Joiner) finalLook() *report.FinalLook {
	if j.timeline.Method != experiments.Hybrid {
		return nil
	}
	policy := j.experiment.Decision
	run := j.timeline.whenRun(*policy.MaxDays)
	counted := run + j.lag(policy.Primary, policy.Guardrails)
	if reason := j.forfeit(run, counted-j.lag(policy.Primary, nil)); reason != "" {
		return &report.FinalLook{Status: report.Forfeited, Reason: reason}
	}
	asOf := EndOfDay(time.Unix(0, counted-1), j.timeline.zone)
	look := &report.FinalLook{Status: report.Taken, Date: j.timeline.date(asOf.Add(-1)), AsOf: asOf.UTC()}
	if asOf.After(j.timeline.asOf) {
		look.Status = report.Ahead
	}
	return look
}

// forfeit names anything by which the results could have chosen what the look tests, or its size. That is
// settled once max_days have run or, if the look waits for a guardrail's longer window, by that much later.
func (j *Joiner) forfeit(run, settled int64) string {
	t, known := &j.timeline, min(settled-1, j.query.AsOf)
	if len(t.PlanChanges) > 0 {
		return fmt.Sprintf("%s changed on %s", t.PlanChanges[0].Field, t.date(t.PlanChanges[0].Time))
	}
	for _, r := range j.audience.ramps {
		if r.lowered && r.from <= known {
			return "traffic was lowered on " + t.date(time.Unix(0, r.from))
		}
	}
	const waiting = "while the look waited for a guardrail's window"
	for _, p := range t.pauses {
		if run <= p.from && p.from <= known {
			return fmt.Sprintf("it was paused on %s, %s", t.date(time.Unix(0, p.from)), waiting)
		}
	}
	switch {
	case t.end > known:
		return ""
	case t.end >= run:
		return fmt.Sprintf("the phase ended on %s, %s", t.date(t.End), waiting)
	}
	return fmt.Sprintf("the phase ended on %s, before its %d days had run", t.date(t.End), *j.experiment.Decision.MaxDays)
}

// horizon is later than any phase, and early enough that a window after it does not overflow.
var horizon = time.Date(2240, 1, 1, 0, 0, 0, 0, time.UTC).UnixNano()

// whenRun returns when the phase had run so many days, or will have if it runs on from asOf.
func (t *timeline) whenRun(days int) int64 {
	onward := timeline{zone: t.zone, start: t.start, end: forever}
	for _, p := range t.pauses {
		onward.pauses = append(onward.pauses, span{p.from, min(p.to, t.asOf.UnixNano())})
	}
	return int64(sort.Search(int(horizon), func(at int) bool { return onward.daysRun(int64(at)) >= float64(days) }))
}
