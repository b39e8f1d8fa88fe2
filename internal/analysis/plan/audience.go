package plan

import (
	"fmt"
	"slices"

	"github.com/evenhand-ab/evenhand/bucketing"
	"github.com/evenhand-ab/evenhand/experiments"
)

// ramp is a time with one traffic.
type ramp struct {
	TimeRange
	// The traffic buckets from served up to peak were in the experiment before, and are not now.
	served, peak int
	lowered      bool
	sticky       bool
}

// Audience knows who got their variant when.
type Audience struct {
	scope bucketing.Scope
	ramps []ramp
	// ruleEdits holds when the rule changed or the holdout grew, where that could drop enrolled units.
	ruleEdits []int64
}

func newAudience(key string, p experiments.Phase) Audience {
	a := Audience{scope: bucketing.NewScope(fmt.Sprintf("traffic/%s/%d", key, p.Phase))}
	for i, recorded := range p.Ramps {
		served := bucketing.Boundary(recorded.Traffic)
		r := ramp{TimeRange: TimeRange{0, Forever}, served: served, peak: served, sticky: recorded.Sticky}
		if i == 0 || !recorded.Time.After(p.Start) {
			a.ramps = []ramp{r} // what was set before the start served nobody
			continue
		}
		last := &a.ramps[len(a.ramps)-1]
		r.From, r.peak, r.lowered = recorded.Time.UnixNano(), max(served, last.peak), served < last.served
		last.Until = r.From
		a.ramps = append(a.ramps, r)
	}
	for _, c := range p.Changes {
		if (c.Field == "eligibility" || c.Field == HoldoutChange) && !a.stickyUntil(Forever) {
			a.ruleEdits = append(a.ruleEdits, c.Time.UnixNano())
		}
	}
	return a
}

func (a *Audience) stickyUntil(until int64) bool {
	return !slices.ContainsFunc(a.ramps, func(r ramp) bool { return r.From < until && !r.sticky })
}

// dropOuts lists the ramps, begun before a time, in which enrolled units lay outside the traffic.
func (a *Audience) dropOuts(before int64) []ramp {
	return slices.DeleteFunc(slices.Clone(a.ramps), func(r ramp) bool { return r.From >= before || r.served == r.peak || a.stickyUntil(r.Until) })
}

// outsideTraffic appends the times when a unit's bucket kept it from its variant. Going by the
// bucket treats every arm alike; going by who was seen again would not.
func (a *Audience) outsideTraffic(out TimeRanges, unit uint64, exposed int64) TimeRanges {
	if len(a.ramps) < 2 {
		return out
	}
	bucket, remembered := a.scope.Bucket(bucketing.Unit(unit)), true
	for _, r := range a.ramps {
		if r.Until <= exposed {
			continue
		}
		if remembered = remembered && r.sticky; !remembered && r.served <= bucket && bucket < r.peak {
			out = append(out, r.TimeRange)
		}
	}
	return out
}

// Lowerings lists the times, before another, at which a lower traffic took enrolled units from their variant.
func (a *Audience) Lowerings(before int64) (times []int64) {
	for _, r := range a.dropOuts(before) {
		if r.lowered {
			times = append(times, r.From)
		}
	}
	return times
}

// ServedTimes says when one unit got its variant.
type ServedTimes struct {
	paused TimeRanges
	// Outside holds when its bucket lay outside the traffic.
	Outside TimeRanges
	// sureUntil is when it may have left for good: nothing tells whom a new rule drops.
	sureUntil int64
}

// FindServedTimes makes s those of a unit with the given hash and first exposure.
func (p *Phase) FindServedTimes(s *ServedTimes, unit uint64, exposed int64) {
	s.paused, s.Outside, s.sureUntil = p.Timeline.Paused, p.Audience.outsideTraffic(s.Outside[:0], unit, exposed), p.Timeline.Until
	if i := slices.IndexFunc(p.Audience.ruleEdits, func(edited int64) bool { return edited > exposed }); i >= 0 {
		s.sureUntil = min(s.sureUntil, p.Audience.ruleEdits[i])
	}
}

func (s *ServedTimes) until(over Span) int64 {
	if over == SurelyServedTime {
		return s.sureUntil
	}
	return Forever
}

// Covers reports whether an instant lies in a span of the unit's time.
func (s *ServedTimes) Covers(over Span, at int64) bool {
	return over == AllTime || at < s.until(over) && !s.paused.Hold(at) && !s.Outside.Hold(at)
}

// Days is how much of a range lies in a span other than AllTime.
func (s *ServedTimes) Days(over Span, whole TimeRange) float64 {
	whole.Until = min(whole.Until, s.until(over))
	served := s.paused.lengthOutside(whole)
	for _, out := range s.Outside {
		served -= s.paused.lengthOutside(out.within(whole))
	}
	return InDays(served)
}
