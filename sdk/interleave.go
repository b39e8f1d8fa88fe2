package sdk

import (
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// Rankings are two rankers' answers to one request.
type Rankings = experiments.Rankings

// Blend is the list that a unit is to be shown.
type Blend = experiments.Blend

// Interleave blends two rankings for an enrolled unit, and logs what it is shown. Any other unit gets its
// variant's own list. Track the design's outcome with the same request, and the item.
//
// After an error nothing is logged, and Items has the control's list: for an unknown experiment, that under "control".
func (c *Client) Interleave(experiment, unit string, r Rankings, attrs ...Attribute) (Blend, error) {
	b, err := c.decider.Load().Interleave(experiment, unit, r, attrs)
	if err != nil {
		return b, err
	}
	if c.logDecision(&b.Decision, visitKey(experiment, unit), unit, attrs); b.Enrolled {
		shown := event.OfBlend(&b, unit, r.Request)
		c.enqueue(&shown)
	}
	return b, nil
}
