package archive

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheFirstReleasesLiftsCountAmongPastResults(t *testing.T) {
	lifts := resultOf(reportInFile(t, firstReleaseReports+"rollback.json")).Arms[0].Lifts
	require.Len(t, lifts, 1)
	require.InDelta(t, -0.455, lifts[0].Lift, 1e-12)
	// By hand: the stored interval is -0.455 ± 0.01174, and 0.01174 / 1.96 = 0.00599.
	require.InDelta(t, 0.00599, lifts[0].SE, 1e-5)
}

func TestAWithheldMetricIsNoPastResult(t *testing.T) {
	r := reportInFile(t, firstReleaseReports+"rollback.json")
	r.Health[0].Withholds = []string{resultOf(r).Arms[0].Lifts[0].Metric}
	require.Empty(t, resultOf(r).Arms[0].Lifts)
}
