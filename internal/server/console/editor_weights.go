package console

import (
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
)

// The editor has the weights that units get now. After a reweight, the stored definition keeps those of the start.

func withPresentWeights(e experiments.Experiment) experiments.Definition {
	d := e.Definition
	if e.Phase == 0 {
		return d
	}
	d.Variants = slices.Clone(d.Variants)
	weights := e.Weights()
	for i, v := range d.Variants {
		d.Variants[i].Weight = new(weights[v.Key])
	}
	return d
}

func hasNoWeight(v experiments.Variant) bool { return v.Weight != nil && *v.Weight == 0 }

// forNewPhase leaves out the treatments that have been dropped, unless they were given a weight again.
func forNewPhase(base experiments.Experiment, d experiments.Definition) experiments.Definition {
	d.Variants = slices.DeleteFunc(slices.Clone(d.Variants), func(v experiments.Variant) bool {
		return hasNoWeight(v) && v.Key != base.Variants[0].Key
	})
	shown := base.Weights()
	for i, v := range d.Variants {
		// Thompson sampling begins with equal shares. A weight that was typed stays, to be refused.
		if d.Allocation == experiments.Thompson && v.Weight != nil && *v.Weight == shown[v.Key] {
			d.Variants[i].Weight = nil
		}
	}
	return d
}

// asRestarted is what a restart from the editor has, where nothing was typed.
func asRestarted(e experiments.Experiment) experiments.Definition {
	return forNewPhase(e, withPresentWeights(e))
}

func refuseUndoneDrop(base experiments.Experiment, d experiments.Definition) error {
	weights := base.Weights()
	for _, v := range d.Variants {
		if weight, found := weights[v.Key]; found && weight == 0 && !hasNoWeight(v) {
			return frozenWeights(&experiments.Error{Conflict: true, Message: v.Key + " was dropped"})
		}
	}
	return nil
}
