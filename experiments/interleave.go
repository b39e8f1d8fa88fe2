package experiments

import "github.com/evenhand-ab/evenhand/eligibility"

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

	// teams follows Items. It is nil for a list that is no blend.
	teams []team
}

// Team returns the variant that picked the item at a place, or "" for one that earns no credit.
func (b *Blend) Team(place int) string {
	if b.teams == nil || b.teams[place] == noTeam {
		return ""
	}
	return b.source.assigned[b.teams[place]-controlTeam].Variant
}

// Interleave blends two rankings by team draft for an enrolled unit, and gives any other its variant's own.
// The same call always gives the same blend. With an *Error, the Blend still has whatever list can be served.
func (d *Decider) Interleave(key, unit string, r Rankings, attrs []eligibility.Attribute) (b Blend, err error) {
	b.Decision = d.Decide(key, unit, attrs, "")
	err = r.check(&b.Decision)
	if err == nil && b.Reason == Interleaved {
		err = b.blend(unit, r)
		if err == nil {
			b.Enrolled = true
			b.Reason = Assigned
			return b, nil
		}
	}
	b.Enrolled = false
	b.Items = r.ByVariant[b.Variant]
	if b.source == nil {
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
	case !c.blends:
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
