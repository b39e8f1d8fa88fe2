package accumulate

import (
	"flag"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"
)

var quantileRuns = flag.Int("quantile-runs", 150, "how many pairs of arms the test of paired quantiles draws")

// pairedLatencies is two arms on the same units. A row is exp(z) times its arm's scale, and z is standard normal.
type pairedLatencies struct {
	// shared is the part of z's variance that is the unit's, and so is alike in both arms.
	shared float64
	// scale is the treatment's. The control's is 1.
	scale float64
	// mostRows bounds a unit's rows, whose number each arm draws for itself.
	mostRows int
}

func (l pairedLatencies) draw(t *testing.T, seed uint64) []Table {
	random := rand.New(rand.NewPCG(seed, 27))
	store := NewStore(t.Context(), Unlimited)
	writers := []*Writer{store.NewWriter(), store.NewWriter()}
	for unit := range uint64(1000) {
		ofUnit := math.Sqrt(l.shared) * random.NormFloat64()
		for arm, scale := range []float64{1, l.scale} {
			writers[arm].Unit(unit, 1)
			for range 1 + random.IntN(l.mostRows) {
				writers[arm].Row(1, scale*math.Exp(ofUnit+math.Sqrt(1-l.shared)*random.NormFloat64()))
			}
		}
	}
	return []Table{writers[0].Table(), writers[1].Table()}
}

// The truth is the lognormal's quantile, exp(Φ⁻¹(q)), times the difference of the scales.
func TestPairedQuantilesCoverTheTruthAndAreTighter(t *testing.T) {
	const q = 0.9
	for name, c := range map[string]struct {
		pairedLatencies
		// mostWidth is that of the paired interval, as a share of the one for independent arms.
		mostWidth float64
	}{
		"equal arms":           {pairedLatencies{shared: 0.95, scale: 1, mostRows: 1}, 0.7},
		"a slower treatment":   {pairedLatencies{shared: 0.95, scale: 1.2, mostRows: 1}, 0.7},
		"nearly the same rows": {pairedLatencies{shared: 0.999, scale: 1.2, mostRows: 1}, 0.5},
		"unequal rows a unit":  {pairedLatencies{shared: 0.8, scale: 1.2, mostRows: 4}, 0.85},
		"nothing in common":    {pairedLatencies{shared: 0, scale: 1, mostRows: 1}, 1.05},
	} {
		t.Run(name, func(t *testing.T) {
			truth := (c.scale - 1) * math.Exp(distuv.UnitNormal.Quantile(q))
			var covered, rejected, pairedWidth, independentWidth float64
			for seed := range uint64(*quantileRuns) {
				arms := c.draw(t, seed)
				_, paired := Quantiles(arms, Of(0), q, PairedArms)
				_, independent := Quantiles(arms, Of(0), q, IndependentArms)
				tight := paired[1].Interval(0.05)
				wide := independent[1].Interval(0.05)
				covered += Indicator(tight[0] <= truth && truth <= tight[1])
				rejected += Indicator(paired[1].P() < 0.05)
				pairedWidth += tight[1] - tight[0]
				independentWidth += wide[1] - wide[0]
			}
			runs := float64(*quantileRuns)
			t.Logf("covered %.3f, p < 0.05 in %.3f, width %.2f",
				covered/runs, rejected/runs, pairedWidth/independentWidth)
			chance := 3 * math.Sqrt(0.05*0.95/runs)
			require.Greater(t, covered/runs, 0.95-chance)
			require.Less(t, pairedWidth/independentWidth, c.mostWidth)
			if c.scale == 1 {
				require.Less(t, rejected/runs, 0.05+chance)
			}
		})
	}
}
