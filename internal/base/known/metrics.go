package known

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Metrics are in the order of a report. Package accumulate finds each one's mathematics by its name.
var Metrics = []Metric{
	{"accuracy", classifiers, AtThreshold | Leading},
	{"balanced_accuracy", classifiers, AtThreshold},
	{"precision", binary, AtThreshold | Leading},
	{"recall", binary, AtThreshold | Leading},
	{"f1", binary, AtThreshold},
	{"mcc", classifiers, AtThreshold | OnRequest},
	{"fpr", binary, AtThreshold | Lower},
	{"positive_rate", binary, AtThreshold | Neutral | LabelFree},
	{"auc", binary, Higher | Leading},
	{"average_precision", binary, Higher},
	{"ap_11point", binary, Resampled},
	{"ap_interpolated", binary, Resampled},
	{"log_loss", binary, Lower},
	{"brier", binary, Lower},
	{"ece", binary, Lower | Descriptive},
	{"recall_at_fpr@C", binary, OnRequest},
	{"precision_at_recall@C", binary, OnRequest},
	{"precision_at_budget@C", binary, OnRequest},
	{"recall_at_budget@C", binary, OnRequest},
	{"partial_auc@C", binary, OnRequest},
	{"value_recall", binary, AtThreshold | Volunteered | NeedsAmount},
	{"value_recall_at_fpr@C", binary, OnRequest | NeedsAmount},
	{"value_recall_at_budget@C", binary, OnRequest | NeedsAmount},
	{"cost", binary, AtThreshold | Lower | Volunteered | NeedsCosts},

	{"macro_precision", multiclass, Higher | Leading},
	{"macro_recall", multiclass, Higher | Leading},
	{"macro_f1", multiclass, Higher | Leading},
	{"accuracy@N", multiclass, OnRequest | NeedsScores},
	{"macro_auc", multiclass, Volunteered | NeedsScores},
	{"log_loss", multiclass, Lower | Volunteered | NeedsScores},

	{"rmse", regression, Lower | Leading},
	{"mae", regression, Lower | Leading},
	{"mape", regression, Lower},
	{"rmse_trimmed", regression, Lower | Descriptive},
	{"bias", regression, Neutral | Descriptive | Volunteered},
	{"pinball@Q", regression, Lower | OnRequest},
	{"under_rate@X", regression, Lower | OnRequest},
	{"over_rate@X", regression, Lower | OnRequest},

	{"precision@K", ranking, Higher},
	{"recall@K", ranking, Higher | Leading},
	{"f1@K", ranking, Higher},
	{"ndcg@K", ranking, Higher | Leading},
	{"hit_rate@K", ranking, Higher},
	{"map", []string{Ranking, Detection}, Higher | Leading},
	{"mrr", ranking, Higher | Leading},

	{FallbackRate, live, Lower | LabelFree | Volunteered | NeedsFallbacks},

	{"cosine_similarity", embedding, Higher | Leading},
	{"cosine_distance", embedding, Lower},
	{"euclidean_distance", embedding, Lower | Leading},

	{"map50", detection, Higher | Leading},
	{"map75", detection, Higher | Leading},
	{"voc07", detection, Higher | Leading},
	{"voc10", detection, Higher | Leading},
}

var (
	binary, multiclass, classifiers = []string{Binary}, []string{Multiclass}, []string{Binary, Multiclass}
	regression, ranking             = []string{Regression}, []string{Ranking}
	embedding, detection            = []string{Embedding}, []string{Detection}
	live                            = []string{Binary, Multiclass, Regression, Ranking}
)

// DefaultMaxFPR is the false positive rate at which a threshold is advised, unless another is given.
const DefaultMaxFPR = 0.05

// FallbackRate does not wait for a label.
const FallbackRate = "fallback_rate"

// Metric is a model metric.
type Metric struct {
	// Name ends in @ and a letter of parameters if it takes a number.
	Name   string
	Tasks  []string
	Traits Traits
}

// Traits are what validation and the verdict must know of a metric.
type Traits uint16

// The traits.
const (
	Higher Traits = 0
	// Lower is better. Neutral has no better direction of its own. Assumed is taken as Higher, which nobody has stated.
	Lower Traits = 1 << iota
	Neutral
	Assumed
	// Descriptive is biased by sample size or by pooling, or best at 0, so it has no interval and decides nothing.
	Descriptive
	// LabelFree counts unlabelled predictions too.
	LabelFree
	// AtThreshold changes with a binary model's threshold.
	AtThreshold
	// Resampled takes a bootstrap, which segments go without.
	Resampled
	// OnRequest is in a report only when it is asked for, and until then its name is free for a business metric.
	OnRequest
	// Volunteered is like OnRequest, but is also shown where the report has what it needs and its name is free.
	Volunteered
	// Leading is one of the handful that stand for a task in a brief report.
	Leading
	// These are needed beside an answer and a label. A file for compare has no fallbacks.
	NeedsAmount
	NeedsCosts
	NeedsScores
	NeedsFallbacks
	// Needs has them all.
	Needs = NeedsAmount | NeedsCosts | NeedsScores | NeedsFallbacks
)

// Has reports whether any of the given traits is set.
func (t Traits) Has(some Traits) bool { return t&some != 0 }

// If returns t when on is true, and no traits otherwise.
func (t Traits) If(on bool) Traits {
	if on {
		return t
	}
	return 0
}

// Lacks returns the metric's needs that are not among those that are met.
func (m Metric) Lacks(met Traits) Traits { return m.Traits & Needs &^ met }

var (
	whole = Numbers{"a whole number from 1", func(x float64) bool { return x >= 1 && x <= math.MaxInt32 && x == math.Trunc(x) }}
	share = Numbers{"a share over 0 and under 1, written like 0.01", func(x float64) bool { return x > 0 && x < 1 }}
	// parameters has the numbers that each letter stands for.
	parameters = map[string]Numbers{
		"K": whole, "N": whole, "C": share, "Q": share,
		"X": {"0 or more, written like 10 or 0.5", func(x float64) bool { return !math.Signbit(x) && x < 1e100 }},
	}
)

// parameter splits a name at its @. The letter is empty for one that takes no number.
func (m Metric) parameter() (stem, letter string) {
	stem, letter, _ = strings.Cut(m.Name, "@")
	return stem, letter
}

// Choice is a metric as a report has it.
type Choice struct {
	Metric
	// At is 0 for a metric that takes no number.
	At float64
}

// String is the name that people use.
func (c Choice) String() string {
	if stem, letter := c.parameter(); letter != "" {
		return stem + "@" + strconv.FormatFloat(c.At, 'f', -1, 64)
	}
	return c.Name
}

// Names lists those of some choices.
func Names(choices []Choice) (names []string) {
	for _, c := range choices {
		names = append(names, c.String())
	}
	return names
}

func (t Task) metrics() []Metric {
	return slices.DeleteFunc(slices.Clone(Metrics), func(m Metric) bool { return !slices.Contains(m.Tasks, t.Name) })
}

// Find returns the task's metric with a name that people use, whether or not a report has it by default.
func (t Task) Find(name string) (c Choice, found bool) {
	_, number, _ := strings.Cut(name, "@")
	c.At, _ = strconv.ParseFloat(number, 64) // what is no number then differs from the name
	for _, c.Metric = range t.metrics() {
		if _, letter := c.parameter(); c.String() == name && (letter == "" || parameters[letter].Has(c.At)) {
			return c, true
		}
	}
	return Choice{}, false
}

func (m Metric) isDefault() bool { return !m.Traits.Has(OnRequest | Volunteered) }

// Chosen lists a report's metrics: the default ones, at each cut-off, and then those that are asked for. It passes over names that Find does not know.
func (t Task) Chosen(cutoffs []int, asked []string) (chosen []Choice) {
	for _, cutoff := range append(slices.Clone(cutoffs), 0) {
		for _, m := range t.metrics() {
			if _, letter := m.parameter(); (letter != "") == (cutoff > 0) && m.isDefault() {
				chosen = append(chosen, Choice{m, float64(cutoff)})
			}
		}
	}
	for _, name := range asked {
		if c, found := t.Find(name); found && !slices.Contains(Names(chosen), name) {
			chosen = append(chosen, c)
		}
	}
	return chosen
}

// Volunteers lists the metrics that offer themselves where some needs are met.
func (t Task) Volunteers(met Traits) (choices []Choice) {
	for _, m := range t.metrics() {
		if m.Traits.Has(Volunteered) && m.Lacks(met) == 0 {
			choices = append(choices, Choice{Metric: m})
		}
	}
	return choices
}

// Uses reports whether any of the task's metrics has a need.
func (t Task) Uses(need Traits) bool {
	return slices.ContainsFunc(t.metrics(), func(m Metric) bool { return m.Traits.Has(need) })
}

// Offered lists, for people, what can be asked for beyond the default metrics.
func (t Task) Offered() (names []string) {
	for _, m := range t.metrics() {
		if _, letter := m.parameter(); letter != "" || !m.isDefault() {
			names = append(names, m.Name)
		}
	}
	return names
}

// Misnumbered says what number a metric takes, if a name is its own but for that. Otherwise it is empty.
func (t Task) Misnumbered(name string) string {
	asked, number, _ := strings.Cut(name, "@")
	at, err := strconv.ParseFloat(number, 64)
	for _, m := range t.metrics() {
		if stem, letter := m.parameter(); stem == asked && letter != "" {
			if err == nil && parameters[letter].Has(at) {
				return fmt.Sprintf("%.60q must be written %s", name, Choice{m, at})
			}
			return fmt.Sprintf("%.60q is not %s, where %s is %s", name, m.Name, letter, parameters[letter].Words)
		}
	}
	return ""
}

// NoSuchMetric says so of a name that Find does not know.
func (t Task) NoSuchMetric(name string) string {
	fault := fmt.Sprintf("%.60q is not a metric of a %s task", name, t.Name)
	if why := t.Misnumbered(name); why != "" {
		return why
	}
	if offered := t.Offered(); offered != nil {
		return fault + "; beyond its default ones it has: " + strings.Join(offered, ", ")
	}
	return fault + ", which has only its default ones"
}

// MaxSegmentValues bounds a report. An attribute's rarer values are gathered in one segment.
const MaxSegmentValues = 20

// MaxScoredClasses bounds the classes that a prediction gives a score each.
const MaxScoredClasses = 1000
