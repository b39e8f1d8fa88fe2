package verdict

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// shortfall is an open condition: an estimated gain lies room above what its interval must clear.
type shortfall struct {
	room, se float64
	units    int
}

// fallsShort leaves a condition open until the reading's gain is shown to lie above floor.
func fallsShort(why string, r reading, floor float64) conditions {
	const oneError = 0.3173 // the alpha of an interval of one standard error
	gain, low := r.gainOf(r.Value), r.signed(r.Cautious().Interval(oneError))[0]
	c := open(why)
	c.shortfalls = []shortfall{{room: gain - floor, se: gain - low, units: r.Control.Units + r.estimate.Units}}
	return c
}

const (
	// hopeless is a growth in units that no experiment will see.
	hopeless   = 1000
	growthStep = 1.02
)

// growthToWin returns how many times today's units would settle every shortfall, if the estimates held; +Inf if none would.
func (s *standing) growthToWin(multiplier func(units int) float64) float64 {
	for growth := 1.0; growth < hopeless; growth *= growthStep {
		if !slices.ContainsFunc(s.shortfalls, func(f shortfall) bool {
			return !(f.se*multiplier(int(growth*float64(f.units)))/math.Sqrt(growth) < f.room)
		}) {
			return growth
		}
	}
	return math.Inf(1)
}

func oneLook(alpha float64) func(int) float64 {
	return func(int) float64 { return -distuv.UnitNormal.Quantile(alpha / 2) }
}
