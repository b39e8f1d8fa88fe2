package metrics

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// imageWeights says how often each image counts, by group and then by column.
// A match depends only on its own image, so another column needs no new matching.
type imageWeights [][]float64

// asObserved has one column, in which every image counts once.
var asObserved = imageWeights{{1}}

// maxImageGroups bounds the cost of leaving images out. Beyond it, image i joins group i % maxImageGroups.
const maxImageGroups = 200

// leavingEachOut has the observed column, and then one without each group of images.
// Unlike a bootstrap, that does not understate the error of a category with a few objects.
func leavingEachOut(images int) imageWeights {
	weights := make(imageWeights, max(1, min(images, maxImageGroups)))
	for group := range weights {
		weights[group] = slices.Repeat([]float64{1}, 1+len(weights))
		weights[group][1+group] = 0
	}
	return weights
}

func (w imageWeights) of(image int) []float64 { return w[image%len(w)] }
func (w imageWeights) zeros() []float64       { return make([]float64, len(w[0])) }

// matchOutcome is what became of a detection.
type matchOutcome uint8

const (
	falseAlarm matchOutcome = iota
	foundObject
	notJudged
)

// detectionCurve is one category's precision-recall curve, before weights.
type detectionCurve struct {
	wanted   []int       // the image of each object
	ranked   []Detection // best first
	outcomes []matchOutcome
}

// averagePrecision returns, by column, the mean of the precision envelope at
// the given recalls, which rise from 0, or with none the area under it. A
// column that holds no object gets NaN.
func (c detectionCurve) averagePrecision(weights imageWeights, recalls []float64) []float64 {
	objects, judged, hits := weights.zeros(), weights.zeros(), weights.zeros()
	for _, image := range c.wanted {
		floats.Add(objects, weights.of(image))
	}
	// False alarms after the last hit cannot raise the envelope.
	end := len(c.outcomes)
	for end > 0 && c.outcomes[end-1] != foundObject {
		end--
	}
	for i, outcome := range c.outcomes[:end] {
		if outcome != notJudged {
			floats.Add(judged, weights.of(c.ranked[i].Image))
		}
		if outcome == foundObject {
			floats.Add(hits, weights.of(c.ranked[i].Image))
		}
	}
	envelopes := make([]precisionEnvelope, len(objects))
	for column := range envelopes {
		envelopes[column] = precisionEnvelope{objects: objects[column], hits: hits[column], unread: recalls}
	}
	for i := end - 1; i >= 0; i-- {
		weight := weights.of(c.ranked[i].Image)
		if c.outcomes[i] == foundObject {
			for column, copies := range weight {
				if copies > 0 {
					envelopes[column].passHit(copies, judged[column])
				}
			}
		}
		if c.outcomes[i] != notJudged {
			floats.Sub(judged, weight)
		}
	}
	values := weights.zeros()
	for column := range values {
		values[column] = envelopes[column].mean(len(recalls))
	}
	return values
}

// precisionEnvelope follows a curve from its end to its start, so that the
// best precision at any higher recall is always known.
type precisionEnvelope struct {
	objects, hits       float64
	height, area, total float64
	unread              []float64
}

func (e *precisionEnvelope) passHit(copies, judged float64) {
	e.readAbove(e.hits / e.objects)
	e.height = max(e.height, e.hits/judged)
	e.area += copies * e.height
	e.hits -= copies
}

func (e *precisionEnvelope) readAbove(recall float64) {
	for last := len(e.unread) - 1; last >= 0 && e.unread[last] > recall; last-- {
		e.total, e.unread = e.total+e.height, e.unread[:last]
	}
}

func (e *precisionEnvelope) mean(recalls int) float64 {
	switch {
	case e.objects == 0:
		return math.NaN()
	case recalls == 0:
		return e.area / e.objects
	}
	e.readAbove(math.Inf(-1))
	return e.total / float64(recalls)
}

// columnMeans averages each column over the rows in which it is defined.
type columnMeans struct{ sums, counts [1 + maxImageGroups]float64 }

func (m *columnMeans) add(row ...float64) {
	for column, value := range row {
		if !math.IsNaN(value) {
			m.sums[column] += value
			m.counts[column]++
		}
	}
}

func (m *columnMeans) values() []float64 {
	return floats.DivTo(make([]float64, len(m.sums)), m.sums[:], m.counts[:])
}

func (m *columnMeans) observed() float64 { return m.sums[0] / m.counts[0] }
