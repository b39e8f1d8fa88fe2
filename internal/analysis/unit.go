// Package analysis reduces a stream of units to a report. Live events and files
// both become that stream, so each metric, check and verdict is written once.
package analysis

import (
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
)

// Plan says what to measure and how to decide.
type Plan struct {
	// Variants lists the arms, control first.
	Variants []Variant
	// WeightsAssumed is set when nobody stated the split, so a mismatch can only warn.
	WeightsAssumed bool
	// Paired is set when every unit is added once to each arm, with the same rows in the same order.
	Paired bool
	// Task is empty without a model.
	Task experiments.Task
	K    []int
	// MaxFPR is the false positive rate at which a threshold is advised.
	MaxFPR   float64
	Metrics  []Metric
	Segments []string
	// EmptyRankingsCount scores a request with nothing relevant as 0 instead of leaving it out.
	EmptyRankingsCount bool
	// LowerIsBetter turns model metrics around, by name.
	LowerIsBetter []string

	Primary      string
	Guardrails   []experiments.Guardrail
	Alpha        float64
	PlannedUnits int
	// Schedule is nil for data that is read once.
	Schedule *Schedule
}

// Variant is one arm.
type Variant struct {
	Key     string
	Weight  float64
	Offline map[string]float64
}

// Metric is a business metric. Any kind but Ratio and Quantile is a mean over units.
type Metric struct {
	Name   string
	Kind   experiments.Kind
	Better experiments.Direction
	CUPED  bool
	// Cap and Quantile are 0 where they do not apply.
	Cap, Quantile float64
}

// Schedule places a report in the life of a running experiment.
type Schedule struct {
	// Days counts running days whose windows have closed.
	Days             float64
	MinDays, MaxDays int
	// FirstDay is the date that Request.Day counts from.
	FirstDay time.Time
	// DaysToFirstClose is how long until a window closes, while none has.
	DaysToFirstClose float64
	// Ended is set when no more units will arrive.
	Ended bool
}

// Unit is all that counts of one unit. Analyzer.Add keeps no reference to it.
type Unit struct {
	Arm int
	// Segments and Values follow Plan.Segments and Plan.Metrics.
	Segments []string
	Values   []Value
	Requests []Request
}

// Value is a unit's part in one business metric.
type Value struct {
	// Counts is false while the unit's window is open, or when its value is unknown.
	Counts bool
	// Y is the value or the numerator. X is the covariate or the denominator.
	Y, X float64
	// Rows holds the single values behind a quantile.
	Rows []float64
}

// State says whether a request has its label.
type State uint8

// The states.
const (
	Unlabelled State = iota
	Labelled
	Pending
)

// Request is what models answered to one request, and the truth.
type Request struct {
	// Outputs holds at most one answer a variant. The first was served if Served is set.
	Outputs  []Output
	Served   bool
	Censored bool
	State    State
	Truth    Truth
	// Day counts from the first day of the phase.
	Day int
}

// Output is one model's answer. Which fields are set depends on the task.
type Output struct {
	Variant  int
	Score    float64
	Positive bool
	Class    string
	Items    []uint64
	Distance float64
}

// Truth is a label. Which fields are set depends on the task.
type Truth struct {
	Value float64
	Class string
	Gains []Gain
}

// Gain is how relevant one item was.
type Gain struct {
	Item  uint64
	Value float64
}
