package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

const day = 24 * time.Hour

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// trial describes one simulated experiment.
type trial struct {
	world      world
	definition string
	// treated is the treatment's share of the units, which arrive evenly over the days.
	treated     float64
	units, days int
	effect      float64
	primary     string
	method      experiments.Method
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err) // the definitions are constants of this program
	}
	return value
}

func (t trial) experiment() experiments.Experiment {
	definition := must(strict.Definition(fmt.Appendf(nil,
		`{"key":"e","variants":[{"key":"control","weight":%g},{"key":"treatment","weight":%g}],%s,"decision":{"primary":%q,"min_days":0,"planned_units":%d}}`,
		1-t.treated, t.treated, t.definition, t.primary, t.units)))
	definition.Decision.Method = t.method
	return must(must(experiments.New(definition)).Start(start, start))
}

// draw returns each unit's events. With rowsAsUnits every request becomes a
// unit, which is how an analysis that ignores users sees the same data.
func (t trial) draw(seed uint64, rowsAsUnits bool) (units [][]scan.Row) {
	random, timing := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
	spread := time.Duration(min(t.days-1, 2)) * day
	for i := range t.units {
		arm := int(chance(random, t.treated))
		drawn := t.world(random, float64(arm)*t.effect)
		exposed := start.Add(time.Duration(t.days) * day / time.Duration(t.units) * time.Duration(i))
		if !rowsAsUnits {
			units = append(units, unit(timing, drawn, arm, exposed, spread))
			continue
		}
		for request := range drawn {
			units = append(units, unit(timing, drawn[request:request+1], arm, exposed, spread))
		}
	}
	return units
}

// reportOn is the product's own report on the first phase.
func reportOn(e experiments.Experiment, asOf time.Time, decidingOnly bool, units scan.Units) *report.Report {
	return reportFrom(units, e, asOf, decidingOnly)
}

func reportFrom(source scan.Source, e experiments.Experiment, asOf time.Time, decidingOnly bool) *report.Report {
	live := analysis.Live{Phase: must(plan.NewPhase(e, 1, asOf)), Source: source, DecidingOnly: decidingOnly}
	return must(live.Report(context.Background()))
}

const wholeReport, onlyTheVerdict = false, true

// look reports at the end of a day, counted from 1.
func look(decidingOnly bool, e experiments.Experiment, units [][]scan.Row, days int) *report.Report {
	return reportOn(e, start.Add(time.Duration(days)*day), decidingOnly, func(yield func(scan.Unit) bool) {
		for unit, rows := range units {
			yield(scan.Unit{Hash: uint64(unit), Rows: rows, Extras: extras})
		}
	})
}

func (t trial) once(seed uint64, rowsAsUnits bool) *report.Report {
	return look(wholeReport, t.experiment(), t.draw(seed, rowsAsUnits), t.days)
}

// tally calls run with seeds from 1, and returns the share of runs in which each name was hit.
func tally(runs int, run func(seed uint64, hit func(name string, happened bool))) map[string]float64 {
	var (
		group errgroup.Group
		mu    sync.Mutex
		hits  = map[string]int{}
	)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for seed := range runs {
		group.Go(func() error {
			run(uint64(seed+1), func(name string, happened bool) {
				mu.Lock()
				defer mu.Unlock()
				if happened {
					hits[name]++
				}
			})
			return nil
		})
	}
	_ = group.Wait() // runs cannot fail
	shares := map[string]float64{}
	for name, n := range hits {
		shares[name] = float64(n) / float64(runs)
	}
	return shares
}

// embeddings goes straight to the analysis, as files do: the task has no live events.
func embeddings(seed uint64, rowsAsUnits bool) *report.Report {
	random := rand.New(rand.NewPCG(seed, 1))
	units := collect(known.Embedding, plan.Plan{
		Variants: []plan.Variant{{Key: "control", Weight: 1}, {Key: "treatment", Weight: 1}}, Alpha: 0.05, PlannedUnits: 1,
	})
	for range 1200 {
		u, noise := plan.Unit{Arm: random.IntN(2)}, math.Exp(0.4*random.NormFloat64())
		for range requests(random, func() []scan.Row { return nil }) {
			truth, output := make([]float64, 4), make([]float64, 4)
			for i := range truth {
				truth[i] = random.NormFloat64()
				output[i] = truth[i] + noise*random.NormFloat64()
			}
			u.Requests = append(u.Requests, plan.Request{Served: true, State: plan.Labelled, Outputs: []plan.Output{
				{Score: metrics.CosineSimilarity(output, truth), Distance: metrics.EuclideanDistance(output, truth)},
			}})
		}
		size := len(u.Requests)
		if rowsAsUnits {
			size = 1
		}
		for u.Requests = range slices.Chunk(u.Requests, size) {
			units.Part(0).Add(&u)
		}
	}
	return reportOf(units)
}
