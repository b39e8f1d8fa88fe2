package inference

import "math"

const z95 = 1.959963984540054

// Quantile is one arm's quantile. No standard error describes it well, so its intervals go through the share of rows below it.
type Quantile struct {
	Estimate
	q, shareSE float64
	at         func(q float64) float64
}

// NewQuantile takes the share of rows below the q-quantile, and the function that gives any quantile.
// Its standard error maps the share's 95% interval back to values, and divides the width by 3.92.
func NewQuantile(q float64, share Estimate, at func(q float64) float64) *Quantile {
	arm := &Quantile{Estimate: share, q: q, shareSE: share.SE, at: at}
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
	value, move := a.at(a.q), min(multiplier, math.MaxFloat64)*a.shareSE
	return value - a.at(a.q-move), a.at(a.q+move) - value
}

// quantilePair is what a Difference of quantiles rests on.
type quantilePair struct {
	control, treatment *Quantile
	// above is the difference in the share of rows above the pooled quantile.
	above         Difference
	controlScale  float64
	againstMargin bool
}

// Quantiles compares two arms that both have a standard error, given the difference
// in their shares of rows above their pooled quantile. Its p-values and events are
// that difference's. Its intervals map each arm's interval on a share back to values,
// combine the two, and hold 0 inside exactly when that test does not reject.
func Quantiles(control, treatment *Quantile, above Difference) Difference {
	d := Independent(control.Estimate, treatment.Estimate)
	d.quantiles = &quantilePair{control: control, treatment: treatment, above: above, controlScale: 1}
	d.degreesOfFreedom, d.events = above.degreesOfFreedom, above.events
	return d
}

func (p *quantilePair) interval(multiplier float64) Interval {
	controlDown, controlUp := p.control.movement(multiplier)
	down, up := p.treatment.movement(multiplier)
	value := p.treatment.Value - p.control.Value
	i := Interval{value - math.Hypot(down, p.controlScale*controlUp), value + math.Hypot(up, p.controlScale*controlDown)}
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
