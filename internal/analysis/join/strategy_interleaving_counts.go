package join

import (
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// InterleavingCounts counts an interleaving's lists and outcomes.
type InterleavingCounts struct {
	// A request's first list is Counted, or its window is Pending, or it is Unfit, or a fallback was shown instead.
	Counted, Pending, Unfit, Fallbacks int
	// Reused counts the other lists under the same request.
	Reused int
	// WentFirst and Credit go by arm, and are of the lists that are counted.
	WentFirst [2]int
	Credit    [2]float64

	// Of all Outcomes, the Unplaced lack a request or an item, and the Unshown name an item that their list lacks.
	Outcomes, Unplaced, Unshown, Negative int
}

func (c *InterleavingCounts) merge(other DesignCounts) {
	o := other.(*InterleavingCounts)
	c.Counted += o.Counted
	c.Pending += o.Pending
	c.Unfit += o.Unfit
	c.Fallbacks += o.Fallbacks
	c.Reused += o.Reused
	for arm := range c.Credit {
		c.WentFirst[arm] += o.WentFirst[arm]
		c.Credit[arm] += o.Credit[arm]
	}
	c.Outcomes += o.Outcomes
	c.Unplaced += o.Unplaced
	c.Unshown += o.Unshown
	c.Negative += o.Negative
}

func (c *InterleavingCounts) describe(r *report.Report) {
	draft := &report.Draft{
		Lists: c.Counted, Pending: c.Pending, Fallbacks: c.Fallbacks,
		Credit: map[string]float64{}, WentFirst: map[string]int{},
	}
	for arm, v := range r.Variants {
		draft.Credit[v.Key] = c.Credit[arm]
		draft.WentFirst[v.Key] = c.WentFirst[arm]
	}
	r.Design = &report.Design{Kind: string(experiments.Interleaving), Draft: draft}
}
