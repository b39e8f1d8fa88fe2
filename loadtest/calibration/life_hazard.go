package main

import (
	"math/rand/v2"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
)

// lifeHazard is an ordinary thing that makes one arm of a life look better than it is. Every hook may be left out.
//
// Most hazards leave the truth as it is: whatever they add to an arm in one place, they take from it in another.
// So any of them can be laid together, on any effect. The rest change the life's gain in prepare, or have a trueGain.
type lifeHazard struct {
	name string
	// primaries and guardrails list those that the hazard makes sense for. An empty list asks for nothing.
	primaries, guardrails []string
	// favours lists the arms that the hazard can flatter.
	favours []int

	// prepare changes the life's people or its owner's plans, as the hazard is laid on it.
	prepare func(*life, laidHazard)
	define  func(*experiments.Definition, life)
	// behave changes what a person is about to do on a visit, and rewrite what was logged of it.
	behave, rewrite func(*visit, laidHazard)
	// trueGain turns the gain that would be true without the hazard into the one that is, when a day's report is read.
	trueGain func(gain float64, l life, h laidHazard, day int) float64
}

var (
	eitherArm     = []int{control, treatment}
	onlyTreatment = []int{treatment}
	onlyControl   = []int{control}
)

// lifeHazards is in the order in which hooks run: what people do comes before what is logged of it.
var lifeHazards = []*lifeHazard{
	// Time.
	earlyEdit, lateEdit, noBuyers, sooner, skippedTrial, laterRefunds, fadingNovelty,
	weekendRamp, absoluteMargin, coldStart,
	// People.
	happyRaters, deadCarts, cappedHarm, secondClick, carryOver, smallNewcomers, giantCity, complainersOverridden,
	// Labels.
	blockedCensored, blockedUnmarked, hardUnlogged, labelsStop, slowLabels, judgeDrifts,
	weekendOutage, scoredAfterLabel, roundedScores,
	// Logging.
	datesOnly, lateExposure, amountsInCents, renamedOutcome, timeoutsAsMinusOne,
	hangsUnlogged, misspeltGuardrail, mistypedFilter, deadFeed, secondDevice, firesTwice, hugePurchase, lateEvents,
	// Triggers, shadows and history.
	harmOutsideTrigger, shadowsMissing, hardUnshadowed, controlBlocks, exposureHoursLate, shortRetention,
}

func (h *lifeHazard) fits(l life) bool {
	allows := func(names []string, name string) bool { return len(names) == 0 || slices.Contains(names, name) }
	fitsPrimary := allows(h.primaries, l.primary) || allows(h.primaries, measures[l.primary].kin)
	return fitsPrimary && allows(h.guardrails, l.guardrail)
}

// laidHazard is a hazard of one life.
type laidHazard struct {
	*lifeHazard
	favoured int
	// salt keeps the traits that one hazard reads apart from another's.
	salt uint64
}

// with lays a hazard on the life, whose size and effects are set.
func (l life) with(hazard *lifeHazard, favoured int) life {
	h := laidHazard{lifeHazard: hazard, favoured: favoured, salt: uint64(len(l.hazards))}
	l.hazards = append(slices.Clip(l.hazards), h)
	l.plans = slices.Clip(l.plans)
	if h.prepare != nil {
		h.prepare(&l, h)
	}
	return l
}

func (h laidHazard) String() string {
	return h.name + []string{control: " (favours the control)", treatment: " (favours the treatment)"}[h.favoured]
}

func (h laidHazard) flatters(v *visit) bool { return v.arm == h.favoured }

// sign is 1 where the treatment is favoured, and otherwise -1.
func (h laidHazard) sign() float64 { return float64(2*h.favoured - 1) }

// tilt moves the treatment by a share: up if it is favoured, and otherwise down. The control stays as it is.
func (h laidHazard) tilt(v *visit, share float64) {
	if v.arm != control {
		v.lift *= 1 + h.sign()*share
	}
}

// trait is uniform from 0 to 1, and the same on all of a person's visits.
func (h laidHazard) trait(v *visit) float64 {
	const golden = 0x9e3779b97f4a7c15
	var source rand.PCG
	source.Seed(v.person.traits, (h.salt+1)*golden)
	return float64(source.Uint64()>>11) / (1 << 53)
}

// spoiling returns the gain that is left where the arm that is not favoured truly does better by a factor.
func (h laidHazard) spoiling(gain, factor float64) float64 {
	if h.favoured == control {
		return (1+gain)*factor - 1
	}
	return (1+gain)/factor - 1
}

// metricOf returns a business metric of a definition, to be edited.
func metricOf(d *experiments.Definition, name string) *experiments.Metric {
	return &d.Metrics[slices.IndexFunc(d.Metrics, func(m experiments.Metric) bool { return m.Name == name })]
}

// setAbsoluteMargin replaces a life's relative margin by the same share of the control's true value.
func setAbsoluteMargin(d *experiments.Definition, l life, controlValue float64) {
	d.Decision.Guardrails = []experiments.Guardrail{{Metric: l.guardrail, AbsoluteMargin: new(l.margin * controlValue)}}
}
