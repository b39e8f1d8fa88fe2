package metrics_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/metrics"
)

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
