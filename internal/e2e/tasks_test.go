package e2e_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

func TestMarkersMatchPROC(t *testing.T) {
	file, want := testkit.SharedData(t, "asah.csv"), testkit.Expected(t, testkit.SharedData(t, "asah.expected.json"))
	for _, pair := range [][2]string{{"s100b", "wfns"}, {"s100b", "ndka"}, {"wfns", "ndka"}} {
		r := compareFile(t, file, "--label label --score "+pair[1]+" --score "+pair[0])
		for _, marker := range pair {
			require.InDelta(t, want("markers", marker, "auc"), value(r, "auc", marker), 1e-9)
		}
		require.InEpsilon(t, want("paired", pair[0]+"_minus_"+pair[1], "se"), float64(r.Metric("auc").Comparisons[pair[0]].SE), 0.01)
	}
}

func TestRatingsMatchTheReferenceAsRegressionAndRanking(t *testing.T) {
	file, want := testkit.SharedData(t, "insteval.csv"), testkit.Expected(t, testkit.SharedData(t, "insteval.expected.json"))
	regression := compareFile(t, file, "--task regression --unit unit_id --label rating --score pred_control --score pred_treatment")
	for _, name := range []string{"rmse", "mae", "mape"} {
		for _, arm := range []string{"control", "treatment"} {
			require.InDelta(t, want("regression", arm, name), value(regression, name, "pred_"+arm), 1e-9)
		}
		require.InEpsilon(t, want("clustered_by_user", "paired_diff", name, "se"), float64(regression.Metric(name).Comparisons["pred_treatment"].SE), withoutLeverage)
	}
	for label, names := range map[string]map[string]string{
		"label":  {"precision@5": "precision_at_5", "recall@5": "recall_at_5", "ndcg@5": "ndcg_at_5"},
		"rating": {"ndcg@5": "ndcg_at_5_graded"},
	} {
		ranking := compareFile(t, file, "--task ranking --unit unit_id --item item_id --k 5 --score score_control --score score_treatment --label "+label)
		for name, reference := range names {
			for _, arm := range []string{"control", "treatment"} {
				require.InDelta(t, want("ranking", arm, reference, "mean"), value(ranking, name, "score_"+arm), 1e-9)
			}
			require.InEpsilon(t, want("ranking", "paired_diff", reference, "se"), float64(ranking.Metric(name).Comparisons["score_treatment"].SE), 1e-4)
		}
	}
}

// Each unit is served one model and has the other in shadow, so the paired figures are the whole file's.
func TestShadowScoresGiveThePairedReference(t *testing.T) {
	want := testkit.Expected(t, testkit.SharedData(t, "insteval.expected.json"))
	events := ratingEvents(t, "e", "score_", "label")
	for _, row := range readRows(t, testkit.SharedData(t, "insteval.csv")) {
		other := []string{"treatment", "control"}[row["unit_id"][len(row["unit_id"])-1]%2]
		events = append(events, M{"type": "prediction", "experiment": "e", "unit": row["unit_id"], "variant": other, "shadow": true,
			"request": row["item_id"], "score": json.Number(row["score_"+other])})
	}
	s := start(t)
	s.Launch("e", binaryModel)
	s.Send(events...)
	auc := s.Report("e").Metric("auc").Comparisons["treatment"]
	require.InDelta(t, want("ab_split", "clustered_by_user", "diff", "roc_auc", "diff"), float64(auc.Diff), 1e-9)
	require.InDelta(t, want("clustered_by_user", "paired_diff", "roc_auc", "diff"), float64(auc.Paired.Diff), 1e-9)
	require.InEpsilon(t, want("clustered_by_user", "paired_diff", "roc_auc", "se"), float64(auc.Paired.SE), withoutLeverage)
}

func requireValues(t *testing.T, r *report.Report, variant string, want map[string]float64) {
	t.Helper()
	for name, expected := range want {
		require.InDelta(t, expected, value(r, name, variant), 1e-12, name)
	}
}

// Expected numbers are worked out by hand from the events beside them.
func TestLiveTasks(t *testing.T) {
	s := newStage(t)

	t.Run("multiclass", func(t *testing.T) {
		c := s.scene(`"model":{"task":"multiclass","label":{"outcome":"label"}}`)
		for unit, pair := range [][2]any{{"cat", "cat"}, {"cat", "dog"}, {"dog", "dog"}, {7, "dog"}, {nil, "dog"}} {
			c.expose(unit, 0)
			c.predict(unit, 0, "r", 0, M{"class": pair[1], "score": nil})
			c.outcome("label", unit, 0, "r", 1, M{"class": pair[0]})
		}
		r := c.reportAt(day)
		requireValues(t, r, "control", map[string]float64{"accuracy": 0.5, "macro_precision": (1 + 1.0/3) / 3, "macro_recall": 0.5, "macro_f1": (2.0/3 + 0.5) / 3})
		require.Equal(t, &report.Confusion{Classes: []string{"7", "cat", "dog"}, Counts: [][]int{{0, 0, 1}, {0, 1, 1}, {0, 0, 1}}}, r.Models["control"].Confusion)
		require.False(t, r.Models["control"].Classes[0].Precision.Defined())
		require.Equal(t, 1, r.Check("task_mismatch").Count)
	})

	t.Run("regression", func(t *testing.T) {
		c := s.scene(`"model":{"task":"regression","label":{"outcome":"label"}}`)
		for unit, pair := range [][2]float64{{10, 13}, {-2, 2}, {0, 0}} {
			c.expose(unit, 0)
			c.predict(unit, 0, "r", pair[1])
			c.outcome("label", unit, 0, "r", pair[0])
		}
		c.predict(0, 0, "only a class", 5)
		c.outcome("label", 0, 0, "only a class", 0, M{"class": "high"})
		delete(c.events[len(c.events)-1], "value")
		requireValues(t, c.reportAt(day), "control", map[string]float64{"rmse": 5 / math.Sqrt(3), "mae": 7.0 / 3, "mape": 1.15})
	})

	t.Run("ranking", func(t *testing.T) {
		c := s.scene(`"model":{"task":"ranking","k":[2],"label":{"outcome":"label"}}`)
		c.expose(1, 0)
		for _, request := range []string{"a", "nothing relevant", "unlabelled"} {
			c.predict(1, 0, request, 0, M{"items": []any{"x", 2, 2}, "score": nil})
		}
		c.outcome("label", 1, 1, "a", 1, M{"item": "x"})
		c.outcome("label", 1, 2, "a", 0, M{"item": "x"})
		c.outcome("label", 1, 1, "a", 3, M{"item": "2"})
		c.outcome("label", 1, 1, "a", 1, M{"item": "not served"})
		c.outcome("label", 1, 1, "nothing relevant", 0, M{"item": "x"})
		discount := 1 / math.Log2(3)
		requireValues(t, c.reportAt(day), "control", map[string]float64{
			"precision@2": 0.25, "hit_rate@2": 0.5, "recall@2": 0.5, "ndcg@2": 3 * discount / (3 + discount), "mrr": 0.5, "map": 0.25,
		})
	})

	t.Run("losing low clicks is no gain", func(t *testing.T) {
		c := s.scene(`"model":{"task":"ranking","label":{"outcome":"label","window":"1h","default":0}},"decision":{"primary":"ndcg@10"}`)
		for unit := range 1600 {
			variant, clicked := M{"variant": []string{"control", "treatment"}[unit%2]}, unit/2%8
			c.expose(unit, 0, variant)
			c.predict(unit, 0, "r", 0, variant, M{"items": []int{0, 1, 2, 3, 4, 5, 6, 7}})
			if unit%2 == 0 || clicked < 4 {
				c.outcome("label", unit, 0, "r", 1, M{"item": clicked})
			}
		}
		require.Equal(t, report.Rollback, c.reportAt(day).Verdict.Decision)
	})

	t.Run("a label of 2 is left out and takes no default", func(t *testing.T) {
		c := s.scene(`"model":{"label":{"outcome":"label","window":"1h","default":0}}`)
		c.expose(1, 0)
		c.predict(1, 0, "r", 0.5)
		c.outcome("label", 1, 0, "r", 2)
		r := c.reportAt(day)
		requireCounts(t, r, report.Variant{Units: 1, Predictions: 1})
		require.Equal(t, []any{report.Warn, 1}, []any{r.Check("task_mismatch").Status, r.Check("task_mismatch").Count})
	})

	t.Run("drift needs no labels", func(t *testing.T) {
		c := s.scene(`"timezone":"America/New_York","model":{"label":{"outcome":"label","window":"60d"}}`)
		for unit := range 100 {
			c.expose(unit, 0)
			c.predict(unit, time.Hour, "first day", 0.2+0.6*float64(unit%2))
			c.predict(unit, 6*time.Hour, "second day", 0.2)
			c.expose(100+unit, 0, treated)
			c.predict(100+unit, 0, "r", 0.8, treated)
		}
		drift := c.reportAt(2 * day).Drift
		// The bins hold 0.2 and 0.8, each with half a count added.
		kl := func(p, q [2]float64) (total float64) {
			for i := range p {
				share, other := (p[i]+0.5)/(p[0]+p[1]+1), (q[i]+0.5)/(q[0]+q[1]+1)
				total += share * math.Log(share/other)
			}
			return total
		}
		require.InDelta(t, kl([2]float64{0, 100}, [2]float64{150, 50}), drift.Variants["treatment"].KL, 1e-12)
		second := drift.Days["control"][1]
		require.Equal(t, "2025-03-01", second.Date)
		require.InDelta(t, kl([2]float64{50, 50}, [2]float64{100, 0}), second.KLReverse, 1e-12)
	})
}

// A definition may name exactly the metrics that its report can decide on.
func TestDefinitionsAndReportsAgreeOnMetricNames(t *testing.T) {
	s := start(t)
	for task, count := range map[string]int{"binary": 14, "multiclass": 5, "regression": 5, "ranking": 12} {
		model := `"model":{"k":[3,5],"task":"` + task + `"}`
		s.Launch(task, model)
		metrics := s.Report(task).Metrics
		require.Len(t, metrics, count)
		for _, m := range metrics {
			reply := s.Do("PUT", "/v1/experiments/"+task, testkit.Definition(t, model+`,"decision":{"primary":"`+m.Name+`"}`))
			require.Equal(t, m.Name == "ece" || m.Name == "rmse_trimmed" || m.Name == "bias", reply.Status == 400, reply.Body)
		}
		refusal := s.Do("PUT", "/v1/experiments/"+task, testkit.Definition(t, model+`,"decision":{"primary":"?"}`)).Error.Message
		if task == "regression" {
			count-- // bias is no metric of a definition until it is asked for
		}
		require.Len(t, strings.Split(refusal, ", "), count+1, refusal)
	}
}

func TestFileTasks(t *testing.T) {
	vectors := "truth,a,b\n\"[3,4]\",\"[4,3]\",\"[0,0]\"\n\"[1,0]\",\"[2,0]\",\"[0,1]\"\n,\"[1,1]\",\"[1,1]\"\n"
	r := compareFile(t, testkit.File(t, "v.csv", vectors), "--task embedding --label truth --score a --score b")
	requireValues(t, r, "a", map[string]float64{"cosine_similarity": 0.98, "cosine_distance": 0.02, "euclidean_distance": (math.Sqrt2 + 1) / 2})
	requireValues(t, r, "b", map[string]float64{"cosine_similarity": 0})

	classes := "truth,a,b\n1.0,1,2\n2.0,2,2\nnone,none,1\nNA,1,1\n"
	r = compareFile(t, testkit.File(t, "c.csv", classes), "--task multiclass --label truth --score a --score b --control b")
	require.Equal(t, []any{"b", 1.0, 3}, []any{r.Control, value(r, "accuracy", "a"), r.Variants[0].Labelled})

	// All scores of a tie, so the order is 9, 10, then the texts: the hit is third.
	ties := "q,item,hit,a,b\n1,B,0,1,0\n1,10,0,1,0\n1,A,1,1,1\n1,9,0,1,0\n"
	r = compareFile(t, testkit.File(t, "r.csv", ties), "--task ranking --request q --item item --label hit --score a --score b")
	require.Equal(t, []float64{1.0 / 3, 1}, []float64{value(r, "mrr", "a"), value(r, "mrr", "b")})

	own := "q,item,hit,a,b\n1,x,0,0.9,\n1,y,1,,0.9\n1,z,0,0.1,0.1\n"
	r = compareFile(t, testkit.File(t, "r.csv", own), "--task ranking --request q --item item --label hit --score a --score b")
	require.Equal(t, []float64{0, 1}, []float64{value(r, "mrr", "a"), value(r, "mrr", "b")}, "each ranker has its own candidates")

	for flags, c := range map[string][2]string{
		"--task embedding":                    {vectors + "\"[1,2]\",\"[1,2,3]\",\"[1,2]\"\n", "line 5"},
		"--task multiclass":                   {classes + "None,1,1\n", "line 6"},
		"--task binary":                       {"truth,a,b\n1,1,1\n2,1,1\n", "line 3"},
		"--task ranking --request a --item b": {"truth,a,b\n-1,1,1\n", "line 2"},
	} {
		result := testkit.Run(t, "analyzer", strings.Fields("compare "+testkit.File(t, "bad.csv", c[0])+" --label truth --score a --score b "+flags)...)
		require.True(t, result.Failed)
		require.Contains(t, result.Err, c[1], flags)
	}
}

func TestFilesDoNotShipOnAnArtefact(t *testing.T) {
	clicks, classes := "arm,q,item,score,click\n", "arm,truth,answer\ncontrol,stray,a\n"
	for i := range 2000 {
		arm, clicked := []string{"control", "new"}[i%2], i/2%6
		for item := range 6 {
			clicks += fmt.Sprintf("%s,%d,%d,%d,%t\n", arm, i, item, -item, item == clicked && (arm == "control" || item < 3))
		}
		classes += fmt.Sprintf("%s,%c,%c\n", arm, 'a'+i/2%2, 'a'+i/2%10%3%2)
	}
	const ranking = "--task ranking --variant arm --request q --item item --score score --label click --primary ndcg@10"
	lost := testkit.File(t, "clicks.csv", clicks)
	require.Contains(t, compareFile(t, lost, ranking).Verdict.Reason, "cannot decide to ship under the label_coverage warning")
	require.Equal(t, report.Rollback, compareFile(t, lost, ranking+" --default-label 0").Verdict.Decision)
	stray := compareFile(t, testkit.File(t, "classes.csv", classes), "--task multiclass --variant arm --score answer --label truth --primary balanced_accuracy")
	require.Contains(t, stray.Verdict.Reason, "needs 25 events")
}

func TestSplit(t *testing.T) {
	random, rows := rand.New(rand.NewPCG(1, 1)), "user;x\n"
	for range 30 {
		rows += fmt.Sprintf("u%d;a,b\n", random.IntN(10))
	}
	file, dir := testkit.File(t, "rows.csv", rows), t.TempDir()
	args := []string{"split", file, "--method", "kfold:3", "--unit", "user", "--seed", "4"}
	var out struct{ Splits []struct{ Train, Test []int } }
	require.NoError(t, json.Unmarshal([]byte(testkit.MustRun(t, "analyzer", append(args, "--format", "json")...)), &out))
	require.Len(t, out.Splits, 3)
	require.Contains(t, testkit.MustRun(t, "analyzer", args...), fmt.Sprintf("\n2,test,%d\n", out.Splits[2].Test[0]))

	testkit.MustRun(t, "analyzer", append(args, "--into", dir)...)
	tested := readRows(t, filepath.Join(dir, "test-1.csv"))
	require.Len(t, tested, len(out.Splits[1].Test))
	require.Equal(t, "a,b", tested[0]["x"])
	for _, row := range readRows(t, filepath.Join(dir, "train-1.csv")) {
		require.NotContains(t, tested, row)
	}
	require.Contains(t, testkit.Run(t, "analyzer", "split", file, "--method", "kfold").Err, "kfold:10")
	require.Contains(t, testkit.Run(t, "analyzer", "split", file, "--method", "kfold:11", "--unit", "user").Err, "11 folds")
}
