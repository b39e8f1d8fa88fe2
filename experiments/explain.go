package experiments

import (
	"fmt"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/bucketing"
	"github.com/evenhand-ab/evenhand/eligibility"
)

// Explanation is a decision and why it fell that way.
type Explanation struct {
	Decision
	Why string `json:"explanation"`
	// Clauses are the parts of the rule that kept an ineligible unit out.
	Clauses []eligibility.Clause `json:"clauses,omitempty"`
	// Buckets holds the unit's bucket in "variant", "traffic" and, where there is one, "layer". A cluster or a block stands in for its units.
	Buckets map[string]int `json:"buckets,omitempty"`
}

// Explain is Decide for people. It allocates.
func (d *Decider) Explain(key, unit string, attrs []eligibility.Attribute, sticky string) Explanation {
	e := Explanation{Decision: d.Decide(key, unit, attrs, sticky)}
	c := d.experiments[key] // not the decision's source, which was compiled before its holdout was linked
	switch e.Reason {
	case UnknownExperiment:
		e.Why = "There is no such experiment."
		return e
	case InvalidUnit:
		e.Why = fmt.Sprintf("A unit id must be 1 to %d bytes long.", maxUnitBytes)
		return e
	case Ineligible:
		e.Clauses = c.rule.Explain(unit, attrs)
	}
	hashed := bucketing.NewUnit(unit)
	if c.drawsClusters {
		if hashed = e.drawn; hashed == 0 {
			e.Why = c.why(&e)
			return e
		}
	}
	e.Buckets = map[string]int{"variant": c.variantScope.Bucket(hashed), "traffic": c.traffic.scope.Bucket(hashed)}
	if c.layer.scope != 0 {
		e.Buckets["layer"] = c.layer.scope.Bucket(hashed)
	}
	e.Why = c.why(&e)
	return e
}

func (c *compiled) why(e *Explanation) string {
	whose, enrolled := "The unit's", "The unit is enrolled. Its"
	if inOwnWords := c.design.traits().explain; inOwnWords != nil {
		whose, enrolled = inOwnWords(c, e)
	}
	outside := func(what string, s span) string {
		return fmt.Sprintf("%s %s bucket is %d, and the experiment takes the buckets from %d up to %d.", whose, what, e.Buckets[what], s.from, s.to)
	}
	switch e.Reason {
	case Override:
		return "The unit is listed in overrides."
	case NotRunning:
		if c.running {
			return "The experiment is scheduled to start at " + c.notBefore.Format(time.RFC3339) + "."
		}
		return "The experiment is not running, so everyone gets the control."
	case Sticky:
		return "The unit was enrolled earlier in this phase, and keeps its variant."
	case Ineligible:
		var clauses []string
		for _, clause := range e.Clauses {
			clauses = append(clauses, clause.Text+" is "+clause.Result)
		}
		return "The unit is not eligible: " + strings.Join(clauses, "; ") + "."
	case Holdout:
		return "The unit is in the control of the holdout " + c.holdout.assigned[0].Experiment + "."
	case Rollout:
		if e.Enrolled {
			return "The experiment was stopped with this variant as the winner, and the unit is watched."
		}
		return "The experiment was stopped with this variant as the winner."
	case NoCluster:
		return fmt.Sprintf("The variant goes by the attribute %s, which the unit lacks, so it is not enrolled. Give it, as text of 1 to %d bytes or as a number.", c.design.By, maxUnitBytes)
	case Interleaved:
		return "The unit is to see a blend of both rankings. Ask for that with interleave, which enrols it; assign gives it the control."
	case OutsideLayer:
		return outside("layer", c.layer)
	case OutsideTraffic:
		return outside("traffic", c.traffic)
	case Dropped:
		return "The unit belongs to a variant that was dropped, so it gets the control."
	}
	if c.servesControl {
		return "The unit is enrolled in a shadow test. It gets the control, and the other variants score its requests."
	}
	at, from := c.ranges.Place(e.Buckets["variant"]), 0
	if at > 0 {
		from = c.ranges[at-1].End
	}
	return fmt.Sprintf("%s variant bucket is %d, and %s takes the buckets from %d up to %d.", enrolled, e.Buckets["variant"], e.Variant, from, c.ranges[at].End)
}
