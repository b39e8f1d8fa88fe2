package plan

import (
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/base/layout"
)

// HoldoutChange is the Field of the changes that WithHoldout adds.
const HoldoutChange = "holdout"

// WithHoldout adds to a phase's changes each time that its holdout took more units. Like a new rule, that takes some from their variant.
func WithHoldout(e experiments.Experiment, phase int, holdout experiments.Experiment) experiments.Experiment {
	e.Phases = slices.Clone(e.Phases)
	p := &e.Phases[phase-1]
	if audience := newAudience(e.Key, *p); audience.stickyUntil(Forever) {
		return e
	}
	p.Changes = slices.Clone(p.Changes)
	for _, held := range holdout.Phases {
		for _, at := range growths(held) {
			// The two are often started together.
			if at.After(p.Start.Add(time.Duration(Skew))) && (p.End.IsZero() || at.Before(p.End)) {
				p.Changes = append(p.Changes, experiments.Change{Time: at, Field: HoldoutChange})
			}
		}
	}
	slices.SortStableFunc(p.Changes, func(a, b experiments.Change) int { return a.Time.Compare(b.Time) })
	return e
}

// growths lists the times at which a phase's control may have gained units.
func growths(p experiments.Phase) []time.Time {
	times := []time.Time{p.Start}
	for _, pause := range p.Pauses {
		times = append(times, pause.End)
	}
	for i := 1; i < len(p.Ramps); i++ {
		if p.Ramps[i].Traffic > p.Ramps[i-1].Traffic {
			times = append(times, p.Ramps[i].Time)
		}
	}
	for _, c := range p.Changes {
		if c.Field == "eligibility" {
			times = append(times, c.Time)
		}
	}
	if len(p.Periods) > 0 {
		layouts := layout.Replay(allWeights(p, len(p.Periods)))
		for i := 1; i < len(layouts); i++ {
			if layouts[i].Held(len(p.Variants))[0] > layouts[i-1].Held(len(p.Variants))[0] {
				times = append(times, p.Periods[i].Start)
			}
		}
	}
	return slices.DeleteFunc(times, func(at time.Time) bool { return at.Before(p.Start) || !p.End.IsZero() && !at.Before(p.End) })
}
