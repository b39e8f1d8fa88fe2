package experiments

import (
	"fmt"

	"github.com/evenhand-ab/evenhand/internal/base/known"
)

// shadowTest has the rules for defining one. Business metrics may be listed, for the canary that follows.
func (c *checker) shadowTest(d Definition) {
	design, policy := d.Design, d.Decision
	c.require(d.Model != nil, "model", "is required in a shadow test, which compares only the models' answers")
	c.refuseWith(design, "model.task", d.Model != nil && d.Model.task().Answer == known.Items,
		"clicks follow the list that was served, so the control would always win; use interleaving")

	mustBeOfModel := func(field, metric string) {
		_, isBusiness := d.BusinessMetric(metric)
		c.require(!isBusiness, field, "%s is a business metric, which cannot decide a shadow test: "+
			"everyone is served the control; decide on a model metric", metric)
	}
	mustBeOfModel("decision.primary", policy.Primary)
	for i, g := range policy.Guardrails {
		mustBeOfModel(fmt.Sprintf("decision.guardrails[%d].metric", i), g.Metric)
	}
	c.showsNoHarm(d, "nobody is served a treatment, so none can do harm")
}

// showsNoHarm refuses the settings that act on harm.
func (c *checker) showsNoHarm(d Definition, why string) {
	every := d.Decision.CheckEvery
	c.refuseWith(d.Design, "auto_pause", d.AutoPause, why)
	c.refuseWith(d.Design, "decision.check_every", every != 0 && every != mostCheckEvery, why)
}
