package analysis

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/metrics"
)

func TestChanceRarelyGivesMorePSIThanIsShownBesideIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	draw := func(n int) []int {
		counts := make([]int, 20)
		for range n {
			counts[int(20*random.Float64()*random.Float64())]++
		}
		return counts
	}
	for _, day := range []int{40, 200, 3000} {
		over := 0.0
		for range 1000 {
			counts, reference := draw(day), draw(3000)
			over += accumulate.Indicator(metrics.PSI(counts, reference) > chancePSI(counts, reference))
		}
		require.InDelta(t, 0.04, over/1000, 0.04, "a day of %d", day)
	}
}
