package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/bucketing"
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/base/draw"
	"github.com/evenhand-ab/evenhand/internal/base/layout"
)

// Cluster is what a variant was drawn for. Block is 0 outside a switchback, where Name is the region.
type Cluster struct {
	Name  string
	Block int
}

// Hash is the one that decisions go by.
func (c Cluster) Hash() uint64 { return uint64(draw.Nth(bucketing.NewUnit(c.Name), uint64(c.Block))) }

// Blocks is a switchback's schedule. They are numbered from 1.
type Blocks struct {
	// Length and BurnIn are in nanoseconds.
	Length, BurnIn int64

	timeline *Timeline
	scope    bucketing.Scope
	ranges   layout.Layout
}

// newBlocks is nil outside a switchback.
func newBlocks(e experiments.Experiment, t *Timeline) *Blocks {
	if !DesignOf(e.Definition).Traits().HasBlocks {
		return nil
	}
	var weights []float64
	for _, v := range t.Variants {
		weights = append(weights, *v.Weight)
	}
	return &Blocks{int64(e.Design.Block), int64(e.Design.BurnIn), t, bucketing.NewScope(fmt.Sprintf("variant/%s/%d", e.Key, t.Phase.Phase)), layout.New(weights)}
}

// At returns the one that holds an instant.
func (b *Blocks) At(at int64) int { return draw.Block(b.timeline.From, b.Length, at) }

// Span is the time of one.
func (b *Blocks) Span(block int) TimeRange {
	from := b.timeline.From + int64(block-1)*b.Length
	return TimeRange{from, from + b.Length}
}

// Finished counts those that had ended by the report's time, and the phase's end.
func (b *Blocks) Finished() int { return b.endedBy(Forever) }

func (b *Blocks) endedBy(at int64) int { return b.At(min(at, b.timeline.AsOf, b.timeline.Until)) - 1 }

// Counts reports whether one has finished, and no pause cut into it.
func (b *Blocks) Counts(block int) bool {
	return block <= b.Finished() && !slices.ContainsFunc(b.timeline.Paused, func(pause TimeRange) bool { return pause.within(b.Span(block)).length() > 0 })
}

// Day is that of its start.
func (b *Blocks) Day(block int) int { return b.timeline.Day(b.Span(block).From) }

// OfDay is equal for those at about the same time of day.
func (b *Blocks) OfDay(block int) int {
	return int(int64(block-1) * b.Length % int64(24*time.Hour) / b.Length)
}

// Arm is the one that decisions give a region's block.
func (b *Blocks) Arm(c Cluster) int {
	return b.ranges[b.ranges.Place(b.scope.Bucket(bucketing.Unit(c.Hash())))].Arm
}

// closedBlocks counts those whose windows have closed for a metric.
func (p *Phase) closedBlocks(metric string) int {
	if p.Blocks == nil {
		return 0
	}
	known := min(p.Timeline.AsOf, p.KnownUntil(p.Experiment.OutcomesOf(metric)))
	return p.Blocks.endedBy(known - p.lag(metric, nil))
}
