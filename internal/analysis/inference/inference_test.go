package inference_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/testkit/reference"
	"github.com/evenhand-ab/evenhand/metrics"
)

func mean(x []float64) inference.Estimate { return inference.Estimate(metrics.Mean(x, nil)) }

func TestCautiousErrorIsThatOfAllUnitsTogether(t *testing.T) {
	c := reference.Case[struct {
		Control, Treatment []float64
		SE                 float64
	}](t, "pooled")
	d := inference.Independent(mean(c.Control), mean(c.Treatment))
	require.Less(t, d.SE, c.SE)
	require.InDelta(t, c.SE, d.Cautious().SE, 1e-12)
}

func TestLiftUnderCUPEDMatchesFiniteDifferences(t *testing.T) {
	c := reference.Case[struct {
		X, Y   [][]float64
		Lift   float64
		LiftSE float64 `json:"lift_se"`
	}](t, "cuped")
	adjusted := metrics.CUPED(c.Y, c.X)
	d := inference.Adjusted(mean(adjusted[0]), mean(adjusted[1]), mean(c.Y[0]), mean(c.Y[1]))
	require.InDeltaSlice(t, []float64{c.Lift, c.LiftSE}, []float64{d.Lift, d.LiftSE}, 1e-8)
}

func TestDeepTailsMatchSciPy(t *testing.T) {
	for _, c := range reference.Case[[]struct {
		Units           int
		Normal, Student float64
	}](t, "deep_tails") {
		arm := inference.Estimate{SE: math.Sqrt(0.5), Units: c.Units}
		require.InEpsilon(t, c.Student, inference.Independent(arm, arm).Interval(math.Erfc(c.Normal / math.Sqrt2))[1], 1e-6, "%+v", c)
	}
}

func TestRateBoundMatchesSciPy(t *testing.T) {
	for _, c := range reference.Case[[]struct {
		K, N  int
		Bound float64
	}](t, "rate_bounds") {
		require.InEpsilon(t, c.Bound, inference.RateBound(c.K, c.N, 0.05), 1e-5, "%+v", c)
	}
}

// rate is the mean of n units, of which k are 1.
func rate(k, n int) inference.Estimate {
	return mean(append(slices.Repeat([]float64{1}, k), make([]float64, n-k)...))
}

func TestAnArmCountsItsShareOfThePooledEvents(t *testing.T) {
	// By hand: 500 events times a tenth, and 1,000 hits and 1,000 misses times a half.
	for want, arms := range map[[2]int][2]inference.Estimate{{500, 50}: {rate(500, 9000), rate(0, 1000)}, {500, 500}: {rate(1000, 1000), rate(0, 1000)}} {
		d := inference.Independent(arms[0], arms[1])
		control, treatment := d.Events()
		require.Equal(t, want, [2]int{control, treatment})
		require.Less(t, d.Cautious().P(), 1e-10)
	}
}

func TestOneHeavyUnitLeavesFewDegreesOfFreedom(t *testing.T) {
	// By hand: unit 0 has 300 of the 400 in the denominator, so the arm is worth 400²/(300² + 100) units.
	below := append([]float64{300}, slices.Repeat([]float64{1}, 100)...)
	heavy := inference.Estimate(metrics.Ratio(append([]float64{300}, make([]float64, 100)...), below, nil))
	unit, share := heavy.LargestUnit()
	require.Equal(t, []any{uint64(0), 0.75}, []any{unit, share})
	require.InDelta(t, 160_000.0/90_100-1, inference.Independent(rate(0, 100), heavy).DegreesOfFreedom(), 1e-12)
}

func TestARelativeMarginCarriesTheControlsError(t *testing.T) {
	// By hand: treatment - 2·control has the variance 4² + (2·3)². A margin below 0 never narrows the interval.
	d := inference.Independent(inference.Estimate{Value: 10, SE: 3, Units: 1000}, inference.Estimate{Value: 10, SE: 4, Units: 1000})
	require.InDeltaSlice(t, []float64{math.Sqrt(52), 5}, []float64{d.AgainstMargin(1).SE, d.AgainstMargin(-0.5).SE}, 1e-12)
}

func TestQuantileIntervalAgreesWithItsTest(t *testing.T) {
	rejected := 0
	for seed := range uint64(300) {
		random, x := rand.New(rand.NewPCG(seed, 0)), make([][]float64, 2)
		for arm := range x {
			for range 600 {
				x[arm] = append(x[arm], math.Round(20*random.ExpFloat64()+300*float64(random.IntN(100+6*arm)/92)))
			}
		}
		var arms []accumulate.Table
		for _, values := range x {
			w := accumulate.NewStore(t.Context(), accumulate.Unlimited).NewWriter()
			for unit, value := range values {
				w.Unit(uint64(unit), 1)
				w.Row(1, value)
			}
			arms = append(arms, w.Table())
		}
		_, differences := accumulate.Quantiles(arms, accumulate.Of(0), 0.9, accumulate.IndependentArms)
		d := differences[1]
		i := d.Interval(0.001)
		require.True(t, i[0] <= d.Value && d.Value <= i[1], "seed %d", seed)
		if d.P() < 0.001 {
			rejected++
			require.GreaterOrEqual(t, i[0], 0.0, "seed %d", seed)
		} else {
			require.True(t, i[0] <= 0 && 0 <= i[1], "seed %d", seed)
		}
	}
	require.Positive(t, rejected)
}

// By hand: 100 units of weight 1 and 100 of weight 3 are worth 400²/1000 = 160.
func TestTheSequenceCountsUnitsByTheirWeights(t *testing.T) {
	w := accumulate.NewStore(t.Context(), accumulate.Unlimited).NewWriter()
	for unit := range 200 {
		w.Unit(uint64(unit), float64(1+unit%2*2))
		w.Row(float64(1+unit%2*2), float64(unit%7))
	}
	weighted := accumulate.Mean(w.Table(), accumulate.Of(0)).Estimate()
	plain := inference.Estimate{Value: weighted.Value, SE: weighted.SE, Units: 160}
	want, _ := inference.Independent(plain, plain).Sequential(0.05, 10_000)
	got, _ := inference.Independent(weighted, weighted).Sequential(0.05, 10_000)
	require.InDelta(t, want[1], got[1], 1e-12)
}
