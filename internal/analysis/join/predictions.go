package join

import (
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// gatherRequests groups the predictions that count by request, the served one first.
func (j *Joiner) gatherRequests(exposure *Row) {
	j.unit.Requests, j.leads, j.served = j.unit.Requests[:0], j.leads[:0], j.served[:0]
	j.seen.reset()
	j.requests.reset()
	for _, shadow := range [...]bool{false, true} {
		for _, r := range j.streams[Predictions] {
			if r.Flags.Has(event.Shadow) != shadow || !j.timeline.holdsPrediction(r) || j.outside.hold(r.Time) {
				continue
			}
			if r.Time < exposure.Time-skew {
				j.faults.earlyPredictions++
				continue
			}
			if !shadow {
				if j.faults.served++; r.Variant != exposure.Variant {
					j.faults.wrongModel++
					continue
				}
				if _, repeat := j.requests.getOrAdd(r.Request, len(j.served)); !repeat || r.Request == 0 {
					j.served = append(j.served, r)
				}
			}
			if j.model != nil && r.Variant != 0 {
				j.addOutput(r, !shadow)
			}
		}
	}
}

func (j *Joiner) predictionFits(r *Row) bool {
	switch j.model.task {
	case experiments.Multiclass:
		return j.extras[r.Extra].Class != ""
	case experiments.Ranking:
		return r.Flags.Has(event.HasItems)
	}
	return r.Flags.Has(event.HasValue)
}

// addOutput files a prediction under its request. A variant's first one wins.
func (j *Joiner) addOutput(r *Row, served bool) {
	if !j.predictionFits(r) {
		j.faults.unfitPredictions++
		return
	}
	at, known := len(j.leads), false
	if r.Request != 0 {
		at, known = j.seen.getOrAdd(j.model.subject(r), at)
	}
	if !known {
		// Growing in place keeps the slices of the requests of earlier units for reuse.
		j.leads, j.unit.Requests = append(j.leads, r), slices.Grow(j.unit.Requests, 1)[:at+1]
		request := &j.unit.Requests[at]
		request.Outputs, request.Served, request.Censored, request.Day = request.Outputs[:0], served, r.Flags.Has(event.Censored), j.timeline.day(r.Time)
		request.State, request.Truth = analysis.Unlabelled, analysis.Truth{Gains: request.Truth.Gains[:0], BestUnranked: request.Truth.BestUnranked[:0]}
	}
	request, variant := &j.unit.Requests[at], int(r.Variant)-1
	if slices.ContainsFunc(request.Outputs, func(o analysis.Output) bool { return o.Variant == variant }) {
		return
	}
	request.Outputs = append(request.Outputs, analysis.Output{})
	output, extra := &request.Outputs[len(request.Outputs)-1], &j.extras[r.Extra]
	output.Variant, output.Score, output.Class, output.Items = variant, r.Value, extra.Class, extra.Items
	if output.Positive = r.Value >= j.model.thresholds[variant]; r.Flags.Has(event.HasPositive) {
		output.Positive = r.Flags.Has(event.Positive)
	}
}
