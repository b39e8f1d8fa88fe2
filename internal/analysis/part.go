package analysis

import (
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
)

// Part turns some of a Collection's units into rows of their arms' tables. It is for one goroutine.
type Part struct {
	*Collection
	arms []*armWriter
	// shadows has, by treatment, a writer of the control's answers and one of that treatment's, to the requests that
	// both models scored.
	shadows map[int][]*armWriter
	// clusters has those of the units so far, until Flush hands them to the Collection.
	clusters clusters

	// Tables hold only numbers, so a class and each attribute's value get a code from these.
	classCode    func(string) int32
	segmentCodes []func(string) float64

	// segments has the codes of the unit and the request at hand. They are in the order of a row's columns, which count
	// back from the end, so the first attribute comes last.
	segments []float64
	// noRequest has an empty value for each attribute of requests.
	noRequest []string
	// request points to the first attribute of the request at hand, within the unit at hand.
	request *string
	// cluster is the hash of the cluster of the unit at hand, in a design that has clusters.
	cluster uint64
}

func (c *Collection) newPart() *Part {
	p := &Part{
		Collection: c,
		shadows:    map[int][]*armWriter{},
		clusters:   clusters{},
		segments:   make([]float64, len(c.segmentValues)),
		noRequest:  make([]string, len(c.segmentValues)-c.unitAttributes),
	}
	for range c.plan.Cohorts() {
		p.arms = append(p.arms, p.newArmWriter(c.plan.Metrics))
	}
	p.newCoders()
	return p
}

// newCoders gives the part coders that have cached nothing yet.
func (p *Part) newCoders() {
	p.classCode = p.classes.Coder()
	p.segmentCodes = nil
	for i := range p.segmentValues {
		p.segmentCodes = append(p.segmentCodes, p.segmentValues[i].Coder())
	}
}

// Add takes in one unit, and keeps no reference to it.
func (p *Part) Add(u *plan.Unit) {
	p.setSegments(0, u.Segments[:p.unitAttributes])
	p.request = nil
	p.setRequestSegments(u.FirstRequest)
	// After a change of weights, the check on the split needs every unit that entered, and each only once.
	if p.plan.Allocation.Periods != nil && u.Arm < len(p.plan.Variants) {
		p.arms[u.Arm].noteEntry(u)
	}
	if !u.LeftOut {
		p.design.enrol(p, u)
	}
}

// setSegments gives some attributes their values, from the attribute at a place on.
func (p *Part) setSegments(first int, values []string) {
	for i, value := range values {
		attribute := first + i
		p.segments[len(p.segments)-1-attribute] = p.segmentCodes[attribute](value)
	}
}

// setRequestSegments sets the attributes of a request, which follow those of its unit. With no request, none is set.
func (p *Part) setRequestSegments(values []string) {
	if len(p.noRequest) == 0 {
		return
	}
	if values == nil {
		values = p.noRequest
	}
	if p.request != &values[0] { // a unit's rows often ask for those of one request in turn
		p.request = &values[0]
		p.setSegments(p.unitAttributes, values[:len(p.noRequest)])
	}
}

// Flush packs the rows so far, and frees the part's scratch space. More units may follow.
func (p *Part) Flush() {
	for _, w := range p.arms {
		w.flush()
	}
	for _, pair := range p.shadows {
		pair[0].flush()
		pair[1].flush()
	}
	if len(p.clusters) > 0 {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.Collection.clusters.take(p.clusters)
	}
	p.newCoders()
}

// servedAnswer is the place of the answer that a unit was served.
const servedAnswer = 0

// enter writes a unit to an arm. answer says which of each request's Outputs, and which run of the unit's Values, are
// that arm's. It is servedAnswer, unless every variant has answered.
func (p *Part) enter(arm, answer int, u *plan.Unit) {
	w := p.arms[arm]
	w.begin(u)
	for i := range u.Requests {
		if r := &u.Requests[i]; r.Served {
			w.add(&r.Outputs[answer], r)
		}
	}
	w.end(u, u.Values[answer*len(w.metrics):])
}

// enterShadows writes each request that both the control and a treatment answered to that treatment's pair of writers.
func (p *Part) enterShadows(u *plan.Unit) {
	var begun []int // the treatments whose pair has begun this unit
	for i := range u.Requests {
		r := &u.Requests[i]
		if len(r.Outputs) < 2 {
			continue
		}
		control := r.OutputOf(0)
		if control == nil {
			continue
		}
		for other := range r.Outputs {
			if r.Outputs[other].Variant == 0 {
				continue
			}
			treatment := r.Outputs[other].Variant
			pair := p.shadowPair(treatment)
			if !slices.Contains(begun, treatment) {
				begun = append(begun, treatment)
				pair[0].begin(u)
				pair[1].begin(u)
			}
			pair[0].add(control, r)
			pair[1].add(&r.Outputs[other], r)
		}
	}
	for _, treatment := range begun {
		p.shadows[treatment][0].end(u, nil)
		p.shadows[treatment][1].end(u, nil)
	}
}

func (p *Part) shadowPair(treatment int) []*armWriter {
	if p.shadows[treatment] == nil {
		p.shadows[treatment] = []*armWriter{p.newArmWriter(nil), p.newArmWriter(nil)}
	}
	return p.shadows[treatment]
}
