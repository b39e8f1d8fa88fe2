package join

import (
	"slices"

	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// valueName is what a filter calls an outcome's value.
const valueName = "value"

// filter is a metric's where. A nil one passes every event.
type filter struct {
	rule *eligibility.Rule
	// places are those of the rule's attributes in Query.OfOutcomes.
	places []int
	attrs  []eligibility.Attribute
}

func (j *Joiner) newFilter(where string) *filter {
	if where == "" {
		return nil
	}
	rule, _ := eligibility.Compile(where) // it was checked when it was saved
	f := &filter{rule: rule}
	for _, name := range rule.Reads() {
		if name == valueName {
			continue
		}
		if !slices.Contains(j.query.OfOutcomes, name) {
			j.query.OfOutcomes = append(j.query.OfOutcomes, name)
		}
		f.places = append(f.places, slices.Index(j.query.OfOutcomes, name))
	}
	return f
}

func (j *Joiner) passes(f *filter, r *scan.Row) bool {
	if f == nil {
		return true
	}
	f.attrs = append(f.attrs[:0], eligibility.Float(valueName, r.Value))
	for _, at := range f.places {
		f.attrs = event.Attribute{Name: j.query.OfOutcomes[at], Value: j.extras[r.Extra].Attributes[at]}.AppendTyped(f.attrs)
	}
	return f.rule.Match("", f.attrs)
}

// segmentsOf fills those that an exposure lacks from the latest profile that has each. A later one may be an effect of the treatment.
func (j *Joiner) segmentsOf(exposure *scan.Row) []string {
	j.segments = append(j.segments[:0], j.extras[exposure.Extra].Attributes...)
	for _, profile := range slices.Backward(between(j.streams[scan.Profiles], 0, exposure.Time)) {
		for i, typed := range j.extras[profile.Extra].Attributes {
			if j.segments[i] == "" {
				j.segments[i] = event.Label(typed)
			}
		}
	}
	return j.segments
}
