package experiments

import (
	"slices"

	"github.com/evenhand-ab/evenhand/internal/base/known"
)

// Trigger narrows a business metric to where the variants made a difference.
type Trigger string

// Disagreement takes a unit from the first request to which the models gave different answers. A metric that is
// ByRequest takes only such requests.
const Disagreement Trigger = "disagreement"

// IsTriggered reports whether a business metric has a trigger: its own or, for a ratio, that of its sides.
func (d Definition) IsTriggered(m Metric) bool {
	return m.Trigger != "" || slices.ContainsFunc(d.Operands(m), hasTrigger)
}

func hasTrigger(m Metric) bool { return m.Trigger != "" }

// NeedsShadows reports whether every variant's model is to answer each request.
func (d Definition) NeedsShadows() bool {
	return d.Design.traits().servesControl || slices.ContainsFunc(d.Metrics, hasTrigger)
}

// CanDisagree reports whether the variants have models whose answers are either the same or not. m may be nil.
func (m *Model) CanDisagree() bool {
	return m != nil && (m.task().HasThreshold || m.task().Answer != known.Score)
}

// trigger checks that of a metric, whose fields begin with at.
func (c *checker) trigger(at string, m Metric, d Definition) {
	field := at + "trigger"
	if m.Trigger == "" {
		lacksTrigger := func(side Metric) bool { return !hasTrigger(side) }
		c.require(!d.IsTriggered(m) || !slices.ContainsFunc(d.Operands(m), lacksTrigger), field,
			"is required, since one side of the ratio has it, and both must be over the same units")
		return
	}
	c.require(m.Trigger == Disagreement, field, "%.60q is not disagreement", m.Trigger)
	c.require(d.Model != nil, field, "needs a model, whose task says when two answers differ")
	c.require(d.Model.CanDisagree(), field, "cannot go with a regression, whose answers all but always differ")
	c.refuseWith(d.Design, field, d.Design.hasClusters(), "a unit is affected by the answers that others get")
}

// meaningOfDisagreement returns all that says whether two answers differ.
func (d Definition) meaningOfDisagreement() []any {
	meaning := []any{d.Model.Task, d.Model.K[:min(1, len(d.Model.K))]}
	return append(meaning, d.thresholds()...)
}
