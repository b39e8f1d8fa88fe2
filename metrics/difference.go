package metrics

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Difference is a treatment's estimate minus the control's. A number that cannot be computed is NaN.
type Difference struct {
	Value, SE float64
	// Lift is Value as a share of the size of the control's value, and LiftSE its delta-method standard error.
	Lift, LiftSE float64

	degreesOfFreedom float64
	units            int
	// cautiousSE is what sequential intervals use.
	cautiousSE float64
}

// Interval is a closed range, low end first.
type Interval [2]float64

func around(center, halfWidth float64) Interval {
	return Interval{center - halfWidth, center + halfWidth}
}

// Independent compares arms that share no unit, by Welch's t.
func Independent(control, treatment Estimate) Difference {
	vc, vt := control.SE*control.SE, treatment.SE*treatment.SE
	nc, nt := float64(control.Units), float64(treatment.Units)
	d := newDifference(control, treatment, func(weight float64) float64 { return math.Sqrt(vt + weight*weight*vc) })
	d.degreesOfFreedom = (vc + vt) * (vc + vt) / (vc*vc/(nc-1) + vt*vt/(nt-1))
	d.units = control.Units + treatment.Units
	// A small arm of skewed values usually underestimates its variance. The pooled one guards against that.
	pooled := ((nc-1)*nc*vc + (nt-1)*nt*vt) / (nc + nt - 2)
	d.cautiousSE = max(d.SE, math.Sqrt(pooled*(1/nc+1/nt)))
	return d
}

// Paired compares two models measured on the same rows, in the same order and
// with the same Units. What the rows share cancels, so the interval is tighter.
func Paired(control, treatment Estimate) Difference {
	d := newDifference(control, treatment, func(weight float64) float64 {
		if control.terms == nil || treatment.terms == nil {
			return math.NaN()
		}
		requireSameLength(len(control.terms), len(treatment.terms))
		return standardError(len(control.terms), control.Units, control.Value,
			func(i int) float64 { return treatment.terms[i] - weight*control.terms[i] })
	})
	d.degreesOfFreedom, d.units, d.cautiousSE = float64(control.Units-1), control.Units, d.SE
	return d
}

// newDifference takes the standard error of treatment - weight·control.
func newDifference(control, treatment Estimate, se func(weight float64) float64) Difference {
	d := Difference{Value: treatment.Value - control.Value, SE: se(1), Lift: math.NaN(), LiftSE: math.NaN()}
	if size := math.Abs(control.Value); size > 0 {
		d.Lift, d.LiftSE = d.Value/size, se(treatment.Value/control.Value)/size
	}
	return d
}

// testable is false without variance: an interval of zero width would claim certainty.
func (d Difference) testable() bool { return d.SE > 0 && d.degreesOfFreedom > 0 }

func (d Difference) student() distuv.StudentsT {
	return distuv.StudentsT{Sigma: 1, Nu: d.degreesOfFreedom}
}

// P returns the two-sided p-value, valid for one look at the data.
func (d Difference) P() float64 {
	if !d.testable() {
		return math.NaN()
	}
	return 2 * d.student().CDF(-math.Abs(d.Value/d.SE))
}

// Interval returns the 1-alpha confidence interval, valid for one look at the data.
func (d Difference) Interval(alpha float64) Interval {
	if !d.testable() {
		return around(math.NaN(), 0)
	}
	return around(d.Value, -d.student().Quantile(alpha/2)*d.SE)
}

// LiftInterval returns the 1-alpha normal interval of the lift.
func (d Difference) LiftInterval(alpha float64) Interval {
	if !d.testable() {
		return around(math.NaN(), 0)
	}
	return around(d.Lift, -distuv.UnitNormal.Quantile(alpha/2)*d.LiftSE)
}

// Sequential returns an interval and a p-value that stay valid however often
// they are read while units keep arriving. The interval is tightest near
// plannedUnits, counted over both arms. With N units and z = Value/se:
//
//	p = min(1, sqrt(Nρ²+1) · exp(-z²·Nρ² / (2(Nρ²+1))))
//
// se is the larger of Welch's and the pooled-variance standard error.
func (d Difference) Sequential(alpha float64, plannedUnits int) (Interval, float64) {
	if !d.testable() {
		return around(math.NaN(), 0), math.NaN()
	}
	information, z := mixtureInformation(d.units, plannedUnits, alpha), d.Value/d.cautiousSE
	p := math.Sqrt(information+1) * math.Exp(-z*z*information/(2*(information+1)))
	return around(d.Value, d.cautiousSE*SequentialMultiplier(d.units, plannedUnits, alpha)), min(1, p)
}

// SequentialMultiplier is the half-width of a sequential interval in standard errors:
//
//	sqrt(2(Nρ²+1)/(Nρ²) · ln(sqrt(Nρ²+1)/α)),  ρ² = (-2 ln α + ln(1 - 2 ln α)) / plannedUnits
func SequentialMultiplier(units, plannedUnits int, alpha float64) float64 {
	information := mixtureInformation(units, plannedUnits, alpha)
	return math.Sqrt(2 * (information + 1) / information * math.Log(math.Sqrt(information+1)/alpha))
}

// mixtureInformation is Nρ².
func mixtureInformation(units, plannedUnits int, alpha float64) float64 {
	return float64(units) * (-2*math.Log(alpha) + math.Log(1-2*math.Log(alpha))) / float64(plannedUnits)
}
