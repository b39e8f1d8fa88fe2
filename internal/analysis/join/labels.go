package join

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// modelRules say how predictions are read and labelled.
type modelRules struct {
	task known.Task
	// streams carry the labels, and judge the judge's values, or is 0.
	streams []int
	judge   int
	// gains follows streams, where outcomes earn them.
	gains              []float64
	inputs             requestInputs
	window, knownUntil int64
	byUnit             bool
	byDefault          *float64
	thresholds         []float64

	// depth is the largest k of a ranking.
	depth int

	// Scratch space. grouped holds the unit's labels by subject, those that fit before those
	// that do not, each in time order. Those of subject s begin at starts[2s], and at starts[2s+1].
	subjects       index
	grouped        []*scan.Row
	groups, starts []int
	// shared is for the rankings that have no labels of their own.
	shared, own gainWindow
	earned      []scan.Row
	merged      []*scan.Row
}

func (j *Joiner) newModelRules(m *experiments.Model) *modelRules {
	rules := &modelRules{task: known.TaskNamed(m.Task), window: int64(m.Label.Window), byUnit: m.Label.By == experiments.ByUnit, byDefault: m.Label.Default}
	rules.shared.earliest, rules.knownUntil = rules.byUnit, j.phase.KnownUntil("")
	for _, metric := range plan.ModelMetrics(m) {
		rules.depth = max(rules.depth, int(metric.At))
	}
	for _, outcome := range plan.LabelOutcomes(m) {
		if rules.streams = append(rules.streams, j.stream(outcome, m.Label.Window)); m.Label.Gains != nil {
			rules.gains = append(rules.gains, (*m.Label.Gains)[outcome])
		}
	}
	if rules.shared.earnable, rules.own.earnable = rules.gains, rules.gains; m.Judge != "" {
		rules.judge = j.stream(m.Judge, 0)
	}
	for _, v := range j.timeline.Variants {
		rules.thresholds = append(rules.thresholds, *cmp.Or(v.Threshold, m.Threshold, new(0.0)))
	}
	j.query.Classes, j.query.Items = rules.task.Answer == known.Class, rules.task.Answer == known.Items
	rules.inputs, j.query.OfPredictions = newRequestInputs(m)
	return rules
}

// has reports whether a row has the field that a task needs.
func (j *Joiner) has(r *scan.Row, field known.Field) bool {
	switch field {
	case known.Class:
		return j.extras[r.Extra].Class != ""
	case known.Items:
		return r.Flags.Has(event.HasItems)
	case known.Item:
		return r.Item != 0
	}
	return r.Flags.Has(event.HasValue)
}

func (j *Joiner) labelFits(r *scan.Row) bool {
	return j.has(r, j.model.task.Label) && j.model.task.Labels.Has(r.Value) && (j.model.inputs.classes == nil || j.model.inputs.declares(j.extras[r.Extra].Class))
}

// subject identifies what a prediction or label is about. A ranking covers all of its request's items.
func (m *modelRules) subject(r *scan.Row) uint64 {
	if m.task.Label == known.Item {
		return r.Request
	}
	return r.Request ^ bits.RotateLeft64(r.Item, 29)
}

// label gives each request its state and truth.
func (j *Joiner) label() {
	m := j.model
	if m.streams == nil {
		return
	}
	if j.groupLabels(); m.judge != 0 {
		j.addJudgements()
	}
	for i, prediction := range j.predictions {
		request := &j.unit.Requests[i]
		if !j.closed(prediction.Time, m.window, m.knownUntil) {
			request.State = plan.Pending
			continue
		}
		unfit, late := j.labelOne(i)
		if counts := &j.faults.labels[j.armOf(j.first)]; request.Served && request.State == plan.Labelled {
			counts.inWindow++
		} else if request.Served && late {
			counts.late++
			request.Late = true
		}
		if unfit {
			j.faults.unfitLabels++
		} else if request.State == plan.Unlabelled && m.byDefault != nil && !request.Censored {
			request.State, request.Truth.Value = plan.Labelled, *m.byDefault
			if m.task.Label == known.Class {
				request.Truth.Class = strconv.FormatFloat(*m.byDefault, 'f', -1, 64)
			}
		}
	}
}

// labelOne finds a prediction's labels by search, since a unit's predictions may all share the same many.
// By request the latest label wins; by unit, the earliest.
func (j *Joiner) labelOne(place int) (unfit, late bool) {
	m, prediction, request := j.model, j.predictions[place], &j.unit.Requests[place]
	subject, found := m.subjects.get(m.group(prediction))
	if !found {
		return false, false
	}
	fitting, others := m.grouped[m.starts[2*subject]:m.starts[2*subject+1]], m.grouped[m.starts[2*subject+1]:m.starts[2*subject+2]]
	opens, closes := windowOf(prediction, m.window)
	if m.byUnit {
		opens = prediction.Time
	}
	from, to := placesBetween(fitting, opens, closes)
	others = between(others, opens, closes)
	if to < len(fitting) {
		late = j.cameLate(fitting[to], place)
	} else if from > 0 {
		late = j.cameLate(fitting[0], place)
	}
	if from == to {
		return len(others) > 0, late
	}
	request.State = plan.Labelled
	label := fitting[to-1]
	request.Truth.Probability = j.probabilityOf(label)
	switch {
	case m.task.Label == known.Item:
		window := &m.own
		if m.byUnit || prediction.Request == 0 {
			window = &m.shared
		}
		window.moveTo(fitting, from, to)
		window.giveGains(request, m.depth)
		return len(others) > 0, late
	case m.byUnit:
		if label = fitting[from]; len(others) > 0 && inTimeOrder(label, others[0]) < 0 {
			others = nil
		}
	}
	request.Truth.Value, request.Truth.Class, request.Truth.Probability = label.Value, j.extras[label.Extra].Class, j.probabilityOf(label)
	return len(others) > 0, late
}

// cameLate reports whether a label outside a prediction's window is nonetheless that prediction's. One that is
// not joined by its request must come before the unit's next prediction, and must not be a mere later event:
// with a default, the window is part of what the label means.
func (j *Joiner) cameLate(label *scan.Row, place int) bool {
	if !j.model.byUnit && label.Request != 0 {
		return true
	}
	last := place+1 == len(j.predictions) || !j.unit.Requests[place+1].Served
	return j.model.byDefault == nil && label.Time > j.predictions[place].Time && (last || label.Time < j.predictions[place+1].Time)
}

// group is equal for a prediction and the labels that may be its own.
func (m *modelRules) group(r *scan.Row) uint64 {
	if m.byUnit {
		return 0
	}
	return m.subject(r)
}

func (j *Joiner) probabilityOf(label *scan.Row) plan.Probability {
	return plan.Probability(j.extras[label.Extra].Probability)
}

// labels returns the unit's, in time order. An outcome that earns a gain has that as its value, unless it says that nothing happened.
func (j *Joiner) labels() []*scan.Row {
	m := j.model
	if m.gains == nil {
		return j.streams[m.streams[0]]
	}
	m.earned, m.merged = m.earned[:0], m.merged[:0]
	for i, stream := range m.streams {
		for _, r := range j.streams[stream] {
			if m.earned = append(m.earned, *r); r.Value != 0 {
				m.earned[len(m.earned)-1].Value = m.gains[i]
			}
		}
	}
	for i := range m.earned {
		m.merged = append(m.merged, &m.earned[i])
	}
	slices.SortFunc(m.merged, inTimeOrder)
	return m.merged
}

// addJudgements gives each request the judge's latest value that fits, whenever it came.
func (j *Joiner) addJudgements() {
	m := j.model
	j.seen.reset()
	for i, prediction := range j.predictions {
		j.seen.getOrAdd(m.subject(prediction), i)
		j.unit.Requests[i].Judgement = math.NaN()
	}
	for _, r := range j.streams[m.judge] {
		if at, found := j.seen.get(m.subject(r)); found && r.Request != 0 && j.has(r, known.Value) && m.task.Judgements().Has(r.Value) {
			j.unit.Requests[at].Judgement = r.Value
		}
	}
}

// groupLabels is a counting sort, which keeps the time order.
func (j *Joiner) groupLabels() {
	m, labels := j.model, j.labels()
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
