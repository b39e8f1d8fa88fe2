package report

import "slices"

// WatchMethod is the Method of a report on a watch.
const WatchMethod = "watch"

// Watch sets the last closed week of one variant against its baseline. It has all that the next report carries on.
type Watch struct {
	Share   float64         `json:"share"`
	Metrics []WatchedMetric `json:"metrics"`
	// Answers is nil unless the model gives scores or classes.
	Answers *AnswerDrift `json:"answers,omitempty"`
}

// Metric returns nil where w is, or lacks it.
func (w *Watch) Metric(name string) *WatchedMetric {
	if w == nil {
		return nil
	}
	if at := slices.IndexFunc(w.Metrics, func(m WatchedMetric) bool { return m.Name == name }); at >= 0 {
		return &w.Metrics[at]
	}
	return nil
}

// WatchedMetric is one that can degrade.
type WatchedMetric struct {
	Name   string `json:"name"`
	Role   string `json:"role"`
	Better string `json:"better"`
	// Meaning changes when the metric's definition does, and it then gets a new baseline.
	Meaning string `json:"meaning"`
	// State is Steady, Degraded or Continue.
	State Decision `json:"state"`
	// Baseline is nil until there is one, and the fields after Week are then undefined.
	Baseline *Level `json:"baseline,omitempty"`
	Week     Level  `json:"week"`
	// Diff is the Week less the Baseline. Margin is the harm that is allowed, in the metric's own terms.
	Diff   Number   `json:"diff"`
	CI     Interval `json:"ci"`
	Margin Number   `json:"margin"`
	// Days has the Week of each earlier report that is still kept, and ends with this one's.
	Days []WatchedDay `json:"days,omitempty"`
}

// Harm is how much worse the week is than the baseline. It is negative for a gain.
func (m *WatchedMetric) Harm() float64 {
	if m.Better == "lower" {
		return float64(m.Diff)
	}
	return -float64(m.Diff)
}

// SeemsBeyondMargin goes by the values alone.
func (m *WatchedMetric) SeemsBeyondMargin() bool { return m.Harm() > float64(m.Margin) }

// Dates are the first and last of some days. They are empty while none has closed.
type Dates struct {
	From    string `json:"from,omitempty"`
	Through string `json:"through,omitempty"`
}

// Level is a metric over some days.
type Level struct {
	Dates
	Value Number   `json:"value"`
	CI    Interval `json:"ci"`
	Units int      `json:"units"`
	Rows  int      `json:"rows"`
	// Events counts the rarer kind of row.
	Events int `json:"events"`
	// Prevalence is the share of positive labels. It is set for a metric that is reweighted to the baseline's.
	Prevalence *float64 `json:"prevalence,omitempty"`
	// Undecided says why it cannot be judged, in words that follow the metric's name.
	Undecided string `json:"undecided,omitempty"`
	// Provisional marks a baseline that stands in until the watch has a whole week.
	Provisional bool `json:"provisional,omitempty"`
}

// WatchedDay is a metric over the week that ended on a date.
type WatchedDay struct {
	Through string   `json:"through"`
	Value   Number   `json:"value"`
	CI      Interval `json:"ci"`
}

// AnswerDrift sets the answers of the last days against those of a baseline.
type AnswerDrift struct {
	// Edges are where each bin of scores but the first begins. Classes name the bins of a classifier, whose last has
	// all others.
	Edges   []float64 `json:"edges,omitempty"`
	Classes []string  `json:"classes,omitempty"`
	// Baseline is nil until there is one.
	Baseline *AnswerCounts `json:"baseline,omitempty"`
	Week     AnswerCounts  `json:"week"`
	Divergence
}

// AnswerCounts has the answers of some days, by bin.
type AnswerCounts struct {
	Dates
	Counts []int `json:"counts,omitempty"`
	// Provisional is as in a Level.
	Provisional bool `json:"provisional,omitempty"`
}

// Sign is something that a watch announces, although it decides nothing.
type Sign string

// The signs.
const (
	Drifting    Sign = "drift"
	NoExposures Sign = "no_exposures"
	// Unjudged is of a metric that has a baseline, and a week that cannot be set against it.
	Unjudged Sign = "unjudged"
	// NewBaseline is of one that has lost its baseline, and taken the present week.
	NewBaseline Sign = "new_baseline"
)
