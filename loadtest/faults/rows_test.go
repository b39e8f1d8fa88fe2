//go:build long

package faults_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// Rows of one event differ in received if it was sent again, and agree if it was shipped again.
const unitsSQL = `
	SELECT unit, anyIf(variant, type = 'exposure'), uniqExactIf(variant, type = 'exposure'),
		uniqExact(type, name, variant, request, item, id), uniqExact(type, name, variant, request, item, id, received), count()
	FROM evenhand.events_local WHERE unit != '' GROUP BY unit`

// checkRows reads the shards directly, unit by unit: in a sum, a loss and a repeat could cancel.
func checkRows(t *testing.T, c *cluster, load *traffic) {
	type expectation struct {
		variant string
		// events is 0 for a decision: each attempt at one logs an exposure of its own.
		events uint64
	}
	missing := map[string]expectation{}
	for number := range load.acknowledged().units() {
		missing[sentUnit(number)] = expectation{variants[number%2], eventsPerUnit}
	}
	for _, decided := range load.decided {
		for unit, variant := range decided {
			missing[unit] = expectation{variant: variant}
		}
	}
	var stored, sentAgain, shippedAgain uint64
	for _, shard := range c.shards {
		rows, err := shard.Conn.Query(t.Context(), unitsSQL)
		require.NoError(t, err)
		for rows.Next() {
			var unit, variant string
			var variantCount, events, stamps, count uint64
			require.NoError(t, rows.Scan(&unit, &variant, &variantCount, &events, &stamps, &count))
			want, expected := missing[unit]
			require.True(t, expected, "%s was never sent, or is on both shards", unit)
			require.True(t, variant == want.variant && variantCount == 1, "%s is not only in %s", unit, want.variant)
			if want.events > 0 {
				require.Equal(t, want.events, events, unit)
			}
			delete(missing, unit)
			stored, sentAgain, shippedAgain = stored+count, sentAgain+stamps-max(want.events, 1), shippedAgain+count-stamps
		}
		require.NoError(t, rows.Err())
	}
	t.Logf("rows stored: %d, of which %d were sent again and %d shipped again", stored, sentAgain, shippedAgain)
	require.Zero(t, len(missing), "units with no row")
	require.Positive(t, sentAgain)
	require.Positive(t, shippedAgain)
}
