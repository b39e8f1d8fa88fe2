package merge

import (
	"maps"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
)

// Onto is Definitions for an edit that keeps the experiment's phase. Once there is one, changed weights and new variants become a Reweighting.
func Onto(live experiments.Experiment, base, edited experiments.Definition, winner Side) (Result, error) {
	if live.Phase == 0 || live.Tuning != nil {
		return Afresh(live, base, edited, winner)
	}
	base, edited = withFormerDefaults(base, live.WithOwnSettings(edited), live.Definition)
	base, edited = WithDefaults(base), WithDefaults(edited)
	w := weights{base: weightsOf(base), edited: weightsOf(edited), live: live.Weights()}
	var added []experiments.Variant
	for i, v := range edited.Variants {
		_, wasThere := w.base[v.Key]
		if _, isThere := w.live[v.Key]; !wasThere && !isThere && i > 0 {
			added = append(added, v)
		}
	}
	r, err := Definitions(w.asDefined(base, live), w.asDefined(edited, live), live.Definition, winner)
	if err != nil {
		return r, err
	}
	// A variant that took the place of another is a restart's business, and saving says so.
	if len(r.Definition.Variants) == len(live.Variants)+len(added) {
		r.Definition.Variants = slices.DeleteFunc(r.Definition.Variants, func(v experiments.Variant) bool {
			return slices.ContainsFunc(added, func(a experiments.Variant) bool { return a.Key == v.Key })
		})
		w.reweigh(&r, added)
	}
	return r, nil
}

// Afresh is Definitions for an edit whose weights need no Reweighting: that of a draft, a search or a restart.
func Afresh(live experiments.Experiment, base, edited experiments.Definition, winner Side) (Result, error) {
	base, edited = withFormerDefaults(base, live.WithOwnSettings(edited), live.Definition)
	r, err := Definitions(base, edited, live.Definition, winner)
	if err == nil && edited.Decision.MinDays == nil && *r.Definition.Decision.MinDays == edited.DefaultMinDays() {
		// The default is for saving to choose, which knows the windows of the library's metrics.
		r.Definition.Decision.MinDays = nil
	}
	return r, err
}

// weights has each side's by variant.
type weights struct{ base, edited, live map[string]float64 }

func weightsOf(d experiments.Definition) map[string]float64 {
	return experiments.Experiment{Definition: d}.Weights()
}

// asDefined gives variants the weights of the experiment's definition, which a phase keeps. One that was dropped may be left out.
func (w weights) asDefined(d experiments.Definition, live experiments.Experiment) experiments.Definition {
	d.Variants = slices.Clone(d.Variants)
	for at, v := range live.Variants {
		if i := slices.IndexFunc(d.Variants, func(own experiments.Variant) bool { return own.Key == v.Key }); i >= 0 {
			d.Variants[i].Weight = v.Weight
		} else if w.live[v.Key] == 0 {
			d.Variants = slices.Insert(d.Variants, min(at, len(d.Variants)), v)
		}
	}
	return d
}

// reweigh takes all the weights for one field, since each share depends on the others.
func (w weights) reweigh(r *Result, added []experiments.Variant) {
	// A drop is for good, so only the variants that are served have a say.
	served := slices.DeleteFunc(slices.Sorted(maps.Keys(w.live)), func(key string) bool { return w.live[key] == 0 })
	listed := slices.DeleteFunc(slices.Clone(served), func(key string) bool { _, found := w.edited[key]; return !found })
	known := slices.DeleteFunc(slices.Clone(listed), func(key string) bool { _, found := w.base[key]; return !found })
	field, change := Field{"weights", textOf(w.edited), textOf(w.live)}, experiments.Reweighting{Weights: map[string]float64{}, Add: added}
	scale := total(w.edited, listed) / total(w.live, listed)
	switch {
	case sameShares(w.edited, w.live, listed):
	case !slices.ContainsFunc(known, w.isEdited):
		r.Kept = append(r.Kept, field)
	default:
		if !sameShares(w.live, w.base, served) {
			r.Conflicts = append(r.Conflicts, field)
			if r.winner == Live {
				break
			}
		}
		for _, key := range served {
			change.Weights[key] = w.live[key] * scale
		}
		for _, key := range listed {
			change.Weights[key] = w.edited[key]
		}
		scale = 1
	}
	for _, key := range slices.Sorted(maps.Keys(w.live)) {
		if w.live[key] == 0 && w.edited[key] > 0 && w.isEdited(key) {
			r.Kept = append(r.Kept, Field{"variants[" + key + "].weight", textOf(w.edited[key]), "0, for the rest of the phase"})
		}
	}
	for _, v := range added {
		change.Weights[v.Key] = *v.Weight / scale
	}
	if len(change.Weights) > 0 {
		r.Reweighting = &change
	}
}

func (w weights) isEdited(key string) bool { return w.edited[key] != w.base[key] }

func total(weights map[string]float64, keys []string) (sum float64) {
	for _, key := range keys {
		sum += weights[key]
	}
	return sum
}

func sameShares(a, b map[string]float64, keys []string) bool {
	const rounding = 1e-12
	return !slices.ContainsFunc(keys, func(key string) bool { return !(math.Abs(a[key]/total(a, keys)-b[key]/total(b, keys)) < rounding) })
}
