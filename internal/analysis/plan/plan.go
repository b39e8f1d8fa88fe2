// Package plan says what a report measures and how it decides, and what it is given of each unit.
// For a live experiment it also knows when a phase ran, whom it served, and when its final look comes.
package plan

import (
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/bayes"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Plan says what to measure and how to decide.
type Plan struct {
	Design Design
	// By names the attribute that gives a live cluster or region. Blocks is nil outside a switchback.
	By     string
	Blocks *Blocks
	// Variants lists the arms, control first.
	Variants []Variant
	// WeightsAssumed is set when nobody stated the split, so a mismatch can only warn.
	WeightsAssumed bool
	// SplitUnknown is set where a file's units have weights of their own, so that no one split can be expected.
	SplitUnknown bool
	Allocation   Allocation

	// Task is the zero value without a model.
	Task         known.Task
	ModelMetrics []known.Choice
	// Asked names those of them that someone has asked for.
	Asked []string
	// MaxFPR is the false positive rate at which a threshold is advised.
	MaxFPR float64
	// EmptyRankingsCount scores a request with nothing relevant as 0 instead of leaving it out.
	EmptyRankingsCount bool
	// DefaultLabel is nil unless a prediction with no label takes one.
	DefaultLabel *float64
	// HasAmounts and Judged say that requests have an Amount and a Judgement.
	HasAmounts, Judged bool
	// Costs is nil unless errors have them.
	Costs *experiments.Costs
	// Classes are those that outputs have Scores for.
	Classes []string

	Metrics []Metric
	// Segments are attributes of units, and RequestSegments of predictions.
	Segments, RequestSegments []string
	Breakdown                 Breakdown
	// Directions has those that a file's flags state, by the metric's name.
	Directions map[string]experiments.Direction
	// FirstDay is the date that days count from. It is zero for data with no dates.
	FirstDay time.Time
	// FindUnit, if set, returns a sentence that leads a reader to the unit with that ID.
	FindUnit func(id uint64) string
	// DecidingOnly leaves out all that the verdict does not read.
	DecidingOnly bool

	Method     Method
	Primary    string
	Guardrails []experiments.Guardrail
	// MustSettle is set for a primary that neither ships nor rolls back before min_days.
	MustSettle bool
	Alpha      float64
	// MaxTreatments, if it is more than there are, is what Alpha is divided by.
	MaxTreatments int
	PlannedUnits  int
	// LastEdit is that of a live Phase, or 0.
	LastEdit int64
	// Schedule is for a Method that is read daily.
	Schedule Schedule

	// Priors has those that were fitted to past experiments. Any other metric's follows from PriorLift.
	Priors    map[MetricID]bayes.Prior
	PriorLift float64
}

// MetricID tells which metrics of different experiments are the same. Kind is as a report has it.
type MetricID struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
}

// Method says how often the data are read, and so which interval decides.
type Method uint8

// The methods.
const (
	// SingleLook reads a file once.
	SingleLook Method = iota
	// Sequential spends all of alpha on an interval that may be read at any time.
	Sequential
	// Hybrid spends a part of alpha so, and keeps the rest for its FinalLook.
	Hybrid
	// FinalLook is the one reading of a Hybrid experiment as of its last day.
	FinalLook
)

// IsDaily reports whether the data may be read at any time.
func (m Method) IsDaily() bool { return m == Sequential || m == Hybrid }

// Variant is one arm.
type Variant struct {
	Key     string
	Weight  float64
	Offline map[string]float64
	// Added and Dropped are dates, or empty. DaysBefore counts the days that the phase had run when it was added.
	Added, Dropped string
	DaysBefore     float64
	// ThinDays is as in its Schedule.
	ThinDays float64
	// NoLook says why it has no part in the final look, or is empty.
	NoLook string
}

// Metric is a business metric. Unless it is a Ratio, or OverEvents, it is a mean over units.
type Metric struct {
	Name string
	Kind experiments.Kind
	// Better is empty unless it is stated. Ambiguous is set where it cannot be assumed either.
	Better    experiments.Direction
	Ambiguous bool
	// Covariates are those of a Unit that its Adjustment reads.
	Adjustment Adjustment
	Covariates Places
	// OverEvents is set for a mean of single values. That of a file is per unit.
	OverEvents bool
	// Rated is set for such a mean whose Rows are all requests, with or without a label. Judged says that they have Judgements.
	Rated, Judged bool
	// Given names the first step of a funnel, or is empty.
	Given string
	// Triggered is set where a unit counts only from the first request that the models disagreed on. PerRequest is
	// set for a sum, count or conversion that is over such requests, or over the others, and so is a Ratio.
	Triggered, PerRequest bool
	// Cap and Quantile are 0 where they do not apply.
	Cap, Quantile float64
	// A metric with a Span other than AllTime is a second view of the one with its Name.
	Span Span
	// So is one with a Cut other than Whole. LaterOutcomes and ByAge take the outcomes of some Ages, counted from the
	// exposure, and only the units that have reached LeastAge.
	Cut      Cut
	Ages     TimeRange
	LeastAge int64
	// GrowsWithRun is set for a live total with no window.
	GrowsWithRun bool
	// PerBlock is set for a sum or count that is a mean over blocks of time, and not over units.
	PerBlock bool
	// ClosedBlocks counts the blocks whose windows have closed for this metric.
	ClosedBlocks int
	// ToFullYear turns the units that a live sum or count has into those of a year at full traffic. It is 0 for any other metric.
	ToFullYear float64
}

// DirectionTraits says which way the metric is better, and how sure that is.
func (m Metric) DirectionTraits() known.Traits {
	switch {
	case m.Better == experiments.Lower:
		return known.Lower
	case m.Ambiguous:
		return known.Neutral
	case m.Better == "":
		return known.Assumed
	}
	return known.Higher
}

// HasDenominator reports whether the metric is taken over something that its units bring, and not over the units.
func (m Metric) HasDenominator() bool { return m.OverEvents || m.Kind == experiments.Ratio }

// HasRows reports whether a unit gives the metric its single values.
func (m Metric) HasRows() bool { return m.OverEvents || m.Kind == experiments.Quantile }

// Span says which part of a unit's time a metric covers.
type Span uint8

const (
	// AllTime runs from the exposure on.
	AllTime Span = iota
	// ServedTime leaves out pauses, and the time that a unit lay outside the traffic.
	ServedTime
	// SurelyServedTime also ends at a stop, an edit of the rule or the growth of a holdout. What follows may be the
	// very effect that is sought, such as a late renewal, so this view guards against harm only.
	SurelyServedTime
)

// Meets returns the needs of metrics that the plan meets.
func (p *Plan) Meets() known.Traits {
	return known.NeedsAmount.If(p.HasAmounts) | known.NeedsCosts.If(p.Costs != nil) | known.NeedsScores.If(p.Classes != nil)
}

// IsLive reports whether the units come from events, and not from a file.
func (p *Plan) IsLive() bool { return p.Method != SingleLook }

// MetricPlace finds a business metric over all time, with some cut, among Metrics. It returns -1 if there is none.
func (p *Plan) MetricPlace(name string, cut Cut) int {
	return slices.IndexFunc(p.Metrics, func(m Metric) bool { return m.Name == name && m.Cut == cut })
}

// Dated reports whether units and requests know their day.
func (p *Plan) Dated() bool { return !p.FirstDay.IsZero() }

// Date writes a day that counts from FirstDay.
func (p *Plan) Date(day int) string { return p.FirstDay.AddDate(0, 0, day).Format(time.DateOnly) }

// AlphaShares counts the treatments that Alpha is divided among.
func (p *Plan) AlphaShares() int { return max(1, len(p.Variants)-1, p.MaxTreatments) }

// AlphaPerTreatment is one of those shares.
func (p *Plan) AlphaPerTreatment() float64 { return p.Alpha / float64(p.AlphaShares()) }

// Cohorts counts the sets of units that are measured: one for each variant, and any further ones of the control.
func (p *Plan) Cohorts() int { return max(len(p.Variants), len(p.Allocation.Cohorts)) }

// DistinctArms says how many of the arms, from the first, hold different units.
func (p *Plan) DistinctArms() int {
	if p.Design.Traits().SharesUnits {
		return 1
	}
	return len(p.Variants)
}

// DecidingAlpha is what one treatment's deciding intervals may spend.
func (p *Plan) DecidingAlpha() float64 {
	switch sequence, finalLook := inference.HybridAlphas(p.AlphaPerTreatment()); p.Method {
	case FinalLook:
		return finalLook
	case Hybrid:
		return sequence
	}
	return p.AlphaPerTreatment()
}

// Role is report.Primary, report.Guardrail or empty.
func (p *Plan) Role(metric string) string {
	switch {
	case metric == p.Primary:
		return report.Primary
	case slices.ContainsFunc(p.Guardrails, func(g experiments.Guardrail) bool { return g.Metric == metric }):
		return report.Guardrail
	}
	return ""
}

// Wants reports whether the report is to have a metric.
func (p *Plan) Wants(metric string) bool { return !p.DecidingOnly || p.Role(metric) != "" }

// MayDecide lists the metrics that can be a primary or a guardrail.
func (p *Plan) MayDecide() (names []string) {
	for _, m := range p.ModelMetrics {
		if !m.Traits.Has(known.Descriptive) {
			names = append(names, m.String())
		}
	}
	for _, m := range p.Metrics {
		names = append(names, m.Name)
	}
	return names
}
