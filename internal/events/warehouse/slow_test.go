//go:build long

package warehouse

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/events/engine"
)

func TestAMutationMayOutlastTheReadTimeout(t *testing.T) {
	t.Parallel()
	w := open(t)
	exposures(t, w, 2)
	hasty := new(firewall).reopen(t, w)
	require.NoError(t, hasty.alter(t.Context(), eventsTable, "DELETE WHERE sleep(2) + sleep(2.1) = 0"))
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

// onAFullDisk calls fill, and then use, with the warehouse on a disk that has no room left.
func onAFullDisk(t *testing.T, fill, use func(*Warehouse)) {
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
	with(fill)
	config.ExtraXML = "<storage_configuration><disks><default><keep_free_space_ratio>1</keep_free_space_ratio>" +
		"</default></disks></storage_configuration>"
	with(use)
}

func TestErasingOnAFullDiskFailsAtOnce(t *testing.T) {
	onAFullDisk(t, func(w *Warehouse) { exposures(t, w, 1000) }, func(w *Warehouse) {
		err := w.Writer().DeleteWithdrawn(t.Context(), NewLoadID())
		require.ErrorContains(t, err, "ClickHouse's disk has 0 B free, and deleting rows takes")
		require.ErrorContains(t, w.Retain(t.Context(), time.Hour), "make room")
	})
}

func TestAnUpgradeSaysWhatDiskItNeedsAndDoesNotBeginWithoutIt(t *testing.T) {
	onAFullDisk(t, func(w *Warehouse) { makeFirstSchema(t, w) }, func(w *Warehouse) {
		const says = `copying the events takes [\d.]+ KiB on ClickHouse's disk, which has 0 B free`
		require.Regexp(t, says, w.ExamineUpgrade(t.Context()))
		require.Regexp(t, says, w.Ready(t.Context()))
		var version uint32
		require.NoError(t, w.conn.QueryRow(t.Context(), "SELECT max(version) FROM evenhand.migrations").Scan(&version))
		require.EqualValues(t, 1, version)
	})
}
