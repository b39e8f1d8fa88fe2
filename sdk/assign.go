package sdk

import (
	"context"

	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// Attribute is a fact about a unit, for eligibility rules and segments.
// Name a nested attribute with dots, such as "device.os".
type Attribute = eligibility.Attribute

// String returns a text attribute.
func String(name, value string) Attribute { return eligibility.String(name, value) }

// Int returns a whole-number attribute.
func Int(name string, value int) Attribute { return eligibility.Int(name, value) }

// Float returns a number attribute.
func Float(name string, value float64) Attribute { return eligibility.Float(name, value) }

// Bool returns a true-or-false attribute.
func Bool(name string, value bool) Attribute { return eligibility.Bool(name, value) }

// Strings returns a list attribute.
func Strings(name string, values []string) Attribute { return eligibility.Strings(name, values) }

// Decision is what a unit is to be served. Variant is the control for a unit
// that is not enrolled, and empty only when the experiment is unknown.
type Decision struct {
	experiments.Decision
	Unit string
}

// Assign decides, and logs the exposure of an enrolled unit. Call it at the
// point where the variant takes effect. ctx matters only in a sticky experiment.
func (c *Client) Assign(ctx context.Context, experiment, unit string, attrs ...Attribute) (d Decision) {
	visit := visitKey(experiment, unit)
	prefetch(c.exposed.set(visit)) // it arrives while the decision is made
	decider := c.decider.Load()
	d.Decision, d.Unit = decider.Decide(experiment, unit, attrs, ""), unit
	if d.NeedsSticky() {
		c.stick(ctx, decider, &d.Decision, unit, attrs)
	}
	c.logDecision(&d.Decision, visit, unit, attrs)
	return d
}

func (c *Client) logDecision(d *experiments.Decision, visit uint64, unit string, attrs []Attribute) {
	if event.Logs(d) {
		c.expose(d, visit, unit, attrs)
	}
	if holdout := d.Holdout(); holdout != nil {
		c.expose(holdout, visitKey(holdout.Experiment, unit), unit, attrs)
	}
}

func (c *Client) expose(d *experiments.Decision, visit uint64, unit string, attrs []Attribute) {
	if key := exposureKey(visit, d); !c.exposed.has(key) {
		exposure := event.Of(d, unit, attrs)
		if c.enqueue(&exposure) {
			c.exposed.add(key)
		}
	}
}
