//go:build long

package e2e_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

var binaryNames = []string{"accuracy", "balanced_accuracy", "precision", "recall", "f1", "auc", "average_precision", "log_loss", "brier"}

// referenceName is what the shared reference files call a metric.
func referenceName(metric string) string {
	if metric == "auc" {
		return "roc_auc"
	}
	return metric
}

// testdata/adult.json comes from tools/reference.py: its own bucketing, then scikit-learn.
func TestCensusReplayMatchesScikitLearn(t *testing.T) {
	t.Parallel()
	people, want := readRows(t, testkit.SharedData(t, "adult.csv")), testkit.Expected(t, "testdata/adult.json")
	s := start(t)
	s.Launch("adult", binaryModel+`,"eligibility":"age >= 25 and native_country == \"United-States\""`)
	enrolled := 0
	for batch := range slices.Chunk(people, 5000) {
		var requests, predictions, labels []M
		for _, p := range batch {
			requests = append(requests, M{"experiment": "adult", "unit": json.Number(p["unit_id"]),
				"attributes": M{"age": json.Number(p["age"]), "native_country": p["native_country"]}})
		}
		var reply struct{ Decisions []experiments.Decision }
		s.OK("POST", "/v1/assignments", M{"requests": requests}, &reply)
		for i, p := range batch {
			d := reply.Decisions[i]
			if d.Enrolled {
				enrolled++
			}
			predictions = append(predictions, M{"type": "prediction", "experiment": "adult", "unit": p["unit_id"], "variant": d.Variant,
				"request": "r" + p["unit_id"], "score": json.Number(p["score_"+d.Variant]), "enrolled": d.Enrolled})
			labels = append(labels, M{"type": "outcome", "name": "label", "unit": p["unit_id"], "request": "r" + p["unit_id"], "value": json.Number(p["label"])})
		}
		s.Send(predictions...)
		s.Send(labels...)
	}
	r := s.Report("adult")
	require.Equal(t, []int{36_133, 36_133}, []int{enrolled, r.Units()})
	for _, v := range r.Variants {
		require.EqualValues(t, want(v.Key, "units"), v.Labelled)
		for _, name := range append(binaryNames, "fpr", "positive_rate") {
			require.InDelta(t, want(v.Key, "metrics", name), value(r, name, v.Key), 1e-9, name)
		}
	}
}

// ratingEvents puts even students in control and odd ones in treatment.
func ratingEvents(t *testing.T, key, scoreColumn, labelColumn string) (events []M) {
	exposed := map[string]bool{}
	for _, row := range readRows(t, testkit.SharedData(t, "insteval.csv")) {
		unit := row["unit_id"]
		variant := []string{"control", "treatment"}[unit[len(unit)-1]%2]
		if !exposed[unit] {
			exposed[unit], events = true, append(events, M{"type": "exposure", "experiment": key, "unit": unit, "variant": variant})
		}
		events = append(events,
			M{"type": "prediction", "experiment": key, "unit": unit, "variant": variant, "request": row["item_id"], "score": json.Number(row[scoreColumn+variant])},
			M{"type": "outcome", "name": labelColumn, "unit": unit, "request": row["item_id"], "value": json.Number(row[labelColumn])})
	}
	return events
}

func TestRatingsMatchClusteredReference(t *testing.T) {
	t.Parallel()
	events, want := ratingEvents(t, "ratings", "score_", "label"), testkit.Expected(t, testkit.SharedData(t, "insteval.expected.json"))
	s := start(t)
	s.Launch("ratings", binaryModel)
	s.Send(events...)
	r := s.Report("ratings")
	for _, v := range r.Variants {
		require.EqualValues(t, want("ab_split", v.Key, "n"), v.Labelled)
		for _, name := range binaryNames {
			require.InDelta(t, want("ab_split", v.Key, referenceName(name)), value(r, name, v.Key), 1e-9, name)
		}
	}
	for _, name := range []string{"auc", "accuracy", "precision", "recall", "f1"} {
		m := r.Metric(name)
		for key, v := range m.Values {
			require.InEpsilon(t, want("ab_split", "clustered_by_user", key, referenceName(name), "se_clustered"), float64(v.SE), withoutLeverage, name)
		}
		require.InEpsilon(t, want("ab_split", "clustered_by_user", "diff", referenceName(name), "se"), float64(m.Comparisons["treatment"].SE), withoutLeverage, name)
	}
	// testdata/insteval.json comes from tools/reference.py, which nudges each student's weight in scikit-learn.
	exact := testkit.Expected(t, "testdata/insteval.json")
	for _, name := range []string{"auc", "accuracy", "precision"} {
		for key, v := range r.Metric(name).Values {
			require.InEpsilon(t, exact(key, name, "se"), float64(v.SE), 1e-6, name)
		}
	}
}

// Each unit is served one model and has the other in shadow, so the paired figures are the whole file's.
func TestShadowScoresGiveThePairedReference(t *testing.T) {
	t.Parallel()
	want := testkit.Expected(t, testkit.SharedData(t, "insteval.expected.json"))
	events := ratingEvents(t, "e", "score_", "label")
	for _, row := range readRows(t, testkit.SharedData(t, "insteval.csv")) {
		other := []string{"treatment", "control"}[row["unit_id"][len(row["unit_id"])-1]%2]
		events = append(events,
			M{"type": "prediction", "experiment": "e", "unit": row["unit_id"], "variant": other, "shadow": true,
				"request": row["item_id"], "score": json.Number(row["score_"+other])})
	}
	s := start(t)
	s.Launch("e", binaryModel)
	s.Send(events...)
	auc := s.Report("e").Metric("auc").Comparisons["treatment"]
	require.InDelta(t, want("ab_split", "clustered_by_user", "diff", "roc_auc", "diff"), float64(auc.Diff), 1e-9)
	require.InDelta(t, want("clustered_by_user", "paired_diff", "roc_auc", "diff"), float64(auc.Paired.Diff), 1e-9)
	require.InEpsilon(t, want("clustered_by_user", "paired_diff", "roc_auc", "se"), float64(auc.Paired.SE),
		withoutLeverage)
}
