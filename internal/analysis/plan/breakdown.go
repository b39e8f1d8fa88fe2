package plan

import (
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/grouping"
)

// Breakdown is what someone has asked a report to be broken down by, in place of its declared segments. It changes no
// figure of the whole, and no decision. The zero value asks for nothing.
type Breakdown struct {
	Attributes []Attribute
	// IsSearch has the groups ranked by how much worse a treatment is there.
	IsSearch bool
}

// Attribute is one that a report is broken down by.
type Attribute struct {
	Name string
	// OfRequests is set for one of predictions. Any other is of units.
	OfRequests bool
	Listing    grouping.Listing
}

// beside returns some declared segments, and then the further attributes of their kind that are asked for.
func (b Breakdown) beside(declared []string, ofRequests bool) []string {
	all := slices.Clip(declared)
	for _, a := range b.Attributes {
		if a.OfRequests == ofRequests && !slices.Contains(all, a.Name) {
			all = append(all, a.Name)
		}
	}
	return all
}

// BrokenDownBy returns the phase with another Breakdown.
func (p *Phase) BrokenDownBy(b Breakdown) *Phase {
	with := *p
	with.breakdown = b
	return &with
}

// UnitAttributes lists those that are read of each unit. The declared segments come first.
func (p *Phase) UnitAttributes() []string { return p.breakdown.beside(p.Experiment.Segments, false) }

// RequestAttributes does so for each request.
func (p *Phase) RequestAttributes() []string {
	var declared []string
	if p.Experiment.Model != nil {
		declared = p.Experiment.Model.Segments
	}
	return p.breakdown.beside(declared, true)
}

// UnitAttributes lists those that each Unit has a value of.
func (p *Plan) UnitAttributes() []string { return p.Breakdown.beside(p.Segments, false) }

// RequestAttributes lists those that each Request has a value of.
func (p *Plan) RequestAttributes() []string { return p.Breakdown.beside(p.RequestSegments, true) }

// DeclaredAttributes lists the segments of units, and then those of requests.
func (p *Plan) DeclaredAttributes() (all []Attribute) {
	for _, name := range p.Segments {
		all = append(all, Attribute{Name: name})
	}
	for _, name := range p.RequestSegments {
		all = append(all, Attribute{Name: name, OfRequests: true})
	}
	return all
}
