package main

import (
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// The streams in which a store keeps outcomes. A scan numbers them afresh, as its query asks.
const (
	purchaseStream = scan.FirstOutcome + iota
	cartStream
	ratingStream
	judgementStream
	labelStream
	clickStream
	waitStream
	minutesStream
	latencyStream
	crashStream
	renamedPurchaseStream
	streamCount
)

var outcomeNames = [streamCount]string{
	purchaseStream: "purchase", cartStream: "cart", ratingStream: "rating", judgementStream: "judgement",
	labelStream: "label", clickStream: "click", waitStream: "waited",
	minutesStream: "minutes", latencyStream: "latency", crashStream: "crash", renamedPurchaseStream: "order_completed",
}

// The extras that every store begins with, after the empty one.
const (
	outcomeExtra = 1 + iota
	rankingExtra
)

// outcomeAttributes has those of every outcome, as JSON.
var outcomeAttributes = map[string]string{"in_app": "true"}

// store is a scan.Source that behaves as the warehouse does: it has only what has been received.
// Its clock moves a whole day at a time, since lives are read at midnight.
type store struct {
	now     int64
	exposed []*person
	extras  []scan.Extra
	// onTheWay has the events that have yet to be received, by the scan.Day on which they will be.
	onTheWay map[int][]sentEvent
	// feeds counts the outcomes of each stream by their own day, whoever they belong to.
	feeds  [streamCount]map[int]int
	lastID uint64
	// retention, if set, is for how long a scan brings an event.
	retention time.Duration
}

type sentEvent struct {
	// owner is nil where the event's id is linked to nobody.
	owner *person
	row   scan.Row
}

func newStore() *store {
	s := &store{
		now:      start.UnixNano(),
		extras:   []scan.Extra{rankingExtra: {Items: rankedItems}},
		onTheWay: map[int][]sentEvent{},
	}
	for stream := range s.feeds {
		s.feeds[stream] = map[int]int{}
	}
	return s
}

func (s *store) newID() uint64 {
	s.lastID++
	return s.lastID
}

func (s *store) addExtra(extra scan.Extra) (place int32) {
	s.extras = append(s.extras, extra)
	return int32(len(s.extras) - 1)
}

// send gives an event an id of its own. The event is received at its Received, or else at its Time.
func (s *store) send(owner *person, row scan.Row) {
	row.Key = s.newID()
	row.Received = max(row.Received, row.Time)
	if row.Received < s.now {
		s.receive(sentEvent{owner, row})
		return
	}
	due := scan.Day(row.Received)
	s.onTheWay[due] = append(s.onTheWay[due], sentEvent{owner, row})
}

func (s *store) receive(e sentEvent) {
	if e.row.Stream >= scan.FirstOutcome {
		s.feeds[e.row.Stream][scan.Day(e.row.Time)]++
	}
	if e.owner == nil {
		return
	}
	e.owner.rows = append(e.owner.rows, e.row)
	if e.row.Stream == scan.Exposures && !e.owner.isExposed {
		e.owner.isExposed = true
		s.exposed = append(s.exposed, e.owner)
	}
}

// advance receives all that arrives before a midnight.
func (s *store) advance(midnight time.Time) {
	for ; s.now < midnight.UnixNano(); s.now += int64(day) {
		for _, e := range s.onTheWay[scan.Day(s.now)] {
			s.receive(e)
		}
		delete(s.onTheWay, scan.Day(s.now))
	}
}

// Scan implements scan.Source, with one part.
func (s *store) Scan(_ context.Context, q scan.Query, read func(int, iter.Seq[scan.Unit])) (scan.Ownership, error) {
	var found scan.Ownership
	for _, p := range s.exposed {
		if p.linkedExtra != 0 && s.extras[p.linkedExtra].LinkedAt < q.AsOf {
			found.LinkedIDs++
		}
	}
	streams := streamsFor(q)
	extras := s.extrasFor(q)
	read(0, func(yield func(scan.Unit) bool) {
		var rows []scan.Row
		for _, p := range s.exposed {
			if slices.Contains(q.Excluded, p.id) {
				continue
			}
			rows = rows[:0]
			for _, r := range p.rows {
				isKept := s.retention == 0 || r.Time >= s.now-int64(s.retention)
				if stream := streams[r.Stream]; stream != unread && r.Time < q.AsOf && isKept {
					r.Stream = uint8(stream)
					rows = append(rows, r)
				}
			}
			if !yield(scan.Unit{Hash: p.hash, Rows: rows, Extras: extras}) {
				return
			}
		}
	})
	return found, nil
}

// unread stands for the stream of an outcome that a query does not ask for.
const unread = -1

// streamsFor gives the query's number for each of a store's streams.
func streamsFor(q scan.Query) (streams [streamCount]int) {
	for stream, name := range outcomeNames {
		asked := slices.Index(q.Outcomes, name)
		switch {
		case stream < scan.FirstOutcome:
			streams[stream] = stream
		case asked < 0:
			streams[stream] = unread
		default:
			streams[stream] = scan.FirstOutcome + asked
		}
	}
	return streams
}

// extrasFor gives the extras of outcomes the attributes that a query reads.
func (s *store) extrasFor(q scan.Query) []scan.Extra {
	if len(q.OfOutcomes) == 0 {
		return s.extras
	}
	extras := slices.Clone(s.extras)
	attributes := attributesFor(q)
	for i := range extras {
		if i == outcomeExtra || extras[i].LinkedAt != 0 {
			extras[i].Attributes = attributes
		}
	}
	return extras
}

func attributesFor(q scan.Query) (values []string) {
	for _, name := range q.OfOutcomes {
		values = append(values, outcomeAttributes[name])
	}
	return values
}

// Feeds implements scan.Source, for a query that runs from one midnight to another.
func (s *store) Feeds(_ context.Context, q scan.Query) ([]scan.Feed, error) {
	feeds := make([]scan.Feed, len(q.Outcomes))
	for i, name := range q.Outcomes {
		feeds[i].ByDay = maps.Clone(s.feedOf(name))
		for d := scan.Day(q.From); d < scan.Day(q.AsOf); d++ {
			feeds[i].SinceStart += feeds[i].ByDay[d]
		}
	}
	return feeds, nil
}

// feedOf is nil for an outcome that has never been received.
func (s *store) feedOf(outcome string) map[int]int {
	stream := slices.Index(outcomeNames[:], outcome)
	if stream < 0 || len(s.feeds[stream]) == 0 {
		return nil
	}
	return s.feeds[stream]
}

// CountUnread implements scan.Source. No life has exposures from before its start.
func (*store) CountUnread(context.Context, scan.Query) (int, error) { return 0, nil }

// HasDecisions implements scan.Source. Every life is decided here, unless its periods say otherwise.
func (*store) HasDecisions(context.Context, scan.Query) (bool, error) { return true, nil }

// CountExcluded implements scan.Source.
func (s *store) CountExcluded(_ context.Context, q scan.Query) ([]int, error) {
	counts := make([]int, len(q.Variants))
	for _, p := range s.exposed {
		if slices.Contains(q.Excluded, p.id) {
			counts[slices.Index(q.Variants, p.variant)]++
		}
	}
	return counts, nil
}

// Examine implements scan.Source. All ids are written alike, so any person's serves as a specimen.
func (s *store) Examine(_ context.Context, q scan.Query, outcome string) (scan.Specimen, error) {
	var found scan.Specimen
	totals := map[string]int{}
	for stream, name := range outcomeNames {
		for _, events := range s.feeds[stream] {
			totals[name] += events
		}
	}
	found.Names = slices.Sorted(maps.Keys(totals))
	slices.SortStableFunc(found.Names, func(a, b string) int { return totals[b] - totals[a] })
	if len(s.exposed) > 0 {
		found.ExposedUnit = s.exposed[0].id
	}
	if totals[outcome] == 0 {
		return found, nil
	}
	found.Unit = found.ExposedUnit
	if len(q.OfOutcomes) > 0 {
		found.Attributes = [][]string{attributesFor(q)}
	}
	return found, nil
}
