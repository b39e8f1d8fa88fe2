package e2e_test

import (
	"math"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// By hand: each arm has 30 true positives, 20 false ones, 10 misses and 40 true negatives in every 100 rows.
func TestAMetricOnRequestIsInFiles(t *testing.T) {
	t.Parallel()
	file := rowsFile(t, "arm,score,label", 2000, func(i int) []any {
		at := i / 2 % 100
		return []any{armName(i), 1 - at/50, at < 30 || at >= 90}
	})
	const model = "--variant arm --score score --label label"
	require.Nil(t, compareFile(t, file, model).Metric("mcc"))
	for _, flag := range []string{" --model-metric mcc", " --primary mcc"} {
		r := compareFile(t, file, model+flag)
		require.InDelta(t, (30*40-20*10)/math.Sqrt(50*50*40*60), value(r, "mcc", "t"), 1e-12)
		require.True(t, r.Metric("mcc").Comparisons["t"].CI.Defined())
	}
}

func TestAMetricOnRequestIsInValidationTheFormAndEveryFormat(t *testing.T) {
	t.Parallel()
	s := start(t)
	refused := s.Do(http.MethodPut, "/v1/experiments/e", testkit.Definition(t, `"model":{"task":"regression","metrics":["mcc"]}`))
	require.Contains(t, refused.Error.Message, `"mcc" is not a metric of a regression task`)
	s.Put("own", binaryModel+`,"metrics":[{"name":"mcc","kind":"count","outcome":"merchant"}],"decision":{"primary":"mcc"}`)

	s.Launch("e", binaryModel+`,"decision":{"primary":"mcc"}`)
	s.Send(traffic("e", 300)...)
	require.True(t, s.Report("e").Metric("mcc").Comparisons["treatment"].CI.Defined())
	for _, format := range render.Formats() {
		require.Contains(t, s.Do(http.MethodGet, "/v1/experiments/e/reports/latest?format="+format.Name, nil).Body, "mcc", format.Name)
	}
	require.Contains(t, s.Do(http.MethodGet, "/new", nil).Body, "For binary: mcc, recall_at_fpr@C, ")
}
