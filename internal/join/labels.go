package join

import (
	"cmp"
	"math/bits"
	"strconv"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/event"
)

// modelRules say how predictions are read and labelled.
type modelRules struct {
	task experiments.Task
	// stream carries the labels; 0 when the model names none.
	stream     int
	window     int64
	byUnit     bool
	fallback   *float64
	thresholds []float64

	// Scratch space: labels chained by request and item, in time order.
	chains     index
	next, tail []int
	items      index
}

func (j *Joiner) newModelRules(m *experiments.Model) *modelRules {
	rules := &modelRules{task: m.Task, window: int64(m.Label.Window), byUnit: m.Label.By == experiments.ByUnit, fallback: m.Label.Default}
	if m.Label.Outcome != "" {
		rules.stream = j.stream(m.Label.Outcome, m.Label.Window)
	}
	for _, v := range j.timeline.Variants {
		rules.thresholds = append(rules.thresholds, *cmp.Or(v.Threshold, m.Threshold, new(0.0)))
	}
	j.query.Classes, j.query.Items = m.Task == experiments.Multiclass, m.Task == experiments.Ranking
	return rules
}

func (j *Joiner) labelFits(r *Row) bool {
	switch j.model.task {
	case experiments.Binary:
		return r.Flags.Has(event.HasValue) && (r.Value == 0 || r.Value == 1)
	case experiments.Multiclass:
		return j.extras[r.Extra].Class != ""
	case experiments.Ranking:
		return r.Item != 0 && r.Value >= 0
	}
	return r.Flags.Has(event.HasValue)
}

// subject identifies what a prediction or label is about. A ranking covers all of its request's items.
func (m *modelRules) subject(r *Row) uint64 {
	if m.task == experiments.Ranking {
		return r.Request
	}
	return r.Request ^ bits.RotateLeft64(r.Item, 29)
}

// label gives each request its state and truth.
func (j *Joiner) label() {
	m := j.model
	if m.stream == 0 {
		return
	}
	labels := j.streams[m.stream]
	if !m.byUnit {
		m.chain(labels)
	}
	for i, lead := range j.leads {
		request := &j.unit.Requests[i]
		if !j.closed(lead.Time, m.window) {
			request.State = analysis.Pending
			continue
		}
		m.items.reset()
		unfit := false
		consider := func(label *Row) {
			if j.labelFits(label) {
				j.apply(label, request)
			} else {
				unfit = true
			}
		}
		late := false
		if m.byUnit {
			if after := between(labels, windowEnd(lead.Time, m.window, forever-1)+1, forever); len(after) > 0 {
				late = j.cameLate(after[0], i)
			}
			for _, label := range between(labels, lead.Time, windowEnd(lead.Time, m.window, forever)) {
				if consider(label); request.State == analysis.Labelled && m.task != experiments.Ranking {
					break
				}
			}
		} else if at, found := m.chains.get(m.subject(lead)); found {
			for ; at >= 0; at = m.next[at] {
				if within(labels[at], lead, m.window) {
					consider(labels[at])
				} else {
					late = late || j.cameLate(labels[at], i)
				}
			}
		}
		if counts := &j.faults.labels[j.unit.Arm]; request.Served && request.State == analysis.Labelled {
			counts.inWindow++
		} else if request.Served && late {
			counts.late++
		}
		if unfit {
			j.faults.unfitLabels++
		} else if request.State == analysis.Unlabelled && m.fallback != nil && !request.Censored {
			request.State, request.Truth.Value = analysis.Labelled, *m.fallback
			if m.task == experiments.Multiclass {
				request.Truth.Class = strconv.FormatFloat(*m.fallback, 'f', -1, 64)
			}
		}
	}
}

// cameLate reports whether a label outside a prediction's window is nonetheless that prediction's. One that is
// not joined by its request must come before the unit's next prediction, and must not be a mere later event:
// with a default, the window is part of what the label means.
func (j *Joiner) cameLate(label *Row, prediction int) bool {
	if !j.labelFits(label) {
		return false
	}
	if !j.model.byUnit && label.Request != 0 {
		return true
	}
	last := prediction+1 == len(j.leads) || !j.unit.Requests[prediction+1].Served
	return j.model.fallback == nil && label.Time > j.leads[prediction].Time && (last || label.Time < j.leads[prediction+1].Time)
}

func windowEnd(opened, window, otherwise int64) int64 {
	if window == 0 {
		return otherwise
	}
	return opened + window
}

// chain links the labels of each subject, so that finding them does not scan the unit's others.
func (m *modelRules) chain(labels []*Row) {
	m.chains.reset()
	m.next, m.tail = m.next[:0], m.tail[:0]
	for i, label := range labels {
		m.next, m.tail = append(m.next, -1), append(m.tail, i)
		if head, found := m.chains.getOrAdd(m.subject(label), i); found {
			m.next[m.tail[head]], m.tail[head] = i, i
		}
	}
}

// apply takes labels in time order. By request the latest wins; by unit, the earliest.
func (j *Joiner) apply(label *Row, request *analysis.Request) {
	request.State = analysis.Labelled
	m, truth := j.model, &request.Truth
	if m.task != experiments.Ranking {
		truth.Value, truth.Class = label.Value, j.extras[label.Extra].Class
		return
	}
	if at, judged := m.items.getOrAdd(label.Item, len(truth.Gains)); !judged {
		truth.Gains = append(truth.Gains, analysis.Gain{Item: label.Item, Value: label.Value})
	} else if !m.byUnit {
		truth.Gains[at].Value = label.Value
	}
}
