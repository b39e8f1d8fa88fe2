// Package report defines the comparison report and its JSON.
package report

import (
	"slices"
	"time"
)

// Format is the version of the report's JSON.
const Format = 1

// Report compares the variants of one phase of an experiment, or of a file.
type Report struct {
	Format      int       `json:"format"`
	Experiment  string    `json:"experiment"`
	Description string    `json:"description,omitempty"`
	Version     int       `json:"version"`
	Phase       int       `json:"phase"`
	AsOf        time.Time `json:"as_of"`
	// Date is the last day covered, in the experiment's time zone. A report is stored under it and its phase.
	Date    string  `json:"date,omitempty"`
	Control string  `json:"control"`
	Task    string  `json:"task,omitempty"`
	Alpha   float64 `json:"alpha"`
	// Asked has the model metrics that the definition or the command names.
	Asked []string `json:"asked,omitempty"`
	// Method is hybrid, sequential or, for a file, SingleLook.
	Method string `json:"method,omitempty"`
	// Sequential says that the intervals of Metrics are read as a sequence.
	Sequential bool `json:"sequential"`
	// Paired says that every variant was measured on the same rows.
	Paired bool `json:"paired,omitempty"`
	// Days counts the running days whose windows have closed.
	Days     float64   `json:"days"`
	Notes    []string  `json:"notes,omitempty"`
	Variants []Variant `json:"variants"`
	// Design is nil where units were randomised one by one.
	Design *Design `json:"design,omitempty"`
	// Periods is empty while the weights have not changed.
	Periods  []Period  `json:"periods,omitempty"`
	Thompson *Thompson `json:"thompson,omitempty"`
	// Disagreement is nil unless every variant's model has answered some requests.
	Disagreement *Disagreement `json:"disagreement,omitempty"`
	// Ownership is nil where every outcome named its own unit.
	Ownership *Ownership `json:"ownership,omitempty"`
	Health    []Check    `json:"health"`
	// Losses has the details of the lost_events check.
	Losses  []Loss   `json:"losses,omitempty"`
	Sources []Source `json:"sources,omitempty"`
	// Inputs is nil for a file, and in the reports of earlier releases.
	Inputs  *Inputs  `json:"inputs,omitempty"`
	Metrics []Metric `json:"metrics"`
	Verdict Verdict  `json:"verdict"`
	// OutOfDate says what has been done to the experiment since. It is set when the latest report is read, and never stored.
	OutOfDate string `json:"out_of_date,omitempty"`
	// FinalLook is set under the hybrid method.
	FinalLook *FinalLook `json:"final_look,omitempty"`
	Views     []View     `json:"views,omitempty"`
	Weeks     []Week     `json:"weeks,omitempty"`
	Ages      []Age      `json:"ages,omitempty"`
	// By has what the report was asked to be broken down by. Segments are then those, and not the declared ones.
	By       []string  `json:"by,omitempty"`
	Segments []Segment `json:"segments,omitempty"`
	// Errors is keyed by variant.
	Errors map[string]Errors `json:"errors,omitempty"`
	// Models is keyed by variant.
	Models map[string]*Model `json:"models,omitempty"`
	Drift  *Drift            `json:"drift,omitempty"`
	Daily  *Daily            `json:"daily,omitempty"`
	Watch  *Watch            `json:"watch,omitempty"`
	Tuning *Tuning           `json:"tuning,omitempty"`
}

// Variant counts what an arm holds. The control comes first.
type Variant struct {
	Key string `json:"key"`
	// Units counts a unit of a switchback once for each block that it was exposed in.
	Units int `json:"units"`
	// Clusters counts them, or a switchback's blocks. A metric's Units then count those too.
	Clusters int `json:"clusters,omitempty"`
	// Predictions leaves out the Pending ones, whose label window is still open.
	Predictions int `json:"predictions"`
	Labelled    int `json:"labelled"`
	Pending     int `json:"pending"`
	Censored    int `json:"censored"`
	// Late counts the Predictions whose only labels lie outside the label window.
	Late int `json:"late"`
	// States is set in a live report on a model. The counts above may overlap, and these do not.
	States *States `json:"states,omitempty"`
	// Linked counts the units with a second id.
	Linked int `json:"linked,omitempty"`
	// LeftOut counts the further units that entered it, but that a change of weights took from it.
	LeftOut int `json:"left_out,omitempty"`
	// Added and Dropped are dates within the phase.
	Added   string `json:"added,omitempty"`
	Dropped string `json:"dropped,omitempty"`
}

// Daily follows the primary metric through the phase's stored reports, ending with this one.
type Daily struct {
	Metric string `json:"metric"`
	Days   []Day  `json:"days"`
}

// Day is what the report of one date said, by treatment.
type Day struct {
	Date        string                `json:"date"`
	Comparisons map[string]Difference `json:"comparisons"`
}

// Metric returns the metric of that name, or nil.
func (r *Report) Metric(name string) *Metric {
	for i := range r.Metrics {
		if r.Metrics[i].Name == name {
			return &r.Metrics[i]
		}
	}
	return nil
}

// Check returns the health check of that name; its Status is empty if it did not run.
func (r *Report) Check(name string) Check {
	for _, c := range r.Health {
		if c.Check == name {
			return c
		}
	}
	return Check{}
}

// Treatments lists the keys of all variants but the control.
func (r *Report) Treatments() []string {
	keys := make([]string, 0, len(r.Variants))
	for _, v := range r.Variants[1:] {
		keys = append(keys, v.Key)
	}
	return keys
}

// allMetrics lists those of every table in the report.
func (r *Report) allMetrics() []Metric {
	metrics := slices.Clone(r.Metrics)
	views := r.Views
	if look := r.FinalLook; look != nil {
		metrics = append(metrics, look.Metrics...)
		views = slices.Concat(views, look.Views)
	}
	for _, view := range views {
		metrics = append(metrics, view.Metrics...)
	}
	for _, segment := range r.Segments {
		metrics = append(metrics, segment.Metrics...)
	}
	for _, week := range r.Weeks {
		metrics = append(metrics, week.Metric)
	}
	for _, age := range r.Ages {
		metrics = append(metrics, age.Metric)
	}
	return metrics
}

func (r *Report) allComparisons() (all []*Comparison) {
	for _, m := range r.allMetrics() {
		for _, c := range m.Comparisons {
			if c != nil {
				all = append(all, c)
			}
		}
	}
	return all
}

// Units counts the units in all arms.
func (r *Report) Units() (units int) {
	for _, v := range r.Variants {
		if r.Traits().SharesUnits {
			return v.Units
		}
		units += v.Units
	}
	return units
}
