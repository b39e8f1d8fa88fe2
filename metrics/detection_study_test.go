//go:build long

package metrics

import (
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"
)

// The counts are binomial. With rare categories they may be lower than promised.
func TestEqualDetectorsDifferInOneRunOfTwenty(t *testing.T) {
	const tail = (1 - 0.9999) / 2
	chance := distuv.Binomial{N: float64(*detectionRuns), P: 0.05}
	for _, categories := range []int{3, 20, 80} {
		for i, count := range falsePositives(t, categories) {
			require.True(t, categories > 3 || chance.CDF(count) > tail, "%s is significant too seldom",
				detectionNames[i])
			require.Greater(t, chance.Survival(count-1), tail, "%s is significant too often", detectionNames[i])
		}
	}
}
