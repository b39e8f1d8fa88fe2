package accumulate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRadixSortAgreesWithTheStandardOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, draw := range []func() float64{
		random.Float64, random.NormFloat64,
		func() float64 { return math.Round(random.NormFloat64()) }, // ties, and both zeros
		func() float64 { return 1e9 + float64(random.IntN(1000)) },
		func() float64 { return math.Ldexp(random.NormFloat64(), random.IntN(2000)-1070) },
	} {
		for _, n := range []int{0, 1, 33, 1000, 300_000} {
			rows, scores := make([]entry, n), make([]float64, n)
			for i := range rows {
				scores[i] = draw()
				rows[i] = entry{score: scores[i], slot: int32(i)}
			}
			sortFalling(rows)
			for i, want := range slices.Backward(slices.Sorted(slices.Values(scores))) {
				if row := rows[n-1-i]; row.score != want || row.score != scores[row.slot] {
					require.Failf(t, "out of order", "row %d of %d is %v, want %v", n-1-i, n, row, want)
				}
			}
		}
	}
}
