package compare

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"
)

// latencies has 400 requests that take 1 to 400 ms in the control, and 10.25 ms more in the treatment.
func latencies() string {
	rows := "request,arm,ms\n"
	for request := 1; request <= 400; request++ {
		rows += fmt.Sprintf("%d,control,%d\n%[1]d,slower,%[3]g\n", request, request, float64(request)+10.25)
	}
	return rows
}

// By hand: the pooled median lies between 205.25 and 206. Ten requests, 196 to 205, are above it in the treatment only,
// and none in the control only. The paired t-test of those 400 differences gives the p-value.
func TestAPercentileIsComparedPairByPair(t *testing.T) {
	o := Options{Variant: "arm", Request: "request", Design: "paired", Metrics: []string{"ms:p50"}}
	r, err := run(t, latencies(), o)
	require.NoError(t, err)

	const n, mean = 400, 10.0 / 400
	statistic := mean / math.Sqrt(mean*(1-mean)/(n-1))
	want := 2 * distuv.StudentsT{Sigma: 1, Nu: n - 1}.CDF(-statistic)
	c := r.Metric("ms").Comparisons["slower"]
	require.InDelta(t, 10.25, float64(c.Diff), 1e-9)
	require.InDelta(t, want, float64(c.P), 1e-9)
	require.Positive(t, c.CI[0])
	require.Equal(t, c.CI, c.Paired.CI)
}

func TestAPairedPercentileFarInTheTailHasNoInterval(t *testing.T) {
	o := Options{Variant: "arm", Request: "request", Design: "paired", Metrics: []string{"ms:p99"}}
	r, err := run(t, latencies(), o)
	require.NoError(t, err)

	c := r.Metric("ms").Comparisons["slower"]
	require.False(t, c.CI.Defined())
	require.False(t, c.Paired.CI.Defined())
}
