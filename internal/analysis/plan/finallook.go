package plan

import (
	"fmt"
	"slices"
	"sort"
	"strings"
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
	if before.Phase == 0 || before.Decision.Primary+after.Decision.Primary == "" || now.Before(before.Phases[before.Phase-1].Start) {
		return ""
	}
	now = now.Add(1) // so that a change at this instant counts
	was, is := FinalLookOf(before, before.Phase, now), FinalLookOf(after, before.Phase, now)
	if was == nil || is == nil || was.Status == report.Forfeited {
		return ""
	}
	const rest = "Only the sequential interval, which needs about twice the units, can then decide"
	if is.Status == report.Forfeited {
		return fmt.Sprintf("This gives up the final look of %s, because %s. %s this phase.", was.Date, is.Reason, rest)
	}
	had := withoutLook(before, before.Phase, now)
	lost := slices.DeleteFunc(withoutLook(after, before.Phase, now), func(key string) bool { return slices.Contains(had, key) })
	if len(lost) == 0 {
		return ""
	}
	return fmt.Sprintf("The final look of %s will leave out %s. %s there.", was.Date, strings.Join(lost, ", "), rest)
}

func withoutLook(e experiments.Experiment, phase int, now time.Time) (keys []string) {
	p, _ := NewPhase(e, phase, now) // FinalLookOf has had the same
	for _, v := range p.Plan().Variants {
		if v.NoLook != "" && v.Dropped == "" {
			keys = append(keys, v.Key)
		}
	}
	return keys
}

// lookTimes gives when max_days have run, when they are counted, and when the size of the look is settled.
func (p *Phase) lookTimes() (run, counted, settled int64) {
	policy := p.Experiment.Decision
	run = p.Timeline.whenRun(*policy.MaxDays)
	counted = run + p.lag(policy.Primary, policy.Guardrails)
	return run, counted, counted - p.lag(policy.Primary, nil)
}

// noLookFor says why the final look leaves a treatment out, or is empty. Cutting its share is like lowering the traffic for it alone.
func (p *Phase) noLookFor(arm int) string {
	t, policy := &p.Timeline, p.Experiment.Decision
	if t.Method != experiments.Hybrid || p.Allocation.Periods == nil {
		return ""
	}
	_, _, settled := p.lookTimes()
	if narrowed := p.Allocation.narrowed(arm); narrowed < settled {
		return fmt.Sprintf("the weights of %s more than halved what %s's comparison learns in a day", t.Date(narrowed), t.Variants[arm].Key)
	}
	if added := p.Allocation.Open(arm).From; added >= settled || added > t.From && t.daysRun(added) > float64(*policy.MaxDays-*policy.MinDays) {
		return fmt.Sprintf("%s was added too late to have min_days by then", t.Variants[arm].Key)
	}
	return ""
}

// finalLook places the look at the end of the first day on which max_days are counted.
func (p *Phase) finalLook() *report.FinalLook {
	if p.Timeline.Method != experiments.Hybrid {
		return nil
	}
	run, counted, settled := p.lookTimes()
	if reason := p.forfeit(run, settled); reason != "" {
		return &report.FinalLook{Status: report.Forfeited, Reason: reason}
	}
	asOf := EndOfDay(time.Unix(0, counted-1), p.Timeline.zone)
	if edited := p.LastEdit(); edited >= asOf.UnixNano() { // so the look was of something else than would ship
		reason := "a payload or threshold was edited after it, on " + p.Timeline.Date(edited)
		return &report.FinalLook{Status: report.Forfeited, Reason: reason}
	}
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
	if len(t.Variants) == 2 && p.noLookFor(1) != "" {
		return p.noLookFor(1)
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
	onward := Timeline{zone: t.zone, TimeRange: TimeRange{t.From, Forever}}
	for _, pause := range t.Paused {
		onward.Paused = append(onward.Paused, TimeRange{pause.From, min(pause.Until, t.AsOf)})
	}
	return int64(sort.Search(int(horizon), func(at int) bool { return onward.daysRun(int64(at)) >= float64(days) }))
}
