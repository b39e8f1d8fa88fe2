//go:build long

package tuning_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/tuning"
)

func TestRegret(t *testing.T) {
	// A broad shallow well, and a narrow one that is deeper by 1.
	twoWells := func(p tuning.Point) float64 {
		return 2 - math.Exp(-math.Pow((x(p, 0)-0.25)/0.2, 2)) - 2*math.Exp(-math.Pow((x(p, 0)-0.85)/0.02, 2))
	}
	for name, c := range map[string]struct {
		method             tuning.Method
		f                  func(tuning.Point) float64
		dimensions, trials int
		most               float64
	}{
		"branin":           {method: tuning.Bayes, f: branin, dimensions: 2, trials: 40, most: 0.02},
		"hartmann6":        {method: tuning.Bayes, f: hartmann6, dimensions: 6, trials: 80, most: 0.15},
		"a local optimum":  {method: tuning.Bayes, f: twoWells, dimensions: 1, trials: 50, most: 0.01},
		"branin by grid":   {method: tuning.Grid, f: branin, dimensions: 2, trials: 80, most: 0.05},
		"branin by random": {method: tuning.Random, f: branin, dimensions: 2, trials: 40, most: 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			require.Less(t, median(t, func(seed uint64) float64 {
				return best(minimise(t, cube(c.dimensions), c.method, c.trials, seed, c.f)).Value
			}), c.most)
		})
	}
}
