package experiments

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/base/layout"
)

const (
	// leastShare bounds the weight that one unit can get in a report.
	leastShare = 0.01
	maxPeriods = 1000
)

// Period is a part of a phase in which the weights stay the same.
type Period struct {
	// Period counts from 1.
	Period int       `json:"period"`
	Start  time.Time `json:"start"`
	// Weights has every variant that the phase had by then. A dropped one has 0.
	Weights map[string]float64 `json:"weights"`
	// Elsewhere marks a change that was recorded afterwards, of units that something else assigned.
	Elsewhere bool `json:"elsewhere,omitempty"`
}

// Reweighting changes the weights of a phase that goes on.
type Reweighting struct {
	// Weights are by variant. One that is left out keeps its weight, and 0 drops it for the rest of the phase.
	Weights map[string]float64 `json:"weights"`
	// Add lists new treatments. One with no weight here or in Weights gets the mean of the others.
	Add []Variant `json:"add,omitempty"`
	// At, if set, is when the change was made elsewhere.
	At time.Time `json:"at,omitzero"`
}

// Weights returns the present weight of each variant, which after a Reweight is no longer the definition's.
func (e Experiment) Weights() map[string]float64 {
	if e.Phase > 0 && len(e.current().Periods) > 0 {
		return maps.Clone(e.current().Periods[len(e.current().Periods)-1].Weights)
	}
	weights := map[string]float64{}
	for _, v := range e.Variants {
		weights[v.Key] = *v.Weight
	}
	return weights
}

// inOrder lists the weights of a phase's first variants.
func inOrder(weights map[string]float64, variants []Variant) (ordered []float64) {
	for _, v := range variants[:len(weights)] {
		ordered = append(ordered, weights[v.Key])
	}
	return ordered
}

func (p *Phase) layouts() []layout.Layout {
	var weights [][]float64
	for _, period := range p.Periods {
		weights = append(weights, inOrder(period.Weights, p.Variants))
	}
	return layout.Replay(weights)
}

// Reweight opens a new period. moved is about the share of enrolled units whose variant it changes.
func (e Experiment) Reweight(r Reweighting, now time.Time) (_ Experiment, moved float64, err error) {
	if err := e.canReweight(r, now); err != nil {
		return e, 0, err
	}
	next := e.next()
	weights, err := next.weigh(r)
	if err != nil || maps.Equal(weights, e.Weights()) {
		return e, 0, err
	}
	phase := next.current()
	if len(phase.Periods) == 0 {
		phase.Periods = []Period{{Period: 1, Start: phase.Start, Weights: e.Weights()}}
	}
	period := Period{Period: len(phase.Periods) + 1, Start: cmp.Or(r.At, now).UTC(), Weights: weights, Elsewhere: !r.At.IsZero()}
	if latest := phase.lastReweighted(); period.Start.Before(latest) {
		period.Start = latest // this machine's clock is behind that of the last change
	}
	phase.Variants, phase.Periods = next.Variants, append(phase.Periods, period)
	return next, phase.moved(e.RemembersEveryUnit() || period.Elsewhere), nil
}

// RemembersEveryUnit reports whether the latest phase has been sticky throughout. It needs a phase.
func (e Experiment) RemembersEveryUnit() bool {
	return e.Sticky && !slices.ContainsFunc(e.current().Ramps, func(r Ramp) bool { return !r.Sticky })
}

// onlyDrops takes the place of a period other than the first.
func (p *Phase) onlyDrops(period int) bool {
	return layout.OnlyDrops(inOrder(p.Periods[period-1].Weights, p.Variants), inOrder(p.Periods[period].Weights, p.Variants))
}

func (e Experiment) canReweight(r Reweighting, now time.Time) error {
	switch {
	case e.Tuning != nil:
		return conflict("tuning", "%s is a tuning experiment, whose search sets the variants and weights of each round", e.Key)
	case e.Design != nil && e.Status != Draft:
		return needsRestart("design", "the weights of %s are fixed for the phase", e.Design.named())
	case e.Status == Draft:
		return conflict("", "cannot reweight %s: it is a draft, so edit the weights in its definition", e.Key)
	case e.Status == Archived || e.Status == Stopped && r.At.IsZero():
		return e.cannot("reweight")
	case now.Before(e.current().Start):
		return conflict("", "cannot reweight %s before its start; restart it with other weights", e.Key)
	case len(r.Weights)+len(r.Add) == 0:
		return invalid("weights", "is required, such as {%q: 50, %q: 50}", e.Variants[0].Key, e.Variants[1].Key)
	case len(e.current().Periods) >= maxPeriods:
		return needsRestart("", "this phase has had %d periods, which is the limit", maxPeriods)
	case r.At.IsZero():
		return nil
	case e.Allocation == Thompson:
		return conflict("at", "Thompson sampling assigns here, so its past cannot be declared")
	case e.Status == Stopped && !r.At.Before(e.current().End):
		return invalid("at", "must be before the phase's end, %s", e.current().End.Format(time.RFC3339))
	}
	return checkPast(r.At, e.current().lastReweighted(), now)
}

func (p *Phase) lastReweighted() time.Time {
	if len(p.Periods) == 0 {
		return p.Start
	}
	return p.Periods[len(p.Periods)-1].Start
}

func checkPast(at, latestChange, now time.Time) error {
	switch {
	case at.After(now):
		return invalid("at", "is in the future; leave it out to act now")
	case !at.After(latestChange):
		return invalid("at", "must be after %s, when the phase began or last changed; record changes in the order in which they were made", latestChange.Format(time.RFC3339))
	}
	return nil
}

// weigh adds the new variants, and returns the weights of all.
func (e *Experiment) weigh(r Reweighting) (map[string]float64, error) {
	before, weights := e.Weights(), e.Weights()
	if err := e.addVariants(r, weights); err != nil {
		return nil, err
	}
	var c checker
	for _, key := range slices.Sorted(maps.Keys(r.Weights)) {
		at, weight := fmt.Sprintf("weights.%.100s", key), r.Weights[key]
		was, existed := before[key]
		c.require(variantIndex(e.Variants, key) >= 0, at, "%.100q is not one of the variants; list a new one under add", key)
		c.require(weight >= 0 && weight < maxWeight, at, "must be 0 or a positive number")
		c.require(weight == 0 || was > 0 || !existed, at, "%s was dropped, and its comparison is frozen; add it again under a new key", key)
		c.require(weight > 0 || key != e.Variants[0].Key, at, "the control cannot have 0, since nothing could be compared with it; to give everyone one variant, stop with that variant")
		if weights[key] = weight; c.err != nil {
			return nil, c.err
		}
	}
	ordered := inOrder(weights, e.Variants)
	total := sum(ordered)
	c.require(total > ordered[0], "weights", "would drop every treatment; pause or stop the experiment instead")
	for i, weight := range ordered {
		key := e.Variants[i].Key
		c.require(weight == 0 || weight/total > leastShare-1e-12 || layout.OnlyDrops(inOrder(before, e.Variants), ordered), "weights."+key,
			"gives %s %.2g%% of the units, and the least is 1%%; variants that are left out keep their weights", key, 100*weight/total)
	}
	return weights, c.err
}

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}

// addVariants enters each in the definition, and its weight in weights.
func (e *Experiment) addVariants(r Reweighting, weights map[string]float64) error {
	if len(r.Add) == 0 {
		return nil
	}
	if most := e.mostTreatments(); len(e.Variants)-1+len(r.Add) > most {
		return conflict("add", "this phase has no room for another treatment: its limit is %d, dropped ones included, because alpha was divided among so many at its start. "+
			"To leave room for more, set decision.max_treatments before a start or with a restart", most)
	}
	live := slices.DeleteFunc(inOrder(weights, e.Variants), func(weight float64) bool { return weight == 0 })
	// A restart goes back to the definition's weights, which may be on another scale.
	d, defined, asked := e.Definition, 0.0, 0.0
	for _, v := range d.Variants {
		weight, named := r.Weights[v.Key]
		if !named {
			weight = weights[v.Key]
		}
		defined, asked = defined+*v.Weight, asked+max(weight, 0)
	}
	for i, v := range r.Add {
		if variantIndex(d.Variants, v.Key) >= 0 {
			return invalid(fmt.Sprintf("add[%d].key", i), "%.100q is already one of the variants", v.Key)
		}
		weight, named := r.Weights[v.Key]
		if !named {
			weight = *cmp.Or(v.Weight, new(sum(live)/float64(len(live))))
		}
		if v.Weight = new(weight * defined / cmp.Or(asked, 1)); weight == 0 {
			return invalid(fmt.Sprintf("add[%d].weight", i), "must be a positive number")
		}
		if d.Allocation == Thompson { // a restart begins with equal shares
			v.Weight = d.Variants[0].Weight
		}
		d.Variants, weights[v.Key] = append(slices.Clip(d.Variants), v), weight
	}
	var err error
	*e, err = e.define(d)
	return err
}

// mostTreatments is what alpha is divided by.
func (d Definition) mostTreatments() int { return max(len(d.Variants)-1, d.Decision.MaxTreatments) }

// moved is of the latest change. Where units keep their variant, only those of dropped arms move, and it takes them to have come at a steady rate.
func (p *Phase) moved(unitsKeepVariant bool) float64 {
	last := len(p.Periods) - 1
	before, after := inOrder(p.Periods[last-1].Weights, p.Variants), inOrder(p.Periods[last].Weights, p.Variants)
	enrolled, staying := make([]float64, len(after)), make([]float64, len(after))
	if unitsKeepVariant {
		for i, period := range p.Periods[:last] {
			weights, length := inOrder(period.Weights, p.Variants), float64(1+p.Periods[i+1].Start.Sub(period.Start))
			for arm, weight := range weights {
				enrolled[arm] += length * weight / sum(weights)
			}
		}
		staying = enrolled
	} else {
		layouts := p.layouts()
		held, common := layouts[last-1].Held(len(after)), layouts[last-1].Common(layouts[last]).Held(len(after))
		for arm := range after {
			enrolled[arm], staying[arm] = float64(held[arm]), float64(common[arm])
		}
	}
	var all, stay float64
	for arm, weight := range before {
		if weight > 0 {
			all += enrolled[arm]
		}
		if after[arm] > 0 {
			stay += staying[arm]
		}
	}
	return (all - stay) / all
}

// withAddedVariants lets a definition leave out the variants that Reweight added, or give them as they were added, so that an unchanged file changes nothing.
func (e Experiment) withAddedVariants(d Definition) Definition {
	if e.Phase == 0 || len(e.current().Periods) == 0 {
		return d
	}
	d.Variants = slices.Clone(d.Variants)
	for at := len(e.current().Periods[0].Weights); at < len(e.Variants) && at <= len(d.Variants); at++ {
		if added := e.Variants[at]; at < len(d.Variants) && d.Variants[at].Key == added.Key {
			if given := d.Variants[at].Weight; given == nil || *given == e.current().firstWeight(added.Key) {
				d.Variants[at].Weight = added.Weight
			}
		} else if variantIndex(d.Variants, added.Key) < 0 {
			d.Variants = slices.Insert(d.Variants, at, added)
		}
	}
	return d
}

func (p *Phase) firstWeight(key string) float64 {
	first := slices.IndexFunc(p.Periods, func(period Period) bool { return period.Weights[key] > 0 })
	return p.Periods[first].Weights[key]
}
