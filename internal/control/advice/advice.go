// Package advice reads a valid definition for what its writer may not have meant, and finds attributes that its rule admits.
package advice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/base/known"
)

// On returns a sentence on each doubt.
func On(d experiments.Definition) (doubts []string) {
	if names := needingLabels(d); names != nil {
		doubts = append(doubts, fmt.Sprintf("The model has no label, so %s cannot be measured and no verdict can come. Set model.label.outcome.", strings.Join(names, " and ")))
	}
	doubts = append(doubts, unquoted("eligibility", d.Eligibility)...)
	for i, m := range d.Metrics {
		doubts = append(doubts, unquoted(fmt.Sprintf("metrics[%d].where", i), m.Where)...)
	}
	return doubts
}

// needingLabels lists the deciding metrics that would wait for labels for ever.
func needingLabels(d experiments.Definition) (names []string) {
	if d.Model == nil || d.Model.Label != (experiments.Label{}) {
		return nil
	}
	for _, g := range append([]experiments.Guardrail{{Metric: d.Decision.Primary}}, d.Decision.Guardrails...) {
		isBusiness := slices.ContainsFunc(d.Metrics, func(m experiments.Metric) bool { return m.Name == g.Metric })
		if metric, found := known.TaskNamed(d.Model.Task).Find(g.Metric); found && !isBusiness && !metric.Traits.Has(known.LabelFree) {
			names = append(names, g.Metric)
		}
	}
	return slices.Compact(names)
}

// unquoted finds the first test of two attributes against each other, which is valid, and is mostly text that lacks its quotes.
func unquoted(field, rule string) []string {
	for _, c := range clausesOf(rule) {
		other, isBare := c.right.(*ast.IdentifierNode)
		if name := nameOf(c.left); name != "" && isBare && !slices.Contains([]string{"<", "<=", ">", ">=", "in"}, c.operator) {
			return []string{fmt.Sprintf("In %s, %.60s %s %.60s compares two attributes, so it is never true without one named %.60[4]s. For the text, write %.60[4]q.", field, name, c.operator, other.Value)}
		}
	}
	return nil
}
