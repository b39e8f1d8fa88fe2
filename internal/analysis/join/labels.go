package join

import (
	"cmp"
	"math/bits"
	"slices"
	"strconv"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/events/event"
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

	// depth is the largest k of a ranking.
	depth int

	// Scratch space. grouped holds the unit's labels by subject, those that fit before those
	// that do not, each in time order. Those of subject s begin at starts[2s], and at starts[2s+1].
	subjects       index
	grouped        []*Row
	groups, starts []int
	// shared is for the rankings that have no labels of their own.
	shared, own gainWindow
}

func (j *Joiner) newModelRules(m *experiments.Model) *modelRules {
	rules := &modelRules{task: m.Task, window: int64(m.Label.Window), byUnit: m.Label.By == experiments.ByUnit, fallback: m.Label.Default}
	rules.depth, rules.shared.earliest = slices.Max(append([]int{0}, m.K...)), rules.byUnit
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
	j.groupLabels()
	for i, lead := range j.leads {
		request := &j.unit.Requests[i]
		if !j.closed(lead.Time, m.window) {
			request.State = analysis.Pending
			continue
		}
		unfit, late := j.labelOne(i)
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

// labelOne finds a prediction's labels by search, since a unit's predictions may all share the same many.
// By request the latest label wins; by unit, the earliest.
func (j *Joiner) labelOne(prediction int) (unfit, late bool) {
	m, lead, request := j.model, j.leads[prediction], &j.unit.Requests[prediction]
	subject, found := m.subjects.get(m.group(lead))
	if !found {
		return false, false
	}
	fitting, others := m.grouped[m.starts[2*subject]:m.starts[2*subject+1]], m.grouped[m.starts[2*subject+1]:m.starts[2*subject+2]]
	opens, closes := windowOf(lead, m.window)
	if m.byUnit {
		opens = lead.Time
	}
	from, to := placesBetween(fitting, opens, closes)
	others = between(others, opens, closes)
	if to < len(fitting) {
		late = j.cameLate(fitting[to], prediction)
	} else if from > 0 {
		late = j.cameLate(fitting[0], prediction)
	}
	if from == to {
		return len(others) > 0, late
	}
	request.State = analysis.Labelled
	label := fitting[to-1]
	switch {
	case m.task == experiments.Ranking:
		window := &m.own
		if m.byUnit || lead.Request == 0 {
			window = &m.shared
		}
		window.moveTo(fitting, from, to)
		window.judge(request, m.depth)
		return len(others) > 0, late
	case m.byUnit:
		if label = fitting[from]; len(others) > 0 && inTimeOrder(label, others[0]) < 0 {
			others = nil
		}
	}
	request.Truth.Value, request.Truth.Class = label.Value, j.extras[label.Extra].Class
	return len(others) > 0, late
}

// cameLate reports whether a label outside a prediction's window is nonetheless that prediction's. One that is
// not joined by its request must come before the unit's next prediction, and must not be a mere later event:
// with a default, the window is part of what the label means.
func (j *Joiner) cameLate(label *Row, prediction int) bool {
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

// group is equal for a prediction and the labels that may be its own.
func (m *modelRules) group(r *Row) uint64 {
	if m.byUnit {
		return 0
	}
	return m.subject(r)
}

// groupLabels is a counting sort, which keeps the time order.
func (j *Joiner) groupLabels() {
	m, labels := j.model, j.streams[j.model.stream]
	m.subjects.reset()
	m.groups, m.starts, m.shared.labels, m.own.labels = m.groups[:0], m.starts[:0], nil, nil
	for _, label := range labels {
		subject, known := m.subjects.getOrAdd(m.group(label), len(m.starts)/2)
		if !known {
			m.starts = append(m.starts, 0, 0)
		}
		group := 2 * subject
		if !j.labelFits(label) {
			group++
		}
		m.groups = append(m.groups, group)
		m.starts[group]++
	}
	m.starts = append(m.starts, 0)
	for i := 1; i < len(m.starts); i++ {
		m.starts[i] += m.starts[i-1]
	}
	m.grouped = slices.Grow(m.grouped[:0], len(labels))[:len(labels)]
	for i, label := range slices.Backward(labels) {
		m.starts[m.groups[i]]--
		m.grouped[m.starts[m.groups[i]]] = label
	}
}
