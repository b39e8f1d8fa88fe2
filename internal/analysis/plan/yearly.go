package plan

import (
	"iter"

	"github.com/evenhand-ab/evenhand/bucketing"
	"github.com/evenhand-ab/evenhand/experiments"
)

const daysInAYear = 365

// toFullYear needs a whole day, since traffic follows the clock. A switchback has none: its burn-in is served, and not measured.
func (p *Phase) toFullYear(m experiments.Metric) float64 {
	if m.Kind != experiments.Sum && m.Kind != experiments.Count || p.Design.Traits().HasBlocks {
		return 0
	}
	t, until := &p.Timeline, p.Timeline.AsOf
	// A report on clusters tells how many units were exposed, and not how many of them count yet.
	if !p.Design.Traits().HasClusters {
		until -= p.lag(m.Name, nil)
	}
	var daysAtFullTraffic float64
	for _, r := range p.Audience.ramps {
		for span, enrolled := range p.Allocation.enrolling() {
			days := t.daysRun(min(r.Until, span.Until, until)) - t.daysRun(max(r.From, span.From))
			daysAtFullTraffic += max(0, days) * enrolled * float64(r.served) / bucketing.Buckets
		}
	}
	if t.daysRun(until) < 1 || daysAtFullTraffic == 0 {
		return 0
	}
	if layer := p.Experiment.Layer; layer != nil { // a rollout ignores it
		daysAtFullTraffic *= layer.To - layer.From
	}
	return daysInAYear / daysAtFullTraffic
}

// enrolling yields each period with the share of the buckets that enrol, which a dropped arm's do not.
func (a *Allocation) enrolling() iter.Seq2[TimeRange, float64] {
	return func(yield func(TimeRange, float64) bool) {
		span, share := TimeRange{0, Forever}, 1.0
		for _, p := range a.Periods {
			if !yield(TimeRange{span.From, p.From}, share) {
				return
			}
			span.From, share = p.From, 1
			for arm, held := range p.ranges.Held(len(p.Shares)) {
				if p.Shares[arm] == 0 && !p.Elsewhere {
					share -= float64(held) / bucketing.Buckets
				}
			}
		}
		yield(span, share)
	}
}
