package experiments

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/base/known"
)

// refuseFrozenChange is for edits that would move enrolled units, or change how the phase's results were read.
func refuseFrozenChange(old, edited Definition) error {
	const wouldMove = "cannot change once the experiment has started, because enrolled units would move"
	switch {
	case !slices.EqualFunc(old.Variants, edited.Variants, func(a, b Variant) bool { return a.Key == b.Key && *a.Weight == *b.Weight }):
		return &Error{Field: "variants", Message: wouldMove, Conflict: true, Remedy: UseRestartOrReweight}
	case !same(old.Design.drawn(), edited.Design.drawn()):
		return needsRestart("design", wouldMove)
	case !same(old.Layer, edited.Layer):
		return needsRestart("layer", wouldMove)
	case old.Holdout != edited.Holdout:
		return needsRestart("holdout", wouldMove)
	case old.Allocation != edited.Allocation:
		return needsRestart("allocation", "is fixed at the start")
	case old.mostTreatments() != edited.mostTreatments():
		return needsRestart("decision.max_treatments", "is fixed at the start, since alpha is divided by it")
	case old.Decision.PriorLift != edited.Decision.PriorLift:
		return needsRestart("decision.prior_lift", "is fixed at the start, so that the results cannot choose it")
	}
	return nil
}

// WithOwnSettings gives a definition that leaves out min_days, or a metric's direction or history, the values of e,
// once e has started. An edit of another field, or a new default, must not change how it decides.
func (e Experiment) WithOwnSettings(d Definition) Definition {
	if e.Phase == 0 {
		return d
	}
	fill(&d.Decision.MinDays, e.Decision.MinDays)
	d.Metrics = slices.Clone(d.Metrics)
	for i, m := range d.Metrics {
		stored, _ := e.BusinessMetric(m.Name)
		fill(&d.Metrics[i].Better, stored.Better)
		if m.Use == "" && m.Kind == stored.Kind && d.whyNoHistory(m) == "" {
			fill(&d.Metrics[i].CUPED, stored.CUPED)
		}
	}
	return d
}

// changedFields lists fields, each once.
type changedFields []string

func (fields *changedFields) note(field string, before, after any) {
	if !same(before, after) && !slices.Contains(*fields, field) {
		*fields = append(*fields, field)
	}
}

// readingChanges names the edits that a report must own up to.
func readingChanges(old, edited Definition) (fields changedFields) {
	for i, v := range old.Variants {
		fields.note("payload", v.Payload, edited.Variants[i].Payload)
		fields.note("threshold", v.Threshold, edited.Variants[i].Threshold)
	}
	before, after := old.Model, edited.Model
	fill(&before, Model{}.withDefaults())
	fill(&after, Model{}.withDefaults())
	fields.note("threshold", before.Threshold, after.Threshold)
	fields.note("label", before.Label, after.Label)
	fields.note("eligibility", old.Eligibility, edited.Eligibility)
	was, is := old.Decision, edited.Decision
	if *was.MinDays != *is.MinDays || *was.PlannedUnits != *is.PlannedUnits || len(planChanges(old, edited)) > 0 {
		fields = append(fields, "decision")
	}
	return fields
}

// planChanges names the edits after which a final look is no longer the one that was planned.
func planChanges(old, edited Definition) (fields changedFields) {
	was, is := old.Decision, edited.Decision
	fields.note("primary", old.meaningOf(was.Primary), edited.meaningOf(is.Primary))
	fields.note("guardrails", old.guardrails(), edited.guardrails())
	fields.note("design", old.Design, edited.Design)
	fields.note("alpha", was.Alpha, is.Alpha)
	fields.note("max_days", was.MaxDays, is.MaxDays)
	// The look waits for a guardrail's window and the delay, and a primary with no window grows meanwhile.
	hasWindow := func(g Guardrail) bool { return edited.Window(g.Metric) > 0 }
	if edited.Window(is.Primary) == 0 && slices.ContainsFunc(is.Guardrails, hasWindow) {
		fields.note("outcome_delay", old.OutcomeDelay, edited.OutcomeDelay)
	}
	return fields
}

// meaningOf returns all that defines a metric: with a ratio's operands, or a model metric's label and thresholds.
func (d Definition) meaningOf(name string) []any {
	if m, found := d.BusinessMetric(name); found {
		fill(&m.Better, Higher) // stating what was assumed changes nothing
		meaning := []any{m}
		for _, operand := range d.Operands(m) {
			operand.Better = "" // only a ratio's own is read
			meaning = append(meaning, operand)
		}
		if d.IsTriggered(m) {
			meaning = append(meaning, d.meaningOfDisagreement())
		}
		return meaning
	}
	if !d.isModelMetric(name) {
		return []any{name}
	}
	meaning := []any{name, d.Model.Task, d.Model.Label}
	if traits := d.traitsOf(name); !traits.Has(known.LabelFree) {
		meaning = append(meaning, d.Model.Judge, d.Model.Classes, map[known.Traits]any{known.NeedsAmount: d.Model.Amount, known.NeedsCosts: d.Model.Costs}[traits&known.Needs])
	}
	if d.traitsOf(name).Has(known.AtThreshold) {
		meaning = append(meaning, d.thresholds()...)
	}
	return meaning
}

// thresholds lists that of each variant, in a task that has such.
func (d Definition) thresholds() (all []any) {
	for _, v := range d.Variants {
		if d.Model.task().HasThreshold {
			all = append(all, cmp.Or(v.Threshold, d.Model.Threshold))
		}
	}
	return all
}

func (d Definition) isModelMetric(name string) bool {
	return d.Model != nil && slices.Contains(d.Model.metricNames(), name)
}

// traitsOf gives none for a business metric.
func (d Definition) traitsOf(name string) known.Traits {
	if !d.isModelMetric(name) {
		return 0
	}
	metric, _ := d.Model.task().Find(name)
	return metric.Traits
}

// guardrails returns them by metric, since their order means nothing.
func (d Definition) guardrails() map[string][]any {
	meanings := map[string][]any{}
	for _, g := range d.Decision.Guardrails {
		meanings[g.Metric] = append(meanings[g.Metric], g, d.meaningOf(g.Metric))
	}
	return meanings
}

// same compares values as JSON documents, so that spacing and key order in a payload do not count.
func same(a, b any) bool { return reflect.DeepEqual(document(a), document(b)) }

func document(v any) (doc any) {
	text, _ := json.Marshal(v) // validation has ruled out what JSON cannot hold
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&doc)
	return doc
}
