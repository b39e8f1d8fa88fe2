package experiments

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/bucketing"
	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/internal/base/features"
	"github.com/evenhand-ab/evenhand/internal/base/layout"
)

// Decider decides for all the experiments of a snapshot. It never changes, so
// any number of goroutines can share it.
type Decider struct {
	experiments map[string]*compiled
	clock       func() time.Time
}

type compiled struct {
	running bool
	// isUnreadable is set where this release cannot run it.
	isUnreadable bool
	// notBefore is set only while the start is ahead, so other decisions read no clock.
	notBefore time.Time
	clock     func() time.Time
	sticky    bool
	winner    int // -1 without a rollout
	rule      *eligibility.Rule
	overrides map[string]int
	segments  []string
	// design may be nil. A switchback's blocks count from start, in Unix nanoseconds.
	design *Design
	start  int64
	// These are copied from the design's traits, since every decision asks.
	drawsClusters, blends, servesControl bool

	holdoutKey string
	holdout    *compiled

	// watched has the units that a rollout enrols.
	layer, traffic, watched span
	variantScope            bucketing.Scope
	ranges                  layout.Layout
	// assigned holds the finished decision for each variant. A dropped one's is not enrolled.
	assigned []Decision
}

// span is the buckets [from, to) of a scope.
type span struct {
	scope    bucketing.Scope
	from, to int
}

func newSpan(scope string, from, to float64) span {
	return span{bucketing.NewScope(scope), bucketing.Boundary(from), bucketing.Boundary(to)}
}

func (s span) holds(u bucketing.Unit) bool {
	if s.to-s.from == bucketing.Buckets {
		return true
	}
	bucket := s.scope.Bucket(u)
	return s.from <= bucket && bucket < s.to
}

// Compile prepares a snapshot for deciding. The clock, usually time.Now, tells
// when a scheduled start has come.
//
// The Decider is usable even when the error is not nil: an experiment that this
// release cannot read, say for a newer rule operator, is treated as not running.
func Compile(s Snapshot, clock func() time.Time) (*Decider, error) {
	return (&Decider{clock: clock}).With(s.Experiments...)
}

// With returns a Decider in which the entries are added, or replace those of
// their keys. It compiles only them, and its error is as Compile's.
func (d *Decider) With(entries ...Entry) (*Decider, error) {
	all := make(map[string]*compiled, len(d.experiments)+len(entries))
	maps.Copy(all, d.experiments)
	var faults []error
	for _, entry := range entries {
		c, err := compileEntry(entry, d.clock)
		if err != nil {
			faults = append(faults, fmt.Errorf("experiment %s: %w", entry.Key, err))
		}
		if all[entry.Key] = c; c == nil {
			delete(all, entry.Key)
		}
	}
	for key, c := range all {
		if c.holdoutKey != "" && c.holdout != all[c.holdoutKey] {
			linked := *c // d may be deciding with c
			linked.holdout = all[c.holdoutKey]
			all[key] = &linked
		}
	}
	return &Decider{all, d.clock}, errors.Join(faults...)
}

func compileEntry(e Entry, clock func() time.Time) (*compiled, error) {
	if len(e.Variants) == 0 {
		return nil, errors.New("it has no variants")
	}
	c := &compiled{
		running: e.Status == Running, clock: clock, sticky: e.Sticky, winner: -1, segments: e.Segments, holdoutKey: e.Holdout,
		design: e.Design, start: e.Start.UnixNano(),
		layer:        span{to: bucketing.Buckets},
		traffic:      newSpan(fmt.Sprintf("traffic/%s/%d", e.Key, e.Phase), 0, e.Traffic),
		variantScope: bucketing.NewScope(fmt.Sprintf("variant/%s/%d", e.Key, e.Phase)),
	}
	if e.Start.After(clock()) {
		c.notBefore = e.Start
	}
	if e.Layer != nil {
		c.layer = newSpan("layer/"+e.Layer.Name, e.Layer.From, e.Layer.To)
	}
	weights := make([]float64, len(e.Variants))
	for i, v := range e.Variants {
		weights[i] = v.Weight
		c.assigned = append(c.assigned, Decision{
			Experiment: e.Key, Phase: e.Phase, Period: e.Period, Variant: v.Key, Payload: v.Payload, Threshold: v.Threshold,
			Enrolled: v.Weight > 0, Reason: Assigned, source: c,
		})
	}
	if e.ListsShadows {
		c.listShadows()
	}
	if e.Status == Stopped {
		c.winner = c.index(e.Winner)
		c.watched = span{scope: c.traffic.scope, to: bucketing.Boundary(e.WatchedShare)}
	}
	if len(e.Overrides) > 0 {
		c.overrides = make(map[string]int, len(e.Overrides))
		for unit, variant := range e.Overrides {
			c.overrides[unit] = max(0, c.index(variant))
		}
	}
	var err error
	if c.ranges, err = rangesOf(e, weights); err == nil {
		c.rule, err = eligibility.Compile(e.Eligibility)
	}
	traits := e.Design.traits()
	if e.Design != nil && (traits.name == "" || traits.blends && len(e.Variants) != 2) {
		c.design = nil
		err = fmt.Errorf("this release cannot run its design, %.60q", e.Design.Kind)
	} else {
		c.drawsClusters = traits.drawsClusters
		c.blends = traits.blends
		c.servesControl = traits.servesControl
	}
	if missing := features.Lacked(features.Known, e.Requires); missing != nil {
		err = fmt.Errorf("it requires %s, which this release lacks", strings.Join(missing, ", "))
	}
	if err != nil {
		c.running, c.winner, c.isUnreadable = false, -1, true
	}
	return c, err
}

// listShadows gives each variant's decision all the others that have not been dropped.
func (c *compiled) listShadows() {
	for i := range c.assigned {
		for _, other := range c.assigned {
			if own := &c.assigned[i]; other.Enrolled && other.Variant != own.Variant {
				own.Shadows = append(own.Shadows, ShadowVariant{other.Variant, other.Payload, other.Threshold})
			}
		}
	}
}

func rangesOf(e Entry, weights []float64) (ranges layout.Layout, err error) {
	for _, r := range e.Ranges {
		ranges = append(ranges, layout.Range(r))
	}
	if ranges == nil {
		ranges = layout.New(weights)
	}
	if !ranges.Valid(len(weights)) {
		return nil, errors.New("its weights or ranges do not give every bucket a variant")
	}
	return ranges, nil
}

func (c *compiled) index(variant string) int {
	for i := range c.assigned {
		if c.assigned[i].Variant == variant {
			return i
		}
	}
	return -1
}
