package join

import (
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// gatherRequests groups the predictions that count by request, the served one first.
func (j *Joiner) gatherRequests(exposure *scan.Row) {
	j.unit.Requests, j.predictions, j.firstServed = j.unit.Requests[:0], j.predictions[:0], j.firstServed[:0]
	j.seen.reset()
	j.requests.reset()
	for _, shadow := range [...]bool{false, true} {
		for _, r := range j.streams[scan.Predictions] {
			if r.Flags.Has(event.Shadow) != shadow || !j.inPhase(r) || !j.service.Covers(plan.ServedTime, r.Time) {
				continue
			}
			if r.Time < exposure.Time-plan.Skew {
				j.faults.earlyPredictions++
				continue
			}
			if !shadow {
				if j.faults.served++; r.Variant != exposure.Variant && !r.Flags.Has(event.Fallback) {
					if j.isForeign(r) {
						j.faults.wrongModel++
					}
					continue
				}
				if _, repeat := j.requests.getOrAdd(r.Request, len(j.firstServed)); !repeat || r.Request == 0 {
					j.firstServed = append(j.firstServed, r)
				}
			}
			if j.model != nil && (!shadow || j.armOf(r) >= 0) {
				j.addOutput(r, !shadow)
			}
		}
	}
}

// addOutput files a prediction under its request. A variant's first one wins.
func (j *Joiner) addOutput(r *scan.Row, served bool) {
	if !j.has(r, j.model.task.Answer) {
		j.faults.unfitPredictions++
		return
	}
	at, known := len(j.predictions), false
	if r.Request != 0 {
		at, known = j.seen.getOrAdd(j.model.subject(r), at)
	}
	if !known {
		// Growing in place keeps the slices of the requests of earlier units for reuse.
		j.predictions, j.unit.Requests = append(j.predictions, r), slices.Grow(j.unit.Requests, 1)[:at+1]
		request := &j.unit.Requests[at]
		request.Outputs, request.Served, request.Censored, request.Day = request.Outputs[:0], served, r.Flags.Has(event.Censored), j.timeline.Day(r.Time)
		truth := &request.Truth
		request.State, truth.Value, truth.Class, truth.Unranked, truth.Probability = plan.Unlabelled, 0, "", 0, 0
		truth.Gains = truth.Gains[:0]
		truth.BestUnranked = truth.BestUnranked[:0]
		request.Fallback, request.Late, request.Segments = served && r.Flags.Has(event.Fallback), false, request.Segments[:0]
		j.model.inputs.describe(request, j.extras[r.Extra].Attributes)
	}
	// A fallback counts for the unit's variant, but was decided at the threshold of the model that it names.
	request, variant, named := &j.unit.Requests[at], j.armOf(r), j.armOf(r)
	if served {
		variant = j.armOf(j.first)
	}
	if named < 0 {
		named = variant
	}
	if slices.ContainsFunc(request.Outputs, func(o plan.Output) bool { return o.Variant == variant }) {
		return
	}
	request.Outputs = append(request.Outputs, plan.Output{})
	output, extra := &request.Outputs[len(request.Outputs)-1], &j.extras[r.Extra]
	output.Variant, output.Score, output.Class, output.Items = variant, r.Value, extra.Class, extra.Items
	if j.model.inputs.classes != nil {
		output.Scores = j.model.inputs.scoresOf(extra, r.Flags.Has(event.Fallback))
	}
	if output.Positive = r.Value >= j.model.thresholds[named]; r.Flags.Has(event.HasPositive) {
		output.Positive = r.Flags.Has(event.Positive)
	}
}
