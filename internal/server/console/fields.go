package console

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/base/known"
)

// input is a labelled control: a select if it has Options, a text area if it has Lines.
type input struct {
	// ID is Name unless it is set.
	ID, Name, Label, Hint, Placeholder, Type string
	Options                                  []string
	Lines                                    int
	Code, ReadOnly                           bool
	Value, Error                             string
}

// field is an input whose Name is a path in the definition.
type field struct {
	input
	notation notation
}

// notation converts between a JSON value and what is typed for it. Neither is empty.
type notation struct {
	write func(any) string
	read  func(string) (any, error)
}

// fieldset is a part of the form. With List, its fields are the columns of that list's entries.
type fieldset struct {
	Title, Hint string
	List, Entry string
	// Rare, if set, is what a reader sees of it while it is folded away, as it is until it has a value.
	Rare   string
	fields []field
}

var (
	asText   = notation{func(v any) string { return fmt.Sprint(v) }, func(text string) (any, error) { return text, nil }}
	asNumber = notation{jsonText, func(text string) (any, error) {
		x, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
			return nil, invalid("", "must be a number")
		}
		return x, nil
	}}
	asPercent = notation{func(v any) string {
		share, _ := v.(json.Number).Float64()
		return percentText(share)
	}, func(text string) (any, error) {
		share, err := parsePercent(text)
		if err != nil || share < 0 || share > 1 {
			return nil, invalid("", needsPercent)
		}
		return share, nil
	}}
	asJSON = notation{jsonText, func(text string) (any, error) {
		if !json.Valid([]byte(text)) {
			return nil, invalid("", `must be JSON, such as {"model": "gbdt-1"}`)
		}
		return json.RawMessage(text), nil
	}}
	asList = notation{func(v any) string {
		var names []string
		for _, name := range v.([]any) {
			names = append(names, fmt.Sprint(name))
		}
		return strings.Join(names, ", ")
	}, func(text string) (any, error) {
		var names []string
		for name := range strings.SplitSeq(text, ",") {
			if name = strings.TrimSpace(name); name != "" {
				names = append(names, name)
			}
		}
		return names, nil
	}}
)

const taskField = "model.task"

func furtherMetricsHint() string {
	hint := "Beyond the default ones, with commas."
	for _, task := range known.Tasks {
		if offered := task.Offered(); task.Live && offered != nil {
			hint += fmt.Sprintf(" For %s: %s.", task.Name, strings.Join(offered, ", "))
		}
	}
	return hint
}

var fieldsets = []fieldset{{
	Title: "Experiment", fields: []field{
		{input{Name: "key", Label: "Key", Placeholder: "fraud-v2", Hint: "What your code asks for: lower-case letters, digits and _ . -"}, asText},
		{input{Name: "owner", Label: "Owner", Hint: "A person or a team."}, asText},
		{input{Name: "tags", Label: "Tags", Hint: "With commas."}, asList},
		{input{Name: "description", Label: "Description", Lines: 2}, asText},
	},
}, {
	Title: "Variants", Hint: "The first is the control. Empty a key to remove its variant.", List: "variants", Entry: "variant", fields: []field{
		{input{Name: "key", Label: "Key"}, asText},
		{input{Name: "weight", Label: "Weight", Placeholder: "1"}, asNumber},
		{input{Name: "payload", Label: "Payload, as JSON", Code: true}, asJSON},
	},
}, {
	Title: "Audience", fields: []field{
		{input{Name: "traffic", Label: "Traffic, %", Placeholder: "100", Hint: "The share of eligible units to enrol."}, asPercent},
		{input{Name: "segments", Label: "Segments", Hint: "Attributes to break the report down by, with commas."}, asList},
		{input{Name: "eligibility", Label: "Eligibility rule", Lines: 2, Code: true, Hint: `Such as country in ["US", "CA"] and age >= 18. Empty means everyone.`}, asText},
	},
}, {
	Title: "Design", Rare: "Not a split by user? Shadow tests, clusters, switchbacks, interleaving and watches",
	fields: []field{
		{input{
			Name: "design.kind", Label: "Kind", Placeholder: "split by unit",
			Options: []string{"", "shadow", "cluster", "switchback", "interleaving", "watch"},
		}, asText},
		{input{Name: "design.by", Label: "By attribute", Hint: "The cluster, or a switchback's region, such as city."}, asText},
		{input{Name: "decision.planned_units", Label: "Planned clusters or blocks", Hint: "How many you expect, over all variants. Otherwise, units."}, asNumber},
		{input{Name: "design.block", Label: "Block", Hint: "For a switchback, such as 2h."}, asText},
		{input{Name: "design.burn_in", Label: "Burn-in", Hint: "Left out of each block, such as 20m."}, asText},
		{input{Name: "design.outcome", Label: "Credited outcome", Hint: "For interleaving, such as click."}, asText},
		{input{Name: "design.window", Label: "Credit window", Hint: "Such as 1h."}, asText},
		{input{
			Name: "design.margin", Label: "Margin, % of the baseline",
			Hint: "For a watch, which has one variant. By default 5.",
		}, asPercent},
	},
}, {
	Title: "Model", Hint: "With a task, reports score predictions against their labels. Amounts, costs, classes, gains and a judge are set in YAML.", fields: []field{
		{input{Name: taskField, Label: "Task", Placeholder: "no model", Options: append([]string{""}, known.LiveTasks()...)}, asText},
		{input{Name: "model.label.outcome", Label: "Label outcome", Hint: "The outcome that holds the truth."}, asText},
		{input{Name: "model.label.window", Label: "Label window", Hint: "Such as 12h or 7d."}, asText},
		{input{Name: "model.threshold", Label: "Threshold", Placeholder: "0.5", Hint: "For a binary task."}, asNumber},
		{input{Name: "model.segments", Label: "Request segments", Hint: "Attributes of predictions to break its metrics down by, with commas."}, asList},
		{input{Name: "model.metrics", Label: "Further metrics", Hint: furtherMetricsHint()}, asList},
	},
}, {
	Title: "Business metrics",
	Hint: "Empty a name to remove its metric. " +
		"Filters, funnels, triggers, and the rest of a ratio or quantile are set in YAML.",
	List: "metrics", Entry: "metric", fields: []field{
		{input{Name: "name", Label: "Name"}, asText},
		{input{Name: "kind", Label: "Kind", Options: []string{"", "conversion", "sum", "count", "mean", "ratio", "quantile"}}, asText},
		{input{Name: "outcome", Label: "Outcome"}, asText},
		{input{Name: "window", Label: "Window"}, asText},
		{input{Name: "better", Label: "Better", Options: []string{"", "higher", "lower"}}, asText},
	},
}, {
	Title: "Decision", fields: []field{
		{input{Name: "decision.primary", Label: "Primary metric", Hint: "A business metric, or a model's, such as auc."}, asText},
		{input{Name: "decision.max_days", Label: "Duration, in days", Placeholder: "28", Hint: "The final look, the most sensitive one, comes then. Stopping sooner gives it up."}, asNumber},
		{input{
			Name: "decision.min_days", Label: "Days at least", Placeholder: "7 or 14",
			Hint: "A clear winner can ship from then on. The default is 14 for a business metric with no window.",
		}, asNumber},
	},
}, {
	Title: "Guardrails", Hint: "Metrics that may get worse by no more than a margin.", List: "decision.guardrails", Entry: "guardrail", fields: []field{
		{input{Name: "metric", Label: "Metric"}, asText},
		{input{Name: "margin", Label: "Margin, % of the control"}, asPercent},
		{input{Name: "absolute_margin", Label: "Or an absolute margin"}, asNumber},
	},
}}

// shown is the text that a field has for a value in o, as a browser sends it back.
func (f field) shown(o object) string {
	value := valueAt(o, f.Name)
	if value == nil {
		return ""
	}
	return typed(f.notation.write(value))
}

// apply leaves o alone where the text is as it was shown, so that what a notation cannot say survives.
func (f field) apply(o object, text string) (err error) {
	if text == f.shown(o) {
		return nil
	}
	var value any
	if text = strings.TrimSpace(text); text != "" {
		if value, err = f.notation.read(text); err != nil {
			return err
		}
	}
	setAt(o, f.Name, value)
	return nil
}
