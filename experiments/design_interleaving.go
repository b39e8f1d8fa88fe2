package experiments

import "fmt"

// maxTeamBytes lets the teams of the longest list fit in one event.
const maxTeamBytes = 50

// interleaving has the rules for defining one.
func (c *checker) interleaving(d Definition) {
	design := d.Design
	policy := d.Decision
	c.name("design.outcome", design.Outcome)
	c.duration("design.window", design.Window)
	c.require(len(d.Variants) == 2, "variants", "interleaving blends two rankers, a control and one treatment")
	for i, v := range d.Variants {
		at := fmt.Sprintf("variants[%d].", i)
		c.refuseWith(design, at+"weight", *v.Weight != *d.Variants[0].Weight,
			"every enrolled unit sees both rankers; use traffic to limit the risk")
		c.require(len(v.Key) <= maxTeamBytes, at+"key",
			"is logged with each interleaved item, so it may have at most %d bytes", maxTeamBytes)
	}

	const seesBoth = "every unit sees both rankers, so only their preference can be measured; " +
		"confirm it with an A/B test"
	c.refuseWith(design, "decision.guardrails", len(policy.Guardrails) > 0, seesBoth)
	c.refuseWith(design, "metrics", len(d.Metrics) > 0, seesBoth)
	c.refuseWith(design, "model", d.Model != nil, seesBoth)
	c.require(policy.Primary == Preference, "decision.primary", "is always preference with interleaving; leave it out")
	c.showsNoHarm(d, "a preference shows no harm")
}
