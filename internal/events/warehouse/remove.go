package warehouse

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// Rows selects stored events. It holds no unit's id, because ClickHouse keeps a deletion's statement in system.mutations.
type Rows struct {
	condition string
	args      []any
}

// OfRuns selects what some runs of the ledger stored.
func OfRuns(runs []uint64) Rows {
	return Rows{fmt.Sprintf("has(@runs, bitShiftRight(batch, %d))", numberBits), []any{clickhouse.Named("runs", runs)}}
}

// OfOutcome selects the outcomes of a name that were received from one time up to another.
func OfOutcome(name string, from, until time.Time) Rows {
	return Rows{"type = 'outcome' AND name = @name AND toUnixTimestamp64Nano(received) BETWEEN @from AND @through", []any{
		clickhouse.Named("name", name), clickhouse.Named("from", from.UnixNano()), clickhouse.Named("through", until.UnixNano()-1),
	}}
}

// identitiesAtOnce keeps a statement within the limit on its size.
const identitiesAtOnce = 200_000

// OfIdentities selects, in as many parts as it takes, the events of a type that have one of the identities and were received before a time.
func OfIdentities(t event.Type, identities []Identity, before int64) (parts []Rows) {
	for some := range slices.Chunk(identities, identitiesAtOnce) {
		folded := make([]string, len(some))
		for i, identity := range some {
			folded[i] = fmt.Sprintf("(%d,%d)", identity.unit, identity.rest)
		}
		parts = append(parts, Rows{condition: fmt.Sprintf("type = '%s' AND toUnixTimestamp64Nano(received) < %d AND (%s) IN (%s, (0,0))", t.Stored(), before, identitySQL, strings.Join(folded, ","))})
	}
	return parts
}

// Removal describes the rows that are selected.
type Removal struct {
	Rows  uint64    `json:"rows"`
	Names []string  `json:"names"`
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
}

// With returns the two together.
func (r Removal) With(other Removal) Removal {
	if r.Rows == 0 || other.Rows > 0 && other.First.Before(r.First) {
		r.First = other.First
	}
	if other.Last.After(r.Last) {
		r.Last = other.Last
	}
	r.Rows, r.Names = r.Rows+other.Rows, slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Names, other.Names))))
	return r
}

// Remove deletes rows that were sent or imported from every host or, in a dry run, only describes them.
func (w *Warehouse) Remove(ctx context.Context, rows Rows, dryRun bool) (Removal, error) {
	return w.remove(ctx, pushedTable, rows, dryRun)
}

func (w *Warehouse) remove(ctx context.Context, table string, rows Rows, dryRun bool) (r Removal, err error) {
	if err := w.Ready(ctx); err != nil {
		return r, err
	}
	ctx = withSettings(ctx, clickhouse.Settings{"mutations_sync": 2, "max_query_size": 16 << 20, "max_ast_elements": 10 * identitiesAtOnce})
	where := " WHERE type != 'loss' AND (" + rows.condition + ")"
	var latest int64
	err = w.conn.QueryRow(ctx, "SELECT count(), arraySort(groupUniqArray(toString(name))), min(time), max(time), max(toUnixTimestamp64Nano(received)) FROM "+w.table(table)+where, rows.args...).
		Scan(&r.Rows, &r.Names, &r.First, &r.Last, &latest)
	if err == nil && r.Rows > 0 && !dryRun {
		err = w.requireRoomToRewrite(ctx, table)
	}
	if err == nil && r.Rows > 0 && !dryRun {
		// A row that comes meanwhile stays: were it deleted with no blank, its batch would look damaged.
		where += fmt.Sprintf(" AND toUnixTimestamp64Nano(received) <= %d", latest)
		// What is left says only that its batch or generation had a row of this name on that day.
		err = w.conn.Exec(ctx, "INSERT INTO "+w.table(table)+` (type, id, name, time, received, `+markColumn[table]+`)
			SELECT 'loss', '`+erasedID+`', name, toStartOfDay(time), toStartOfDay(received), `+markColumn[table]+` FROM `+w.table(table)+where, rows.args...)
		if err == nil {
			err = w.everywhere(ctx, table, "ALTER TABLE {local} DELETE"+where, rows.args...)
		}
	}
	if err != nil {
		return Removal{}, fmt.Errorf("remove events: %w", err)
	}
	return r, nil
}

// Erase deletes the events of some units, with every link to them, and returns how many rows that was.
func (w *Warehouse) Erase(ctx context.Context, units []string, dryRun bool) (rows uint64, err error) {
	var hashes, checks []uint64
	if err = w.Ready(ctx); err == nil {
		err = w.conn.QueryRow(ctx, "SELECT arrayMap(u -> xxHash64(u), @units), arrayMap(u -> cityHash64(u), @units)", clickhouse.Named("units", units)).Scan(&hashes, &checks)
	}
	if err != nil {
		return 0, err
	}
	theirs := Rows{
		"unit_hash IN @hashes AND unit_check IN @checks OR " + isAlias + " AND item_hash IN @checks AND xxHash64(item) IN @hashes",
		[]any{clickhouse.Named("hashes", hashes), clickhouse.Named("checks", checks)},
	}
	for _, table := range []string{syncedTable, pushedTable} {
		removed, err := w.remove(ctx, table, theirs, dryRun)
		if rows += removed.Rows; err != nil {
			return rows, err
		}
	}
	return rows, nil
}

// Linked returns up to so many of the other ids that aliases link directly to some.
func (r Reader) Linked(ctx context.Context, ids []string, most int) (others []string, err error) {
	if err := r.Ready(ctx); err != nil {
		return nil, err
	}
	err = r.conn.QueryRow(ctx, "SELECT arraySort(groupUniqArray(@most)(item)) FROM "+
		r.rows(isAlias+" AND unit_hash IN (SELECT xxHash64(arrayJoin(@ids))) AND unit IN @ids AND item NOT IN @ids"),
		clickhouse.Named("ids", ids), clickhouse.Named("most", most)).Scan(&others)
	if err != nil {
		return nil, fmt.Errorf("follow the unit's links: %w", err)
	}
	return others, nil
}
