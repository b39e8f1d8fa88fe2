package experiments

import (
	"fmt"
	"maps"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/base/known"
)

const maxGains = 20

// modelInputs checks what some metrics need beside an answer and a label.
func (c *checker) modelInputs(m *Model) {
	task := m.task()
	for _, input := range []struct {
		field string
		need  known.Traits
		given bool
	}{{"model.amount", known.NeedsAmount, m.Amount != ""}, {"model.costs", known.NeedsCosts, m.Costs != nil}, {"model.classes", known.NeedsScores, len(m.Classes) > 0}} {
		c.require(!input.given || task.Uses(input.need), input.field, "does not apply to a %s task", m.Task)
		for _, name := range m.Metrics {
			metric, _ := task.Find(name)
			c.require(input.given || !metric.Traits.Has(input.need), input.field, "is needed for the metric %s", name)
		}
	}
	if m.Amount != "" {
		c.name("model.amount", m.Amount)
	}
	if costs := m.Costs; costs != nil {
		c.require(costs.FP != nil && costs.FN != nil, "model.costs", "needs both fp and fn, the costs of a false positive and a false negative")
		for _, cost := range []*float64{costs.FP, costs.FN, &costs.TP, &costs.TN} {
			c.finite("model.costs", cost)
		}
	}
	c.require(len(m.Classes) != 1 && len(m.Classes) <= known.MaxScoredClasses, "model.classes", "must list from 2 to %d classes", known.MaxScoredClasses)
	for i, class := range m.Classes[:min(len(m.Classes), known.MaxScoredClasses)] {
		at := fmt.Sprintf("model.classes[%d]", i)
		c.name(at, class)
		c.require(slices.Index(m.Classes, class) == i, at, "%q is listed twice", class)
	}
	if m.Judge != "" {
		const at = "model.judge"
		c.name(at, m.Judge)
		c.require(task.Judgeable, at, "does not apply to a %s task", m.Task)
		c.require(m.Label.Outcome != "" && m.Label.Outcome != m.Judge, at, "needs model.label.outcome, with people's labels, to correct it")
		c.require(m.Label.By != ByUnit, at, "needs labels that are joined by request")
		c.require(m.Label.Default == nil, at, "cannot go with model.label.default, which would label the predictions that nobody has looked at")
	}
}

func (c *checker) gains(m *Model) {
	const at = "model.label.gains"
	gains := *m.Label.Gains
	c.require(m.task().Label == known.Item, at, "is for a ranking task")
	c.require(m.Label.Outcome == "", at, "takes the place of model.label.outcome; give one of them")
	c.require(len(gains) >= 1 && len(gains) <= maxGains, at, "must have from 1 to %d outcomes", maxGains)
	for _, outcome := range slices.Sorted(maps.Keys(gains)) {
		c.name(at, outcome)
		c.finite(at+"."+outcome, new(gains[outcome]))
		c.require(gains[outcome] > 0, at+"."+outcome, "must be over 0")
	}
}
