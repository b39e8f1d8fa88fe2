package join

import (
	"fmt"
	"slices"

	"github.com/evenhand-ab/evenhand/bucketing"
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis"
)

// span is the time from one instant up to another, in Unix nanoseconds.
type span struct{ from, to int64 }

func (s span) within(other span) span { return span{max(s.from, other.from), min(s.to, other.to)} }

func (s span) length() int64 { return max(0, s.to-s.from) }

// spans do not overlap.
type spans []span

// lengthOutside is how much of a span none of s covers.
func (s spans) lengthOutside(whole span) int64 {
	length := whole.length()
	for _, part := range s {
		length -= part.within(whole).length()
	}
	return length
}

func (s spans) hold(at int64) bool {
	return slices.ContainsFunc(s, func(s span) bool { return s.from <= at && at < s.to })
}

// ramp is a time with one traffic.
type ramp struct {
	span
	// The traffic buckets from served up to peak were in the experiment before, and are not now.
	served, peak int
	lowered      bool
	sticky       bool
}

// audience knows who got their variant when.
type audience struct {
	scope bucketing.Scope
	ramps []ramp
	// ruleEdits holds when the rule changed, where that could drop enrolled units.
	ruleEdits []int64
}

func newAudience(key string, p experiments.Phase) audience {
	a := audience{scope: bucketing.NewScope(fmt.Sprintf("traffic/%s/%d", key, p.Phase))}
	for i, recorded := range p.Ramps {
		served := bucketing.Boundary(recorded.Traffic)
		r := ramp{span: span{0, forever}, served: served, peak: served, sticky: recorded.Sticky}
		if i == 0 || !recorded.Time.After(p.Start) {
			a.ramps = []ramp{r} // what was set before the start served nobody
			continue
		}
		last := &a.ramps[len(a.ramps)-1]
		r.from, r.peak, r.lowered = recorded.Time.UnixNano(), max(served, last.peak), served < last.served
		last.to = r.from
		a.ramps = append(a.ramps, r)
	}
	for _, c := range p.Changes {
		if c.Field == "eligibility" && !a.stickyUntil(forever) {
			a.ruleEdits = append(a.ruleEdits, c.Time.UnixNano())
		}
	}
	return a
}

func (a *audience) stickyUntil(until int64) bool {
	return !slices.ContainsFunc(a.ramps, func(r ramp) bool { return r.from < until && !r.sticky })
}

// dropOuts lists the ramps, begun before a time, in which enrolled units lay outside the traffic.
func (a *audience) dropOuts(before int64) []ramp {
	return slices.DeleteFunc(slices.Clone(a.ramps), func(r ramp) bool { return r.from >= before || r.served == r.peak || a.stickyUntil(r.to) })
}

// outsideTraffic appends the times when a unit's bucket kept it from its variant. Going by the
// bucket treats every arm alike; going by who was seen again would not.
func (a *audience) outsideTraffic(out spans, unit uint64, exposed int64) spans {
	if len(a.ramps) < 2 {
		return out
	}
	bucket, remembered := a.scope.Bucket(bucketing.Unit(unit)), true
	for _, r := range a.ramps {
		if r.to <= exposed {
			continue
		}
		if remembered = remembered && r.sticky; !remembered && r.served <= bucket && bucket < r.peak {
			out = append(out, r.span)
		}
	}
	return out
}

// surelyServedUntil is when a unit may have left for good: nothing tells whom a new rule drops.
func (j *Joiner) surelyServedUntil(exposed int64) int64 {
	if i := slices.IndexFunc(j.audience.ruleEdits, func(edited int64) bool { return edited > exposed }); i >= 0 {
		return min(j.audience.ruleEdits[i], j.timeline.end)
	}
	return j.timeline.end
}

// until is when a span of the unit at hand ends at the latest.
func (j *Joiner) until(over analysis.Span) int64 {
	if over == analysis.SurelyServedTime {
		return j.servedUntil
	}
	return forever
}

// wasServed reports whether the unit at hand was neither paused nor outside the traffic.
func (j *Joiner) wasServed(at int64) bool { return !j.timeline.pauses.hold(at) && !j.outside.hold(at) }

// daysServed is for how much of a span that was so.
func (j *Joiner) daysServed(whole span) float64 {
	served := j.timeline.pauses.lengthOutside(whole)
	for _, out := range j.outside {
		served -= j.timeline.pauses.lengthOutside(out.within(whole))
	}
	return inDays(served)
}

// secondSpans lists the further views that a metric needs.
func (j *Joiner) secondSpans(m metricRules) (over []analysis.Span) {
	window, byUnit := m.windowByUnit()
	if !byUnit {
		return nil
	}
	until := min(j.query.AsOf, j.timeline.end)
	paused := slices.ContainsFunc(j.timeline.pauses, func(p span) bool { return p.within(span{j.timeline.start, until}).length() > 0 })
	if paused || len(j.audience.dropOuts(until)) > 0 {
		over = append(over, analysis.ServedTime)
	}
	edited := len(j.audience.ruleEdits) > 0 && j.audience.ruleEdits[0] < until
	if edited || window > 0 && j.timeline.end < j.query.AsOf {
		over = append(over, analysis.SurelyServedTime)
	}
	return over
}
