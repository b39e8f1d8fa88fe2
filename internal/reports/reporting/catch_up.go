package reporting

import (
	"context"
	"time"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/reports/audit"
)

// CatchUp lets the reports of several days on one experiment, which are made one after the other, share a snapshot and
// one reading of its events. It must be ended. A nil one shares nothing.
type CatchUp struct {
	// until is the time of the last report.
	until time.Time
	// events is that of the phase of the latest report, or nil.
	events *ledger.Snapshot
	phase  int
}

// NewCatchUp returns nil for a single report.
func NewCatchUp(days []Scope) *CatchUp {
	if len(days) < 2 {
		return nil
	}
	c := new(CatchUp)
	for _, day := range days {
		if day.AsOf.After(c.until) {
			c.until = day.AsOf
		}
	}
	return c
}

// snapshotFor returns one for a phase, and what to call once the report has been made.
func (c *CatchUp) snapshotFor(
	ctx context.Context, l *ledger.Ledger, p *plan.Phase,
) (_ *ledger.Snapshot, done func(), err error) {
	phase := p.Timeline.Phase.Phase
	if c != nil && c.events != nil && c.phase == phase {
		return c.events, func() {}, nil
	}
	events, err := l.Snapshot(ctx, audit.FirstDay(p))
	if err != nil || c == nil {
		return events, func() { events.Release() }, err
	}
	c.End()
	events.Reader = events.Remembering(c.until)
	c.events = events
	c.phase = phase
	return events, func() {}, nil
}

// End lets go of what the reports shared.
func (c *CatchUp) End() {
	if c != nil && c.events != nil {
		c.events.Release()
		c.events = nil
	}
}
