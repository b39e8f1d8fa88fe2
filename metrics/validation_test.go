package metrics_test

import (
	"iter"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/metrics"
)

func collect(splits iter.Seq[metrics.Split], err error) []metrics.Split {
	if err != nil {
		panic(err)
	}
	return slices.Collect(splits)
}

func TestSplitsKeepUnitsWholeAndCoverEveryRow(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		ids, classes := make([]int, 60), make([]int, 60)
		for row := range ids {
			ids[row], classes[row] = random.IntN(20), random.IntN(3)
		}
		v := metrics.Validation{Rows: 60, Units: metrics.UnitsOf(ids), Seed: seed}
		if seed%2 == 0 {
			v.Strata = classes
		}
		folds, single := collect(v.KFold(4)), collect(v.LeaveOneOut())
		for _, s := range slices.Concat(folds, single, collect(v.Holdout(0.3)), collect(v.Bootstrap(3))) {
			require.Len(t, slices.Concat(slices.Compact(slices.Clone(s.Train)), s.Test), 60)
			for _, row := range s.Test {
				require.False(t, slices.ContainsFunc(s.Train, func(other int) bool { return ids[other] == ids[row] }))
			}
		}
		for _, splits := range [][]metrics.Split{folds, single} {
			var tested []int
			for _, s := range splits {
				tested = append(tested, s.Test...)
			}
			require.ElementsMatch(t, random.Perm(60), tested)
		}
		require.Equal(t, folds, collect(v.KFold(4)))
		v.Seed += 100
		require.NotEqual(t, folds, collect(v.KFold(4)))
	}
}

func TestStrataGetTheirShare(t *testing.T) {
	v := metrics.Validation{Rows: 1000, Strata: make([]int, 1000), Seed: 5}
	for row := range 20 {
		v.Strata[row*7] = 1
	}
	rare := func(rows []int) (n int) {
		for _, row := range rows {
			n += v.Strata[row]
		}
		return n
	}
	holdout := collect(v.Holdout(0.3))[0]
	require.Equal(t, []int{300, 6}, []int{len(holdout.Test), rare(holdout.Test)})
	for _, fold := range collect(v.KFold(10)) {
		require.Equal(t, []int{100, 2}, []int{len(fold.Test), rare(fold.Test)})
	}
	require.Equal(t, 20, rare(collect(v.Bootstrap(1))[0].Train))
}

// A unit is never drawn with chance (1 - 1/n)^n, which is 0.36770 at n = 1,000; the standard error over 200 splits is 0.0007.
func TestBootstrapLeavesOutAThird(t *testing.T) {
	out := 0
	for _, s := range collect(metrics.Validation{Rows: 1000}.Bootstrap(200)) {
		require.Len(t, s.Train, 1000)
		out += len(s.Test)
	}
	require.InDelta(t, 0.3677, float64(out)/200_000, 0.002)
}

func TestImpossibleSplitsAreRefused(t *testing.T) {
	one := metrics.Validation{Rows: 3, Units: metrics.Units{0, 0, 0}}
	_, holdout := one.Holdout(0.3)
	_, folds := one.KFold(2)
	_, single := one.LeaveOneOut()
	_, bootstrap := one.Bootstrap(1)
	for _, err := range []error{holdout, folds, single, bootstrap} {
		require.Error(t, err)
	}
}
