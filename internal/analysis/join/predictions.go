package join

import (
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// gatherRequests groups the predictions that count by request. It fills firstServed, which business metrics read, and,
// if there is a model, unit.Requests. A request has the served answer first, and then any shadows: the answers that
// other variants gave without being served.
func (j *Joiner) gatherRequests() {
	j.unit.Requests = j.unit.Requests[:0]
	j.predictions = j.predictions[:0]
	j.firstServed = j.firstServed[:0]
	j.seen.reset()
	j.servedAt.reset()
	for place, r := range j.streams[scan.Predictions] {
		if !r.Flags.Has(event.Shadow) && j.vetPrediction(r) {
			j.addServed(place)
		}
	}
	for place, r := range j.streams[scan.Predictions] {
		if r.Flags.Has(event.Shadow) && j.vetPrediction(r) && j.model != nil && j.armOf(r) != unknownArm {
			j.addOutput(place, j.armOf(r))
		}
	}
	j.unit.FirstRequest = nil
	if len(j.firstServed) > 0 {
		j.unit.FirstRequest = j.attributesOf(j.firstServed[0])
	}
}

// vetPrediction reports whether a prediction was made while its unit was in the experiment. It counts one that came
// before the exposure as a fault.
func (j *Joiner) vetPrediction(r *scan.Row) bool {
	if !j.inPhase(r) || !j.servedTimes.Covers(plan.ServedTime, r.Time) {
		return false
	}
	if r.Time < j.exposure.Time-plan.Skew {
		j.faults.EarlyPredictions++
		return false
	}
	return true
}

// addServed takes the served prediction at a place of its stream, unless it came from another variant than the unit's.
// A fallback counts for the unit's variant, whichever model gave it.
func (j *Joiner) addServed(place int) {
	r := j.streams[scan.Predictions][place]
	j.faults.Served++
	if r.Variant != j.exposure.Variant && !r.Flags.Has(event.Fallback) {
		if j.isForeign(r) {
			j.faults.WrongModel++
		}
		return
	}
	_, known := j.servedAt.getOrAdd(r.Request, len(j.firstServed))
	if !known || r.Request == 0 { // each prediction with no id is a request of its own
		j.firstServed = append(j.firstServed, r)
	}
	if j.model != nil {
		j.addOutput(place, j.armOf(j.exposure))
	}
}

// addOutput files the prediction at a place under its request, as the answer of an arm. An arm's first answer wins.
func (j *Joiner) addOutput(place, arm int) {
	r := j.streams[scan.Predictions][place]
	if !j.has(r, j.model.task.Answer) {
		j.faults.UnfitPredictions++
		return
	}
	request := j.requestOf(r)
	if request.OutputOf(arm) != nil {
		return
	}
	request.Outputs = append(request.Outputs, plan.Output{})
	output := &request.Outputs[len(request.Outputs)-1]
	extra := &j.extras[r.Extra]
	output.Variant = arm
	output.Row = int32(place)
	output.Fallback = r.Flags.Has(event.Fallback)
	output.Score = r.Value
	output.Positive = j.isPositive(r, arm)
	output.Class = extra.Class
	output.Items = extra.Items
	if j.model.inputs.classes != nil {
		output.Scores = j.model.inputs.scoresOf(extra, output.Fallback)
	}
}

// isPositive returns a binary model's decision: the one that was logged, or else its score against a threshold.
func (j *Joiner) isPositive(r *scan.Row, arm int) bool {
	if r.Flags.Has(event.HasPositive) {
		return r.Flags.Has(event.Positive)
	}
	if named := j.armOf(r); named != unknownArm {
		arm = named // a fallback was decided at the threshold of the model that it names
	}
	threshold := j.model.thresholds[arm]
	if threshold == experiments.DefaultThreshold && (r.Value < 0 || r.Value > 1) {
		j.faults.OffScale++
	}
	return r.Value >= threshold
}

// requestOf returns the entry of unit.Requests that a prediction answers, and adds that entry if it is new.
func (j *Joiner) requestOf(r *scan.Row) *plan.Request {
	place := len(j.predictions)
	if r.Request != 0 {
		if earlier, known := j.seen.getOrAdd(j.model.subject(r), place); known {
			return &j.unit.Requests[earlier]
		}
	}
	j.predictions = append(j.predictions, r)
	// Growing in place keeps the slices of earlier units' requests for reuse, so each field is set or emptied here.
	j.unit.Requests = slices.Grow(j.unit.Requests, 1)[:place+1]
	request := &j.unit.Requests[place]
	request.Outputs = request.Outputs[:0]
	request.Served = !r.Flags.Has(event.Shadow)
	request.Censored = r.Flags.Has(event.Censored)
	request.Day = j.timeline.Day(r.Time)
	request.State = plan.Unlabelled
	request.Late = false
	request.Truth.Reset()
	request.HasLateTruth = false
	request.Attributes = j.attributesOf(r)
	j.model.inputs.describe(request, j.extras[r.Extra].Attributes)
	return request
}
