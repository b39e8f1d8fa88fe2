package plan

import (
	"slices"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/base/known"
)

// Feed is what one source gives a phase.
type Feed struct {
	Outcomes []string
	// DecidesWho is set if it has exposures, predictions or aliases.
	DecidesWho bool
	// Read is when it was last read, in Unix nanoseconds. Nothing is known of what it has had since.
	Read  int64
	Stale bool
}

// feeds reports whether a business or model metric reads one of a feed's outcomes.
func (p *Phase) feeds(f Feed, metric string) bool {
	d := p.Experiment.Definition
	m, isBusiness := BusinessMetric(d, metric)
	hasAny := func(outcomes ...string) bool {
		return slices.ContainsFunc(outcomes, func(outcome string) bool { return slices.Contains(f.Outcomes, outcome) })
	}
	if d.Design.Is(experiments.Interleaving) {
		return hasAny(d.Design.Outcome)
	}
	if !isBusiness {
		if d.Model == nil {
			return false
		}
		choice, _ := known.TaskNamed(d.Model.Task).Find(metric)
		return !choice.Traits.Has(known.LabelFree) && hasAny(append(LabelOutcomes(d.Model), d.Model.Judge)...)
	}
	for _, operand := range operands(d, m) {
		if hasAny(operand.Outcome, operand.Given, operand.Judge) {
			return true
		}
	}
	return false
}

// KnownUntil is the time up to which a metric's outcomes have been read from their sources, or Forever. The metric "" means the model's labels.
func (p *Phase) KnownUntil(metric string) int64 {
	until := int64(Forever)
	for _, f := range p.Feeds {
		if p.feeds(f, metric) {
			until = min(until, f.Read)
		}
	}
	return until
}

// onStaleSources lists the deciding metrics that rest on one.
func (p *Phase) onStaleSources() []string {
	metrics := []string{p.Experiment.Decision.Primary}
	for _, g := range p.Experiment.Decision.Guardrails {
		metrics = append(metrics, g.Metric)
	}
	return slices.DeleteFunc(metrics, func(metric string) bool {
		return !slices.ContainsFunc(p.Feeds, func(f Feed) bool { return f.Stale && (f.DecidesWho || p.feeds(f, metric)) })
	})
}
