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

// The truth is the exact path on the same rows, which other tests hold to scikit-learn.
func TestBinsOnTwoMillionRowsHardlyMoveAMetric(t *testing.T) {
	for prevalence, separation := range map[float64]float64{0.1: 1.5, 0.002: 3} {
		random := rand.New(rand.NewPCG(1, 1))
		var units []uint64
		var scores, labels []float64
		for range 500_000 {
			unit, lean := random.Uint64(), 0.6*random.NormFloat64()
			for range 4 {
				label := Indicator(random.Float64() < prevalence)
				units, labels, scores = append(units, unit), append(labels, label), append(scores, separation*label+lean+0.8*random.NormFloat64())
			}
		}
		exact, binned := NewBinary(tableOf(Limits{}, units, nil, scores, labels, labels)), NewBinary(tableOf(Limits{ExactRows: 1000}, units, nil, scores, labels, labels))
		for metric, within := range map[string]float64{"auc": 2e-5, "average_precision": 1e-4} {
			want, got := exact.Fit(metric, 0).Estimate(), binned.Fit(metric, 0).Estimate()
			t.Logf("prevalence %g: %s errs by %.1e, and its error by %.3f%%. %s", prevalence, metric, got.Value-want.Value, 100*(got.SE/want.SE-1), got.Note)
			require.InDelta(t, want.Value, got.Value, within)
			require.InEpsilon(t, want.SE, got.SE, 0.001)
		}
		require.Regexp(t, `moves it by at most \d.*e-0[56]`, binned.Fit("auc", 0).Note)
		require.InDelta(t, exact.Sweep().Advise(BestF1)[0].Fitted.F1, binned.Sweep().Advise(BestF1)[0].Fitted.F1, 1e-3)
		for _, q := range []float64{0.5, 0.999} {
			want, _ := Quantiles([]Table{exact.table}, Of(Answer), q, IndependentArms)
			got, _ := Quantiles([]Table{binned.table}, Of(Answer), q, IndependentArms)
			require.InDelta(t, want[0].Value, got[0].Value, want[0].SE/4, "q %g", q)
			require.InEpsilon(t, want[0].SE, got[0].SE, 0.15, "q %g", q)
		}
	}
}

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
