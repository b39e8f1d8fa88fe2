package report

import (
	"strconv"
	"strings"
)

// Segment compares the units, or the predictions, that share some values of an attribute.
type Segment struct {
	Attribute string `json:"attribute"`
	// OfPredictions is set where the attribute is a request's. With a model, Units then counts those that have a
	// labelled prediction in it.
	OfPredictions bool `json:"of_predictions,omitempty"`
	Group
	Units       map[string]int `json:"units"`
	SampleRatio *Check         `json:"sample_ratio,omitempty"`
	Metrics     []Metric       `json:"metrics"`
	// Errors is as in a Report.
	Errors map[string]Errors `json:"errors,omitempty"`
}

// Group says which values of an attribute a segment has.
type Group struct {
	// Value is empty for those that lack the attribute, and for the Other group.
	Value string `json:"value"`
	// Other gathers the values that are too rare to list.
	Other bool `json:"other,omitempty"`
	// Range is set for a quartile of numbers, and Value then spells it out.
	Range *Range `json:"range,omitempty"`
}

// Label is a group's value as people read it.
func (g Group) Label() string {
	switch {
	case g.Other:
		return "(other)"
	case g.Value == "":
		return "(not set)"
	}
	return g.Value
}

// Range is some numbers. An end that is nil is open.
type Range struct {
	Above *float64 `json:"above,omitempty"`
	UpTo  *float64 `json:"up_to,omitempty"`
}

func (r Range) String() string {
	var ends []string
	if r.Above != nil {
		ends = append(ends, "over "+strconv.FormatFloat(*r.Above, 'f', -1, 64))
	}
	if r.UpTo != nil {
		ends = append(ends, "up to "+strconv.FormatFloat(*r.UpTo, 'f', -1, 64))
	}
	if ends == nil {
		return "any number"
	}
	return strings.Join(ends, ", ")
}

// Search stands for every attribute that was logged, among those that a report is broken down By.
const Search = "*"

// HarmedGroup is a segment in which a treatment is worse on the primary, or breaks a guardrail.
type HarmedGroup struct {
	Variant   string `json:"variant"`
	Metric    string `json:"metric"`
	Attribute string `json:"attribute"`
	// Value is the segment's Label.
	Value  string `json:"value"`
	Reason string `json:"reason"`
	// Rule is a condition of eligibility that leaves the group out. It is empty unless the group is of units.
	Rule string `json:"rule,omitempty"`
}

// Errors counts how one variant's labelled predictions went wrong. A label that was sampled counts once.
type Errors struct {
	Labelled int `json:"labelled"`
	// Counts has each of the task's kinds of error, in order.
	Counts []ErrorCount `json:"counts"`
	// Changes is nil unless the control answered some of the same requests.
	Changes *Changes `json:"changes,omitempty"`
}

// ErrorCount is how often a model made one Kind of error.
type ErrorCount struct {
	Kind  string `json:"kind"`
	Count int    `json:"count"`
}

// Changes counts the labelled Requests that both a treatment and the control answered. The treatment answered those
// that it Mended better, and those that it Broke worse.
type Changes struct {
	Requests int `json:"requests"`
	Mended   int `json:"mended"`
	Broke    int `json:"broke"`
}
