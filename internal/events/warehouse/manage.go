package warehouse

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

const ofUnit = " WHERE unit_hash = xxHash64(@unit) AND unit = @unit"

// Erase deletes a unit's events from every host, and returns how many rows that was.
func (w *Warehouse) Erase(ctx context.Context, unit string) (rows uint64, err error) {
	if err := w.Ready(ctx); err != nil {
		return 0, err
	}
	named := clickhouse.Named("unit", unit)
	var hash, check uint64
	var latest int64
	err = w.conn.QueryRow(ctx, "SELECT count(), xxHash64(@unit), cityHash64(@unit), max(toUnixTimestamp64Nano(received)) FROM "+w.table("events")+ofUnit, named).
		Scan(&rows, &hash, &check, &latest)
	// By its hashes, because ClickHouse keeps the statement in system.mutations. A row that
	// comes meanwhile stays: were it deleted with no blank, its batch would look damaged.
	counted := fmt.Sprintf(" WHERE unit_hash = %d AND unit_check = %d AND toUnixTimestamp64Nano(received) <= %d", hash, check, latest)
	if err == nil && rows > 0 {
		// What is left says only that its batch had a row of this name on that day.
		err = w.conn.Exec(ctx, "INSERT INTO "+w.table("events")+` (type, id, name, time, received, batch)
			SELECT 'loss', '`+erasedID+`', name, toStartOfDay(time), toStartOfDay(received), batch FROM `+w.table("events")+counted)
	}
	if err == nil {
		err = w.everywhere(withSettings(ctx, clickhouse.Settings{"mutations_sync": 2}), "ALTER TABLE {local} DELETE"+counted)
	}
	if err != nil {
		return 0, fmt.Errorf("erase the unit's events: %w", err)
	}
	return rows, nil
}

// Retain has ClickHouse delete events once they are that old; 0 keeps them for good.
func (w *Warehouse) Retain(ctx context.Context, age time.Duration) error {
	// REMOVE TTL fails on a table that has none, so "off" is a rule that matches no row.
	expiring := "false"
	if age > 0 {
		// A loss may have begun long before the events that it touches, so its notice stays. RetentionAge looks for the "true".
		expiring = "true AND (type != 'loss' OR id = '" + erasedID + "')"
	}
	err := w.everywhere(withSettings(ctx, clickhouse.Settings{"mutations_sync": 2, "materialize_ttl_after_modify": min(int64(age), 1)}),
		fmt.Sprintf("ALTER TABLE {local} MODIFY TTL toDateTime(time) + toIntervalSecond(%d) DELETE WHERE %s", int64(age.Seconds()), expiring))
	if err != nil {
		return fmt.Errorf("set the retention: %w", err)
	}
	return nil
}

// RetentionAge returns the age at which the table deletes events, or 0.
func (w *Warehouse) RetentionAge(ctx context.Context) (time.Duration, error) {
	if err := w.Ready(ctx); err != nil {
		return 0, err
	}
	var seconds int64
	_, table, _ := strings.Cut(w.localTable(), ".")
	err := w.conn.QueryRow(ctx, `SELECT max(toInt64OrZero(extract(engine_full, 'TTL toDateTime.time. . toIntervalSecond.([0-9]+). WHERE true')))
		FROM system.tables WHERE database = @database AND name = @table`, clickhouse.Named("database", w.database), clickhouse.Named("table", table)).Scan(&seconds)
	if err != nil {
		return 0, fmt.Errorf("read the table's retention: %w", err)
	}
	return time.Duration(seconds) * time.Second, nil
}

// Copy hands every event to insert, a batch at a time, and returns how many there were.
func (w *Warehouse) Copy(ctx context.Context, insert func(context.Context, []event.Event) error) (copied int, err error) {
	if err := w.Ready(ctx); err != nil {
		return 0, err
	}
	rows, err := w.conn.Query(ctx, `SELECT toUInt8(type), name, unit, variant, phase, period, request, item, id, toUnixTimestamp64Nano(time),
		toUnixTimestamp64Nano(received), flags, value, class, items, attributes FROM `+w.table("events")+` WHERE type != 'loss' OR value > 0`)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	var batch []event.Event
	for rows.Next() {
		var e event.Event
		var attributes map[string]string
		if err := rows.Scan((*uint8)(&e.Type), &e.Name, &e.Unit, &e.Variant, &e.Phase, &e.Period, &e.Request, &e.Item, &e.ID, &e.Time,
			&e.Received, (*uint8)(&e.Flags), &e.Value, &e.Class, &e.Items, &attributes); err != nil {
			return copied, err
		}
		for name, value := range attributes {
			e.Attributes = append(e.Attributes, event.Attribute{Name: name, Value: value})
		}
		if batch, copied = append(batch, e), copied+1; len(batch) == 100_000 {
			if err := insert(ctx, batch); err != nil {
				return copied, err
			}
			batch = batch[:0]
		}
	}
	if err := rows.Err(); err != nil {
		return copied, err
	}
	return copied, insert(ctx, batch)
}
