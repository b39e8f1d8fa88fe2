package archive

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

func TestAReportThatIsMadeAgainWithLostEventsIsTheFreshestUntilTheyAreBack(t *testing.T) {
	r := newArchive(t)
	keepAndReadFreshest := func(losses ...report.Loss) *report.Report {
		require.NoError(t, r.keep(t.Context(), made(1, 10, 1, "m", losses...)))
		freshest, err := r.Freshest(t.Context(), "e", Latest)
		require.NoError(t, err)
		return freshest
	}
	require.Zero(t, keepAndReadFreshest().Vanished())
	require.Equal(t, 5, keepAndReadFreshest(report.Loss{Events: 5, Vanished: true}).Vanished())
	require.Zero(t, keepAndReadFreshest().Vanished())
}
