package event

import (
	"github.com/go-faster/jx"

	"github.com/evenhand-ab/evenhand/experiments"
)

// OfBlend returns the prediction that records what an enrolled unit was shown.
func OfBlend(b *experiments.Blend, unit, request string) Event {
	teams := make([]string, len(b.Items))
	for place := range teams {
		teams[place] = b.Team(place)
	}
	return Event{
		Type: Prediction, Flags: HasItems, Name: b.Experiment, Unit: unit, Variant: b.Variant, Phase: uint32(b.Phase),
		Request: request, Items: b.Items, Teams: teams,
	}
}

// AppendTeams appends those of so many items as JSON, with null for one that has none.
func AppendTeams(dst []byte, items int, team func(place int) string) []byte {
	dst = append(dst, '[')
	for place := range items {
		if dst = appendSeparator(dst, place); team(place) == "" {
			dst = append(dst, "null"...)
		} else {
			dst = AppendString(dst, team(place))
		}
	}
	return append(dst, ']')
}

func (e *Event) checkTeams() error {
	switch {
	case e.Teams == nil:
		return nil
	case e.Scores != nil:
		return fault("teams", "are of a ranking, which has no scores")
	case len(e.Teams) != len(e.Items):
		return fault("teams", "must have a variant or null for each of the items")
	}
	for _, team := range e.Teams {
		if err := CheckText("teams", team, false); err != nil {
			return err
		}
	}
	return nil
}

// ReadTeams is the inverse of AppendTeams. The teams point into what d reads.
func ReadTeams(d *jx.Decoder) ([]string, error) {
	if d.Next() != jx.Array {
		return nil, fault("", "must be a list with a variant or null for each item")
	}
	teams := []string{}
	err := d.Arr(func(d *jx.Decoder) error {
		teams = append(teams, "")
		switch {
		case len(teams) > maxItems:
			return fault("", "has more than %d entries", maxItems)
		case d.Next() == jx.Null:
			return d.Null()
		}
		return ReadID(d, &teams[len(teams)-1])
	})
	return teams, err
}

func readTeams(r *Received, d *jx.Decoder) (err error) {
	r.Teams, err = ReadTeams(d)
	return err
}
