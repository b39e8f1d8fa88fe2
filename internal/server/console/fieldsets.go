package console

import (
	"fmt"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/base/known"
)

// This file lists the form's fields. One that a condition names comes before those that depend on it.

const (
	taskField   = "model.task"
	designField = "design.kind"
	// useField has the library's names for its options.
	useField = "use"
)

var fieldsets = []fieldset{
	{Title: "Experiment", fields: experimentFields},
	{
		Title: "Variants", Hint: "The first is the control. Empty a key to remove its variant.",
		List: "variants", Entry: "variant", fields: variantFields,
	},
	{Title: "Audience", fields: audienceFields},
	{
		Title: "Design", Rare: "Not a split by user? Shadow tests, clusters, switchbacks, interleaving and watches",
		fields: designFields,
	},
	{Title: "Model", Hint: "With a task, reports score predictions against their labels.", fields: modelFields},
	{
		Title: "Business metrics", Hint: "Empty a name to remove its metric.",
		List: "metrics", Entry: "metric", fields: metricFields,
	},
	{Title: "Decision", fields: decisionFields},
	{
		Title: "Guardrails", Hint: "Metrics that may get worse by no more than a margin.",
		List: "decision.guardrails", Entry: "guardrail", fields: guardrailFields,
	},
}

var experimentFields = []field{
	{input{
		Name: "key", Label: "Key", Placeholder: "fraud-v2",
		Hint: "What your code asks for: lower-case letters, digits and _ . -",
	}, asText},
	{input{Name: "owner", Label: "Owner", Hint: "A person or a team."}, asText},
	{input{Name: "tags", Label: "Tags", Hint: "With commas."}, asList},
	{input{Name: "description", Label: "Description", Lines: 2}, asText},
}

var variantFields = []field{
	{input{Name: "key", Label: "Key"}, asText},
	{input{Name: "weight", Label: "Weight", Placeholder: "1"}, asNumber},
	{input{Name: "payload", Label: "Payload, as JSON", Code: true}, asJSON},
}

var audienceFields = []field{
	{input{
		Name: "traffic", Label: "Traffic, %", Placeholder: "100", Hint: "The share of eligible units to enrol.",
	}, asPercent},
	{input{Name: "segments", Label: "Segments", Hint: "Attributes to break the report down by, with commas."}, asList},
	{input{
		Name: "eligibility", Label: "Eligibility rule", Lines: 2, Code: true,
		Hint: `Such as country in ["US", "CA"] and age >= 18. Empty means everyone.`,
	}, asText},
}

func ofDesign(kinds ...string) condition { return condition{designField, kinds} }

var designFields = []field{
	{input{
		Name: designField, Label: "Kind", Placeholder: "split by unit",
		Options: []string{"", "shadow", "cluster", "switchback", "interleaving", "watch"},
	}, asText},
	{input{
		Name: "design.by", Label: "By attribute", When: ofDesign("cluster", "switchback"),
		Hint: "The cluster, or a switchback's region, such as city.",
	}, asText},
	{input{
		Name: "decision.planned_units", Label: "Planned clusters or blocks", When: ofDesign("cluster", "switchback"),
		Hint: "How many you expect, over all variants.",
	}, asNumber},
	{input{Name: "design.block", Label: "Block", When: ofDesign("switchback"), Hint: "Such as 2h."}, asText},
	{input{
		Name: "design.burn_in", Label: "Burn-in", When: ofDesign("switchback"),
		Hint: "Left out of each block, such as 20m.",
	}, asText},
	{input{
		Name: "design.outcome", Label: "Credited outcome", When: ofDesign("interleaving"),
		Hint: "Such as click. It counts for the ranker that put the item into the list.",
	}, asText},
	{input{
		Name: "design.window", Label: "Credit window", When: ofDesign("interleaving"),
		Hint: "How long after a list is shown that outcome counts, such as 1h.",
	}, asText},
	{input{
		Name: "design.margin", Label: "Margin, % of the baseline", Placeholder: "5", When: ofDesign("watch"),
		Hint: "A watch has one variant.",
	}, asPercent},
}

func ofTask(fits func(known.Task) bool) condition { return condition{taskField, known.TaskNames(fits)} }

func ofTaskThatUses(need known.Traits) condition {
	return ofTask(func(t known.Task) bool { return t.Uses(need) })
}

var (
	withModel     = condition{taskField, known.LiveTasks()}
	withThreshold = ofTask(func(t known.Task) bool { return t.HasThreshold })
	withRanking   = ofTask(func(t known.Task) bool { return t.Answer == known.Items })
	withCosts     = ofTaskThatUses(known.NeedsCosts)
)

var modelFields = []field{
	{input{
		Name: taskField, Label: "Task", Placeholder: "no model", Options: append([]string{""}, known.LiveTasks()...),
	}, asText},
	{input{
		Name: "model.label.outcome", Label: "Label outcome", When: withModel, Hint: "The outcome that holds the truth.",
	}, asText},
	{input{Name: "model.label.window", Label: "Label window", When: withModel, Hint: "Such as 12h or 7d."}, asText},
	{input{Name: "model.threshold", Label: "Threshold", Placeholder: "0.5", When: withThreshold}, asNumber},
	{input{
		Name: "model.k", Label: "Cut-offs", Placeholder: "10", When: withRanking, Hint: "The K of ndcg@K, with commas.",
	}, asNumbers},
	{input{Name: "model.metrics", Label: "Further metrics", When: withModel, Rare: true, Lines: 1,
		Hint: furtherMetricsHint()}, asList},
	{input{
		Name: "model.amount", Label: "Amount", When: ofTaskThatUses(known.NeedsAmount), Rare: true,
		Hint: "The attribute of predictions that the value_ metrics weigh by.",
	}, asText},
	{input{Name: "model.costs.fp", Label: "Cost of a false alarm", When: withCosts, Rare: true}, asNumber},
	{input{Name: "model.costs.fn", Label: "Cost of a miss", When: withCosts, Rare: true}, asNumber},
	{input{Name: "model.costs.tp", Label: "Cost of a catch", When: withCosts, Rare: true}, asNumber},
	{input{Name: "model.costs.tn", Label: "Cost of a pass", When: withCosts, Rare: true}, asNumber},
	{input{Name: "model.max_fpr", Label: "False alarms to advise for, %", When: withThreshold, Rare: true}, asPercent},
	{input{
		Name: "model.classes", Label: "Classes", When: ofTaskThatUses(known.NeedsScores), Rare: true,
		Hint: "Those that predictions give scores for, with commas.",
	}, asList},
	{input{
		Name: "model.label.gains", Label: "Gains, as JSON", When: withRanking, Rare: true, Code: true,
		Hint: `In place of a label outcome, such as {"click": 1, "purchase": 3}.`,
	}, asJSON},
	{input{
		Name: "model.label.default", Label: "Default label", When: withModel, Rare: true,
		Hint: "For a prediction whose window closes without one.",
	}, asNumber},
	{input{
		Name: "model.judge", Label: "Judge", When: ofTask(func(t known.Task) bool { return t.Judgeable }), Rare: true,
		Hint: "An outcome that guesses at every label.",
	}, asText},
	{input{
		Name: "model.segments", Label: "Request segments", When: withModel, Rare: true,
		Hint: "Attributes of predictions to break its metrics down by, with commas.",
	}, asList},
}

func furtherMetricsHint() string {
	hint := "Beyond the default ones, with commas."
	for _, task := range known.Tasks {
		if offered := task.Offered(); task.Live && offered != nil {
			hint += fmt.Sprintf(" For %s: %s.", task.Name, strings.Join(offered, ", "))
		}
	}
	return hint
}

func ofKind(kinds ...string) condition { return condition{"kind", kinds} }

// ofOutcome also holds until a kind is chosen, which a metric of the library need never be.
var ofOutcome = ofKind("", "conversion", "sum", "count", "mean", "quantile")

var metricFields = []field{
	{input{Name: "name", Label: "Name"}, asText},
	{input{Name: useField, Label: "From the library", Placeholder: "no"}, asText},
	{input{
		Name: "kind", Label: "Kind", Options: []string{"", "conversion", "sum", "count", "mean", "ratio", "quantile"},
	}, asText},
	{input{Name: "outcome", Label: "Outcome", When: ofOutcome}, asText},
	{input{Name: "quantile", Label: "Quantile", Placeholder: "such as 0.95", When: ofKind("quantile")}, asNumber},
	{input{Name: "numerator", Label: "Numerator", Placeholder: "another metric", When: ofKind("ratio")}, asText},
	{input{Name: "denominator", Label: "Denominator", Placeholder: "or requests", When: ofKind("ratio")}, asText},
	{input{Name: "window", Label: "Window", When: ofOutcome}, asText},
	{input{Name: "better", Label: "Better", Options: []string{"", "higher", "lower"}}, asText},
	{input{
		Name: "where", Label: "Filter", When: ofOutcome, Rare: true, Code: true, Lines: 1,
		Hint: `A rule on the outcome's attributes, such as category == "shoes".`,
	}, asText},
	{input{
		Name: "value", Label: "Amount", When: ofKind("sum", "mean", "quantile"), Rare: true,
		Hint: "An attribute to read in place of the value.",
	}, asText},
	{input{
		Name: "cap", Label: "Cap", When: ofKind("sum", "count", "mean"), Rare: true, Hint: "A quantile, such as 0.99.",
	}, asNumber},
	{input{Name: "after", Label: "After", When: ofOutcome, Rare: true, Hint: "Puts off the window, such as 7d."},
		asText},
	{input{Name: "given", Label: "Given", When: ofOutcome, Rare: true, Hint: "Only units with this outcome."}, asText},
	{input{
		Name: "by", Label: "Joined by", Placeholder: "unit", Options: []string{"", "request", "unit"},
		When: ofOutcome, Rare: true,
	}, asText},
	{input{Name: "judge", Label: "Judge", When: ofKind("mean"), Rare: true, Hint: "An outcome that guesses it."},
		asText},
	{input{
		Name: "cuped", Label: "History", When: ofKind("", "conversion", "sum", "count", "mean", "ratio"), Rare: true,
		Hint: "To adjust for, such as 14d, or off.",
	}, asText},
	{input{Name: "trigger", Label: "Trigger", Placeholder: "none", Options: []string{"", "disagreement"}, Rare: true},
		asText},
}

var decisionFields = []field{
	{input{Name: "decision.primary", Label: "Primary metric", Hint: "A business metric, or a model's, such as auc."},
		asText},
	{input{
		Name: "decision.max_days", Label: "Duration, in days", Placeholder: "28",
		Hint: "The final look, the most sensitive one, comes then. Stopping sooner gives it up.",
	}, asNumber},
	{input{
		Name: "decision.min_days", Label: "Days at least", Placeholder: "7 or 14",
		Hint: "A clear winner can ship from then on. The default is 14 for a business metric with no window.",
	}, asNumber},
}

var guardrailFields = []field{
	{input{Name: "metric", Label: "Metric"}, asText},
	{input{Name: "margin", Label: "Margin, % of the control"}, asPercent},
	{input{Name: "absolute_margin", Label: "Or an absolute margin"}, asNumber},
}
