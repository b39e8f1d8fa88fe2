package main

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
)

// The things that can happen in a life.
const (
	rampUp     = "ramp up"
	rampDown   = "ramp down"
	pause      = "pause"
	byResults  = "changes chosen by the results"
	bots       = "bots"
	retries    = "retries"
	drift      = "drift"
	lateLabels = "late labels"
	reweights  = "reweights"
)

var (
	happenings = []string{rampUp, rampDown, pause, byResults, bots, retries, drift, lateLabels, reweights}
	// splits are of the control against each treatment.
	splits = [][2]float64{{50, 50}, {50, 50}, {80, 20}, {90, 10}, {10, 90}, {95, 5}, {99, 1}}
)

// life is one experiment from its start to its verdict, drawn at random.
type life struct {
	// seed draws the life, and with people, those who come.
	seed, people       uint64
	split              [2]float64
	treatments, days   int
	primary, guardrail string
	happens            []string
	sticky             bool
	// unitsADay are eligible, and come for the first time.
	unitsADay int
	margin    float64
	// gain is that of the gaining arms, in the terms that the primary's measure gives. A loss is negative.
	// harm is a share of the guardrail, in every treatment.
	gain, harm float64
	gaining    func(arm int) bool
	habits
	hazards []laidHazard
	// traffic is that of the first day, unless the life ramps up. plans are made whatever else happens.
	traffic float64
	plans   []change
	// imported is set where the life ran elsewhere for its days, and is read once, long after.
	imported bool
	// maxDays is the definition's, where that is not the life's days.
	maxDays int
	// retention, if set, is for how long the store keeps events.
	retention time.Duration
	// lastDayRead, if set, cuts the life short, for a study of its first days.
	lastDayRead int
}

// habits are those of a life's people, in every arm.
type habits struct {
	// returns is the chance that a visit is not a person's last.
	returns float64
	// buyers is a share of people, and spread is the standard deviation of the logarithm of what one of them pays.
	buyers, spread float64
	// cartFillers is a share of people too. Every buyer is among them.
	cartFillers float64
	// These are for AUC. requests counts those of one visit.
	controlAUC, prevalence float64
	requests               int
	// giantShare is the share of people who live in one city, or 0 where all cities are alike.
	giantShare float64
}

// usualUnits is the size of a life that has no reason to be larger.
const usualUnits = 3000

// plainLife splits its units evenly for four weeks. It has no effect, no guardrail and nothing amiss.
func plainLife(primary string, units int) life {
	const days = 28
	return life{
		split: [2]float64{50, 50}, treatments: 1, days: days, primary: primary, unitsADay: units / days, traffic: 1,
		gaining: func(arm int) bool { return arm != control },
		habits: habits{
			returns: 0.6, buyers: 0.3, spread: 0.5, cartFillers: 0.6,
			controlAUC: controlAUC, prevalence: 0.2, requests: 1,
		},
	}
}

// lasting spreads the same units over another number of days.
func (l life) lasting(days int) life {
	l.unitsADay = l.unitsADay * l.days / days
	l.days = days
	return l
}

// standardError is about that of a measure's effect, at the end of an evenly split life.
func (l life) standardError(name string) float64 {
	return measures[name].noise * math.Sqrt(usualUnits/float64(l.unitsADay*l.days))
}

func (l life) withGain(gain float64) life {
	l.gain = gain
	return l
}

// withGainOf sizes the gain in standard errors.
func (l life) withGainOf(errors float64) life { return l.withGain(errors * l.standardError(l.primary)) }

// guardedBy adds a guardrail that will almost surely hold by the end, unless it is harmed by so many times its margin.
func (l life) guardedBy(guardrail string, harmInMargins float64) life {
	l.guardrail = guardrail
	l.margin = 6 * l.standardError(guardrail)
	l.harm = harmInMargins * l.margin
	return l
}

// deciding names the primary and any guardrail.
func (l life) deciding() []string {
	if l.guardrail == "" {
		return []string{l.primary}
	}
	return []string{l.primary, l.guardrail}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// drawLife lets each of the possible things happen in about one life of three.
func drawLife(seed uint64, possible ...string) life {
	random := rand.New(rand.NewPCG(seed, 3))
	l := life{
		seed: seed, split: pick(random, splits...), treatments: pick(random, 1, 1, 1, 2, 3, 4), days: pick(random, 14, 21, 28),
		primary:   pick(random, auc, didBuy, revenue, regularsRevenue, triggeredRevenue, profit),
		guardrail: pick(random, guardrails...),
		sticky:    random.IntN(5) == 0, margin: 1, traffic: 1,
		gaining: func(int) bool { return false },
		habits:  habits{returns: 0.6, buyers: 0.15, spread: 1.2, controlAUC: controlAUC, prevalence: 0.2, requests: 1},
	}
	for _, thing := range possible {
		ofModels := thing == retries || thing == lateLabels
		if ofModels && l.primary == "auc" && random.IntN(2) == 0 || !ofModels && random.IntN(3) == 0 {
			l.happens = append(l.happens, thing)
		}
	}
	if l.has(byResults) && !l.has(rampDown) && !l.has(pause) && !l.has(rampUp) {
		l.happens = append(l.happens, pick(random, slices.DeleteFunc([]string{rampUp, rampDown, pause}, func(change string) bool { return !slices.Contains(possible, change) })...))
	}
	// The smallest arm gets 500 to 2,000 units at full traffic, and the fewest where the others are many times that.
	smallest, all := min(l.split[0], l.split[1]), l.split[0]+l.split[1]*float64(l.treatments)
	l.unitsADay = int((500 + 1500*random.Float64()*min(1, 5*smallest/all)) * all / smallest / float64(l.days))
	return l
}

func (l life) has(thing string) bool { return slices.Contains(l.happens, thing) }

// kinds lists the rows of the tables that the life counts in.
func (l life) kinds() []string {
	kinds := []string{"all", fmt.Sprintf("split %g/%g", l.split[0], l.split[1]), fmt.Sprintf("%d arms", 1+l.treatments), "primary " + l.primary}
	if l.guardrail != "" {
		kinds = append(kinds, "guardrail "+l.guardrail)
	}
	return append(kinds, l.happens...)
}

// definition leaves out min_days, so that its default is tested. Each seed has a key, and so draws, of its own.
func (l life) definition() experiments.Definition {
	d := experiments.Definition{
		Key:      fmt.Sprint("e", l.seed),
		Variants: []experiments.Variant{{Key: "control", Weight: &l.split[0]}},
		Sticky:   l.sticky,
		Decision: experiments.Policy{Primary: l.primaryMetric(), MaxDays: new(cmp.Or(l.maxDays, l.days))},
	}
	for arm := range l.treatments {
		d.Variants = append(d.Variants, experiments.Variant{Key: fmt.Sprint("t", arm+1), Weight: &l.split[1]})
	}
	for _, name := range l.deciding() {
		measures[name].addTo(&d, name)
	}
	if l.has(lateLabels) {
		d.Model.Label.Window = 2 * aDay
	}
	if l.guardrail != "" {
		d.Decision.Guardrails = []experiments.Guardrail{{Metric: l.guardrail, Margin: &l.margin}}
	}
	for _, h := range l.hazards {
		if h.define != nil {
			h.define(&d, l)
		}
	}
	return d
}

// change is something that the experiment's owner does once, after reading a report.
type change struct {
	// It is made from this day on, as soon as the primary's z passes its bar; a bar of 0 always does.
	day  int
	bar  float64
	step func(experiments.Experiment, time.Time) (experiments.Experiment, error)
	// then follows it, with its day counted from this one's.
	then *change
}

func setTraffic(to func(present float64) float64) func(experiments.Experiment, time.Time) (experiments.Experiment, error) {
	return func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
		d := e.Definition
		d.Traffic = new(to(*d.Traffic))
		return e.Edit(d, now)
	}
}

func setWeights(weights map[string]float64) func(experiments.Experiment, time.Time) (experiments.Experiment, error) {
	return func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
		return reweighted(e, experiments.Reweighting{Weights: weights}, now)
	}
}

// changes returns the owner's plans, and the traffic to start with.
func (l life) changes() (changes []change, traffic float64) {
	random := rand.New(rand.NewPCG(l.seed, 4))
	changes = slices.Clone(l.plans)
	traffic = l.traffic
	full := setTraffic(func(float64) float64 { return 1 })
	plan := func(c change, bars ...float64) {
		if l.has(byResults) {
			c.bar = pick(random, bars...)
		}
		changes = append(changes, c)
	}
	if l.has(rampUp) {
		traffic = pick(random, 0.1, 0.25, 0.5)
		plan(change{day: 1 + random.IntN(3), step: setTraffic(func(present float64) float64 { return min(1, 2*present) })}, 1)
		changes = append(changes, change{day: 4 + random.IntN(3), step: full})
	}
	// An owner may cut back when it looks bad, or to keep a result that looks good.
	if l.has(rampDown) {
		share := pick(random, 0, 0.1, 0.5)
		plan(change{
			day: 2 + random.IntN(l.days/2), step: setTraffic(func(present float64) float64 { return share * present }),
			then: pick(random, nil, &change{day: 3 + random.IntN(7), step: full}),
		}, -1, 1.5)
	}
	if l.has(pause) {
		resume := func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
			return e.Start(time.Time{}, now)
		}
		plan(change{day: 2 + random.IntN(l.days/2), step: experiments.Experiment.Pause, then: &change{day: 1 + random.IntN(14), step: resume}}, -1, 1.5)
	}
	// The split goes to equal shares, or to a tenth in each treatment. Later, the first of several treatments may be dropped.
	if l.has(reweights) {
		weights := map[string]float64{"control": pick(random, 1.0, 1, 9)}
		for arm := range l.treatments {
			weights[fmt.Sprint("t", arm+1)] = 1
		}
		c := change{day: 1 + random.IntN(l.days/2), step: setWeights(weights)}
		if l.treatments > 1 {
			c.then = pick(random, nil, &change{day: 1 + random.IntN(7), step: setWeights(map[string]float64{"t1": 0})})
		}
		plan(c, -1, 1.5)
	}
	return changes, traffic
}
