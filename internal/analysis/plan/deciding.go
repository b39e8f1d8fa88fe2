package plan

import (
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
)

// ForVerdictOnly returns the phase without the metrics and segments that its verdict does not read, so that their
// events are not even fetched.
func (p *Phase) ForVerdictOnly() *Phase {
	narrowed, whole := *p, p.Experiment.Definition
	names, readsModel := []string{whole.Decision.Primary}, false
	for _, g := range whole.Decision.Guardrails {
		names = append(names, g.Metric)
	}
	for _, name := range names {
		m, isBusiness := whole.BusinessMetric(name)
		names, readsModel = append(names, m.Numerator, m.Denominator), readsModel || !isBusiness
	}
	d := &narrowed.Experiment.Definition
	d.Segments, d.Metrics = nil, slices.DeleteFunc(slices.Clone(d.Metrics), func(m experiments.Metric) bool { return !slices.Contains(names, m.Name) })
	if !readsModel {
		d.Model = nil
	} else if d.Model != nil {
		d.Model = new(*d.Model)
		d.Model.Segments = nil
	}
	return &narrowed
}
