package join

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

const (
	// together is how close to an outcome a link is made if it is a part of that outcome, as a login at the
	// checkout is.
	together = int64(time.Minute)
	// veteranSpan is how far before the start an outcome shows that its unit was there already.
	veteranSpan = 28 * oneDay
)

// findSigns fills in the unit's plan.Signs, and marks the outcomes that cuts leave out.
func (j *Joiner) findSigns() {
	signs := plan.Signs{
		SinceEdit: j.lastEdit != 0 && cmp.Or(j.frame.opened, j.exposure.Time) >= j.lastEdit,
		Requests:  len(j.firstServed),
		Triggered: j.trigger != nil,
	}
	if len(j.firstServed) > 0 {
		signs.FirstDelay = math.Round(time.Duration(max(0, j.firstServed[0].Time-j.exposure.Time)).Seconds())
	}
	j.findFreeLinks()
	signs.LinkedFreely = len(j.freeLinks) > 0
	j.repeats = nil // clearing would cost every later unit as much as the largest so far
	start := j.timeline.From
	for _, stream := range j.businessStreams {
		rows := between(j.streams[stream], j.exposure.Time-plan.Skew, plan.Forever)
		signs.Outcomes += len(rows)
		j.markRepeats(rows)
		for i := 0; i < len(rows) && signs.LinkedFreely; i++ {
			if j.cameByFreeLink(rows[i]) {
				signs.LinkedOutcomes++
			}
		}
		signs.Veteran = signs.Veteran || j.hadOutcome(stream, start, veteranSpan)
		signs.ActedBefore = signs.ActedBefore || j.hadOutcome(stream, j.exposure.Time-plan.Skew, oneDay)
	}
	signs.Repeats = len(j.repeats)
	j.unit.Signs = signs
}

// hadOutcome reports whether the unit had one in the span before some time. One that came by a later link does not
// count, since a treatment may have caused that link.
func (j *Joiner) hadOutcome(stream int, before, span int64) bool {
	isOwn := func(r *scan.Row) bool { return j.extras[r.Extra].LinkedAt < before }
	return slices.ContainsFunc(between(j.streams[stream], before-span, before-1), isOwn)
}

// findFreeLinks lists the times of the unit's links that were not made together with an outcome.
func (j *Joiner) findFreeLinks() {
	j.freeLinks = j.freeLinks[:0]
	for _, link := range j.streams[scan.Aliases] {
		hasOutcomeThen := func(stream int) bool {
			return len(between(j.streams[stream], link.Time-together, link.Time+together)) > 0
		}
		if !slices.ContainsFunc(j.businessStreams, hasOutcomeThen) {
			j.freeLinks = append(j.freeLinks, link.Time)
		}
	}
}

func (j *Joiner) cameByFreeLink(outcome *scan.Row) bool {
	_, isFree := slices.BinarySearch(j.freeLinks, j.extras[outcome.Extra].LinkedAt)
	return isFree
}

// markRepeats marks each outcome that has the request, item and value of one just before it. Those with no request
// may be true clicks.
func (j *Joiner) markRepeats(rows []*scan.Row) {
	j.seen.reset()
	j.lastSeen = j.lastSeen[:0]
	for i, r := range rows {
		hasNeighbour := i > 0 && r.Time-rows[i-1].Time <= plan.Skew ||
			i+1 < len(rows) && rows[i+1].Time-r.Time <= plan.Skew
		if r.Request == 0 || !hasNeighbour {
			continue
		}
		key := r.Request ^ bits.RotateLeft64(r.Item, 29) ^ bits.RotateLeft64(math.Float64bits(r.Value), 13)
		place, known := j.seen.getOrAdd(key, len(j.lastSeen))
		if !known {
			j.lastSeen = append(j.lastSeen, r.Time)
			continue
		}
		if r.Time-j.lastSeen[place] <= plan.Skew {
			j.markRepeat(r)
		}
		j.lastSeen[place] = r.Time
	}
}

func (j *Joiner) markRepeat(r *scan.Row) {
	if j.repeats == nil {
		j.repeats = map[*scan.Row]bool{}
	}
	j.repeats[r] = true
}
