package plan

import (
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
)

// ForVerdictOnly returns the phase without the metrics that its verdict does not read, so that their events are not
// even fetched.
func (p *Phase) ForVerdictOnly() *Phase {
	narrowed, whole := *p, p.Experiment.Definition
	names, readsModel := p.Deciding(), false
	for _, name := range names {
		m, isBusiness := whole.BusinessMetric(name)
		names, readsModel = append(names, m.Numerator, m.Denominator), readsModel || !isBusiness || whole.IsTriggered(m)
	}
	d := &narrowed.Experiment.Definition
	isUnread := func(m experiments.Metric) bool { return !slices.Contains(names, m.Name) }
	d.Metrics = slices.DeleteFunc(slices.Clone(d.Metrics), isUnread)
	if !readsModel {
		d.Model = nil
	} else if d.Model != nil {
		d.Model = new(*d.Model)
		d.Model.Segments = nil
	}
	return &narrowed
}

// Deciding lists the primary, if one is named, and the guardrails.
func (p *Phase) Deciding() (metrics []string) {
	policy := p.Experiment.Decision
	if policy.Primary != "" {
		metrics = append(metrics, policy.Primary)
	}
	for _, g := range policy.Guardrails {
		metrics = append(metrics, g.Metric)
	}
	return metrics
}

func (p *Phase) decides(metric string) bool { return slices.Contains(p.Deciding(), metric) }

// DecidingOutcomes lists the outcomes that those metrics read.
func (p *Phase) DecidingOutcomes() (outcomes []string) {
	for _, metric := range p.Deciding() {
		outcomes = append(outcomes, p.Experiment.OutcomesOf(metric)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(outcomes)))
}
