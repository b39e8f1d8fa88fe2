package inference_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
)

// The reference is NumPy's, from tools/design_reference.py. It drops a collinear column, which this test leaves in.
func TestRegressedEqualsWeightedLeastSquares(t *testing.T) {
	var want struct {
		Sizes, Values, Before   []float64
		Difference, SE, Freedom float64
	}
	text, err := os.ReadFile("testdata/regression.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &want))
	regress := func(count int, column func(i int) int) (inference.Difference, error) {
		var clusters []inference.Observation
		for i, size := range want.Sizes[:count] {
			clusters = append(clusters, inference.Observation{
				Total: size * want.Values[i], Size: size, Treated: i%2 == 1, Covariates: []inference.Covariate{{Column: 0, Value: want.Before[i]}, {Column: 1 + column(i), Value: 1}},
			})
		}
		return inference.Regressed(clusters, inference.Estimate{Value: 11, Units: 30}, inference.Estimate{Value: 12})
	}
	region := func(i int) int { return i % 3 }
	d, err := regress(60, region)
	require.NoError(t, err)
	require.InDeltaSlice(t, []float64{want.Difference, want.SE, want.Freedom, want.Difference / 11}, []float64{d.Value, d.SE, d.DegreesOfFreedom(), d.Lift}, 1e-9)

	_, err = regress(24, region)
	require.EqualError(t, err, "that takes 25, and there are 24")
	_, err = regress(60, func(i int) int { return i % 2 })
	require.ErrorContains(t, err, "the covariates alone tell the variant")
	_, err = regress(60, func(i int) int { return min(i, 1) })
	require.ErrorContains(t, err, "is alone")
}
