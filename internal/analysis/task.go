package analysis

import (
	"math"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/dictionary"
	"github.com/evenhand-ab/evenhand/internal/guard"
	"github.com/evenhand-ab/evenhand/internal/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

// sample holds one arm's labelled rows for a task. Rows of a unit are adjacent.
type sample interface {
	add(*Output, *Truth)
	pick(rows []int32) sample
	// measure records the task's metrics, always with the same names in the same order.
	measure(*measurement)
}

// newSample is where a task plugs in.
var newSample = map[experiments.Task]func() sample{
	experiments.Binary:     func() sample { return new(binarySample) },
	experiments.Multiclass: func() sample { return &multiclassSample{names: new(dictionary.Dictionary)} },
	experiments.Regression: func() sample { return new(regressionSample) },
	experiments.Ranking:    func() sample { return new(rankingSample) },
	Embedding:              func() sample { return new(embeddingSample) },
}

// measurement is what a sample is measured with, and what comes of it.
type measurement struct {
	plan  *Plan
	units metrics.Units
	// tallies covers the arm's units, also those with no labelled row.
	tallies []tally
	pool    *pool
	// full asks for the costly metrics and the model's details too, which segments go without.
	full bool
	// keepTerms keeps the per-unit detail that a paired comparison needs.
	keepTerms bool
	results   []*result
	work      errgroup.Group
	model     *report.Model
}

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

func (m *measurement) reserve(name string, t traits) *result {
	r := &result{name: name, traits: t}
	m.results = append(m.results, r)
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
	r := m.reserve(name, t)
	m.beside(func() { m.settle(r, estimate()) })
}

// beside runs work on another core, or waits for one. The measurement ends only after it.
func (m *measurement) beside(work func()) {
	m.work.Go(func() error {
		return guard.Run(func() error { work(); return nil })
	})
}

func pick[T any](column []T, rows []int32) []T {
	picked := make([]T, len(rows))
	for i, row := range rows {
		picked[i] = column[row]
	}
	return picked
}
