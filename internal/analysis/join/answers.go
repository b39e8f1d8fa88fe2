package join

import (
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// AnswerCounts says how fully the variants answered the requests of one arm's units, and how often they disagreed.
type AnswerCounts struct {
	// Requests counts all, with each item of a request as one. Every variant answered the Complete ones.
	Requests, Complete int
	// Due counts those that are older than outcome_delay, and Missing, by variant, the due ones that lack its answer.
	// Only an experiment that needs shadows has these two.
	Due     int
	Missing []int
	// Compared counts the complete ones by their request's id alone, and Disputed those of them with a disagreement.
	Compared, Disputed int
	// These count the units that have such requests.
	ComparedUnits, DisputedUnits int
}

func (c *AnswerCounts) add(other AnswerCounts) {
	c.Requests += other.Requests
	c.Complete += other.Complete
	c.Due += other.Due
	c.Compared += other.Compared
	c.Disputed += other.Disputed
	c.ComparedUnits += other.ComparedUnits
	c.DisputedUnits += other.DisputedUnits
	for variant := range c.Missing {
		c.Missing[variant] += other.Missing[variant]
	}
}

// disagreement is nil unless some request has every variant's answer, in a task where those can agree.
func (f *Faults) disagreement(phase *plan.Phase) *report.Disagreement {
	var all AnswerCounts
	for _, counts := range f.Answers {
		all.add(counts)
	}
	if all.Compared == 0 || !phase.Experiment.Model.CanDisagree() {
		return nil
	}
	d := &report.Disagreement{Requests: all.Compared, OfRequests: float64(all.Disputed) / float64(all.Compared)}
	const mostRequests = 0.9 // a sample of them would miss the disagreements of many units
	if float64(all.Complete) >= mostRequests*float64(all.Requests) {
		d.OfUnits = new(float64(all.DisputedUnits) / float64(all.ComparedUnits))
	}
	return d
}

// compareAnswers finds the requests on which the models disagreed. Where only the control is served, it also leaves out
// those that some variant did not answer.
func (j *Joiner) compareAnswers() {
	j.trigger = nil
	j.disputed.reset()
	j.seen.reset()
	counts := &j.faults.Answers[j.armOf(j.exposure)]
	counts.Requests += len(j.unit.Requests)
	keepsOnlyCompared := j.phase.Design.Traits().ServesControl
	compared := 0
	for place, prediction := range j.predictions {
		request := &j.unit.Requests[place]
		if len(request.Outputs) == 1 && !j.model.needsShadows || !j.hasEveryAnswer(request, prediction, counts) {
			continue
		}
		if _, known := j.seen.getOrAdd(prediction.Request, place); !known {
			counts.Compared++
		}
		if j.isDisputed(request, prediction) {
			if _, known := j.disputed.getOrAdd(prediction.Request, place); !known {
				counts.Disputed++
			}
			if j.trigger == nil { // served requests are in the order in which they were made
				j.trigger = prediction
			}
		}
		if keepsOnlyCompared { // a swap, so that each request keeps slices of its own for reuse
			j.unit.Requests[compared], j.unit.Requests[place] = j.unit.Requests[place], j.unit.Requests[compared]
			j.predictions[compared] = prediction
		}
		compared++
	}
	if keepsOnlyCompared {
		j.unit.Requests = j.unit.Requests[:compared]
		j.predictions = j.predictions[:compared]
	}
	counts.Complete += compared
	counts.ComparedUnits += min(compared, 1)
	if j.trigger != nil {
		counts.DisputedUnits++
	}
}

// hasEveryAnswer reports whether a request was served, and answered by each variant that was open then. It counts the
// answers that are missing.
func (j *Joiner) hasEveryAnswer(request *plan.Request, prediction *scan.Row, counts *AnswerCounts) bool {
	isDue := j.model.needsShadows && prediction.Time+j.outcomeDelay <= j.frame.asOf
	if isDue {
		counts.Due++
	}
	hasAll := true
	for variant := range j.timeline.Variants {
		lacksServed := !request.Served && variant == j.armOf(j.exposure)
		if lacksServed || request.OutputOf(variant) == nil && j.wasOpen(variant, prediction.Time) {
			hasAll = false
			if isDue {
				counts.Missing[variant]++
			}
		}
	}
	return hasAll
}

// wasOpen reports whether a variant had been added by some time, and not yet dropped.
func (j *Joiner) wasOpen(variant int, at int64) bool {
	periods := j.allocation.Periods
	return periods == nil || periods[j.allocation.PeriodAt(at)].Shares[variant] > 0
}

// isDisputed reports whether any open variant would have served something else than the request got.
func (j *Joiner) isDisputed(request *plan.Request, prediction *scan.Row) bool {
	for i := 1; i < len(request.Outputs) && j.model.canDisagree; i++ {
		other := &request.Outputs[i]
		if j.wasOpen(other.Variant, prediction.Time) && !j.model.agree(&request.Outputs[0], other) {
			return true
		}
	}
	return false
}

func (m *modelRules) agree(a, b *plan.Output) bool {
	switch m.task.Answer {
	case known.Class:
		return a.Class == b.Class || known.ClassName(a.Class) == known.ClassName(b.Class)
	case known.Items:
		return slices.Equal(a.Items[:min(len(a.Items), m.shownItems)], b.Items[:min(len(b.Items), m.shownItems)])
	}
	return a.Positive == b.Positive
}
