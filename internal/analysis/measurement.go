package analysis

import (
	"math"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

// measurement is what a sample is measured with, and what comes of it.
type measurement struct {
	plan  *Plan
	units metrics.Units
	// tallies covers the arm's units, also those with no labelled row.
	tallies []tally
	pool    *pool
	depth   depth
	// keepTerms keeps the per-unit detail that a paired comparison needs.
	keepTerms bool
	results   []*result
	crew      crew
	model     *report.Model
}

// depth says how much of a sample is measured.
type depth uint8

const (
	// cheapMetrics leaves out those that need a bootstrap or are descriptive.
	cheapMetrics depth = iota
	allMetrics
	// withDetails adds curves, confusion matrices and advice.
	withDetails
)

// pool is shared by the arms, for a metric that needs a figure from them all.
type pool struct {
	arms  []sample
	once  sync.Once
	value float64
}

func (p *pool) figure(compute func([]sample) float64) float64 {
	p.once.Do(func() { p.value = compute(p.arms) })
	return p.value
}

type result struct {
	name string
	traits
	metrics.Estimate
}

// traits are what the verdict must know of a metric.
type traits uint8

const (
	higher traits = 0
	lower  traits = 1 << iota
	neutral
	descriptive
	labelFree
)

func (m *measurement) record(name string, t traits, e metrics.Estimate) {
	m.settle(m.reserve(name, t), e)
}

// reserve gives a metric its place among the results, if the plan wants it.
func (m *measurement) reserve(name string, t traits) *result {
	r := &result{name: name, traits: t}
	if m.plan.wants(name) {
		m.results = append(m.results, r)
	}
	return r
}

func (m *measurement) settle(r *result, e metrics.Estimate) {
	if len(m.units) == 0 && r.traits&labelFree == 0 {
		e.Note = "no prediction has a label yet"
	}
	if r.traits&descriptive != 0 {
		e.SE = math.NaN()
	}
	if r.Estimate = e; !m.keepTerms || r.traits&descriptive != 0 {
		r.Estimate = e.Summary()
	}
}

// start records a metric that is worked out on another core.
func (m *measurement) start(name string, t traits, estimate func() metrics.Estimate) {
	m.settleBeside(m.reserve(name, t), estimate)
}

func (m *measurement) settleBeside(r *result, estimate func() metrics.Estimate) {
	if m.plan.wants(r.name) {
		m.beside(func() { m.settle(r, estimate()) })
	}
}

// beside runs work on another core, or waits for one. The measurement ends only after it.
func (m *measurement) beside(work func()) {
	m.crew.beside(func() {
		if work(); len(m.units) > largeArm {
			runtime.GC() // lets the next metric reuse this one's sums
		}
	})
}

// largeArm is the number of rows from which spare memory is worth a pause to give back.
const largeArm = 1 << 24

func (p *Plan) measureArms(arms []*arm, d depth, keepTerms bool) []*measurement {
	if p.Task == "" {
		return nil
	}
	shared, measured := new(pool), make([]*measurement, len(arms))
	for _, a := range arms {
		shared.arms = append(shared.arms, a.sample)
	}
	// One arm at a time, so that only one holds a sorted copy of its rows.
	for i, a := range arms {
		m := &measurement{plan: p, units: rowUnits(len(a.tallies), a.labelled), tallies: a.tallies, pool: shared, depth: d, keepTerms: keepTerms}
		if len(m.units) > largeArm {
			debug.FreeOSMemory() // what growing the columns, or the previous arm, left behind
		}
		m.crew.SetLimit(runtime.GOMAXPROCS(0))
		a.sample.measure(m)
		m.crew.wait()
		m.units, measured[i] = nil, m
	}
	return measured
}
