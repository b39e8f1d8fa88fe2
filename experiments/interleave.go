package experiments

import (
	"cmp"
	"slices"

	"github.com/evenhand-ab/evenhand/bucketing"
	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/internal/base/draw"
)

const maxRanked = 1000

// Rankings are two rankers' answers to one request.
type Rankings struct {
	// Request is what outcomes name to give credit. Each list that a unit is shown needs its own.
	Request string
	// ByVariant has each ranker's items, best first. A unit that is not enrolled needs only those of its variant.
	ByVariant map[string][]string
	// Length is how many items to serve. Left at 0, it is that of the longer ranking.
	Length int
}

// Blend is the list that a unit is to be shown.
type Blend struct {
	// Decision has the control as the Variant of an enrolled unit.
	Decision
	// Items may be a part of one of the rankings.
	Items []string

	// teams follows Items, with one more than the place of the variant that picked each, or 0. It is nil for a list that is no blend.
	teams []uint8
}

// Team returns the variant that picked the item at a place, or "" for one that earns no credit.
func (b *Blend) Team(place int) string {
	if b.teams == nil || b.teams[place] == 0 {
		return ""
	}
	return b.source.assigned[b.teams[place]-1].Variant
}

// Interleave blends two rankings by team draft for an enrolled unit, and gives any other its variant's own.
// The same call always gives the same blend. With an *Error, the Blend still has whatever list can be served.
func (d *Decider) Interleave(key, unit string, r Rankings, attrs []eligibility.Attribute) (b Blend, err error) {
	b.Decision = d.Decide(key, unit, attrs, "")
	if err = r.check(&b.Decision); err == nil && b.Reason == Interleaved {
		if err = b.draft(unit, r); err == nil {
			b.Enrolled, b.Reason = true, Assigned
			return b, nil
		}
	}
	if b.Enrolled, b.Items = false, r.ByVariant[b.Variant]; b.source == nil {
		b.Items = r.ByVariant["control"]
	}
	if r.Length > 0 && r.Length < len(b.Items) {
		b.Items = b.Items[:r.Length:r.Length]
	}
	return b, err
}

func (r Rankings) check(d *Decision) error {
	c := d.source
	switch {
	case c == nil:
		return invalid("experiment", "there is no experiment %.200q", d.Experiment)
	case !c.design.Is(Interleaving):
		return conflict("experiment", "%s does not interleave; ask for its variant with assign", d.Experiment)
	case !validUnit(r.Request):
		return invalid("request", "must be 1 to %d bytes long, since outcomes name it to give credit", maxUnitBytes)
	case r.Length < 0 || r.Length > maxRanked:
		return invalid("length", "must be from 1 to %d", maxRanked)
	}
	listed := 0
	for i := range c.assigned {
		variant := c.assigned[i].Variant
		items, given := r.ByVariant[variant]
		switch {
		case len(items) > maxRanked:
			return invalid("rankings."+variant, "has more than %d items", maxRanked)
		case given:
			listed++
		case variant == d.Variant || d.Reason == Interleaved:
			return invalid("rankings."+variant, "is required; give an empty list if that ranker found nothing")
		}
	}
	if listed < len(r.ByVariant) {
		return invalid("rankings", "may have only the two variants, %s and %s", c.assigned[0].Variant, c.assigned[1].Variant)
	}
	return nil
}

// draft fills the list in rounds. Each ranker offers its best item that is not yet placed. The same item is
// placed once, for no team, and different ones in the order of a coin. When a ranker runs out, the other's items earn nothing.
func (b *Blend) draft(unit string, r Rankings) error {
	control, treatment := r.ByVariant[b.source.assigned[0].Variant], r.ByVariant[b.source.assigned[1].Variant]
	// A place counts from 1, through the control's items and then the treatment's.
	var twinRoom [2*shortRanking + 1]uint16
	twins := slices.Grow(twinRoom[:0], 1+len(control)+len(treatment))[:1+len(control)+len(treatment)]
	shared, repeat := pairItems(control, treatment, twins)
	if repeat > len(control) {
		return invalid("rankings."+b.source.assigned[1].Variant, "lists %.60q twice", treatment[repeat-1-len(control)])
	} else if repeat > 0 {
		return invalid("rankings."+b.source.assigned[0].Variant, "lists %.60q twice", control[repeat-1])
	}
	length := min(cmp.Or(r.Length, max(len(control), len(treatment))), len(control)+len(treatment)-shared)
	// One more fits, so that a round need not ask whether its second does.
	items, teams := make([]string, length+1), make([]uint8, length+1)
	coins, scope := draw.Nth(bucketing.NewUnit(unit), uint64(bucketing.NewUnit(r.Request))), b.source.variantScope
	// An item has been placed if its ranker is past it, or the other ranker is past its twin.
	c, t, pastControl, pastTreatment := 1, 1+len(control), 1+len(control), len(twins)
	for filled, round := 0, uint64(1); filled < length; round++ {
		for c < pastControl && uint(twins[c])-1 < uint(t-1) {
			c++
		}
		for t < pastTreatment && uint(twins[t])-1 < uint(c-1) {
			t++
		}
		switch {
		case c == pastControl:
			items[filled], t, filled = treatment[t-pastControl], t+1, filled+1
		case t == pastTreatment || int(twins[c]) == t:
			items[filled], c, filled = control[c-1], c+1, filled+1
		default:
			coin := scope.Bucket(draw.Nth(coins, round)) / (bucketing.Buckets / 2)
			items[filled+coin], teams[filled+coin] = control[c-1], 1
			items[filled+1-coin], teams[filled+1-coin] = treatment[t-pastControl], 2
			c, t, filled = c+1, t+1, filled+2
		}
	}
	b.Items, b.teams = items[:length:length], teams[:length]
	return nil
}
