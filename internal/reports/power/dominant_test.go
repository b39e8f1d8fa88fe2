package power_test

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/power"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

var evenSplit = power.Setting{Weights: []float64{1, 1}, Alpha: 0.05, Power: 0.8}

func warningOn(t *testing.T, b power.Baseline, clusters float64) string {
	answer, err := power.Solve(b, evenSplit, power.Question{Units: clusters})
	require.NoError(t, err)
	if answer.Warning != "" {
		section := (&power.Basis{Setting: evenSplit}).Sections([]power.Answer{answer, answer})[0]
		require.Equal(t, []string{"Warning: " + answer.Warning}, section.Lines)
	}
	return answer.Warning
}

// The chances are those of 100,000 draws of lognormal sizes in NumPy. A chance of 0 stands for one under 10%.
func TestAPlanWarnsWhereADominantClusterIsLikely(t *testing.T) {
	for _, c := range []struct{ clusters, sizeCV, percent float64 }{
		{clusters: 20, sizeCV: 1.31, percent: 48},
		{clusters: 40, sizeCV: 2, percent: 37},
		{clusters: 600, sizeCV: 12, percent: 27},
		{clusters: 100, sizeCV: 1},
		{clusters: 20, sizeCV: 0},
		{clusters: 1e9, sizeCV: 2},
	} {
		b, err := power.Numbers{Mean: 20, SD: 3, PerUnit: 1, Clusters: &power.Clusters{SizeCV: c.sizeCV}}.Baseline()
		require.NoError(t, err)
		warning := warningOn(t, b, c.clusters)
		if c.percent == 0 {
			require.Empty(t, warning, c)
			continue
		}
		percent, err := strconv.ParseFloat(regexp.MustCompile(`about (\d+)%`).FindStringSubmatch(warning)[1], 64)
		require.NoError(t, err)
		require.InDelta(t, c.percent, percent, 4, c)
	}
}

func TestAPlanNamesAnExperimentsOwnDominantCluster(t *testing.T) {
	warningAt := func(largest int) string {
		r := &report.Report{
			Control:  "a",
			Variants: []report.Variant{{Key: "a", Units: 500}, {Key: "b", Units: 500}},
			Design: &report.Design{
				Kind: "cluster", By: "city", Clusters: []report.Cluster{{Key: "Rome", Units: largest}},
			},
		}
		value := report.Value{Value: 10, Units: 15, SE: 0.1}
		b, err := power.Observed(r, &report.Metric{
			Values:      map[string]report.Value{"a": value, "b": value},
			Comparisons: map[string]*report.Comparison{"b": {}},
		}, 7)
		require.NoError(t, err)
		return warningOn(t, b, 30)
	}
	require.Empty(t, warningAt(200))
	require.Regexp(t, `^The cluster Rome has 30(\.0)?% of all units\. .*withholds every metric`, warningAt(300))
}
