package reporting

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestASmallReportPassesALargeOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		for _, rows := range []int{largeRows, 10, 10} {
			leave, err := takeLane(ctx, rows, 1)
			require.NoError(t, err)
			defer leave()
		}
		_, err := takeLane(ctx, 1, largeValues)
		require.ErrorIs(t, err, context.DeadlineExceeded, "two large ones would double the memory")
	})
}
