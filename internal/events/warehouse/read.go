package warehouse

import (
	"context"
	"fmt"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// These are parts of SQL. Reader.expand turns each {{condition}} into the rows that meet it.
const (
	wanted = `(type IN ('exposure', 'prediction', 'turned_away') AND name = @experiment
		OR type = 'outcome' AND name IN @outcomes OR type = 'alias' OR type = 'profile' AND @segments > 0)`
	// early holds of a row from before the report's time.
	early = `time < fromUnixTimestamp64Nano(toInt64(@asOf), 'UTC')`
	// known also holds of a row that had come in by then, although its own time is later. The join counts those.
	known   = `(` + early + ` OR received < fromUnixTimestamp64Nano(toInt64(@asOf), 'UTC'))`
	inSlice = `unit_hash BETWEEN @low AND @high`

	// Slices are read side by side, so more threads for one would only add their hand-overs. A block of this size stays in a core's cache.
	// Units lie mixed, so PREWHERE could skip no granule.
	scanSQL = `
	SELECT %s FROM %s
	SETTINGS max_threads = 1, max_block_size = 32768, optimize_move_to_prewhere = 0, use_index_for_in_with_subqueries = %t`

	// The join applies these two as well. Here they spare sending rows, but testing every row costs more where few fail.
	notLater    = ` AND ` + known
	onlyExposed = ` AND unit_hash IN (SELECT unit_hash FROM {{type IN @enrolling AND name = @experiment AND ` +
		inSlice + notLater + `}})`

	notExcluded = ` AND (unit_hash, unit_check) NOT IN (SELECT xxHash64(arrayJoin(@excluded) AS excluded), cityHash64(excluded))`
)

var scanSettings = clickhouse.Settings{
	// The slice's bounds already narrow the index; probing it with every exposed unit is slow.
	"use_index_for_in_with_subqueries": 0,
}

// list keeps a list of texts typed when it is empty. No event has an empty name or variant that matters.
func list(texts []string) []string {
	if len(texts) == 0 {
		return []string{""}
	}
	return texts
}

// sifting is how ClickHouse leaves out rows that the join would drop.
type sifting struct {
	sql string
	// byIndex has it look up each exposed unit, which is slow where they are many.
	byIndex bool
}

// sliceSQL selects the rows of the units whose hashes lie from low to high.
func (r Reader) sliceSQL(q scan.Query, selected *scanColumns, how sifting, low, high uint64) string {
	if len(q.Excluded) > 0 {
		how.sql += notExcluded
	}
	rows := r.rows(wanted + " AND " + inSlice + r.expand(how.sql))
	args := append(slices.Clip(selected.args), clickhouse.Named("low", low), clickhouse.Named("high", high))
	return bind(fmt.Sprintf(scanSQL, selected.sql(), rows, how.byIndex), args)
}

// readSlice fills s with the rows of the units whose hashes lie from low to high.
func (r Reader) readSlice(ctx context.Context, q scan.Query, how sifting, low, high uint64, s *slice) error {
	selected := newScanColumns(q)
	s.reset()
	sql := r.sliceSQL(q, selected, how, low, high)
	return r.eachBlock(ctx, sql, scanSettings, selected.columns, func(rows int) error {
		selected.readRows(0, rows, s)
		return nil
	})
}
