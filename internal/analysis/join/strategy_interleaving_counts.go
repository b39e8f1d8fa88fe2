package join

import (
	"fmt"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

// interleavingCounts counts an interleaving's lists and outcomes.
type interleavingCounts struct {
	// A request's first list is counted, or its window is pending, or it is unfit, or a fallback was shown instead.
	counted, pending, unfit, fallbacks int
	// reused counts the other lists under the same request.
	reused int
	// wentFirst and credit go by arm, and are of the lists that are counted.
	wentFirst [2]int
	credit    [2]float64

	// Of all outcomes, the unplaced lack a request or an item, and the unshown name an item that their list lacks.
	outcomes, unplaced, unshown, negative int
}

func (c *interleavingCounts) merge(other designCounts) {
	o := other.(*interleavingCounts)
	c.counted += o.counted
	c.pending += o.pending
	c.unfit += o.unfit
	c.fallbacks += o.fallbacks
	c.reused += o.reused
	for arm := range c.credit {
		c.wentFirst[arm] += o.wentFirst[arm]
		c.credit[arm] += o.credit[arm]
	}
	c.outcomes += o.outcomes
	c.unplaced += o.unplaced
	c.unshown += o.unshown
	c.negative += o.negative
}

func (c *interleavingCounts) describe(r *report.Report) {
	draft := &report.Draft{
		Lists: c.counted, Pending: c.pending, Fallbacks: c.fallbacks,
		Credit: map[string]float64{}, WentFirst: map[string]int{},
	}
	for arm, v := range r.Variants {
		draft.Credit[v.Key] = c.credit[arm]
		draft.WentFirst[v.Key] = c.wentFirst[arm]
	}
	r.Design = &report.Design{Kind: string(experiments.Interleaving), Draft: draft}
}

func (c *interleavingCounts) checks(_ *Faults, phase *plan.Phase) []report.Check {
	return []report.Check{c.fairCoin(), c.uncreditedOutcomes(phase.Experiment.Design.Outcome), c.unfitLists()}
}

func (c *interleavingCounts) fairCoin() report.Check {
	check := report.Check{
		Check: "sample_ratio", Status: report.OK, Message: "Each ranker goes first as often as a fair coin has it.",
	}
	contested := c.wentFirst[0] + c.wentFirst[1]
	if contested == 0 {
		return check
	}
	check.P = new(metrics.SampleRatio(c.wentFirst[:], []float64{1, 1}))
	check.Status = report.RatioStatus(*check.P)
	if check.Status != report.OK {
		check.Message = fmt.Sprintf("The treatment goes first in %s of %s lists, where a fair coin gives half. "+
			"Lists are probably lost or changed, depending on their first item. "+
			"Find the loss, then restart the experiment.",
			report.Percent(float64(c.wentFirst[1])/float64(contested)), report.Count(contested))
	}
	return check
}

func (c *interleavingCounts) uncreditedOutcomes(outcome string) report.Check {
	check := report.Counted("uncredited_outcomes", c.unplaced+c.unshown+c.negative, 0,
		"Each "+outcome+" names a request, and an item that was shown.",
		fmt.Sprintf("Of %s outcomes named %s, %s lack a request or an item, %s name an item that their request did "+
			"not show, and %s are negative, which credit cannot be. They earn nothing.",
			report.Count(c.outcomes), outcome,
			report.Count(c.unplaced), report.Count(c.unshown), report.Count(c.negative)))
	switch {
	case 100*c.negative > c.outcomes:
		check.Status = report.Fail
	case check.Count == 0 && c.counted > 0 && c.outcomes >= enoughToJudge && c.credit == [2]float64{}:
		check.Status = report.Warn
		check.Message = fmt.Sprintf("None of %s outcomes named %s has earned credit. Check that they name the "+
			"request that was interleaved, within design.window, and that the rankers differ.",
			report.Count(c.outcomes), outcome)
	}
	return check
}

func (c *interleavingCounts) unfitLists() report.Check {
	return report.Counted("unfit_lists", c.unfit+c.reused, c.counted+c.unfit+c.reused,
		"Every list has its teams, and a request of its own.",
		fmt.Sprintf("Left out: %s predictions that are no interleaved list, and %s other lists under the request of "+
			"an earlier one. Interleave logs each list itself, and each page needs its own request.",
			report.Count(c.unfit), report.Count(c.reused)))
}
