//go:build long

package warehouse

import (
	"context"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/events/engine"
)

func TestAMutationMayOutlastTheReadTimeout(t *testing.T) {
	t.Parallel()
	w := open(t)
	exposures(t, w, 2)
	hasty := new(firewall).reopen(t, w)
	ctx := withSettings(t.Context(), clickhouse.Settings{"mutations_sync": 2})
	require.NoError(t, hasty.everywhere(ctx, pushedTable, "ALTER TABLE {local} DELETE WHERE sleep(2) + sleep(2.1) = 0"))
}

func TestAWaitForAMutationEndsWhenItsHostIsSilent(t *testing.T) {
	t.Parallel()
	var wall firewall
	behind := wall.reopen(t, open(t))
	require.NoError(t, behind.conn.Ping(t.Context()))
	wall.era.Add(1)
	const endless = "SELECT sum(sleep(1)) FROM system.numbers SETTINGS max_block_size = 1"
	require.ErrorContains(t, behind.await(t.Context(), host{}, endless), "ClickHouse has been silent")
}

func TestAQueryThatIsAtWorkMayTakeAnyTime(t *testing.T) {
	t.Parallel()
	w := openReady(t)
	hasty := new(firewall).reopen(t, w)
	const slow = "(SELECT number + sleep(0.5) AS n FROM numbers(10) SETTINGS max_block_size = 1)"
	table := w.table("numbers")
	create := "CREATE TABLE " + table + " ENGINE = MergeTree ORDER BY n AS SELECT 1 AS n"
	require.NoError(t, w.conn.Exec(t.Context(), create))
	for name, sql := range map[string]string{
		"a stream":            "SELECT n FROM " + slow,
		"one total":           "SELECT sum(n) FROM " + slow,
		"a set for the index": "SELECT count() FROM " + table + " WHERE n IN " + slow,
		"a scalar":            "SELECT (SELECT sum(n) FROM " + slow + ")",
		"a copy":              "INSERT INTO " + table + " SELECT n FROM " + slow,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			require.NoError(t, hasty.conn.Exec(t.Context(), sql))
		})
	}
}

func TestErasingOnAFullDiskFailsAtOnce(t *testing.T) {
	t.Parallel()
	config := engine.Config{Dir: t.TempDir()}
	with := func(use func(*Warehouse)) {
		own, err := engine.Open(context.Background(), config)
		require.NoError(t, err)
		defer own.Close()
		w, err := Open(own.Options(), "")
		require.NoError(t, err)
		defer w.Close()
		use(w)
	}
	with(func(w *Warehouse) { exposures(t, w, 1000) })
	config.ExtraXML = "<storage_configuration><disks><default><keep_free_space_ratio>1</keep_free_space_ratio>" +
		"</default></disks></storage_configuration>"
	with(func(w *Warehouse) {
		_, err := w.Erase(t.Context(), []string{"7"}, false)
		require.ErrorContains(t, err, "ClickHouse's disk has 0 B free, and deleting rows takes")
		require.ErrorContains(t, w.Retain(t.Context(), time.Hour), "make room")
	})
}
