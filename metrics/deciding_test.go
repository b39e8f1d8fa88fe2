package metrics_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/metrics"
)

func TestCautiousErrorIsThatOfAllUnitsTogether(t *testing.T) {
	c := reference[struct {
		Control, Treatment []float64
		SE                 float64
	}](t, "pooled")
	d := metrics.Independent(metrics.Mean(c.Control, nil), metrics.Mean(c.Treatment, nil))
	require.Less(t, d.SE, c.SE)
	require.InDelta(t, c.SE, d.Cautious().SE, 1e-12)
}

func TestLiftUnderCUPEDMatchesFiniteDifferences(t *testing.T) {
	c := reference[struct {
		X, Y   [][]float64
		Lift   float64
		LiftSE float64 `json:"lift_se"`
	}](t, "cuped")
	adjusted := metrics.CUPED(c.Y, c.X)
	d := metrics.Adjusted(metrics.Mean(adjusted[0], nil), metrics.Mean(adjusted[1], nil), metrics.Mean(c.Y[0], nil), metrics.Mean(c.Y[1], nil))
	require.InDeltaSlice(t, []float64{c.Lift, c.LiftSE}, []float64{d.Lift, d.LiftSE}, 1e-8)
}

func TestDeepTailsMatchSciPy(t *testing.T) {
	for _, c := range reference[[]struct {
		Units           int
		Normal, Student float64
	}](t, "deep_tails") {
		arm := metrics.Estimate{SE: math.Sqrt(0.5), Units: c.Units}
		require.InEpsilon(t, c.Student, metrics.Independent(arm, arm).Interval(math.Erfc(c.Normal / math.Sqrt2))[1], 1e-6, "%+v", c)
	}
}

func TestRateBoundMatchesSciPy(t *testing.T) {
	for _, c := range reference[[]struct {
		K, N  int
		Bound float64
	}](t, "rate_bounds") {
		require.InEpsilon(t, c.Bound, metrics.RateBound(c.K, c.N, 0.05), 1e-5, "%+v", c)
	}
}

// rate is the mean of n units, of which k are 1.
func rate(k, n int) metrics.Estimate {
	return metrics.Mean(append(slices.Repeat([]float64{1}, k), make([]float64, n-k)...), nil)
}

func TestAnArmCountsItsShareOfThePooledEvents(t *testing.T) {
	// By hand: 500 events times a tenth, and 1,000 hits and 1,000 misses times a half.
	for want, arms := range map[[2]int][2]metrics.Estimate{{500, 50}: {rate(500, 9000), rate(0, 1000)}, {500, 500}: {rate(1000, 1000), rate(0, 1000)}} {
		d := metrics.Independent(arms[0], arms[1])
		control, treatment := d.Events()
		require.Equal(t, want, [2]int{control, treatment})
		require.Less(t, d.Cautious().P(), 1e-10)
	}
}

func TestOneHeavyUnitLeavesFewDegreesOfFreedom(t *testing.T) {
	// By hand: unit 0 has 300 of the 400 in the denominator, so the arm is worth 400²/(300² + 100) units.
	below := append([]float64{300}, slices.Repeat([]float64{1}, 100)...)
	heavy := metrics.Ratio(append([]float64{300}, make([]float64, 100)...), below, nil)
	unit, share := heavy.LargestUnit()
	require.Equal(t, []any{0, 0.75}, []any{unit, share})
	require.InDelta(t, 160_000.0/90_100-1, metrics.Independent(rate(0, 100), heavy).DegreesOfFreedom(), 1e-12)
}

func TestARelativeMarginCarriesTheControlsError(t *testing.T) {
	// By hand: treatment - 2·control has the variance 4² + (2·3)². A margin below 0 never narrows the interval.
	d := metrics.Independent(metrics.Estimate{Value: 10, SE: 3, Units: 1000}, metrics.Estimate{Value: 10, SE: 4, Units: 1000})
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
		_, differences := metrics.Quantiles(x, 0.9, make([]metrics.Units, 2))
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

// The figures are from 40,000 runs of a normal model read on 28 days, made apart from this code.
func TestTheHybridNeedsLittleMoreThanOneLook(t *testing.T) {
	once := metrics.Design{Variance: func(float64) float64 { return 1 }, ControlShare: 0.5, Alpha: 0.05}
	units := once.Units(0.01, 0.8)
	for planned, want := range map[float64]struct{ falseVerdicts, units float64 }{1.72: {0.011, 1.72}, 0.0224: {0.008, 2.24}} {
		daily := once
		daily.Looks, daily.PlannedUnits = 28, int(planned*units)
		require.InDelta(t, want.falseVerdicts, 2*daily.Power(0, want.units*units), 0.003)
		require.InDelta(t, want.units, daily.Units(0.01, 0.8)/units, 0.06)
		require.InDelta(t, 0.041, 2*metrics.Hybrid(daily).Power(0, units), 0.005)
		require.InDelta(t, 1.07, metrics.Hybrid(daily).Units(0.01, 0.8)/units, 0.02)
	}
}
