package warehouse

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// Generation marks the rows of one load of a source. Each is a partition of its own.
type Generation uint64

// NewGeneration is random, so that a store which is restored from a backup never names another load by mistake.
func NewGeneration() Generation { return 1 + rand.N[Generation](1<<52) }

func among(generations []Generation) string {
	numbers := make([]string, len(generations))
	for i, g := range generations {
		numbers[i] = fmt.Sprint(g)
	}
	return "generation IN (" + strings.Join(numbers, ", ") + ")"
}

const storedColumns = `type, name, unit, variant, phase, period, request, item, id, time, received, flags, value, class, items, attributes`

// Load adds events to a generation.
func (w *Warehouse) Load(ctx context.Context, g Generation, events []event.Event) error {
	return w.insertInto(ctx, syncedTable, uint64(g), events)
}

// Carry copies a range of one generation into another, within ClickHouse.
func (w *Warehouse) Carry(ctx context.Context, from, to Generation, r Range) error {
	err := w.syncReplicas(ctx, syncedTable)
	if err == nil {
		err = w.conn.Exec(withSettings(ctx, clickhouse.Settings{"max_threads": 1, "min_insert_block_size_rows": 250_000}),
			fmt.Sprintf("INSERT INTO %s (%s, generation) SELECT %[2]s, %[3]d FROM %[1]s WHERE generation = %[4]d AND %s", w.table(syncedTable), storedColumns, to, from, inRange), r.arguments()...)
	}
	if err != nil {
		return fmt.Errorf("keep the rows from before the look-back: %w", w.noticing(err))
	}
	return nil
}

// Moved reports whether a row in a range of one generation is in another too, by its own id or else by its request.
func (w *Warehouse) Moved(ctx context.Context, from, to Generation, r Range, hasIDs bool) (moved bool, err error) {
	key, has := "cityHash64(name, unit_hash, request_hash, item_hash)", "request_hash != 0"
	if hasIDs {
		key, has = "cityHash64(name, id)", "id != ''"
	}
	if err = w.syncReplicas(ctx, syncedTable); err == nil {
		err = w.conn.QueryRow(withSettings(ctx, joinSettings), fmt.Sprintf("SELECT toBool(count()) FROM %s WHERE generation = %d AND %s AND %s AND %s GLOBAL IN (SELECT %[5]s FROM %[1]s WHERE generation = %[6]d)",
			w.table(syncedTable), from, inRange, has, key, to), r.arguments()...).Scan(&moved)
	}
	if err != nil {
		return false, fmt.Errorf("look for rows whose time has changed: %w", w.noticing(err))
	}
	return moved, nil
}

// CountGeneration counts its rows in a range, with the blanks of those that were erased.
func (w *Warehouse) CountGeneration(ctx context.Context, g Generation, r Range) (int, error) {
	var rows uint64
	err := w.syncReplicas(ctx, syncedTable)
	if err == nil {
		err = w.conn.QueryRow(ctx, fmt.Sprintf("SELECT count() FROM %s WHERE generation = %d AND %s", w.table(syncedTable), g, inRange), r.arguments()...).Scan(&rows)
	}
	if err != nil {
		return 0, fmt.Errorf("count the synced events: %w", w.noticing(err))
	}
	return int(rows), nil
}

// Generations lists those that have rows.
func (w *Warehouse) Generations(ctx context.Context) (all []Generation, err error) {
	var numbers []uint64
	if err = w.Ready(ctx); err == nil {
		err = w.conn.QueryRow(ctx, "SELECT groupArray(generation) FROM (SELECT generation, count() FROM "+w.table(syncedTable)+" GROUP BY generation)").Scan(&numbers)
	}
	for _, n := range numbers {
		all = append(all, Generation(n))
	}
	return all, w.noticing(err)
}

// Drop deletes a generation.
func (w *Warehouse) Drop(ctx context.Context, g Generation) error {
	return w.everywhere(withSettings(ctx, clickhouse.Settings{"max_partition_size_to_drop": 0}), syncedTable, fmt.Sprintf("ALTER TABLE {local} DROP PARTITION %d", g))
}

// EraseFrom deletes the events of the units with some hashes from a generation, with every link to them.
func (w *Warehouse) EraseFrom(ctx context.Context, g Generation, hashes []uint64) error {
	_, err := w.remove(ctx, syncedTable, Rows{
		fmt.Sprintf("generation = %d AND (unit_hash IN @hashes OR %s AND xxHash64(item) IN @hashes)", g, isAlias), []any{clickhouse.Named("hashes", hashes)},
	}, false)
	return err
}

// CopyGeneration puts one in another warehouse, and returns how many rows it has.
func (w *Warehouse) CopyGeneration(ctx context.Context, g Generation, to *Warehouse) (int, error) {
	return w.copyRows(ctx, syncedTable, among([]Generation{g}), func(ctx context.Context, events []event.Event) error {
		if len(events) == 0 {
			return nil
		}
		return to.Load(ctx, g, events)
	})
}

// ShareRetention gives synced events the retention of the others, which may have been set before their table was made, and returns it.
func (w *Warehouse) ShareRetention(ctx context.Context) (time.Duration, error) {
	age, err := w.RetentionAge(ctx)
	if err != nil {
		return 0, err
	}
	own, err := w.retentionAge(ctx, syncedTable)
	if err == nil && own != age {
		err = w.retain(ctx, syncedTable, age)
	}
	return age, err
}
