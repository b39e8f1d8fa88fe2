package verdict

import (
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// conditions says where a treatment stands on some conditions for shipping.
type conditions struct {
	// failed, open and met hold what there is to say of each.
	failed, open, met []string
	// shortfalls has an entry for each open condition that more units would settle.
	shortfalls []shortfall
	// withheld is set if one could not be weighed.
	withheld bool
	// disputed has each harm that one view shows, and another keeps from rolling back. mayBeDelay is set if only
	// views of time do.
	disputed   []string
	mayBeDelay bool
}

func failed(why string) conditions { return conditions{failed: []string{why}} }
func open(why string) conditions   { return conditions{open: []string{why}} }
func met(why string) conditions    { return conditions{met: []string{why}} }

func (c *conditions) add(other conditions) {
	c.failed = append(c.failed, other.failed...)
	c.open = append(c.open, other.open...)
	c.met = append(c.met, other.met...)
	c.shortfalls = append(c.shortfalls, other.shortfalls...)
	c.withheld = c.withheld || other.withheld
	c.disputed = append(c.disputed, other.disputed...)
}

func (c *conditions) state() report.GuardState {
	switch {
	case len(c.failed) > 0:
		return report.Broken
	case len(c.open) > 0 || c.withheld:
		return report.Open
	}
	return report.Holds
}

func (c *conditions) won() bool { return c.state() == report.Holds }

func (c *conditions) lost() bool { return c.state() == report.Broken }

// standing is where one treatment stands on all conditions.
type standing struct {
	conditions
	arm int
	key string
	// leastGain is the least gain in the primary that the data allow.
	leastGain float64
	// broken names the guardrails among the failed.
	broken []string
	// alarm is nil unless there is grave harm that cannot decide yet.
	alarm *alarm
	// atFinalLook is set when all this is as of the final look.
	atFinalLook bool
}

func (e Evidence) standingOf(arm int) standing {
	s := standing{arm: arm, key: e.Variants[arm].Key, leastGain: math.NaN(), atFinalLook: e.Method == plan.FinalLook}
	primary := e.Findings.Named(e.Primary)
	if result := primary.Results[arm]; result.Undecided == "" {
		s.leastGain = result.gain[0]
	}
	ofPrimary := e.weigh(primary, arm, e.needsGain(arm))
	if ofPrimary.lost() && e.isUnsettled(arm) {
		ofPrimary = e.weighUnsettledHarm(&s, primary, ofPrimary)
	}
	if ofPrimary.mayBeDelay && e.Method.IsDaily() {
		s.raiseAlarm(primary.Name, ofPrimary.disputed[0], onlyLater)
	}
	s.add(ofPrimary)
	e.weighOpenWindows(&s, primary, margin{})
	for _, g := range e.Guardrails {
		f := e.Findings.Named(g.Metric)
		ofGuardrail := e.weigh(f, arm, e.needsNoHarm(arm, g))
		s.add(ofGuardrail)
		isBroken := ofGuardrail.lost() || e.weighOpenWindows(&s, f, marginOf(g))
		if isBroken && !slices.Contains(s.broken, f.Name) {
			s.broken = append(s.broken, f.Name)
		}
	}
	return s
}

// test is a condition for shipping, which can be put to any view of a metric.
type test struct {
	put         func(reading) conditions
	isOfPrimary bool
}

// weigh puts a test to a metric in all its views. It is the only way from a metric to a verdict, so nothing is met or
// failed unless every view that must agree does, and no check withholds the metric.
func (e Evidence) weigh(f *Finding, arm int, t test) conditions {
	if e.Withholds(f.Name) {
		return conditions{withheld: true}
	}
	return weighViews(View{Finding: f, Place: arm}, t)
}

func weighViews(usual View, t test) (all conditions) {
	var mustAgree []View
	usualShowsHarm := true
	for _, v := range usual.Results[usual.Place].Views {
		switch {
		case v.Rule == ShowsGraveHarm || v.OfTime && !t.isOfPrimary:
		case v.Rule == MustAgree:
			mustAgree = append(mustAgree, v)
		default:
			all.add(t.put(v.reading()))
			usual.Words = v.UsualWords
			usualShowsHarm = usualShowsHarm && v.Rule != AloneShowsHarm
		}
	}
	own := t.put(usual.reading())
	if own.lost() && !usualShowsHarm {
		own = conditions{open: own.failed, disputed: own.failed}
	}
	all.add(own)
	if all.state() == report.Open {
		return all
	}
	return ifAllAgree(all, mustAgree, t)
}

// ifAllAgree leaves a result open unless some further views give it too.
func ifAllAgree(result conditions, views []View, t test) conditions {
	doubted := conditions{disputed: result.failed, mayBeDelay: result.lost()}
	for _, v := range views {
		second := t.put(v.reading())
		if second.state() == result.state() {
			continue
		}
		doubted.mayBeDelay = doubted.mayBeDelay && v.OfTime
		if doubted.open == nil {
			doubted.open = []string{disagreement(result, second, v)}
		}
	}
	if doubted.open == nil {
		return result
	}
	return doubted
}

// needsGain is the test of the primary.
func (e Evidence) needsGain(arm int) test {
	return test{isOfPrimary: true, put: func(r reading) conditions {
		switch says := (sentences{e.Plan, arm, r}); {
		case r.Signal == report.Worse:
			return failed(says.decisive())
		case r.againstHarmOnly:
			return conditions{}
		case r.Undecided != "":
			return open(says.undecided())
		case r.Signal == report.Better:
			return met(says.decisive())
		default:
			return fallsShort(says.notShown(), r, 0)
		}
	}}
}
