package power_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/power"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

func TestTrafficIncludesUnitsThatAChangeOfWeightsLeftOut(t *testing.T) {
	r := &report.Report{Control: "control", Variants: []report.Variant{{Key: "control", Units: 400, LeftOut: 300}, {Key: "b", Units: 100}, {Key: "new", Added: "2026-03-02"}}}
	m := &report.Metric{
		Values:      map[string]report.Value{"control": {Units: 400, SE: 0.1}, "b": {Units: 100, SE: 0.2}, "new": {SE: report.Number(math.NaN())}},
		Comparisons: map[string]*report.Comparison{"b": {}},
	}
	b, err := power.Observed(r, m, 2)
	require.NoError(t, err)
	require.InDeltaSlice(t, []float64{400, 4}, []float64{b.UnitsPerDay, b.Variance(0)}, 1e-9)
}
