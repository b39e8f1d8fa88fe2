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
	// names has the rule's attributes, and places where those lie in Query.OfOutcomes.
	names      []string
	places     []int
	readsValue bool
	attrs      []eligibility.Attribute
}

func (j *Joiner) newFilter(where string) *filter {
	if where == "" {
		return nil
	}
	rule, _ := eligibility.Compile(where) // it was checked when it was saved
	f := &filter{rule: rule}
	for _, name := range rule.Reads() {
		if name == valueName {
			f.readsValue = true
			continue
		}
		f.names = append(f.names, name)
		f.places = append(f.places, j.attributeOf(name))
	}
	return f
}

// passes reports whether an outcome passes a tally's filter, to which its value is the amount that the tally reads.
func (j *Joiner) passes(t *tally, r *scan.Row) bool {
	if t.where == nil {
		return true
	}
	amount, known := j.amountOf(t, r)
	t.where.read(amount, known, j.extras[r.Extra].Attributes)
	return t.where.matches()
}

func (f *filter) matches() bool { return f.rule.Match("", f.attrs) }

// read fills attrs from an event, whose attributes follow Query.OfOutcomes.
func (f *filter) read(value float64, hasValue bool, attributes []string) {
	f.attrs = f.attrs[:0]
	if hasValue {
		f.attrs = append(f.attrs, eligibility.Float(valueName, value))
	}
	for i, at := range f.places {
		f.attrs = event.Attribute{Name: f.names[i], Value: attributes[at]}.AppendTyped(f.attrs)
	}
}

// segmentsOf fills those that an exposure lacks from the latest profile that has each. A later one may be an effect of the treatment.
func (j *Joiner) segmentsOf(exposure *scan.Row) []string {
	j.segments = slices.Grow(j.segments[:0], len(j.query.Segments))[:len(j.query.Segments)]
	clear(j.segments[copy(j.segments, j.extras[exposure.Extra].Attributes):])
	for _, profile := range slices.Backward(between(j.streams[scan.Profiles], 0, exposure.Time)) {
		for i, typed := range j.extras[profile.Extra].Attributes {
			if j.segments[i] == "" {
				j.segments[i] = event.Label(typed)
			}
		}
	}
	return j.segments
}
