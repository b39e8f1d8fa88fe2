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

// fallShort leaves a condition open until the view's gain is shown to lie above floor.
func (s *standing) fallShort(why string, v view, floor float64) {
	const oneError = 0.3173 // the alpha of an interval of one standard error
	gain, low := v.signed([2]float64{v.Value, v.Value})[0], v.signed(v.Cautious().Interval(oneError))[0]
	s.open = append(s.open, why)
	s.shortfalls = append(s.shortfalls, shortfall{gain - floor, gain - low, v.Control.Units + v.Estimates[s.arm].Units})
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
