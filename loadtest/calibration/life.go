package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/join"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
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
	splits     = [][2]float64{{50, 50}, {50, 50}, {80, 20}, {90, 10}, {10, 90}, {95, 5}, {99, 1}}
	primaries  = []string{"auc", "bought", "revenue"}
	guardrails = []string{"minutes", "p95_latency", "crashed"}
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
	// gain is a lift, or a rise in AUC, in the gaining arm. harm is a share of the guardrail, in every treatment.
	gain, harm float64
	gaining    func(arm int) bool
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// drawLife lets each of the possible things happen in about one life of three.
func drawLife(seed uint64, possible ...string) life {
	random := rand.New(rand.NewPCG(seed, 3))
	l := life{
		seed: seed, split: pick(random, splits...), treatments: pick(random, 1, 1, 1, 2, 3, 4), days: pick(random, 14, 21, 28),
		primary: pick(random, primaries...), guardrail: pick(random, guardrails...), sticky: random.IntN(5) == 0, margin: 1,
		gaining: func(int) bool { return false },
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

func (l life) definition() experiments.Definition {
	variants := []map[string]any{{"key": "control", "weight": l.split[0]}}
	for arm := range l.treatments {
		variants = append(variants, map[string]any{"key": fmt.Sprint("t", arm+1), "weight": l.split[1]})
	}
	d := must(strict.Definition(fmt.Appendf(nil, `{"key":"e","variants":%s,"sticky":%t,"decision":{"primary":%q,"max_days":%d}}`,
		must(json.Marshal(variants)), l.sticky, l.primary, l.days)))
	for _, m := range lifeMetrics {
		if m.Name == l.primary || m.Name == l.guardrail {
			d.Metrics = append(d.Metrics, m)
		}
	}
	if l.primary == "auc" {
		if d.Model = (&experiments.Model{Label: experiments.Label{Outcome: "label"}}); l.has(lateLabels) {
			d.Model.Label.Window = experiments.Duration(2 * day)
		}
	}
	if l.guardrail != "" {
		d.Decision.Guardrails = []experiments.Guardrail{{Metric: l.guardrail, Margin: &l.margin}}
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
	random, traffic := rand.New(rand.NewPCG(l.seed, 4)), 1.0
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

// ending is what came of a life.
type ending struct {
	last        *report.Report
	day         int
	everInvalid bool
}

// run lives until a verdict ends it. Unless readDaily, it makes only one report, once the planned days are counted.
func (l life) run(readDaily bool) (end ending) {
	d := l.definition()
	changes, traffic := l.changes()
	d.Traffic = &traffic
	e := must(must(experiments.New(d)).Start(start, start))
	crowd := newCrowd(l, join.New(must(plan.NewPhase(e, 1, start))).Query().Outcomes)
	for end.day = 1; ; end.day++ {
		now, z := start.Add(time.Duration(end.day)*day), 0.0
		crowd.live(e, end.day-1)
		over := must(plan.NewPhase(e, 1, now)).Days(l.primary) >= float64(l.days)
		if readDaily || over {
			end.last = reportOn(e, now, onlyTheVerdict, crowd.units)
			decision := end.last.Verdict.Decision
			if end.everInvalid = end.everInvalid || decision == report.Invalid; over || decision == report.Ship || decision == report.Rollback {
				return end
			}
			first := end.last.Metric(l.primary).Comparisons["t1"]
			z = float64(first.Diff / first.SE)
		}
		for i, c := range changes {
			if c.step == nil || end.day < c.day || c.bar != 0 && !(z/c.bar > 1) {
				continue
			}
			if e, changes[i] = must(c.step(e, now)), (change{}); c.then != nil {
				changes[i] = change{day: end.day + c.then.day, step: c.then.step}
			}
		}
	}
}
