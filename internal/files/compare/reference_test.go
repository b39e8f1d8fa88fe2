package compare

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// reference has what scikit-learn, NumPy and trec_eval give for the files beside it. tools/compare_reference.py writes them all.
func reference(t *testing.T, name string) map[string]float64 {
	var file struct{ Values map[string]map[string]float64 }
	text, err := os.ReadFile("testdata/reference.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &file))
	require.NotEmpty(t, file.Values[name])
	return file.Values[name]
}

func compareFiles(t *testing.T, o Options, paths ...string) *report.Report {
	t.Helper()
	r, err := Run(t.Context(), paths, withDefaults(o))
	require.NoError(t, err)
	return r
}

func TestValuesAreThoseOfOtherPrograms(t *testing.T) {
	const costs = "fp=5,fn=100,tp=1"
	for name, c := range map[string]struct {
		file   string
		within float64
		Options
	}{
		"all":     {"fraud.csv", 1e-12, Options{Scores: []string{"score"}, Label: "fraud", Amount: "amount", Costs: costs}},
		"sampled": {"fraud.csv", 1e-12, Options{Scores: []string{"score"}, Label: "sampled", Probability: "chance", Amount: "amount", Costs: costs}},
		"classes": {"classes.csv", 1e-12, Options{ClassScores: []string{"fox,cat,dog,bird"}, Label: "label"}},
		"minutes": {"minutes.csv", 1e-12, Options{Task: "regression", Scores: []string{"said"}, Label: "took"}},
		"trec":    {"mine.run", 5.1e-5, Options{Input: "trec", Truth: "testdata/qrels.txt"}}, // it prints four places
	} {
		want := reference(t, name)
		c.ModelMetrics = slices.Collect(maps.Keys(want))
		r := compareFiles(t, c.Options, "testdata/"+c.file)
		require.Equal(t, report.None, r.Verdict.Decision)
		for metric, value := range want {
			got := r.Metric(metric).Values[r.Control]
			require.InDelta(t, value, float64(got.Value), c.within, "%s: %s", name, metric)
			require.True(t, metric == "bias" || got.CI[0] < value && value < got.CI[1], "%s: %s", name, metric)
		}
	}
}

func TestAJudgesCorrectionIsThatOfNudgedWeights(t *testing.T) {
	model, mean := Options{Scores: []string{"score"}, Label: "sampled"}, Options{Metrics: []string{"sampled"}}
	for metric, o := range map[string]Options{"auc": model, "recall": model, "sampled": mean} {
		o.Unit, o.Probability, o.Judge = "user", "chance", "judge"
		r, want := compareFiles(t, o, "testdata/fraud.csv"), reference(t, "judged "+metric)
		v := r.Metric(metric).Values[r.Control]
		require.InDeltaMapValues(t, want, map[string]float64{"value": float64(v.Value), "raw": float64(v.Judge.Raw), "labels": float64(v.Judge.Labels), "trust": v.Judge.Trust}, 1e-8, metric)
		require.Greater(t, float64(v.Judge.LabelFactor), 1.0)
	}
}
