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
	// Buckets holds the unit's bucket in "variant", "traffic" and, where there is one, "layer".
	Buckets map[string]int `json:"buckets,omitempty"`
}

// Explain is Decide for people. It allocates.
func (d *Decider) Explain(key, unit string, attrs []eligibility.Attribute, sticky string) Explanation {
	e := Explanation{Decision: d.Decide(key, unit, attrs, sticky)}
	c := e.source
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
	e.Buckets = map[string]int{"variant": c.variantScope.Bucket(hashed), "traffic": c.traffic.scope.Bucket(hashed)}
	if c.layer.scope != 0 {
		e.Buckets["layer"] = c.layer.scope.Bucket(hashed)
	}
	e.Why = c.why(&e)
	return e
}

func (c *compiled) why(e *Explanation) string {
	outside := func(what string, s span) string {
		return fmt.Sprintf("The unit's %s bucket is %d, and the experiment takes the buckets from %d up to %d.", what, e.Buckets[what], s.from, s.to)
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
		return "The experiment was stopped with this variant as the winner."
	case OutsideLayer:
		return outside("layer", c.layer)
	case OutsideTraffic:
		return outside("traffic", c.traffic)
	case Dropped:
		return "The unit belongs to a variant that was dropped, so it gets the control."
	}
	at, from := c.ranges.Place(e.Buckets["variant"]), 0
	if at > 0 {
		from = c.ranges[at-1].End
	}
	return fmt.Sprintf("The unit is enrolled. Its variant bucket is %d, and %s takes the buckets from %d up to %d.", e.Buckets["variant"], e.Variant, from, c.ranges[at].End)
}
