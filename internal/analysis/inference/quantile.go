package inference

import "math"

const z95 = 1.959963984540054

// Quantile is one arm's quantile. No standard error describes it well, so its intervals go through the share of rows below it.
type Quantile struct {
	Estimate
	// share is that of the rows above the quantile.
	share Estimate
	q     float64
	at    func(q float64) float64
}

// NewQuantile takes the share of rows above the q-quantile, and the function that gives any quantile.
// Its standard error maps the share's 95% interval back to values, and divides the width by 3.92.
func NewQuantile(q float64, share Estimate, at func(q float64) float64) *Quantile {
	arm := &Quantile{Estimate: share, q: q, share: share, at: at}
	if math.IsNaN(share.Value) {
		return arm
	}
	slope := 0.0
	if share.SE > 0 {
		down, up := arm.movement(z95)
		slope = (down + up) / (2 * z95 * share.SE)
	}
	arm.Estimate = share.Transformed(at(q), slope)
	return arm
}

// movement is how far the quantile moves when its share moves by so many standard errors.
func (a *Quantile) movement(multiplier float64) (down, up float64) {
	value, move := a.at(a.q), min(multiplier, math.MaxFloat64)*a.share.SE
	return value - a.at(a.q-move), a.at(a.q+move) - value
}

// quantilePair is what a Difference of quantiles rests on.
type quantilePair struct {
	control, treatment *Quantile
	// above is the difference in the share of rows above the pooled quantile.
	above Difference
	// correlation is that of the arms' errors. It is 0 unless they have the same units.
	correlation   float64
	controlScale  float64
	againstMargin bool
}

// Quantiles compares two arms that both have a standard error, given the difference
// in their shares of rows above their pooled quantile. Its p-values and events are
// that difference's. Its intervals map each arm's interval on a share back to values,
// combine the two, and hold 0 inside exactly when that test does not reject.
// between is Independent or Paired.
func Quantiles(control, treatment *Quantile, above Difference, between func(_, _ Estimate) Difference) Difference {
	d := between(control.Estimate, treatment.Estimate)
	d.quantiles = &quantilePair{control: control, treatment: treatment, above: above, controlScale: 1}
	if a, b := control.share.SE, treatment.share.SE; d.paired && a*b > 0 {
		ofGap := between(control.share, treatment.share).SE
		d.quantiles.correlation = max(-1, min((a*a+b*b-ofGap*ofGap)/(2*a*b), 1))
	}
	d.degreesOfFreedom = above.degreesOfFreedom
	d.events = above.events
	return d
}

// reach is how far the difference can move one way, if the treatment's quantile can move by a and the control's, the
// other way, by b. It is sqrt(a² + b² - 2·correlation·a·b), written so that rounding cannot go below 0.
func (p *quantilePair) reach(a, b float64) float64 {
	return math.Hypot(a-p.correlation*b, math.Sqrt(1-p.correlation*p.correlation)*b)
}

func (p *quantilePair) interval(multiplier float64) Interval {
	controlDown, controlUp := p.control.movement(multiplier)
	down, up := p.treatment.movement(multiplier)
	value := p.treatment.Value - p.control.Value
	i := Interval{value - p.reach(down, p.controlScale*controlUp), value + p.reach(up, p.controlScale*controlDown)}
	switch z := p.above.z(); {
	case p.againstMargin:
	case z > multiplier:
		i[0] = max(i[0], min(0, value))
	case z < -multiplier:
		i[1] = min(i[1], max(0, value))
	default:
		i = Interval{min(i[0], 0), max(i[1], 0)}
	}
	return i
}
