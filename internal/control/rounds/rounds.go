// Package rounds tunes parameters on live traffic. Each round is a phase whose
// treatments carry points to try, and a last round tests the best point alone.
package rounds

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
	"github.com/evenhand-ab/evenhand/tuning"
)

// BestKey is the one treatment of the last round.
const BestKey = "best"

// NewSearcher returns one that has been told nothing, and its space.
func NewSearcher(t experiments.Tuning, minimize bool) (*tuning.Searcher, tuning.Space, error) {
	var space tuning.Space
	err := strict.Decode(t.Space, &space)
	if err == nil {
		err = space.Check()
	}
	if err != nil {
		return nil, nil, &experiments.Error{Field: "tuning.space", Message: err.Error()}
	}
	searcher, err := tuning.New(space, tuning.Options{Method: tuning.Method(t.Method), Minimize: minimize, Trials: t.Arms * t.Rounds, Seed: t.Seed})
	return searcher, space, err
}

// Define gives a tuning experiment its treatments: the first round's in a draft,
// and later the present ones, if the definition lists only the control. old may be nil.
func Define(old *experiments.Experiment, d experiments.Definition) (experiments.Definition, error) {
	if d.Tuning == nil {
		return d, nil
	}
	if len(d.Variants) == 0 {
		d.Variants = []experiments.Variant{{Key: "control"}}
	}
	if old != nil && old.Phase > 0 {
		if len(d.Variants) == 1 {
			d.Variants = slices.Concat(d.Variants, old.Variants[1:])
		}
		return d, nil
	}
	// A stand-in treatment lets the definition be checked, and its defaults filled, before it is searched.
	d.Variants = []experiments.Variant{d.Variants[0], {Key: armKey(1, 0)}}
	checked, err := experiments.New(d)
	if err != nil {
		return d, err
	}
	searcher, _, err := NewSearcher(*checked.Tuning, false)
	if err != nil {
		return d, err
	}
	d.Variants, err = variants(d.Variants[0], Propose(searcher, 1, checked.Tuning.Arms))
	return d, err
}

func armKey(round, arm int) string { return fmt.Sprintf("r%d-%d", round, arm+1) }

// Number returns the round of a phase. The keys of its treatments say it, so a phase that repeats a round uses none up.
func Number(e experiments.Experiment, phase int) (round int) {
	if _, err := fmt.Sscanf(e.Phases[phase-1].Variants[1].Key, "r%d-", &round); err == nil && round >= 1 && round <= phase {
		return round
	}
	switch {
	case phase == 1:
		return 1
	case e.Phases[phase-2].Variants[1].Key == e.Phases[phase-1].Variants[1].Key:
		return Number(e, phase-1)
	}
	return Number(e, phase-1) + 1
}

// Candidate is a point to try, and the key of the variant that is to carry it.
type Candidate struct {
	Variant string
	Params  map[string]any
}

// Propose asks for the treatments of a round.
func Propose(searcher *tuning.Searcher, round, arms int) (proposed []Candidate) {
	for arm := range arms {
		if point, more := searcher.Ask(); more {
			proposed = append(proposed, Candidate{Variant: armKey(round, arm), Params: point})
		}
	}
	return proposed
}

// variants lays each candidate's parameters over the control's payload.
func variants(control experiments.Variant, candidates []Candidate) ([]experiments.Variant, error) {
	all := []experiments.Variant{control}
	for _, c := range candidates {
		var base map[string]json.RawMessage
		if len(control.Payload) > 0 && json.Unmarshal(control.Payload, &base) != nil {
			return nil, &experiments.Error{Field: "variants[0].payload", Message: "must be an object, for the tuned parameters to be laid over"}
		}
		payload := map[string]any{}
		for name, value := range base {
			payload[name] = value
		}
		maps.Copy(payload, c.Params)
		v := experiments.Variant{Key: c.Variant, Threshold: control.Threshold}
		if threshold, tuned := c.Params["threshold"].(float64); tuned {
			v.Threshold = &threshold
		}
		var err error
		if v.Payload, err = json.Marshal(payload); err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, nil
}

// Open starts the next round, with the candidates as its treatments.
func Open(e experiments.Experiment, candidates []Candidate, now time.Time) (_ experiments.Experiment, err error) {
	d := e.Definition
	if d.Variants, err = variants(e.Variants[0], candidates); err != nil {
		return e, err
	}
	d.Overrides = maps.Clone(d.Overrides)
	maps.DeleteFunc(d.Overrides, func(_, variant string) bool { return variant != e.Variants[0].Key }) // those treatments are gone
	return e.Restart(d, now)
}
