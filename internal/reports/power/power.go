// Package power works out how many units and days a comparison needs, or what it can detect.
package power

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

// defaultLooks stands in for the number of days while that is unknown.
const defaultLooks = 28

// Baseline describes a metric in the control.
type Baseline struct {
	Name     string
	Value    float64
	Variance func(effect float64) float64
	// Bounded is set for a metric that lies between 0 and 1.
	Bounded       bool
	LowerIsBetter bool
	// UnitsPerDay counts all arms, and is 0 if unknown.
	UnitsPerDay float64
	// A guardrail must rule out a harm of its Margin, or of its RelativeMargin times the Value. Any other metric has 0.
	Margin, RelativeMargin float64
	// Clusters is nil unless those are what is counted as units.
	Clusters *Clusters
	Savings  []Saving
	// IsTriggered is set where all this is of the units that trigger.
	IsTriggered bool
	// Note, unless it is empty, is a sentence for whoever reads the plan.
	Note string

	// ofActiveUnits is set for a total that was measured only on the units that have some of it.
	ofActiveUnits bool
}

// SetTraffic gives the units of a day. Where only active units were seen, any further ones have nothing.
func (b *Baseline) SetTraffic(unitsPerDay float64) {
	if share := b.UnitsPerDay / unitsPerDay; b.ofActiveUnits && share < 1 {
		b.Value *= share
		variance := share * b.Variance(0)
		if !b.saving(Trigger).InUse && !b.saving(Adjustment).InUse { // which have cut the mean's part with the rest
			variance -= b.Value * b.Value
		}
		b.Variance = constant(variance)
	}
	b.UnitsPerDay = unitsPerDay
}

// Clusters describes those of a plan.
type Clusters struct {
	// SizeCV is the standard deviation of their sizes over the mean.
	SizeCV float64
	// Largest is the key of the largest in an experiment's own data, and LargestShare its share of all units.
	Largest      string
	LargestShare float64
}

// Setting is what the comparisons of an experiment share.
type Setting struct {
	// Weights has the control's first.
	Weights      []float64
	Alpha, Power float64
	// AlphaShares, if it is more than the treatments, is what Alpha is divided by.
	AlphaShares int
	// PlannedUnits is 0 to tune the sequential interval to the answer.
	PlannedUnits int
}

// Question fixes the effect or the size, or both. What is left out is worked out.
type Question struct{ Effect, Lift, Units, Days float64 }

// Answer is the plan for one metric.
type Answer struct {
	Metric    string  `json:"metric"`
	Baseline  float64 `json:"baseline"`
	Guardrail bool    `json:"guardrail"`
	// OfClusters is set where the plans' Units count those.
	OfClusters bool     `json:"of_clusters,omitempty"`
	Fixed      Plan     `json:"fixed_horizon"`
	Hybrid     Plan     `json:"hybrid"`
	Sequential Plan     `json:"sequential"`
	Sooner     []Sooner `json:"sooner,omitempty"`
	// Warning is empty unless a dominant cluster would withhold the metric, or is likely to.
	Warning string `json:"warning,omitempty"`
}

// Plan is a size, an effect, and the chance of finding that effect at that size.
// For a guardrail, it is the chance of ruling out that harm when there is none.
type Plan struct {
	// Units counts all arms.
	Units  report.Number `json:"units"`
	Days   report.Number `json:"days"`
	Effect report.Number `json:"effect"`
	Lift   report.Number `json:"lift"`
	Power  report.Number `json:"power"`
}

// Solve answers the question for one metric.
func Solve(b Baseline, s Setting, q Question) (Answer, error) {
	effect, units := q.Effect+q.Lift*math.Abs(b.Value), q.Units+q.Days*b.UnitsPerDay
	b.Margin += b.RelativeMargin * math.Abs(b.Value)
	if b.Margin > 0 {
		// Ruling out a harm when there is none takes what finding an effect of that size does, with both arms alike.
		alike := b.Variance(0)
		effect, b.Variance, b.Bounded = b.Margin, func(float64) float64 { return alike }, false
	}
	switch {
	case !(s.Alpha > 0 && s.Alpha < 1):
		return Answer{}, errors.New("--alpha must be over 0 and under 1")
	case !(s.Power > s.Alpha && s.Power < 1):
		return Answer{}, errors.New("--power must be over alpha and under 1, such as 0.8")
	case q.Lift != 0 && b.Value == 0:
		return Answer{}, errors.New("--lift is a share of the baseline, which is 0; give --effect")
	case b.Clusters != nil && q.Days > 0 && b.UnitsPerDay == 0:
		return Answer{}, errors.New("more days bring no more clusters; give --clusters")
	case q.Days > 0 && b.UnitsPerDay == 0:
		return Answer{}, errors.New("--days needs --units-per-day")
	case effect == 0 && units == 0:
		return Answer{}, errors.New("give the effect to find (--effect or --lift), or the size (--units or --days)")
	case !(b.Variance(0) > 0):
		return Answer{}, fmt.Errorf("%s does not vary between units, so there is nothing to plan from", b.Name)
	case b.Bounded && (b.Value+effect <= 0 || b.Value+effect >= 1):
		return Answer{}, fmt.Errorf("the effect takes %s from %g to %g, which is outside 0 to 1", b.Name, b.Value, b.Value+effect)
	}
	// The smallest treatment sets the size, and alpha is divided among the treatments.
	pair := s.Weights[0] + slices.Min(s.Weights[1:])
	design := metrics.Design{
		Variance: b.Variance, ControlShare: s.Weights[0] / pair, Alpha: s.Alpha / float64(max(len(s.Weights)-1, s.AlphaShares)), PlannedUnits: s.PlannedUnits,
	}
	p := problem{b, effect, units, s.Power, pair / floats.Sum(s.Weights), design.Alpha, min(design.ControlShare, 1-design.ControlShare)}
	least := math.Ceil(float64(plan.LeastClusters)/p.pairShare/p.smallerShare - 1e-9)
	if b.Clusters != nil && units > 0 && units < least {
		return Answer{}, fmt.Errorf("%g clusters decide nothing: each arm needs %d, which takes %g with these weights",
			units, plan.LeastClusters, least)
	}
	answer := Answer{Metric: b.Name, Baseline: b.Value, Guardrail: b.Margin > 0, OfClusters: b.Clusters != nil, Fixed: p.plan(design)}
	answer.Hybrid = p.daily(design, func(d metrics.Design) method { return metrics.Hybrid(d) })
	answer.Sequential = p.daily(design, func(d metrics.Design) method { return d })
	answer.Sooner = b.sooner(answer.Hybrid)
	if b.Clusters != nil {
		answer.Warning = b.Clusters.dominanceWarning(float64(answer.Hybrid.Units))
	}
	return answer, nil
}

// method is a way of reading a comparison.
type method interface {
	Power(effect, units float64) float64
	Units(effect, power float64) float64
	Detectable(units, power, furthest float64) float64
}

// daily plans for one look a day, once a first plan has told how many days there are.
func (p problem) daily(design metrics.Design, read func(metrics.Design) method) Plan {
	if design.Looks = defaultLooks; p.Clusters != nil && p.UnitsPerDay == 0 { // all are there from the first day
		design.Looks = 1
	}
	plan := p.plan(read(design))
	if plan.Days.Defined() {
		design.Looks = int(min(float64(plan.Days), 100))
		plan = p.plan(read(design))
	}
	return plan
}

type problem struct {
	Baseline
	effect, units, power float64
	// pairShare is the share of all units that the control and the treatment get.
	pairShare, alpha float64
	// smallerShare is the smaller one's of those.
	smallerShare float64
}

func (p problem) plan(design method) Plan {
	if p.Clusters != nil {
		design = ofClusters{design, p.alpha, p.smallerShare, p.Clusters.SizeCV}
	}
	switch {
	case p.units == 0:
		p.units = math.Ceil(design.Units(p.effect, p.power) / p.pairShare)
	case p.effect == 0:
		p.effect = design.Detectable(p.units*p.pairShare, p.power, p.furthest())
	default:
		p.power = design.Power(p.effect, p.units*p.pairShare)
	}
	return Plan{
		Units: report.Number(math.Round(p.units)), Days: report.Number(math.Ceil(p.units/p.UnitsPerDay - 1e-9)),
		Effect: report.Number(p.effect), Lift: report.Number(p.effect / math.Abs(p.Value)), Power: report.Number(p.power),
	}
}

// furthest is the largest improvement worth looking at.
func (b Baseline) furthest() float64 {
	const edge = 1 - 1e-6
	switch {
	case b.Bounded && b.LowerIsBetter:
		return -b.Value * edge
	case b.Bounded:
		return (1 - b.Value) * edge
	case b.LowerIsBetter:
		return -100 * math.Sqrt(b.Variance(0))
	}
	return 100 * math.Sqrt(b.Variance(0))
}
