// Package analysis reduces a stream of units to a report. Live events and files
// both become that stream, so each metric, check and verdict is written once.
package analysis

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/grouping"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/dictionary"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// Collection gathers units, in parts that may be filled side by side, and then reports on them.
type Collection struct {
	// RowSegments is for a file. They are reported and closed with the collection.
	RowSegments []RowSegments

	plan   *plan.Plan
	design design
	// task is nil without a model.
	task  task
	store *accumulate.Store
	// readsLateLabels is set where a model metric decides, and so may need its view with late labels.
	readsLateLabels bool
	// classes numbers a classifier's answers and labels, and segmentValues those of each attribute: of units, and then of requests.
	classes       dictionary.Shared
	segmentValues []grouping.Values
	// unitAttributes counts the first kind.
	unitAttributes int

	mu    sync.Mutex
	parts map[int]*Part
	// clusters has those of the parts that have been flushed.
	clusters clusters
}

// NewCollection returns one with no units. Its work stops when ctx ends. It must be closed.
func NewCollection(ctx context.Context, p plan.Plan, limits accumulate.Limits) *Collection {
	if p.DecidingOnly {
		p.RequestSegments = nil // those of units stay, for the check on their split
	}
	p.ModelMetrics = slices.DeleteFunc(slices.Clone(p.ModelMetrics), func(m known.Choice) bool { return !p.Wants(m.String()) })
	c := &Collection{
		plan: &p, design: designs[p.Design], store: accumulate.NewStore(ctx, limits),
		unitAttributes: len(p.UnitAttributes()), parts: map[int]*Part{}, clusters: clusters{},
	}
	c.segmentValues = make([]grouping.Values, c.unitAttributes+len(p.RequestAttributes()))
	for i := c.unitAttributes; i < len(c.segmentValues); i++ {
		c.segmentValues[i].Label = event.Label
	}
	for _, a := range p.Breakdown.Attributes {
		if a.Listing == grouping.EachValue {
			c.segmentValues[c.placeOf(a)].KeepsTexts = true
		}
	}
	c.store.ByCluster = p.Design.Traits().HasClusters
	decides := func(m known.Choice) bool { return p.Role(m.String()) != "" }
	c.readsLateLabels = slices.ContainsFunc(p.ModelMetrics, decides)
	if p.Task.Name != "" {
		c.task = tasks[p.Task.Name](c)
	}
	return c
}

// Close gives up the units.
func (c *Collection) Close() {
	c.store.Close()
	for _, column := range c.RowSegments {
		for _, units := range column.Units {
			units.Close()
		}
	}
}

// Part returns the part with a number. Each unit belongs in one, and they are merged in the order of their numbers.
func (c *Collection) Part(number int) *Part {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.parts[number] == nil {
		c.parts[number] = c.newPart()
	}
	return c.parts[number]
}

// merged returns the units of all parts.
func (c *Collection) merged() *study {
	s := &study{Collection: c, plan: c.plan, arms: newArms(c.plan.Cohorts(), len(c.plan.Metrics)), shadows: map[int]arms{}}
	s.samples = make(samples, len(c.plan.Variants))
	for _, number := range slices.Sorted(maps.Keys(c.parts)) {
		part := c.parts[number]
		part.Flush()
		s.arms.add(part.arms)
		s.samples.add(part.arms)
		for treatment, pair := range part.shadows {
			if s.shadows[treatment] == nil {
				s.shadows[treatment] = newArms(len(pair), 0)
			}
			s.shadows[treatment].add(pair)
		}
	}
	c.design.settle(s)
	return s
}
