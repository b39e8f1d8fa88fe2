package plan

import (
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
)

// Cut says which of a business metric's outcomes a further copy of that metric takes. Views read such copies.
type Cut uint8

// The cuts.
const (
	// Whole is the metric itself.
	Whole Cut = iota
	// LaterOutcomes takes those that came when their unit was at least a third of the run old.
	LaterOutcomes
	// ByAge takes those of some days since the exposure.
	ByAge
	// AllUnits does without a funnel's first step.
	AllUnits
	// WithoutRepeats takes an outcome once if it was sent twice under two ids.
	WithoutRepeats
	// WithoutLinks leaves out those that came under a second id, unless that id was linked together with an outcome.
	WithoutLinks
	// Untriggered does without a trigger, and OutsideTrigger takes only what the trigger leaves out of that.
	Untriggered
	OutsideTrigger
)

// HasOwnCap reports whether the cut's values are of another size than those of the Whole metric.
func (c Cut) HasOwnCap() bool { return c == Whole || c == Untriggered || c == OutsideTrigger }

// ageBounds are the days since the exposure at which one age ends, and the next begins.
var ageBounds = []int64{1, 3, 7, 14}

const day = int64(24 * time.Hour)

// WithAges returns the phase with its primary also measured by age, which only a whole report shows.
func (p *Phase) WithAges() *Phase {
	with := *p
	with.hasAges = true
	return &with
}

// MetricsAndCuts lists all that the join works out for each unit.
func (p *Phase) MetricsAndCuts() []Metric {
	all := p.Metrics()
	for _, m := range p.Experiment.Metrics {
		all = append(all, p.cutsOf(m)...)
	}
	return all
}

func (p *Phase) cutsOf(m experiments.Metric) (cuts []Metric) {
	whole := p.metric(m)
	add := func(cut Cut) {
		copied := whole
		copied.Cut = cut
		cuts = append(cuts, copied)
	}
	if m.Given != "" && p.decides(m.Name) {
		add(AllUnits)
	}
	if whole.Triggered {
		untriggered, outside := p.untriggered(m), whole
		untriggered.Cut = Untriggered
		outside.Cut = OutsideTrigger
		outside.Triggered = false
		cuts = append(cuts, untriggered, outside)
	}
	if whole.Rated || !p.decides(m.Name) {
		return cuts
	}
	if m.Kind != experiments.Conversion { // which counts a unit once anyway
		add(WithoutRepeats)
	}
	if !whole.HasRows() {
		add(WithoutLinks)
	}
	if m.Name != p.Experiment.Decision.Primary {
		return cuts
	}
	if p.Experiment.PrimaryMustSettle() {
		cuts = append(cuts, p.laterOutcomes(whole))
	}
	if p.hasAges && !p.Design.Traits().HasBlocks { // a block's units have no age
		cuts = append(cuts, p.ages(whole)...)
	}
	return cuts
}

func (p *Phase) laterOutcomes(m Metric) Metric {
	t := &p.Timeline
	third := (min(t.AsOf, t.Until) - t.From) / 3
	m.Cut = LaterOutcomes
	m.Ages = TimeRange{third, Forever}
	m.LeastAge = third
	return m
}

// ages leaves out those that the metric's window does not reach.
func (p *Phase) ages(m Metric) (ages []Metric) {
	window := int64(p.Experiment.Window(m.Name))
	m.Cut = ByAge
	m.Adjustment = Unadjusted
	m.Cap = 0
	for i, from := range slices.Concat([]int64{0}, ageBounds) {
		if window > 0 && from*day >= window {
			break
		}
		m.Ages = TimeRange{from * day, Forever}
		m.LeastAge = m.Ages.From
		if i < len(ageBounds) {
			m.Ages.Until = ageBounds[i] * day
			m.LeastAge = m.Ages.Until
		}
		if window > 0 {
			m.LeastAge = min(m.LeastAge, window)
		}
		ages = append(ages, m)
	}
	return ages
}
