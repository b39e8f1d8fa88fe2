package join

import (
	"math"
	"slices"
	"sort"
	"strconv"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// labelRequests gives each of the unit's requests its state and its truth.
func (j *Joiner) labelRequests() {
	m := j.model
	if m.labelStreams == nil {
		return
	}
	j.groupLabels(j.labelRows())
	m.ownGains.forget()
	m.sharedGains.forget()
	m.lateGains.forget()
	if m.judgeStream != noStream {
		j.addJudgements()
	}
	for place, prediction := range j.predictions {
		request := &j.unit.Requests[place]
		if !j.closed(prediction.Time, m.window, m.knownUntil) {
			request.State = plan.Pending
			continue
		}
		found := j.findLabel(place)
		if request.Served {
			j.countLabel(prediction, request, found)
		}
		if found.unfit {
			j.faults.UnfitLabels++
		} else if request.State == plan.Unlabelled && m.defaultLabel != nil && !request.Censored {
			m.giveDefault(request)
		}
	}
}

// otherLabels says what else the search for a prediction's label came across.
type otherLabels struct {
	// unfit is set if a label in the window does not fit the task, and late if the prediction has one outside it.
	unfit, late bool
	// soonAfter is set if that one came within the span of one more window.
	soonAfter bool
}

// findLabel labels the request at a place, if it has a label in its window. By request the latest label wins, since it
// may be a correction. By unit the earliest after the prediction wins, since later ones may belong to later requests.
// It searches by time and reads no further labels, because all of a unit's predictions may share the same many.
func (j *Joiner) findLabel(place int) (found otherLabels) {
	m := j.model
	prediction, request := j.predictions[place], &j.unit.Requests[place]
	fitting, unfit := m.labels.of(m.labelKey(prediction))
	made, window := prediction.Time, m.window
	if len(fitting) > 0 {
		made = j.asSeenFrom(prediction, fitting[len(fitting)-1])
	}
	if isDated(prediction) {
		window = wholeDays(window)
	}
	opens, closes := windowOf(prediction, made, window)
	if m.byUnit {
		opens = made
	}
	from, to := placesBetween(fitting, opens, closes)
	unfit = between(unfit, opens, closes)
	found.unfit = len(unfit) > 0
	if to < len(fitting) {
		found.late = j.belongsDespiteWindow(fitting[to], place)
		found.soonAfter = found.late && fitting[to].Time <= closes+window
	} else if from > 0 {
		found.late = j.belongsDespiteWindow(fitting[0], place)
	}
	if found.late && to < len(fitting) {
		isNotItsOwn := func(i int) bool { return !j.belongsDespiteWindow(fitting[to+i], place) }
		request.HasLateTruth = true
		request.LateTruth.Reset()
		late := sort.Search(len(fitting)-to, isNotItsOwn)
		j.readTruth(request, &request.LateTruth, &m.lateGains, fitting, from, to+late)
	}
	if from == to {
		return found
	}

	request.State = plan.Labelled
	for i := range request.Outputs {
		answer := &request.Outputs[i]
		answer.LabelFirst = fitting[from].Time < j.asSeenFrom(j.Answer(answer), fitting[len(fitting)-1])-plan.Skew
	}
	gains := &m.ownGains
	if m.byUnit || prediction.Request == 0 {
		gains = &m.sharedGains
	}
	j.readTruth(request, &request.Truth, gains, fitting, from, to)
	if m.byUnit && m.task.Label != known.Item {
		found.unfit = found.unfit && inTimeOrder(unfit[0], fitting[from]) <= 0 // only then would the unfit one have won
	}
	return found
}

// readTruth fills in one of a request's truths from labels[from:to], of which there is at least one.
func (j *Joiner) readTruth(
	request *plan.Request, truth *plan.Truth, gains *gainWindow, labels []*scan.Row, from, to int,
) {
	m, label := j.model, labels[to-1]
	if m.task.Label == known.Item { // a ranking's truth is the gain of each item
		gains.moveTo(labels, from, to)
		gains.giveGains(request, truth, m.depth)
	} else {
		if m.byUnit {
			label = labels[from]
		}
		truth.Value = label.Value
		truth.Class = j.extras[label.Extra].Class
	}
	truth.Probability = j.probabilityOf(label)
}

// belongsDespiteWindow reports whether a label outside the window of the prediction at a place is nonetheless that
// prediction's. A label that names the request always is. Any other must come between this prediction and the unit's
// next. With a default it never is, because the window is then part of what the label means.
func (j *Joiner) belongsDespiteWindow(label *scan.Row, place int) bool {
	if !j.model.byUnit && label.Request != 0 {
		return true
	}
	if j.model.defaultLabel != nil || label.Time <= j.predictions[place].Time {
		return false
	}
	isLastServed := place+1 == len(j.predictions) || !j.unit.Requests[place+1].Served
	return isLastServed || label.Time < j.predictions[place+1].Time
}

// countLabel counts a served request's label as in its window or late, and marks a request that has only a late one.
func (j *Joiner) countLabel(prediction *scan.Row, request *plan.Request, found otherLabels) {
	counts := &j.faults.Labels[j.armOf(j.exposure)]
	counts.Closed++
	if window := j.model.window; window > 0 {
		sinceClose := min(j.frame.asOf, j.model.knownUntil) - (prediction.Time + window)
		counts.WatchedAfter += max(0, min(float64(sinceClose)/float64(window), 1))
	}
	if request.State == plan.Labelled {
		counts.InWindow++
	} else if found.late {
		counts.Late++
		request.Late = true
		if found.soonAfter {
			counts.SoonAfter++
		}
	}
}

func (m *modelRules) giveDefault(request *plan.Request) {
	request.State = plan.Labelled
	request.Truth.Value = *m.defaultLabel
	if m.task.Label == known.Class {
		request.Truth.Class = strconv.FormatFloat(*m.defaultLabel, 'f', -1, 64)
	}
}

// probabilityOf returns the chance with which an outcome was sampled.
func (j *Joiner) probabilityOf(outcome *scan.Row) plan.Probability {
	return plan.Probability(j.extras[outcome.Extra].Probability)
}

// labelRows returns the unit's labels, in time order. Where outcomes earn gains, each has its gain as its value,
// unless its value is 0 or negative, which says that nothing happened.
func (j *Joiner) labelRows() []*scan.Row {
	m := j.model
	if m.gains == nil {
		return j.streams[m.labelStreams[0]]
	}
	m.earned = m.earned[:0] // copies, since a business metric may read the same rows
	for i, stream := range m.labelStreams {
		for _, r := range j.streams[stream] {
			label := *r
			label.Value = m.gains[i] * accumulate.Indicator(r.Value > 0)
			m.earned = append(m.earned, label)
		}
	}
	m.merged = m.merged[:0]
	for i := range m.earned {
		m.merged = append(m.merged, &m.earned[i])
	}
	slices.SortFunc(m.merged, inTimeOrder)
	return m.merged
}

// addJudgements gives each request the judge's latest value that fits the task, whenever that value came.
func (j *Joiner) addJudgements() {
	m := j.model
	j.seen.reset()
	for place, prediction := range j.predictions {
		j.seen.getOrAdd(m.subject(prediction), place)
		j.unit.Requests[place].Judgement = math.NaN()
	}
	for _, r := range j.streams[m.judgeStream] {
		place, found := j.seen.get(m.subject(r))
		if found && r.Request != 0 && j.has(r, known.Value) && m.task.Judgements().Has(r.Value) {
			j.unit.Requests[place].Judgement = r.Value
		}
	}
}
