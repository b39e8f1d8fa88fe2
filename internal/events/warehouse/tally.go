package warehouse

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// Stream is rows that are counted together: all links, all profiles, or all else that has one name.
type Stream struct {
	identity event.Type
	name     string
}

// The streams that have no name.
var (
	Links    = Stream{identity: event.Alias}
	Profiles = Stream{identity: event.Profile}
)

// Named returns the stream of an experiment, or of an outcome.
func Named(name string) Stream { return Stream{name: name} }

// StreamOf returns that of an event with a type and a name.
func StreamOf(t event.Type, name string) Stream {
	if t.IsIdentity() {
		return Stream{identity: t}
	}
	return Named(name)
}

// IsAgeless reports whether its rows hold however old they are.
func (s Stream) IsAgeless() bool { return s.identity != 0 }

// String is for people.
func (s Stream) String() string {
	if s.IsAgeless() {
		return "the type " + s.identity.String()
	}
	return s.name
}

// namePrefix keeps a user's name apart from the streams that have none.
const namePrefix = "name:"

// MarshalText implements encoding.TextMarshaler.
func (s Stream) MarshalText() ([]byte, error) {
	if s.IsAgeless() {
		return []byte(s.identity.String()), nil
	}
	return []byte(namePrefix + s.name), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Stream) UnmarshalText(text []byte) error {
	if name, isNamed := strings.CutPrefix(string(text), namePrefix); isNamed {
		*s = Named(name)
		return nil
	}
	*s = Stream{identity: event.ParseType(string(text))}
	if !s.identity.IsIdentity() {
		return fmt.Errorf("%q is no stream of events", text)
	}
	return nil
}

// Counts counts rows by their stream, and then by the scan.Day of their time.
type Counts map[Stream]map[int]int

// Add counts more rows. It keeps no part of the stream's name, which may point into a buffer.
func (c Counts) Add(s Stream, day, rows int) {
	days := c[s]
	if days == nil {
		days = map[int]int{}
		s.name = strings.Clone(s.name)
		c[s] = days
	}
	days[day] += rows
}

// Each calls visit for each stream and day in a range.
func (c Counts) Each(r Range, visit func(s Stream, day, rows int)) {
	for s, days := range c {
		if r.Streams != nil && !slices.Contains(r.Streams, s) {
			continue
		}
		for day, rows := range days {
			if r.From <= day && day <= r.Through {
				visit(s, day, rows)
			}
		}
	}
}

// Within sums the rows in some ranges, which must not overlap.
func (c Counts) Within(ranges ...Range) (sum int) {
	for _, r := range ranges {
		c.Each(r, func(_ Stream, _, rows int) { sum += rows })
	}
	return sum
}

// Streams lists them in order.
func (c Counts) Streams() []Stream {
	return slices.SortedFunc(maps.Keys(c), func(a, b Stream) int {
		return cmp.Or(cmp.Compare(a.identity, b.identity), cmp.Compare(a.name, b.name))
	})
}

// Range is the rows of some streams, in the days from one through another.
type Range struct {
	// Streams is nil for all.
	Streams       []Stream
	From, Through int
}

// AllRows is the Range of every row.
var AllRows = Range{Through: math.MaxUint16}

// Since returns the part of the range from a day on.
func (r Range) Since(day int) Range {
	r.From = max(r.From, day)
	return r
}

// Naming every type lets the index find the names.
const hasName = `type IN ('exposure', 'prediction', 'outcome', 'loss', 'turned_away')`

// sql returns a condition with no parameters. A name may hold an @, so it is not for a query that has any.
func (r Range) sql() string {
	streams := []string{hasName, isIdentity}
	if r.Streams != nil {
		var names []string
		streams = nil
		for _, s := range r.Streams {
			if s.IsAgeless() {
				streams = append(streams, "type = "+literal(s.identity.String()))
			} else {
				names = append(names, s.name)
			}
		}
		streams = append(streams, "false")
		if names != nil {
			streams = append(streams, hasName+" AND name IN "+literal(names))
		}
	}
	return fmt.Sprintf("((%s) AND %s AND day BETWEEN %d AND %d)",
		strings.Join(streams, " OR "), inWeeksOf(r.From, r.Through), r.From, r.Through)
}

// inWeeksOf lets the index skip the weeks that have none of some days. It tests no row.
func inWeeksOf(firstDay, lastDay int) string {
	return fmt.Sprintf("indexHint(week = 0 OR week BETWEEN %d AND %d)", weekOf(firstDay), weekOf(lastDay))
}
