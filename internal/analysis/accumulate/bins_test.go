package accumulate

import (
	"context"
	"math"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/base/guard"
)

func TestInBinsAnOutlierDoesNotMoveTheTiesBelowIt(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 1))
	latencies := []float64{3.6e6, 1001}
	for range 400_000 {
		latencies = append(latencies, max(float64(10+random.IntN(200)), 1000*Indicator(random.Float64() < 0.03)))
	}
	exact, binned := tableOf(Limits{}, nil, nil, latencies), tableOf(Limits{ExactRows: 1000}, nil, nil, latencies)
	for _, q := range []float64{0.5, 0.98, 0.999} {
		require.InDelta(t, Distribute(exact, Of(0)).quantile(q), Distribute(binned, Of(0)).quantile(q), 1e-9)
		require.Equal(t, Cap(exact, Of(0), q), Cap(binned, Of(0), q))
	}
}

func TestEdgesFindEveryValuesBin(t *testing.T) {
	for n := range 40 {
		var edges Edges
		for i := range n {
			edges = append(edges, float64(i))
		}
		for x := -1.0; x <= float64(n); x += 0.5 {
			require.Equal(t, []int32{int32(min(int(math.Floor(x))+1, n))}, edges.Bins(new(Block), []float64{x}), "%g among %d", x, n)
		}
	}
}

func TestRowsPastTheLimitGoToAFileAndComeBackAsTheyWere(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var x []float64
	for row := range 200_000 {
		x = append(x, []float64{7, float64(random.IntN(256)), math.Copysign(0, random.NormFloat64()), random.NormFloat64()}[row/50_000])
	}
	table := tableOf(Limits{MemoryBytes: 100_000}, nil, nil, x)
	require.Less(t, table.blocks[0].store.inMemory.Load(), int64(400_000))
	Reduce(table, func(_ *int, b *Block) {
		for row, value := range b.Column(0) {
			if at := b.firstRow + row; math.Float64bits(value) != math.Float64bits(x[at]) || b.id(row) != uint64(at) {
				t.Errorf("row %d is %g of unit %d, not %g", at, value, b.id(row), x[at])
			}
		}
	}, func(_, _ *int) {})

	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "gone"))
	table = tableOf(Limits{MemoryBytes: 1}, nil, nil, x)
	require.ErrorContains(t, guard.Run(func() error { Total(table, 0); return nil }), "set TMPDIR")
}

func TestAPassStopsWhenItsContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	w := NewStore(ctx, Limits{}).NewWriter()
	w.Unit(1, 1)
	w.Row(1, 1)
	cancel()
	require.ErrorIs(t, guard.Run(func() error { Total(w.Table(), 0); return nil }), context.Canceled)
}
