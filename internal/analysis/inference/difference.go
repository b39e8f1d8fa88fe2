package inference

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Difference is a treatment's estimate minus the control's. A number that cannot be computed is NaN.
// Its exported fields are public, as those of metrics.Difference.
type Difference struct {
	Value, SE float64
	// Lift is Value as a share of the size of the control's value, and LiftSE its delta-method standard error.
	Lift, LiftSE float64

	degreesOfFreedom, units float64
	events                  [2]int
	paired                  bool
	// cautiousSE is the larger of SE and the error that the arms would have if they were alike.
	cautiousSE float64
	// The variance of Value - m·control is SE² + m·marginLinear + m²·marginSquare.
	marginLinear, marginSquare float64
	// controlPart is the share of the pooled variance that falls on the control, where the arms share no unit.
	controlPart float64
	// quantiles is set where the values are quantiles, which no standard error describes well.
	quantiles *quantilePair
}

// Interval is a closed range, low end first.
type Interval [2]float64

func around(center, halfWidth float64) Interval {
	return Interval{center - halfWidth, center + halfWidth}
}

// Independent compares arms that share no unit, by Welch's t. An arm has as many
// degrees of freedom as effective units, less one.
func Independent(control, treatment Estimate) Difference {
	vc, vt := control.SE*control.SE, treatment.SE*treatment.SE
	nc, nt := control.EffectiveUnits(), treatment.EffectiveUnits()
	d := newDifference(control, treatment, control, func(m float64) float64 { return math.Sqrt(vt + (1+m)*(1+m)*vc) })
	d.units = control.WeightedUnits() + treatment.WeightedUnits()
	d.degreesOfFreedom = (vc + vt) * (vc + vt) / (vc*vc/(nc-1) + vt*vt/(nt-1)) // Welch and Satterthwaite's
	if vc+vt == 0 && min(nc, nt) > 1 {
		d.degreesOfFreedom = nc + nt - 2
	}
	d.controlPart = nt / (nc + nt)
	d.cautiousSE = max(d.SE, pooledError(vc, vt, nc, nt, d.beyondRounding(control)))
	return d
}

// pooledError takes each arm's variance and effective units, and the gap between them. A small arm of skewed values usually
// underestimates its variance, and one with no events has none. The variance of both arms about their common mean guards against that.
func pooledError(vc, vt, nc, nt, gap float64) float64 {
	pooled := ((nc-1)*nc*vc + (nt-1)*nt*vt + gap*gap/(1/nc+1/nt)) / (nc + nt - 1)
	return math.Sqrt(pooled * (1/nc + 1/nt))
}

// Paired compares two models measured on the same rows. What the rows share cancels, so the interval is tighter.
func Paired(control, treatment Estimate) Difference {
	errorOf := errorOfContrast(treatment, control)
	d := newDifference(control, treatment, control, func(m float64) float64 { return errorOf(1 + m) })
	n, gap := min(control.EffectiveUnits(), treatment.EffectiveUnits()), d.beyondRounding(control)
	d.units, d.degreesOfFreedom, d.paired = control.WeightedUnits(), n-1, true
	d.cautiousSE = max(d.SE, math.Sqrt(((n-1)*d.SE*d.SE+gap*gap)/n)) // the spread about 0, as in McNemar's test
	return d
}

// Adjusted is Independent for means that a covariate has adjusted. The raw
// estimates are of the same units before that. Lift is over the control's raw
// mean, whose error CUPED does not reduce.
func Adjusted(control, treatment, rawControl, rawTreatment Estimate) Difference {
	d, errorOf := Independent(control, treatment), errorOfContrast(control, rawControl)
	raw := newDifference(control, treatment, rawControl, func(m float64) float64 { return math.Hypot(treatment.SE, errorOf(-m)) })
	d.Lift, d.LiftSE, d.marginLinear, d.marginSquare = raw.Lift, raw.LiftSE, raw.marginLinear, raw.marginSquare
	d.events = eventsOf(rawControl, rawTreatment)
	return d
}

// newDifference takes the standard error of treatment - control - m·base, where base is what a lift is over.
func newDifference(control, treatment, base Estimate, se func(m float64) float64) Difference {
	d := Difference{Value: treatment.Value - control.Value, SE: se(0), Lift: math.NaN(), LiftSE: math.NaN(), events: eventsOf(control, treatment)}
	if size := math.Abs(base.Value); size > 0 {
		d.Lift, d.LiftSE = d.Value/size, se(d.Value/base.Value)/size
	}
	d.marginSquare = base.SE * base.SE
	d.marginLinear = math.Pow(se(1), 2) - d.SE*d.SE - d.marginSquare
	return d
}

func eventsOf(control, treatment Estimate) [2]int {
	return [2]int{control.eventsBeside(treatment), treatment.eventsBeside(control)}
}

// beyondRounding is Value, or 0 if it is no more than adding up the same number in two orders can give.
func (d Difference) beyondRounding(control Estimate) float64 {
	if math.Abs(d.Value) <= 1e-12*math.Abs(control.Value) {
		return 0
	}
	return d.Value
}

// IsPaired reports whether both sides were measured on the same rows.
func (d Difference) IsPaired() bool { return d.paired }

// Events counts the rarer kind of row in each arm: its own or, if they are more,
// its share of both arms' together. Intervals need a few dozen in each.
func (d Difference) Events() (control, treatment int) { return d.events[0], d.events[1] }

// DegreesOfFreedom is that of the t distribution behind the intervals. It is
// small when a few units hold most of the rows, and under 2 not to be trusted.
func (d Difference) DegreesOfFreedom() float64 { return d.degreesOfFreedom }

// Cautious returns d for making a decision: its SE is the larger of Welch's and
// the one from the variance pooled about both arms' common mean.
func (d Difference) Cautious() Difference {
	if d.SE = d.cautiousSE; d.quantiles != nil {
		pair := *d.quantiles
		pair.above = pair.above.Cautious()
		d.quantiles = &pair
	}
	return d
}

// AgainstMargin returns d for setting its intervals against margin times the
// control's value, where margin may be negative. They then allow for that value's own error.
func (d Difference) AgainstMargin(margin float64) Difference {
	if d.quantiles != nil {
		pair := *d.quantiles
		pair.controlScale, pair.againstMargin = math.Abs(1+margin), true
		d.quantiles = &pair
	} else if extra := margin*d.marginLinear + margin*margin*d.marginSquare; extra > 0 {
		d.SE, d.cautiousSE = math.Sqrt(d.SE*d.SE+extra), math.Sqrt(d.cautiousSE*d.cautiousSE+extra)
	}
	return d
}

// AgainstFactor is AgainstMargin for a treatment that is set against the control's value times a factor. Under 1, that
// also takes away the part of the control's error that no longer counts.
func (d Difference) AgainstFactor(factor float64) Difference {
	margin := factor - 1
	if d.quantiles != nil || margin > 0 {
		return d.AgainstMargin(margin)
	}
	d.SE = math.Sqrt(max(0, d.SE*d.SE+margin*d.marginLinear+margin*margin*d.marginSquare))
	d.cautiousSE = max(d.SE, d.cautiousSE*math.Sqrt(1-d.controlPart*(1-factor*factor)))
	return d
}

// Widened returns d with the error of something more that it rests on.
func (d Difference) Widened(se float64) Difference {
	d.LiftSE *= math.Hypot(d.SE, se) / d.SE
	d.SE = math.Hypot(d.SE, se)
	d.cautiousSE = math.Hypot(d.cautiousSE, se)
	return d
}

// Spread returns d times a share that is an estimate too, with its lift over another base.
func (d Difference) Spread(share, base Estimate) Difference {
	ofShare := d.Value * share.SE
	d.Value *= share.Value
	d.SE = math.Hypot(d.SE*share.Value, ofShare)
	d.cautiousSE = math.Hypot(d.cautiousSE*share.Value, ofShare)
	d.Lift, d.LiftSE = math.NaN(), math.NaN()
	if size := math.Abs(base.Value); size > 0 {
		d.Lift = d.Value / size
		d.LiftSE = math.Hypot(d.SE, d.Lift*base.SE) / size
	}
	return d
}

// z is how many standard errors lie between the arms. It is NaN without
// variance, where an interval of zero width would claim certainty.
func (d Difference) z() float64 {
	switch {
	case d.quantiles != nil:
		return d.quantiles.above.z()
	case d.SE > 0 && d.degreesOfFreedom > 0:
		return d.Value / d.SE
	}
	return math.NaN()
}

func (d Difference) student() distuv.StudentsT {
	return distuv.StudentsT{Sigma: 1, Nu: d.degreesOfFreedom}
}

// studentMultiplier returns the t with the tail that a normal multiplier has. It takes
// Newton's steps on a log scale, because Gonum's Quantile is far off in deep tails.
func (d Difference) studentMultiplier(normal float64) float64 {
	t, wanted := normal, math.Log(distuv.UnitNormal.CDF(-normal))
	for range 30 {
		tail := d.student().CDF(-t)
		step := (math.Log(tail) - wanted) * math.Exp(math.Log(tail/t)-d.student().LogProb(t))
		if t *= math.Exp(step); math.IsNaN(t) {
			return math.Inf(1) // the tail is too small for a float64
		}
		if math.Abs(step) < 1e-8 {
			break
		}
	}
	return t
}

// within returns the interval that is as sure as a normal one of so many standard errors.
func (d Difference) within(normal float64) Interval {
	if math.IsNaN(d.z()) {
		return around(math.NaN(), 0)
	}
	multiplier := d.studentMultiplier(normal)
	if d.quantiles != nil {
		return d.quantiles.interval(multiplier)
	}
	return around(d.Value, multiplier*d.SE)
}

// P returns the two-sided p-value, valid for one look at the data.
func (d Difference) P() float64 {
	z := d.z()
	if math.IsNaN(z) {
		return z
	}
	return 2 * d.student().CDF(-math.Abs(z))
}

// Interval returns the 1-alpha confidence interval, valid for one look at the data.
func (d Difference) Interval(alpha float64) Interval {
	return d.within(-distuv.UnitNormal.Quantile(alpha / 2))
}

// LiftInterval returns the 1-alpha normal interval of the lift.
func (d Difference) LiftInterval(alpha float64) Interval {
	switch {
	case math.IsNaN(d.z() + d.Lift):
		return around(math.NaN(), 0)
	case d.quantiles != nil:
		i, size := d.Interval(alpha), math.Abs(d.quantiles.control.Value)
		return Interval{i[0] / size, i[1] / size}
	}
	return around(d.Lift, -distuv.UnitNormal.Quantile(alpha/2)*d.LiftSE)
}
