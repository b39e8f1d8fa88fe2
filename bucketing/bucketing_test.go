package bucketing_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/evenhand-ab/evenhand/bucketing"
)

// The vectors come from the specification of bucketing version 1, which predates this code.
func TestVectors(t *testing.T) {
	text, err := os.ReadFile("testdata/vectors.json")
	require.NoError(t, err)
	var vectors []struct {
		Unit, Hash string
		Buckets    map[string]int
	}
	require.NoError(t, json.Unmarshal(text, &vectors))
	require.Len(t, vectors, 4)
	for _, v := range vectors {
		unit := bucketing.NewUnit(v.Unit)
		require.Equal(t, v.Hash, fmt.Sprintf("%016x", uint64(unit)))
		for scope, want := range v.Buckets {
			require.Equal(t, want, bucketing.NewScope(scope).Bucket(unit), "%s in %s", v.Unit, scope)
		}
	}
}

func sequentialUnits() []bucketing.Unit {
	units := make([]bucketing.Unit, 1_000_000)
	for i := range units {
		units[i] = bucketing.NewUnit(strconv.Itoa(i))
	}
	return units
}

// requireEven is Pearson's chi-square test against equal cell counts.
func requireEven(t *testing.T, counts []float64, what string) {
	t.Helper()
	expected, mean := make([]float64, len(counts)), stat.Mean(counts, nil)
	for i := range expected {
		expected[i] = mean
	}
	p := distuv.ChiSquared{K: float64(len(counts) - 1)}.Survival(stat.ChiSquare(counts, expected))
	require.Greater(t, p, 0.001, what)
}

func TestSequentialIDsAreUniform(t *testing.T) {
	scope := bucketing.NewScope("variant/fraud-v2/1")
	coarse, fine := make([]float64, 1000), make([]float64, 1000)
	for _, unit := range sequentialUnits() {
		bucket := scope.Bucket(unit)
		coarse[bucket/1000]++
		fine[bucket%1000]++
	}
	requireEven(t, coarse, "leading digits")
	requireEven(t, fine, "trailing digits")
}

func TestScopesAreIndependent(t *testing.T) {
	names := []string{"variant/exp1/1", "variant/exp2/1", "variant/exp11/1", "variant/exp1/2", "traffic/exp1/1", "layer/exp1"}
	units := sequentialUnits()
	for i, first := range names {
		for _, second := range names[:i] {
			a, b := bucketing.NewScope(first), bucketing.NewScope(second)
			cells, agree := make([]float64, 100), 0.0
			for _, unit := range units {
				x, y := a.Bucket(unit)/100_000, b.Bucket(unit)/100_000
				cells[x*10+y]++
				if x/5 == y/5 {
					agree++
				}
			}
			requireEven(t, cells, first+" by "+second)
			require.InDelta(t, 0.5, agree/float64(len(units)), 0.002)
		}
	}
}

func ExampleBoundary() {
	// 0.29 * 1e6 is 289999.99999999994 in floating point.
	fmt.Println(bucketing.Boundary(0.29), bucketing.Boundary(1))
	// Output: 290000 1000000
}
