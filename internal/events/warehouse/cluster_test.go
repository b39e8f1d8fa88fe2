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

// The second replica once failed for good, since it made version 1 of a table whose columns had since changed.
func TestEveryReplicaMakesAndRegistersItsTables(t *testing.T) {
	replicas := testkit.StartReplicas(t)
	ready := func() {
		options, err := clickhouse.ParseDSN(replicas[0].DSN)
		require.NoError(t, err)
		w, err := warehouse.Open(options, testkit.Cluster)
		require.NoError(t, err)
		defer w.Close()
		require.NoError(t, w.Ready(t.Context()))
	}
	requireRegistered := func() {
		const sql = `SELECT count() FROM system.replicas
			WHERE table IN ('events_local', 'withdrawn_local') AND total_replicas = 2`
		for _, replica := range replicas {
			var tables uint64
			require.NoError(t, replica.Conn.QueryRow(t.Context(), sql).Scan(&tables))
			require.EqualValues(t, 2, tables)
		}
	}
	ready()
	requireRegistered()

	require.NoError(t, replicas[1].Conn.Exec(t.Context(), "DROP DATABASE evenhand SYNC"))
	ready()
	requireRegistered()

	// Two erasures may insert equal blocks, and a replicated table would by default keep only the first.
	var engine string
	const sql = "SELECT engine_full FROM system.tables WHERE name = 'withdrawn_local'"
	require.NoError(t, replicas[1].Conn.QueryRow(t.Context(), sql).Scan(&engine))
	require.Contains(t, engine, "replicated_deduplication_window = 0")
}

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
		reader, err := open().Reader(t.Context(), warehouse.View{})
		if err != nil {
			return 0, err
		}
		notices, err := reader.Notices(t.Context(), "e", nil, began, time.Now())
		return len(notices), err
	}
	events := warehouse.NewBatch()
	for unit := range 20 {
		events.Add(&event.Event{Type: event.Exposure, Name: "e", Unit: strconv.Itoa(unit)})
	}
	require.NoError(t, open().Writer().Insert(t.Context(), warehouse.Load{Origin: warehouse.FromUnknown}, 0, events))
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
