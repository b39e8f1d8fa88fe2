package experiments

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
)

// firstFrozenChange names an edit that would move enrolled units, if there is one.
func firstFrozenChange(old, edited Definition) string {
	switch {
	case !slices.EqualFunc(old.Variants, edited.Variants, func(a, b Variant) bool { return a.Key == b.Key && *a.Weight == *b.Weight }):
		return "variants"
	case !same(old.Layer, edited.Layer):
		return "layer"
	case old.Holdout != edited.Holdout:
		return "holdout"
	}
	return ""
}

// readingChanges names the edits that a report must own up to.
func readingChanges(old, edited Definition) []string {
	var fields []string
	note := func(field string, a, b any) {
		if !same(a, b) && !slices.Contains(fields, field) {
			fields = append(fields, field)
		}
	}
	for i, v := range old.Variants {
		note("payload", v.Payload, edited.Variants[i].Payload)
		note("threshold", v.Threshold, edited.Variants[i].Threshold)
	}
	before, after := old.Model, edited.Model
	fill(&before, Model{}.withDefaults())
	fill(&after, Model{}.withDefaults())
	note("threshold", before.Threshold, after.Threshold)
	note("label", before.Label, after.Label)
	note("decision", old.Decision, edited.Decision)
	note("decision", decidingMetrics(old), decidingMetrics(edited))
	return fields
}

// decidingMetrics returns the business metrics that a verdict rests on, with the operands of ratios.
func decidingMetrics(d Definition) map[string]Metric {
	names := []string{d.Decision.Primary}
	for _, g := range d.Decision.Guardrails {
		names = append(names, g.Metric)
	}
	for _, m := range d.Metrics {
		if slices.Contains(names, m.Name) {
			names = append(names, m.Numerator, m.Denominator)
		}
	}
	deciding := map[string]Metric{}
	for _, m := range d.Metrics {
		if slices.Contains(names, m.Name) {
			deciding[m.Name] = m
		}
	}
	return deciding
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
