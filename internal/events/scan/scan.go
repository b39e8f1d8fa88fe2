// Package scan is how a report reads events: what it asks for, and the rows that it gets, a unit at a time.
package scan

import (
	"context"
	"iter"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// Source brings each exposed unit's events together.
type Source interface {
	// Scan divides the range of unit hashes into parts, numbered in its order, and calls
	// read with the units of each. It may do so for several at once, and in any order.
	Scan(ctx context.Context, q Query, read func(part int, units iter.Seq[Unit])) error
}

// Query says which events a report needs: those of units exposed to the experiment, before AsOf. A Source may give more.
type Query struct {
	Experiment string
	Variants   []string
	Outcomes   []string
	Segments   []string
	// Excluded units never count.
	Excluded []string
	// AsOf is in Unix nanoseconds.
	AsOf int64
	// Classes and Items ask for the columns that only some tasks read.
	Classes, Items bool
}

// The streams of a Query. Outcome i is stream FirstOutcome+i.
const (
	Exposures = iota
	Predictions
	FirstOutcome
)

// Unit is all of one unit's rows, in any order and with any repeats. They are valid until the next unit.
type Unit struct {
	// Hash is the one that bucketing uses.
	Hash   uint64
	Rows   []Row
	Extras []Extra
}

// Row is one stored event. Texts that are only compared come as hashes, 0 for
// none. It holds no pointer, so the garbage collector never reads the millions of them.
type Row struct {
	Stream uint8
	Flags  event.Flags
	// Variant is an index into Query.Variants plus one, or 0 for any other.
	Variant uint8
	// Phase and Period are 0 where the event names none.
	Phase, Period uint32
	// Extra is a place in the unit's Extras. The first there is empty.
	Extra int32
	// Key is equal for repeats of one event within a unit and stream.
	Key            uint64
	Request, Item  uint64
	Time, Received int64
	Value          float64
}

// Extra holds the parts of a row that most reports do without.
type Extra struct {
	Class    string
	Items    []uint64
	Segments []string
}

// Units is a Source of one part, for events that are made up in memory to answer a query.
type Units iter.Seq[Unit]

// Scan implements Source.
func (u Units) Scan(_ context.Context, _ Query, read func(int, iter.Seq[Unit])) error {
	read(0, iter.Seq[Unit](u))
	return nil
}
