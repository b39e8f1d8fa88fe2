// Package report defines the comparison report and writes it for people and programs.
package report

import (
	"encoding/json"
	"fmt"
	"math"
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
	// Date is the last day covered, in the experiment's time zone. A report is stored under it.
	Date    string  `json:"date,omitempty"`
	Control string  `json:"control"`
	Task    string  `json:"task,omitempty"`
	Alpha   float64 `json:"alpha"`
	// Sequential says that the verdict reads the sequential intervals, not the fixed-horizon ones.
	Sequential bool `json:"sequential"`
	// Paired says that every variant was measured on the same rows.
	Paired bool `json:"paired,omitempty"`
	// Days counts the running days whose windows have closed.
	Days     float64   `json:"days"`
	Notes    []string  `json:"notes,omitempty"`
	Variants []Variant `json:"variants"`
	Health   []Check   `json:"health"`
	Metrics  []Metric  `json:"metrics"`
	Verdict  Verdict   `json:"verdict"`
	Segments []Segment `json:"segments,omitempty"`
	// Models is keyed by variant.
	Models map[string]*Model `json:"models,omitempty"`
	Drift  *Drift            `json:"drift,omitempty"`
	Daily  *Daily            `json:"daily,omitempty"`
	Tuning *Tuning           `json:"tuning,omitempty"`
}

// Variant counts what an arm holds. The control comes first.
type Variant struct {
	Key   string `json:"key"`
	Units int    `json:"units"`
	// Predictions leaves out the Pending ones, whose label window is still open.
	Predictions int `json:"predictions"`
	Labelled    int `json:"labelled"`
	Pending     int `json:"pending"`
	Censored    int `json:"censored"`
}

// Status is the result of a health check.
type Status string

// The statuses.
const (
	OK   Status = "ok"
	Warn Status = "warn"
	Fail Status = "fail"
)

// Check is one test of whether the numbers can be trusted.
type Check struct {
	Check   string   `json:"check"`
	Status  Status   `json:"status"`
	P       *float64 `json:"p,omitempty"`
	Count   int      `json:"count,omitempty"`
	Message string   `json:"message"`
}

// Counted is a check that warns on any fault, and fails when faults pass 1% of a whole that is given.
func Counted(name string, faults, whole int, fine, amiss string) Check {
	c := Check{Check: name, Status: OK, Count: faults, Message: fine}
	if faults > 0 {
		c.Status, c.Message = Warn, amiss
	}
	if whole > 0 && faults*100 > whole {
		c.Status = Fail
	}
	return c
}

// The roles that a metric can have in the verdict.
const (
	Primary   = "primary"
	Guardrail = "guardrail"
)

// Metric holds one metric's values by variant, and its comparisons by treatment.
type Metric struct {
	Name   string `json:"name"`
	Better string `json:"better"`
	// Kind is "model", or the kind of a business metric.
	Kind string `json:"kind"`
	Role string `json:"role,omitempty"`
	// Neutral marks a metric with no better direction of its own.
	Neutral     bool                   `json:"neutral,omitempty"`
	Cap         *float64               `json:"cap,omitempty"`
	Values      map[string]Value       `json:"values"`
	Comparisons map[string]*Comparison `json:"comparisons"`
}

// ModelKind is the Kind of every model metric.
const ModelKind = "model"

// Value is a metric in one arm.
type Value struct {
	Value   Number   `json:"value"`
	SE      Number   `json:"se"`
	Units   int      `json:"units"`
	Offline *float64 `json:"offline,omitempty"`
	Note    string   `json:"note,omitempty"`
}

// Difference is a treatment minus the control, with its fixed-horizon interval.
type Difference struct {
	Diff       Number      `json:"diff"`
	SE         Number      `json:"se"`
	CI         Interval    `json:"ci"`
	P          Number      `json:"p"`
	Lift       Number      `json:"lift"`
	LiftCI     Interval    `json:"lift_ci"`
	Sequential *Sequential `json:"sequential"`
	Note       string      `json:"note,omitempty"`
}

// Sequential is an interval and p-value that may be read every day.
type Sequential struct {
	CI Interval `json:"ci"`
	P  Number   `json:"p"`
}

// Comparison is the difference that counts, and other views of it.
type Comparison struct {
	Difference
	PAdjusted *float64 `json:"p_adjusted,omitempty"`
	// Signal is "better" or "worse" when the interval that the verdict would read lies to one side of zero.
	Signal string `json:"signal,omitempty"`
	// Paired is measured on the requests that both models scored.
	Paired *Difference `json:"paired,omitempty"`
	// Uncapped is the difference without the cap, and Unadjusted without CUPED.
	Uncapped   *Difference `json:"uncapped,omitempty"`
	Unadjusted *Difference `json:"unadjusted,omitempty"`
}

// The signals.
const (
	Better = "better"
	Worse  = "worse"
)

// Decision is what a report recommends.
type Decision string

// The decisions.
const (
	Invalid      Decision = "invalid"
	None         Decision = "none"
	Rollback     Decision = "rollback"
	Ship         Decision = "ship"
	Inconclusive Decision = "inconclusive"
	Continue     Decision = "continue"
)

// Verdict is the recommendation and its reason.
type Verdict struct {
	Decision Decision `json:"decision"`
	Variant  string   `json:"variant,omitempty"`
	Reason   string   `json:"reason"`
	// Broken lists, by treatment, the guardrails that are worse by more than their margin.
	Broken map[string][]string `json:"broken,omitempty"`
}

// Segment compares the units that share one value of an attribute.
type Segment struct {
	Attribute string `json:"attribute"`
	// Value is empty for units without the attribute, and for the Other segment.
	Value string `json:"value"`
	// Other gathers the values that are too rare to list.
	Other       bool           `json:"other,omitempty"`
	Units       map[string]int `json:"units"`
	SampleRatio *Check         `json:"sample_ratio,omitempty"`
	Metrics     []Metric       `json:"metrics"`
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

// Number is NaN, and null in JSON, where a value is undefined.
type Number float64

// Defined reports whether n is a finite number.
func (n Number) Defined() bool { return !math.IsNaN(float64(n)) && !math.IsInf(float64(n), 0) }

// MarshalJSON implements json.Marshaler.
func (n Number) MarshalJSON() ([]byte, error) {
	if !n.Defined() {
		return []byte("null"), nil
	}
	return json.Marshal(float64(n))
}

// UnmarshalJSON implements json.Unmarshaler.
func (n *Number) UnmarshalJSON(data []byte) error {
	*n = Number(math.NaN()) // null leaves it so
	return json.Unmarshal(data, (*float64)(n))
}

// Interval is a pair of numbers, or null in JSON.
type Interval [2]float64

// Defined reports whether both ends are finite.
func (i Interval) Defined() bool { return Number(i[0]).Defined() && Number(i[1]).Defined() }

// MarshalJSON implements json.Marshaler.
func (i Interval) MarshalJSON() ([]byte, error) {
	if !i.Defined() {
		return []byte("null"), nil
	}
	return json.Marshal([2]float64(i))
}

// UnmarshalJSON implements json.Unmarshaler.
func (i *Interval) UnmarshalJSON(data []byte) error {
	*i = Interval{math.NaN(), math.NaN()}
	return json.Unmarshal(data, (*[2]float64)(i))
}

// Parse reads a stored report.
func Parse(document []byte) (*Report, error) {
	var r Report
	if err := json.Unmarshal(document, &r); err != nil {
		return nil, fmt.Errorf("read report: %w", err)
	}
	if r.Format > Format {
		return nil, fmt.Errorf("the report has format %d, and this release reads up to %d", r.Format, Format)
	}
	return &r, nil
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

// Interval returns the interval of d that suits how this report is read.
func (r *Report) Interval(d Difference) Interval {
	if r.Sequential && d.Sequential != nil {
		return d.Sequential.CI
	}
	return d.CI
}

// Label is a segment's value as people read it.
func (s Segment) Label() string {
	switch {
	case s.Other:
		return "(other)"
	case s.Value == "":
		return "(not set)"
	}
	return s.Value
}

// Units counts the units in all arms.
func (r *Report) Units() (units int) {
	for _, v := range r.Variants {
		if units += v.Units; r.Paired {
			break
		}
	}
	return units
}
