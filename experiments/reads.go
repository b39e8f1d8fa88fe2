package experiments

import (
	"maps"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/base/known"
)

// This file says what each metric of a definition reads: which outcomes, and for how long.

// BusinessMetric returns the entry of Metrics that has a name.
func (d Definition) BusinessMetric(name string) (m Metric, found bool) {
	at := slices.IndexFunc(d.Metrics, func(m Metric) bool { return m.Name == name })
	if at < 0 {
		return Metric{}, false
	}
	return d.Metrics[at], true
}

// Operands lists the metrics that read a business metric's outcomes: the metric itself, or those that a ratio is of.
func (d Definition) Operands(m Metric) []Metric {
	if m.Kind != Ratio {
		return []Metric{m}
	}
	var operands []Metric
	for _, name := range []string{m.Numerator, m.Denominator} {
		if operand, found := d.BusinessMetric(name); found { // Requests is no metric
			operands = append(operands, operand)
		}
	}
	return operands
}

// Window returns how long a business or model metric waits for its outcomes. It is 0 for a metric with no window.
func (d Definition) Window(metric string) Duration {
	if m, found := d.BusinessMetric(metric); found {
		var longest Duration
		for _, operand := range d.Operands(m) {
			longest = max(longest, operand.After+operand.Window)
		}
		return longest
	}
	switch {
	case d.Design.traits().ownMetric != "":
		return d.Design.Window
	case d.Model == nil || metric == "" || metric == known.FallbackRate:
		return 0
	}
	return d.Model.Label.Window
}

// PrimaryMustSettle reports whether the primary adds up a unit's outcomes with no window. It then counts only the first
// days of late units, so what merely comes sooner looks like a gain until the experiment has run for a while.
func (d Definition) PrimaryMustSettle() bool {
	m, found := d.BusinessMetric(d.Decision.Primary)
	if !found || m.Kind == Quantile || d.Tuning != nil || d.Design.Is(Switchback) {
		return false
	}
	return slices.ContainsFunc(d.Operands(m), func(m Metric) bool { return m.Window == 0 && m.By != ByRequest })
}

// LongestWindow returns the longest Window of any metric.
func (d Definition) LongestWindow() Duration {
	var longest Duration
	if d.Design != nil {
		longest = d.Design.Window
	}
	if d.Model != nil {
		longest = max(longest, d.Model.Label.Window)
	}
	for _, m := range d.Metrics {
		longest = max(longest, d.Window(m.Name))
	}
	return longest
}

// OutcomesOf lists the names of the outcomes that a business or model metric reads.
func (d Definition) OutcomesOf(metric string) []string {
	if m, found := d.BusinessMetric(metric); found {
		var names []string
		for _, operand := range d.Operands(m) {
			names = append(names, operand.outcomes()...)
		}
		return distinctNames(names)
	}
	switch {
	case d.Design.traits().ownMetric != "":
		return []string{d.Design.Outcome}
	case d.Model == nil:
		return nil
	}
	if choice, _ := d.Model.task().Find(metric); choice.Traits.Has(known.LabelFree) {
		return nil
	}
	return d.Model.Outcomes()
}

// Outcomes lists the names of all outcomes that the experiment reads.
func (d Definition) Outcomes() []string {
	var names []string
	if d.Design != nil {
		names = append(names, d.Design.Outcome)
	}
	if d.Model != nil {
		names = append(names, d.Model.Outcomes()...)
	}
	for _, m := range d.Metrics {
		names = append(names, m.outcomes()...)
	}
	return distinctNames(names)
}

func (m Metric) outcomes() []string { return []string{m.Given, m.Outcome, m.Judge} }

// Outcomes lists the names of the outcomes that a model's metrics read: its labels, and then its judge.
func (m *Model) Outcomes() []string { return distinctNames(append(m.LabelOutcomes(), m.Judge)) }

// LabelOutcomes lists the names of the outcomes that a model's labels come from.
func (m *Model) LabelOutcomes() []string {
	if m.Label.Gains != nil {
		return slices.Sorted(maps.Keys(*m.Label.Gains))
	}
	return distinctNames([]string{m.Label.Outcome})
}

// distinctNames keeps the first of each name, and no empty one.
func distinctNames(names []string) (distinct []string) {
	for _, name := range names {
		if name != "" && !slices.Contains(distinct, name) {
			distinct = append(distinct, name)
		}
	}
	return distinct
}
