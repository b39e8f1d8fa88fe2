package event

import (
	"github.com/go-faster/jx"

	"github.com/evenhand-ab/evenhand/experiments"
)

// OfBlend returns the prediction that records what an enrolled unit was shown.
func OfBlend(b *experiments.Blend, unit, request string) (Event, error) {
	e := Event{Type: Prediction, Flags: HasItems, Name: b.Experiment, Unit: unit, Variant: b.Variant, Phase: uint32(b.Phase), Request: request, Items: b.Items}
	return e, e.setTeams(len(b.Items), b.Team)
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

// setTeams must follow any other attributes.
func (e *Event) setTeams(items int, team func(place int) string) error {
	text := AppendTeams(make([]byte, 0, 2+12*items), items, team)
	if items != len(e.Items) || len(text) > maxOwnBytes {
		return fault("teams", "must have a variant or null for each of the items, in at most %d bytes", maxOwnBytes)
	}
	e.Attributes = append(e.Attributes, Attribute{TeamsAttribute, view(text)})
	return nil
}

// ReadTeams is the inverse of AppendTeams. The teams point into what d reads.
func ReadTeams(d *jx.Decoder, teams []string) ([]string, error) {
	if d.Next() != jx.Array {
		return nil, fault("", "must be a list with a variant or null for each item")
	}
	err := d.Arr(func(d *jx.Decoder) error {
		if teams = append(teams, ""); len(teams) > maxItems {
			return fault("", "has more than %d entries", maxItems)
		} else if d.Next() == jx.Null {
			return d.Null()
		}
		return ReadID(d, &teams[len(teams)-1])
	})
	return teams, err
}

func readTeams(r *Received, d *jx.Decoder) (err error) {
	r.teams, err = ReadTeams(d, []string{})
	return err
}
