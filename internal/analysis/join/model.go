package join

import (
	"cmp"
	"math/bits"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// modelRules say how predictions are read and labelled.
type modelRules struct {
	task   known.Task
	inputs requestInputs
	// thresholds goes by arm.
	thresholds []float64
	// depth is the largest k of a ranking.
	depth int
	// needsShadows is set where every variant is to answer each request. Two rankings agree if their first so many
	// items, shownItems, do.
	needsShadows, canDisagree bool
	shownItems                int

	// labelStreams carry the labels. There are several only in a ranking whose outcomes each earn a gain, and gains
	// then follows labelStreams.
	labelStreams []int
	gains        []float64
	// judgeStream carries a judge's values, or is noStream.
	judgeStream int
	// window is how long a prediction waits for its label, or 0. Labels have been read up to knownUntil.
	window, knownUntil int64
	// byUnit is set where a label names no request, and goes to the unit's predictions before it.
	byUnit bool
	// defaultLabel, if set, is the label of a prediction that gets none in its window.
	defaultLabel *float64

	// The rest is scratch space for the unit at hand.
	labels labelGroups
	// ownGains serves a ranking that has labels of its own, and sharedGains those that share the unit's.
	// lateGains serves each request's LateTruth.
	ownGains, sharedGains, lateGains gainWindow
	earned                           []scan.Row
	merged                           []*scan.Row
}

func (j *Joiner) newModelRules(m *experiments.Model) *modelRules {
	rules := &modelRules{
		task:         known.TaskNamed(m.Task),
		window:       int64(m.Label.Window),
		knownUntil:   j.phase.KnownUntil(m.Outcomes()),
		byUnit:       m.Label.By == experiments.ByUnit,
		defaultLabel: m.Label.Default,
		needsShadows: j.phase.Experiment.NeedsShadows(),
		canDisagree:  m.CanDisagree(),
	}
	if len(m.K) > 0 {
		rules.shownItems = m.K[0]
	}
	for _, v := range j.timeline.Variants {
		rules.thresholds = append(rules.thresholds, *cmp.Or(v.Threshold, m.Threshold, new(0.0)))
	}
	for _, metric := range plan.ModelMetrics(m) {
		rules.depth = max(rules.depth, int(metric.At))
	}
	for _, outcome := range m.LabelOutcomes() {
		rules.labelStreams = append(rules.labelStreams, j.streamOf(outcome, m.Label.Window))
		if m.Label.Gains != nil {
			rules.gains = append(rules.gains, (*m.Label.Gains)[outcome])
		}
	}
	if m.Judge != "" {
		rules.judgeStream = j.streamOf(m.Judge, 0)
	}
	rules.ownGains = gainWindow{earnable: rules.gains}
	rules.sharedGains = gainWindow{earnable: rules.gains, earliest: rules.byUnit}
	rules.lateGains = rules.sharedGains
	j.query.Classes = rules.task.Answer == known.Class
	j.query.Items = rules.task.Answer == known.Items
	rules.inputs, j.query.OfPredictions = newRequestInputs(m)
	j.query.Scores = rules.inputs.classes != nil
	return rules
}

// subject identifies what a prediction or label is about: a request and an item. A ranking covers all of its request's
// items, so its subject is the request alone.
func (m *modelRules) subject(r *scan.Row) uint64 {
	if m.task.Label == known.Item {
		return r.Request
	}
	return r.Request ^ bits.RotateLeft64(r.Item, 29) // rotated, so that an item with its request's id does not cancel
}

// labelKey is equal for a prediction and the labels that may be its own.
func (m *modelRules) labelKey(r *scan.Row) uint64 {
	if m.byUnit {
		return 0
	}
	return m.subject(r)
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

// labelFits reports whether an outcome can be a label in the model's task.
func (j *Joiner) labelFits(r *scan.Row) bool {
	m := j.model
	if !j.has(r, m.task.Label) || !m.task.Labels.Has(r.Value) {
		return false
	}
	return m.inputs.classes == nil || m.inputs.declares(j.extras[r.Extra].Class)
}
