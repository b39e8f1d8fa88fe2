package metrics_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"github.com/evenhand-ab/evenhand/internal/testkit/reference"
	"github.com/evenhand-ab/evenhand/metrics"
)

func TestCurvesMatchScikitLearn(t *testing.T) {
	for _, c := range reference.Case[[]binaryCase](t, "binary") {
		scores := metrics.Scores{Units: c.Units, Labels: c.Labels, Scores: c.Scores}
		sweep, want := scores.Sweep(), c.Curves
		eleven, area := sweep.InterpolatedAP()
		f1, recall := sweep.BestF1(), sweep.BestRecall(0.2)
		require.InDeltaSlice(t,
			slices.Concat([]float64{want.Eleven, want.Area, want.ECE}, want.BestF1, want.BestRecall),
			[]float64{eleven.Value, area.Value, scores.ECE().Value, f1.Threshold, f1.Fitted.F1, recall.Threshold, recall.Fitted.Recall}, 1e-12)
		require.Equal(t, want.ROC, sweep.ROC(1e6))
		thin := sweep.ROC(5)
		require.Subset(t, want.ROC, thin)
		require.LessOrEqual(t, len(thin), 8)
		require.Equal(t, metrics.Point{1, 1}, thin[len(thin)-1])
	}
}

// On many rows the envelope is close to the curve, so the bootstrap must agree with the closed form.
func TestBootstrapAgreesWithInfluence(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var a, b metrics.Scores
	for unit := range int32(3000) {
		shared := random.NormFloat64()
		for range 8 {
			signal := random.NormFloat64()
			a.Units, a.Labels = append(a.Units, unit), append(a.Labels, signal+shared > 1)
			a.Scores, b.Scores = append(a.Scores, signal), append(b.Scores, signal+0.3*random.NormFloat64())
		}
	}
	b.Units, b.Labels = a.Units, a.Labels
	_, areaA := a.Sweep().InterpolatedAP()
	_, areaB := b.Sweep().InterpolatedAP()
	require.InEpsilon(t, a.Sweep().AveragePrecision().SE, areaA.SE, 0.15)
	require.InEpsilon(t, metrics.Paired(a.Sweep().AveragePrecision(), b.Sweep().AveragePrecision()).SE, metrics.Paired(areaA, areaB).SE, 0.15)
}

// Scores that know nothing have a recall equal to their false positive rate.
func TestCrossValidationRemovesTheFlattery(t *testing.T) {
	var fitted, held []float64
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var noise metrics.Scores
		for i := range 100 {
			noise.Labels, noise.Scores = append(noise.Labels, i%2 == 0), append(noise.Scores, random.Float64())
		}
		advice := noise.Sweep().BestF1()
		fitted, held = append(fitted, advice.Fitted.Recall-advice.Fitted.FPR), append(held, advice.CrossValidated.Recall-advice.CrossValidated.FPR)
	}
	require.Greater(t, stat.Mean(fitted, nil), 0.03)
	require.InDelta(t, 0, stat.Mean(held, nil), 0.015)
}

func TestMulticlassMatchesScikitLearn(t *testing.T) {
	for _, c := range reference.Case[[]struct {
		metrics.Classes
		Metrics expected
		Matrix  [][]int `json:"confusion"`
	}](t, "multiclass") {
		c.Metrics.require(t, map[string]metrics.Estimate{
			"accuracy": c.Accuracy(), "balanced_accuracy": c.BalancedAccuracy(),
			"macro_precision": c.MacroPrecision(), "macro_recall": c.MacroRecall(), "macro_f1": c.MacroF1(),
		})
		require.Equal(t, c.Matrix, c.Confusion())
	}
}

func TestRegressionMatchesScikitLearn(t *testing.T) {
	c := reference.Case[struct {
		metrics.Regression
		Metrics expected
		Trimmed float64
	}](t, "regression")
	c.Metrics.require(t, map[string]metrics.Estimate{"rmse": c.RMSE(), "mae": c.MAE(), "mape": c.MAPE()})
	require.Contains(t, c.MAPE().Note, "truth is 0")
	first, rest := metrics.Regression{Truth: c.Truth[:50], Predicted: c.Predicted[:50]}, metrics.Regression{Truth: c.Truth[50:], Predicted: c.Predicted[50:]}
	require.InDelta(t, c.Trimmed, c.TrimmedRMSE(metrics.TrimLimit(0.01, first, rest)).Value, 1e-12)
}

func TestRankingMatchesScikitLearn(t *testing.T) {
	c := reference.Case[struct {
		Units   metrics.Units
		Gains   [][]float64
		Metrics expected
	}](t, "ranking")
	r := metrics.Rankings{Units: c.Units}
	for _, gains := range c.Gains {
		r.Lists = append(r.Lists, metrics.NewList(gains, nil))
	}
	withEmpty := r
	withEmpty.CountEmpty = true
	c.Metrics.require(t, map[string]metrics.Estimate{
		"ndcg": r.NDCG(3), "ndcg_with_empty": withEmpty.NDCG(3), "map": r.MAP(), "precision": r.Precision(3), "recall": r.Recall(3), "f1": r.F1(3),
	})
	curve := r.PrecisionRecall(100)
	require.Len(t, curve, 7)
	require.InDeltaSlice(t, []float64{c.Metrics["recall"].Value, c.Metrics["precision"].Value}, curve[2][:], 1e-12)
}

func ExampleRankings() {
	// By hand: the one hit is at rank 2, and a second relevant item was not served.
	r := metrics.Rankings{Lists: []metrics.List{metrics.NewList([]float64{0, 1, 0}, []float64{1})}}
	fmt.Println(r.Precision(5).Value, r.Recall(5).Value, r.HitRate(1).Value, r.HitRate(2).Value, r.MRR().Value, r.MAP().Value)
	// Output: 0.2 0.5 0 1 0.5 0.25
}

func TestDistancesMatchScikitLearnAndSciPy(t *testing.T) {
	c := reference.Case[struct {
		Vectors, Cosine, Euclidean [][]float64
		P, Q                       []int
		KL                         []float64
	}](t, "distances")
	for i, a := range c.Vectors {
		for j, b := range c.Vectors {
			require.InDeltaSlice(t, []float64{c.Cosine[i][j], 1 - c.Cosine[i][j], c.Euclidean[i][j]},
				[]float64{metrics.CosineSimilarity(a, b), metrics.CosineDistance(a, b), metrics.EuclideanDistance(a, b)}, 1e-12)
		}
	}
	require.InDeltaSlice(t, append(c.KL, c.KL[0]+c.KL[1]), []float64{metrics.KL(c.P, c.Q), metrics.KL(c.Q, c.P), metrics.PSI(c.P, c.Q)}, 1e-12)
}
