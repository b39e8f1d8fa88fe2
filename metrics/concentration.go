package metrics

import "math"

// concentration says how evenly a metric's denominators lie over its units.
type concentration struct {
	// effective is the least, over the denominators, of 1/Σ(unit's share)².
	effective float64
	// largest is the greatest share of a denominator that one unit has, and holder that unit.
	largest float64
	holder  int
}

// shares gives each unit its largest share of a metric's denominators.
type shares struct {
	effective float64
	of        func(unit int) float64
}

// sharesOf takes, for each denominator, the size of each unit's part in it. None may add up to 0.
func sharesOf(units int, denominators ...func(unit int) float64) shares {
	effective, totals := math.Inf(1), make([]float64, len(denominators))
	for i, size := range denominators {
		for unit := range units {
			totals[i] += size(unit)
		}
		squares := 0.0 // of sizes over their mean, which cannot overflow
		for unit, mean := 0, totals[i]/float64(units); unit < units; unit++ {
			relative := size(unit) / mean
			squares += relative * relative
		}
		effective = min(effective, float64(units)*float64(units)/squares)
	}
	return shares{effective, func(unit int) (largest float64) {
		for i, size := range denominators {
			largest = max(largest, size(unit)/totals[i])
		}
		return largest
	}}
}

// concentration calls each, if it is not nil, with every unit's share.
func (s shares) concentration(units int, each func(unit int, share float64)) concentration {
	c := concentration{effective: s.effective}
	for unit := range units {
		share := s.of(unit)
		if share > c.largest {
			c.largest, c.holder = share, unit
		}
		if each != nil {
			each(unit, share)
		}
	}
	return c
}

// LargestUnit returns the unit with the greatest share of one of the metric's
// denominators, such as the positives of an AUC, and that share.
func (e Estimate) LargestUnit() (unit int, share float64) { return e.holder, e.largest }

// effectiveUnits is how many units of one size would hold as much information.
func (e Estimate) effectiveUnits() float64 {
	if e.effective == 0 {
		return float64(e.Units)
	}
	return e.effective
}
