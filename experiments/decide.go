package experiments

import (
	"encoding/json"

	"github.com/evenhand-ab/evenhand/bucketing"
	"github.com/evenhand-ab/evenhand/eligibility"
)

const maxUnitBytes = 256

func validUnit(unit string) bool { return unit != "" && len(unit) <= maxUnitBytes }

// Reason says why a unit got its variant.
type Reason string

// The reasons, in the order in which a decision tests them.
const (
	UnknownExperiment Reason = "unknown_experiment"
	InvalidUnit       Reason = "invalid_unit"
	Override          Reason = "override"
	NotRunning        Reason = "not_running"
	Sticky            Reason = "sticky"
	Ineligible        Reason = "ineligible"
	Holdout           Reason = "holdout"
	Rollout           Reason = "rollout"
	NoCluster         Reason = "no_cluster"
	OutsideLayer      Reason = "outside_layer"
	OutsideTraffic    Reason = "outside_traffic"
	// Interleaved says that the unit is to see a blend, which only Interleave gives and enrols it for.
	Interleaved Reason = "interleaved"
	Dropped     Reason = "dropped"
	Assigned    Reason = "assigned"
)

// Decision is what a unit is served. What its fields point to is shared and must not be changed.
type Decision struct {
	Experiment string `json:"experiment"`
	Phase      int    `json:"phase"`
	// Period numbers the weights that the phase had, from 1. An exposure carries it.
	Period int `json:"period,omitempty"`
	// Block numbers a switchback's present one, from 1.
	Block int `json:"block,omitempty"`
	// Variant is empty only when the experiment is unknown.
	Variant   string          `json:"variant"`
	Payload   json.RawMessage `json:"payload"`
	Threshold *float64        `json:"threshold,omitempty"`
	// Enrolled is true when the unit takes part, so that its exposure is to be logged.
	Enrolled bool   `json:"enrolled"`
	Reason   Reason `json:"reason"`
	// Shadows lists the other variants whose models are to score an enrolled unit's requests too, without being
	// served. It is empty but in a shadow test, and where a metric has a trigger.
	Shadows []ShadowVariant `json:"shadows,omitempty"`

	source  *compiled
	holdout *Decision
	drawn   bucketing.Unit
}

// ShadowVariant is a variant that is to score a request.
type ShadowVariant struct {
	Variant   string          `json:"variant"`
	Payload   json.RawMessage `json:"payload"`
	Threshold *float64        `json:"threshold,omitempty"`
}

// Segments names the attributes to record with the exposure.
func (d *Decision) Segments() []string {
	if d.source == nil {
		return nil
	}
	return d.source.segments
}

// Holdout returns the unit's enrolment in the experiment's holdout, or nil.
// Logging it too gives the holdout a report on all that it holds units out of.
func (d *Decision) Holdout() *Decision { return d.holdout }

// NeedsSticky reports whether a variant that the unit was given earlier would
// change this decision. If so, look it up and pass it to Decide.
func (d *Decision) NeedsSticky() bool {
	return d.source != nil && d.source.sticky && d.source.running &&
		d.Reason != InvalidUnit && d.Reason != Override && d.Reason != NotRunning && d.Reason != Sticky
}

// Decide returns the unit's variant in experiment key. sticky is the variant it
// was given earlier in this phase, or empty. Decide allocates nothing and takes no lock.
func (d *Decider) Decide(key, unit string, attrs []eligibility.Attribute, sticky string) (decision Decision) {
	c := d.experiments[key]
	if c == nil {
		return Decision{Experiment: key, Reason: UnknownExperiment}
	}
	variant, reason, holdout := c.decide(unit, attrs, sticky, c.holdout)
	var drawn bucketing.Unit
	var block int
	if reason == NoCluster {
		var found bool
		if drawn, block, found = c.findCluster(attrs); found {
			variant, reason = c.place(drawn)
		}
	}
	decision = c.assigned[variant]
	decision.drawn, decision.Block = drawn, block
	decision.Reason, decision.Enrolled, decision.holdout = reason, reason == Assigned || reason == Sticky, holdout
	if !decision.Enrolled {
		decision.Shadows = nil
	}
	if reason == Rollout && c.watched.to > 0 {
		decision.Enrolled = c.watched.holds(bucketing.NewUnit(unit))
	}
	return decision
}

// decide gives NoCluster where the variant is the cluster's, which its caller then looks for.
func (c *compiled) decide(unit string, attrs []eligibility.Attribute, sticky string, holdout *compiled) (variant int, reason Reason, inHoldout *Decision) {
	if !validUnit(unit) {
		return 0, InvalidUnit, nil
	}
	if c.overrides != nil {
		if variant, ok := c.overrides[unit]; ok {
			return variant, Override, nil
		}
	}
	running := c.running && (c.notBefore.IsZero() || !c.clock().Before(c.notBefore))
	if !running && c.winner < 0 {
		return 0, NotRunning, nil
	}
	if sticky != "" && c.sticky && running {
		if variant := c.index(sticky); variant >= 0 {
			variant, reason = c.unlessDropped(variant, Sticky)
			return variant, reason, nil
		}
	}
	if !c.rule.Match(unit, attrs) {
		return 0, Ineligible, nil
	}
	if holdout != nil {
		arm, why, _ := holdout.decide(unit, attrs, "", nil)
		if why == Assigned {
			inHoldout = &holdout.assigned[arm]
		}
		if arm == 0 && (why == Assigned || why == Override && holdout.running) {
			return 0, Holdout, inHoldout
		}
	}
	if !running {
		return c.winner, Rollout, inHoldout
	}
	if c.drawsClusters {
		return 0, NoCluster, inHoldout
	}
	variant, reason = c.place(bucketing.NewUnit(unit))
	return variant, reason, inHoldout
}

// place has three scopes, so that a change of traffic never moves an enrolled unit.
func (c *compiled) place(hashed bucketing.Unit) (variant int, reason Reason) {
	switch {
	case !c.layer.holds(hashed):
		return 0, OutsideLayer
	case !c.traffic.holds(hashed):
		return 0, OutsideTraffic
	case c.blends:
		return 0, Interleaved
	case c.servesControl:
		return 0, Assigned
	}
	at := 0
	for bucket := c.variantScope.Bucket(hashed); bucket >= c.ranges[at].End; {
		at++
	}
	return c.unlessDropped(c.ranges[at].Arm, Assigned)
}

func (c *compiled) unlessDropped(variant int, reason Reason) (int, Reason) {
	if !c.assigned[variant].Enrolled {
		return 0, Dropped
	}
	return variant, reason
}
