// Package join applies the rules of who and what counts to one unit's events,
// which the warehouse has brought together.
package join

import (
	"cmp"
	"slices"
	"sort"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// The streams of a Query. Outcome i is stream FirstOutcome+i.
const (
	Exposures = iota
	Predictions
	FirstOutcome
)

// Query says which events a report needs: those of units exposed to the experiment, before AsOf.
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

// Row is one stored event. Texts that are only compared come as hashes, 0 for
// none. It holds no pointer, so the garbage collector never reads the millions of them.
type Row struct {
	Stream uint8
	Flags  event.Flags
	// Variant is an index into Query.Variants plus one, or 0 for any other.
	Variant uint8
	Phase   uint32
	// Key is equal for repeats of one event within a unit and stream.
	Key            uint64
	Request, Item  uint64
	Time, Received int64
	Value          float64
	// Extra is a place in the list of extras that comes with the rows. The first there is empty.
	Extra int
}

// Extra holds the parts of a row that most reports do without.
type Extra struct {
	Class    string
	Items    []uint64
	Segments []string
}

// split puts the rows before AsOf into streams, in time order. Of an event's repeats it keeps the earliest.
func (j *Joiner) split(rows []Row) {
	for i := range j.streams {
		j.streams[i] = j.streams[i][:0]
	}
	for i := range rows {
		r := &rows[i]
		if ahead := r.Time - r.Received; ahead > transit {
			j.faults.future, j.faults.furthestAhead = j.faults.future+1, max(j.faults.furthestAhead, ahead)
		}
		if r.Time < j.query.AsOf {
			j.streams[r.Stream] = append(j.streams[r.Stream], r)
		}
	}
	for i, stream := range j.streams {
		if len(stream) < 2 {
			continue
		}
		slices.SortFunc(stream, inTimeOrder)
		j.seen.reset()
		kept := stream[:0]
		for _, r := range stream {
			if first, repeat := j.seen.getOrAdd(r.Key, len(kept)); !repeat {
				kept = append(kept, r)
			} else if !j.sameValues(kept[first], r) {
				j.faults.differingRepeats++
			}
		}
		j.streams[i] = kept
	}
}

// sameValues leaves time out: a repeat that has none gets another from the service.
func (j *Joiner) sameValues(a, b *Row) bool {
	x, y := &j.extras[a.Extra], &j.extras[b.Extra]
	return a.Value == b.Value && a.Flags == b.Flags && x.Class == y.Class && slices.Equal(x.Items, y.Items)
}

// inTimeOrder breaks ties by arrival, so that a correction with the same time still wins.
func inTimeOrder(a, b *Row) int {
	if a.Time != b.Time {
		return cmp.Compare(a.Time, b.Time)
	}
	return cmp.Or(cmp.Compare(a.Received, b.Received), cmp.Compare(a.Key, b.Key))
}

// between returns the rows of a stream from one time up to and including another.
func between(stream []*Row, from, through int64) []*Row {
	start, end := placesBetween(stream, from, through)
	return stream[start:end]
}

func placesBetween(stream []*Row, from, through int64) (start, end int) {
	start = sort.Search(len(stream), func(i int) bool { return stream[i].Time >= from })
	return start, max(start, sort.Search(len(stream), func(i int) bool { return stream[i].Time > through }))
}
