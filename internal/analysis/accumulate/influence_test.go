package accumulate

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

func tableOfValues(t *testing.T, rows ...[]float64) Table {
	store := NewStore(t.Context(), Unlimited)
	t.Cleanup(store.Close)
	w := store.NewWriter()
	for unit := range rows[0] {
		w.Unit(uint64(unit), 1)
		row := w.NewRow(1, len(rows))
		for column := range rows {
			row[column] = rows[column][unit]
		}
	}
	return w.Table()
}

// The reference is Gonum's standard error of the paired differences.
func TestInfluencesOfTheSameUnitsSubtract(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	x, y := make([]float64, 20_000), make([]float64, 20_000)
	for i := range x {
		x[i] = 10 * random.NormFloat64()
		y[i] = x[i] + random.NormFloat64()
	}
	gap := Mean(tableOfValues(t, y), Of(0)).Influence().Minus(Mean(tableOfValues(t, x), Of(0)).Influence())
	mean, deviation := stat.MeanStdDev(floats.SubTo(make([]float64, len(x)), y, x), nil)
	require.InDelta(t, mean, gap.Value, 1e-12)
	require.InEpsilon(t, stat.StdErr(deviation, float64(len(x))), floats.Norm(gap.groups[:], 2), 0.07)
}

// The reference sorts the values, and drops some from one end.
func TestATrimEqualsDroppingSortedRows(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 50 {
		values := make([]float64, 20+random.IntN(50))
		for i := range values {
			values[i] = float64(random.IntN(8) - 3) // with many ties
		}
		table, dropped := tableOfValues(t, values), 1+random.IntN(15)
		slices.Sort(values)
		for end, kept := range map[float64][]float64{1: values[:len(values)-dropped], -1: values[dropped:]} {
			trim := NewTrim(table, Of(0), float64(dropped)/float64(len(values)), end)
			require.InDelta(t, stat.Mean(kept, nil), Mean(table, trim.ForMean(Of(0))).Value, 1e-9)
			require.InDelta(t, stat.Mean(kept, nil), Mean(trim.Rows(table, Of(0)), Of(0)).Value, 1e-9)
		}
	}
}
