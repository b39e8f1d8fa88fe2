package plan_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
)

// Each of a, b and c has a third. At 1:3:0, a keeps a quarter, and so gives a twelfth to b.
func TestAPreviewOfADropSaysWhereUnitsGo(t *testing.T) {
	type weights = map[string]float64
	for _, c := range []struct {
		sticky  bool
		weights weights
		want    string
	}{
		{false, weights{"c": 0}, "c get the control .* get no more than before"},
		{false, weights{"a": 50, "b": 50, "c": 0}, "c are shared out .* The others keep their variant"},
		{false, weights{"b": 3, "c": 0}, `c are shared out .* A further 8\.3% of enrolled units`},
		{true, weights{"b": 3, "c": 0}, "c get the control .* The others keep their variant"},
	} {
		now := time.Now()
		variants := []experiments.Variant{{Key: "a"}, {Key: "b"}, {Key: "c"}}
		draft, err := experiments.New(experiments.Definition{Key: "e", Sticky: c.sticky, Variants: variants})
		require.NoError(t, err)
		before, err := draft.Start(now, now)
		require.NoError(t, err)
		after, moved, err := before.Reweight(experiments.Reweighting{Weights: c.weights}, now.Add(time.Hour))
		require.NoError(t, err)
		require.Regexp(t, c.want, plan.DescribeReweight(before, after, moved), fmt.Sprint(c))
	}
}
