package reporting

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

func TestASmallReportPassesALargeOne(t *testing.T) {
	of := func(rows int) audit {
		counts := warehouse.Counts{}
		counts.Add("e", 1, rows)
		return audit{runs: []ledger.Run{{Rows: counts}}, rows: warehouse.Range{Names: []string{"e"}, Through: 1}}
	}
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		for _, rows := range []int{largeRows, 10, 10} {
			leave, err := takeLane(ctx, of(rows))
			require.NoError(t, err)
			defer leave()
		}
		_, err := takeLane(ctx, of(largeRows))
		require.ErrorIs(t, err, context.DeadlineExceeded, "two large ones would double the memory")
	})
}
