//go:build long

package warehouse_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

func TestShardsThatAreNotAsTheyWere(t *testing.T) {
	shards, began := testkit.StartShards(t, 2), time.Now()
	open := func() *warehouse.Warehouse {
		options, err := clickhouse.ParseDSN(shards[0].DSN)
		require.NoError(t, err)
		w, err := warehouse.Open(options, testkit.Cluster)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, w.Close()) })
		return w
	}
	lostAtNextStart := func() (int, error) {
		notices, err := open().Notices(t.Context(), "e", nil, began, time.Now())
		return len(notices), err
	}
	var events []event.Event
	for unit := range 20 {
		events = append(events, event.Event{Type: event.Exposure, Name: "e", Unit: strconv.Itoa(unit)})
	}
	require.NoError(t, open().Insert(t.Context(), warehouse.Batch{}, events))
	lost, err := lostAtNextStart()
	require.NoError(t, err)
	require.Zero(t, lost)

	t.Run("one that came back empty before there was a ledger counts as a loss", func(t *testing.T) {
		require.NoError(t, shards[0].Conn.Exec(t.Context(), "DROP TABLE evenhand.evenhand_site SYNC"))
		require.NoError(t, shards[1].Conn.Exec(t.Context(), "DROP DATABASE evenhand SYNC"))
		for range 2 {
			lost, err := lostAtNextStart()
			require.NoError(t, err)
			require.Equal(t, 1, lost)
		}
	})
	t.Run("one in another's place is refused", func(t *testing.T) {
		var layout string
		require.NoError(t, shards[0].Conn.QueryRow(t.Context(), "SELECT layout FROM evenhand.migrations").Scan(&layout))
		require.NoError(t, shards[1].Conn.Exec(t.Context(), "TRUNCATE TABLE evenhand.migrations"))
		require.NoError(t, shards[1].Conn.Exec(t.Context(), "INSERT INTO evenhand.migrations SELECT 1, ?, now()", layout))
		_, err := lostAtNextStart()
		require.ErrorContains(t, err, "shard 1")
	})
}
