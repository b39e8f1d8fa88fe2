package join

import (
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// A switchback divides a unit's events among the regions' blocks, and then joins each part as if it were a unit.

// visit is a unit's events in one region and block.
type visit struct {
	plan.Cluster
	// placedBy is an exposure that says which region the unit was in. It may be of an earlier block.
	placedBy *scan.Row
	streams  [][]*scan.Row
}

type visits struct {
	all  []visit
	next int
	// byCluster finds a place in all, and byRequest that of a request, or uncounted.
	byCluster, byRequest index
}

// uncounted is the place of what falls in a burn-in, or in a block that does not count.
const uncounted = -1

func (j *Joiner) divideVisits() {
	v, blocks := &j.visits, j.phase.Blocks
	v.all, v.next = v.all[:0], 0
	v.byCluster.reset()
	v.byRequest.reset()
	j.keepSoundExposures()
	for _, r := range j.streams[scan.Exposures] {
		j.file(j.visitIn(blocks.At(r.Time), r), r)
	}
	for _, r := range j.streams[scan.Predictions] {
		if j.inPhase(r) {
			j.file(j.remember(r, j.placePrediction(r)), r)
		}
	}
	for _, r := range j.streams[scan.Exposures] {
		if r.Request != 0 {
			j.remember(r, j.visitAt(r.Time, r))
		}
	}
	for _, stream := range j.streams[scan.FirstOutcome:] {
		for _, r := range stream {
			place, found := v.byRequest.get(r.Request)
			if !found {
				if place = j.visitAt(r.Time, j.exposureAt(r.Time)); place != uncounted && r.Request != 0 {
					j.faults.unmatchedRequests++
				}
			}
			j.file(place, r)
		}
	}
}

// remember returns the place that a request had first.
func (j *Joiner) remember(r *scan.Row, place int) int {
	if r.Request != 0 {
		place, _ = j.visits.byRequest.getOrAdd(r.Request, place)
	}
	return place
}

// placePrediction leaves out one with no exposure in its own block, whatever its variant: its decision was kept from an earlier one.
func (j *Joiner) placePrediction(r *scan.Row) int {
	block := j.phase.Blocks.Span(j.phase.Blocks.At(r.Time))
	for _, exposure := range []*scan.Row{j.exposureAt(r.Time), j.exposureAt(r.Time + plan.Skew)} {
		if exposure != nil && (block.From <= exposure.Time || block.From == j.timeline.From) && exposure.Time < block.Until {
			return j.visitAt(r.Time, exposure)
		}
	}
	if r.Time >= block.From+max(j.phase.Blocks.BurnIn, plan.Skew) && j.phase.Blocks.Counts(j.phase.Blocks.At(r.Time)) {
		j.faults.served, j.faults.keptDecisions = j.faults.served+1, j.faults.keptDecisions+1
	}
	return uncounted
}

// visitAt returns the place of the one that holds an instant, in the region of an exposure, which may be nil.
func (j *Joiner) visitAt(at int64, exposure *scan.Row) int {
	blocks := j.phase.Blocks
	if block := blocks.At(at); exposure != nil && at >= blocks.Span(block).From+blocks.BurnIn {
		return j.visitIn(block, exposure)
	}
	return uncounted
}

func (j *Joiner) visitIn(block int, exposure *scan.Row) int {
	if !j.phase.Blocks.Counts(block) {
		return uncounted
	}
	v, cluster := &j.visits, plan.Cluster{Name: j.clusterOf(exposure), Block: block}
	place, known := v.byCluster.getOrAdd(cluster.Hash(), len(v.all))
	if !known {
		// Growing in place keeps the slices of earlier units for reuse.
		v.all = slices.Grow(v.all, 1)[:place+1]
		added := &v.all[place]
		added.Cluster, added.placedBy, added.streams = cluster, exposure, slices.Grow(added.streams[:0], len(j.streams))[:len(j.streams)]
		for i := range added.streams {
			added.streams[i] = added.streams[i][:0]
		}
	}
	return place
}

func (j *Joiner) file(place int, r *scan.Row) {
	if place != uncounted {
		streams := j.visits.all[place].streams
		streams[r.Stream] = append(streams[r.Stream], r)
	}
}

// nextVisit is nil when there is none.
func (j *Joiner) nextVisit() *plan.Unit {
	if j.visits.next == len(j.visits.all) {
		return nil
	}
	v, u := &j.visits.all[j.visits.next], &j.unit
	j.visits.next++
	for stream, rows := range v.streams {
		if stream != scan.Aliases && stream != scan.Profiles {
			j.streams[stream] = append(j.streams[stream][:0], rows...)
		}
	}
	span, arm := j.phase.Blocks.Span(v.Block), plan.NoArm
	if j.first, j.blockEnd = v.placedBy, span.Until; len(v.streams[scan.Exposures]) > 0 {
		// One that was decided just before the block may be logged in it, so the last has the say.
		exposures := v.streams[scan.Exposures]
		j.first = exposures[slices.IndexFunc(exposures, func(r *scan.Row) bool { return r.Variant == exposures[len(exposures)-1].Variant })]
		arm = j.armOf(j.first)
	}
	u.Cluster, u.Day, u.AtSwitch = v.Cluster, j.phase.Blocks.Day(v.Block), j.first.Time < span.From+plan.Skew
	if len(j.query.Segments) > 0 {
		u.Segments = j.segmentsOf(j.first)
	}
	j.joinAs(arm)
	return u
}

// inWindowOfRequest is for a switchback, where no window follows an exposure.
func (j *Joiner) inWindowOfRequest(s *source, outcome *scan.Row) bool {
	at, found := j.requests.get(outcome.Request)
	return outcome.Request == 0 || !found || s.holds(outcome, j.firstServed[at])
}
