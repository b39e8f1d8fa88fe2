package report

import (
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// Bayes reads a lift in the light of a prior. The verdict does not read it.
type Bayes struct {
	// ChanceToBeat is that of the treatment's being the better one.
	ChanceToBeat float64 `json:"chance_to_beat"`
	// ExpectedLoss is what choosing the treatment costs on average, as a share of the control's value, with gains counted as 0.
	ExpectedLoss float64 `json:"expected_loss"`
	// Lift is shrunk towards 0, and keeps the sign of the measured one. LiftCI holds 95%.
	Lift   float64  `json:"lift"`
	LiftCI Interval `json:"lift_ci"`
	Prior  Prior    `json:"prior"`
}

// Prior was fitted to so many past Experiments, or else is built around a declared Scale, the size of a usual lift.
type Prior struct {
	Experiments int     `json:"experiments,omitempty"`
	Scale       float64 `json:"scale,omitempty"`
}

// Yearly is what a sum or count would gain in a year that is like the phase, if all eligible units got the treatment.
type Yearly struct {
	Value float64 `json:"value"`
	// CI is the comparison's own, scaled.
	CI Interval `json:"ci"`
}

// Guard is a guardrail as one treatment stands on it.
type Guard struct {
	// Margin is the harm that is allowed, in the metric's own terms. RelativeMargin is set if it was given as a share of the control.
	Margin         Number   `json:"margin"`
	RelativeMargin *float64 `json:"relative_margin,omitempty"`
	// State is empty in a report that is invalid.
	State GuardState `json:"state,omitempty"`
}

// GuardState says whether a harm beyond the margin is ruled out, still possible, or shown.
type GuardState string

// The states.
const (
	Holds  GuardState = "holds"
	Open   GuardState = "open"
	Broken GuardState = "broken"
)

// LiftSE recovers the standard error of a lift from its interval. It is NaN where there is none.
func (r *Report) LiftSE(d Difference) float64 {
	return (d.LiftCI[1] - d.LiftCI[0]) / (-2 * distuv.UnitNormal.Quantile(r.Alpha/2))
}

// HealthStatus is the worst of the checks'.
func (r *Report) HealthStatus() Status {
	worst := OK
	for _, c := range r.Health {
		if c.Status != OK && worst != Fail {
			worst = c.Status
		}
	}
	return worst
}

// IsWithheld reports whether a check keeps a metric from deciding.
func (r *Report) IsWithheld(metric string) bool {
	return slices.ContainsFunc(r.Health, func(c Check) bool { return slices.Contains(c.Withholds, metric) })
}

// WithdrawSignals takes from a report that is invalid all that would invite a reader to act.
func (r *Report) WithdrawSignals() {
	if r.Verdict.Decision != Invalid {
		return
	}
	for _, c := range r.allComparisons() {
		c.Signal = ""
		c.Bayes = nil
		c.Yearly = nil
		if c.Guardrail != nil {
			c.Guardrail.State = ""
		}
	}
}
