package join

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// split puts the rows before AsOf into streams, in time order. Of an event's repeats it keeps the earliest.
func (j *Joiner) split(rows []scan.Row) {
	for i := range j.streams {
		j.streams[i] = j.streams[i][:0]
	}
	for i := range rows {
		r := &rows[i]
		if ahead := r.Time - r.Received; ahead > transit && r.Received < j.query.AsOf {
			j.faults.future, j.faults.furthestAhead = j.faults.future+1, max(j.faults.furthestAhead, ahead)
		}
		if r.Time < j.query.AsOf && (r.Extra == 0 || j.extras[r.Extra].LinkedAt < j.query.AsOf) {
			j.streams[r.Stream] = append(j.streams[r.Stream], r)
		}
	}
	for i, stream := range j.streams {
		if len(stream) < 2 {
			continue
		}
		if !rises(stream) {
			slices.SortFunc(stream, inTimeOrder)
		}
		j.seen.reset()
		kept := stream[:0]
		for _, r := range stream {
			key := r.Key
			if j.draft != nil && r.Flags.Has(event.Fallback) {
				key++ // it voids the blend of its request, and is no repeat of it
			}
			if first, repeat := j.seen.getOrAdd(key, len(kept)); !repeat {
				kept = append(kept, r)
			} else if !j.sameValues(kept[first], r) {
				j.faults.differingRepeats++
			}
		}
		j.streams[i] = kept
	}
}

func rises(stream []*scan.Row) bool {
	for i := 1; i < len(stream); i++ {
		if stream[i].Time <= stream[i-1].Time {
			return false
		}
	}
	return true
}

func (j *Joiner) endStreams(asOf int64) {
	j.asOf = asOf
	for i, stream := range j.streams {
		j.streams[i] = between(stream, math.MinInt64, asOf-1)
	}
}

// sameValues leaves time out: a repeat that has none gets another from the service.
func (j *Joiner) sameValues(a, b *scan.Row) bool {
	x, y := &j.extras[a.Extra], &j.extras[b.Extra]
	return a.Value == b.Value && a.Flags == b.Flags && x.Class == y.Class && x.Probability == y.Probability && slices.Equal(x.Items, y.Items)
}

// inTimeOrder breaks ties by arrival, so that a correction with the same time still wins.
func inTimeOrder(a, b *scan.Row) int {
	if a.Time != b.Time {
		return cmp.Compare(a.Time, b.Time)
	}
	return cmp.Or(cmp.Compare(a.Received, b.Received), cmp.Compare(a.Key, b.Key))
}

// between returns the rows of a stream from one time up to and including another.
func between(stream []*scan.Row, from, through int64) []*scan.Row {
	start, end := placesBetween(stream, from, through)
	return stream[start:end]
}

func placesBetween(stream []*scan.Row, from, through int64) (start, end int) {
	// Most often the whole stream lies to one side of a bound.
	firstAfter := func(at int64) int {
		switch last := len(stream) - 1; {
		case last < 0 || stream[0].Time > at:
			return 0
		case stream[last].Time <= at:
			return len(stream)
		}
		return sort.Search(len(stream), func(i int) bool { return stream[i].Time > at })
	}
	start = firstAfter(max(from, math.MinInt64+1) - 1)
	return start, max(start, firstAfter(through))
}
