//go:build long

package warehouse

import (
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"
)

func TestAMutationMayOutlastTheReadTimeout(t *testing.T) {
	t.Parallel()
	w := open(t)
	exposures(t, w, 1)
	options := optionsOf(w)
	options.ReadTimeout = time.Second
	hasty, err := Open(options, "")
	require.NoError(t, err)
	defer hasty.Close()
	ctx := withSettings(t.Context(), clickhouse.Settings{"mutations_sync": 2})
	require.NoError(t, hasty.everywhere(ctx, pushedTable, "ALTER TABLE {local} DELETE WHERE sleepEachRow(1.5) = 0"))
}
