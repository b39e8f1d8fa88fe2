// Package feature puts a decision in OpenFeature's terms, for OFREP and for the Go provider alike.
package feature

import (
	"encoding/json"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// TargetingKey is the field of a context that holds the unit.
const TargetingKey = "targetingKey"

// Flag is an evaluated flag, in OFREP's shape.
type Flag struct {
	Key string `json:"key"`
	// Value is the payload, or the variant's key where there is none.
	Value    json.RawMessage `json:"value"`
	Variant  string          `json:"variant"`
	Reason   string          `json:"reason"`
	Metadata map[string]any  `json:"metadata"`
}

// Of never gives the reason DISABLED, on which providers would drop the value.
func Of(d *experiments.Decision) Flag {
	f := Flag{
		Key: d.Experiment, Value: d.Payload, Variant: d.Variant, Reason: "STATIC",
		Metadata: map[string]any{"reason": string(d.Reason), "enrolled": d.Enrolled, "phase": d.Phase, "period": d.Period},
	}
	if len(f.Value) == 0 {
		f.Value = event.AppendString(nil, d.Variant)
	}
	if d.Block != 0 {
		f.Metadata["block"] = d.Block
	}
	if d.Threshold != nil {
		f.Metadata["threshold"] = *d.Threshold
	}
	if d.Enrolled {
		f.Reason = "SPLIT"
	} else if d.Reason == experiments.Override {
		f.Reason = "TARGETING_MATCH"
	}
	return f
}
