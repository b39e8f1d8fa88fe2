package known

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Metrics are in the order of a report. Package accumulate finds each one's mathematics by its name.
var Metrics = []Metric{
	{"accuracy", classifiers, AtThreshold},
	{"balanced_accuracy", classifiers, AtThreshold},
	{"precision", binary, AtThreshold},
	{"recall", binary, AtThreshold},
	{"f1", binary, AtThreshold},
	{"mcc", classifiers, AtThreshold | OnRequest},
	{"fpr", binary, AtThreshold | Lower},
	{"positive_rate", binary, AtThreshold | Neutral | LabelFree},
	{"auc", binary, Higher},
	{"average_precision", binary, Higher},
	{"ap_11point", binary, Resampled},
	{"ap_interpolated", binary, Resampled},
	{"log_loss", binary, Lower},
	{"brier", binary, Lower},
	{"ece", binary, Lower | Descriptive},

	{"macro_precision", multiclass, Higher},
	{"macro_recall", multiclass, Higher},
	{"macro_f1", multiclass, Higher},

	{"rmse", regression, Lower},
	{"mae", regression, Lower},
	{"mape", regression, Lower},
	{"rmse_trimmed", regression, Lower | Descriptive},

	{"precision@", ranking, Higher},
	{"recall@", ranking, Higher},
	{"f1@", ranking, Higher},
	{"ndcg@", ranking, Higher},
	{"hit_rate@", ranking, Higher},
	{"map", []string{Ranking, Detection}, Higher},
	{"mrr", ranking, Higher},

	{FallbackRate, live, Lower | LabelFree | OnRequest | OnlyLive},

	{"cosine_similarity", embedding, Higher},
	{"cosine_distance", embedding, Lower},
	{"euclidean_distance", embedding, Lower},

	{"map50", detection, Higher},
	{"map75", detection, Higher},
	{"voc07", detection, Higher},
	{"voc10", detection, Higher},
}

var (
	binary, multiclass, classifiers = []string{Binary}, []string{Multiclass}, []string{Binary, Multiclass}
	regression, ranking             = []string{Regression}, []string{Ranking}
	embedding, detection            = []string{Embedding}, []string{Detection}
	live                            = []string{Binary, Multiclass, Regression, Ranking}
)

// FallbackRate is also shown, unasked, once a prediction is a fallback.
const FallbackRate = "fallback_rate"

// Metric is a model metric.
type Metric struct {
	// Name ends in @ if a cut-off follows it.
	Name   string
	Tasks  []string
	Traits Traits
}

// Traits are what validation and the verdict must know of a metric.
type Traits uint16

// The traits.
const (
	Higher Traits = 0
	// Lower is better. Neutral has no better direction of its own.
	Lower Traits = 1 << iota
	Neutral
	// Descriptive is biased by sample size or by pooling, so it has no interval and decides nothing.
	Descriptive
	// LabelFree counts unlabelled predictions too.
	LabelFree
	// AtThreshold changes with a binary model's threshold.
	AtThreshold
	// Resampled takes a bootstrap, which segments go without.
	Resampled
	// OnRequest is in a report only when it is asked for, and until then its name is free for a business metric.
	OnRequest
	// OnlyLive reads a field of events that a file for compare lacks.
	OnlyLive
)

// Has reports whether any of the given traits is set.
func (t Traits) Has(some Traits) bool { return t&some != 0 }

func (m Metric) takesCutoff() bool { return strings.HasSuffix(m.Name, "@") }

// Choice is a metric as a report has it.
type Choice struct {
	Metric
	// Cutoff is 0 for a metric that takes none.
	Cutoff int
}

// String is the name that people use.
func (c Choice) String() string {
	if c.takesCutoff() {
		return c.Name + strconv.Itoa(c.Cutoff)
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
	_, cutoff, _ := strings.Cut(name, "@")
	c.Cutoff, _ = strconv.Atoi(cutoff) // what is no number then differs from the name
	for _, c.Metric = range t.metrics() {
		if c.String() == name && c.takesCutoff() == (c.Cutoff > 0) {
			return c, true
		}
	}
	return Choice{}, false
}

// Chosen lists a report's metrics: the default ones, at each cut-off, and then those that are asked for. It passes over names that Find does not know.
func (t Task) Chosen(cutoffs []int, asked []string) (chosen []Choice) {
	for _, cutoff := range append(slices.Clone(cutoffs), 0) {
		for _, m := range t.metrics() {
			if m.takesCutoff() == (cutoff > 0) && !m.Traits.Has(OnRequest) {
				chosen = append(chosen, Choice{m, cutoff})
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

// Offered lists, for people, what can be asked for beyond the default metrics.
func (t Task) Offered() (names []string) {
	for _, m := range t.metrics() {
		if m.takesCutoff() {
			names = append(names, m.Name+"K")
		} else if m.Traits.Has(OnRequest) {
			names = append(names, m.Name)
		}
	}
	return names
}

// NoSuchMetric says so of a name that Find does not know.
func (t Task) NoSuchMetric(name string) string {
	fault := fmt.Sprintf("%.60q is not a metric of a %s task", name, t.Name)
	if offered := t.Offered(); offered != nil {
		return fault + "; beyond its default ones it has: " + strings.Join(offered, ", ")
	}
	return fault + ", which has only its default ones"
}

// MaxSegmentValues bounds a report. An attribute's rarer values are gathered in one segment.
const MaxSegmentValues = 20
