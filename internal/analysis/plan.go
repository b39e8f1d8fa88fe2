package analysis

import (
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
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
	// FirstDay is the date that days count from. It is zero for data with no dates.
	FirstDay time.Time
	// FindUnit, if set, returns a sentence that leads a reader to the unit with that ID.
	FindUnit func(id uint64) string
	// DecidingOnly leaves out all that the verdict does not read.
	DecidingOnly bool

	Primary      string
	Guardrails   []experiments.Guardrail
	Alpha        float64
	PlannedUnits int
	// Schedule is nil for data that is read once.
	Schedule *Schedule
	// isFinalLook is set when that one reading is the final look of the hybrid method.
	isFinalLook bool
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
	// A metric with a Span other than AllTime is a second view of the one with its Name.
	Span Span
}

// Span says which part of a unit's time a metric covers.
type Span uint8

const (
	// AllTime runs from the exposure on.
	AllTime Span = iota
	// ServedTime leaves out pauses, and the time that a unit lay outside the traffic.
	ServedTime
	// SurelyServedTime also ends at a stop, or at an edit of the rule. What follows may be the
	// very effect that is sought, such as a late renewal, so this view guards against harm only.
	SurelyServedTime
)

// Schedule places a report in the life of a running experiment.
type Schedule struct {
	// Days counts running days whose windows have closed.
	Days             float64
	MinDays, MaxDays int
	// DaysToFirstClose is how long until a window closes, while none has.
	DaysToFirstClose float64
	// Ended is set when no more units will arrive.
	Ended bool
	// FinalLook is set under the hybrid method.
	FinalLook *report.FinalLook
}

// ForFinalLook returns the plan of the final look of an experiment that p is for.
func (p Plan) ForFinalLook() Plan {
	p.Schedule, p.isFinalLook, p.DecidingOnly = nil, true, true
	return p
}

// finalLook is nil unless the method is hybrid.
func (p *Plan) finalLook() *report.FinalLook {
	if p.Schedule == nil {
		return nil
	}
	return p.Schedule.FinalLook
}

func (p *Plan) method() string {
	switch {
	case p.Schedule == nil:
		return report.SingleLook
	case p.finalLook() != nil:
		return string(experiments.Hybrid)
	}
	return string(experiments.Sequential)
}

func (p *Plan) dated() bool { return !p.FirstDay.IsZero() }

func (p *Plan) date(day int) string { return p.FirstDay.AddDate(0, 0, day).Format(time.DateOnly) }

func (p *Plan) alphaPerTreatment() float64 { return p.Alpha / float64(max(1, len(p.Variants)-1)) }

// decidingAlpha is what one treatment's deciding intervals may spend.
func (p *Plan) decidingAlpha() float64 {
	switch sequence, finalLook := metrics.HybridAlphas(p.alphaPerTreatment()); {
	case p.isFinalLook:
		return finalLook
	case p.finalLook() != nil:
		return sequence
	}
	return p.alphaPerTreatment()
}

func (p *Plan) role(name string) string {
	switch {
	case name == p.Primary:
		return report.Primary
	case slices.ContainsFunc(p.Guardrails, func(g experiments.Guardrail) bool { return g.Metric == name }):
		return report.Guardrail
	}
	return ""
}

func (p *Plan) wants(metric string) bool { return !p.DecidingOnly || p.role(metric) != "" }
