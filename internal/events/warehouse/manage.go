package warehouse

import (
	"context"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// Retain has ClickHouse delete events once they are that old; 0 keeps them for good.
func (w *Warehouse) Retain(ctx context.Context, age time.Duration) error {
	if err := w.retain(ctx, pushedTable, age); err != nil {
		return err
	}
	return w.retain(ctx, syncedTable, age)
}

func (w *Warehouse) retain(ctx context.Context, table string, age time.Duration) error {
	// REMOVE TTL fails on a table that has none, so "off" is a rule that matches no row.
	expiring := "false"
	if age > 0 {
		// A loss may have begun long before the events that it touches, so its notice stays. RetentionAge looks for the "true".
		expiring = "true AND (type != 'loss' OR id = '" + erasedID + "')"
	}
	if age > 0 {
		if err := w.requireRoomToRewrite(ctx, table); err != nil {
			return fmt.Errorf("set the retention: %w", err)
		}
	}
	err := w.everywhere(withSettings(ctx, clickhouse.Settings{"mutations_sync": 2, "materialize_ttl_after_modify": min(int64(age), 1)}), table,
		fmt.Sprintf("ALTER TABLE {local} MODIFY TTL toDateTime(time) + toIntervalSecond(%d) DELETE WHERE %s", int64(age.Seconds()), expiring))
	if err != nil {
		return fmt.Errorf("set the retention: %w", err)
	}
	return nil
}

// RetentionAge returns the age at which the table deletes events, or 0.
func (w *Warehouse) RetentionAge(ctx context.Context) (time.Duration, error) {
	return w.retentionAge(ctx, pushedTable)
}

func (w *Warehouse) retentionAge(ctx context.Context, table string) (time.Duration, error) {
	if err := w.Ready(ctx); err != nil {
		return 0, err
	}
	var seconds int64
	err := w.conn.QueryRow(ctx, `SELECT max(toInt64OrZero(extract(engine_full, 'TTL toDateTime.time. . toIntervalSecond.([0-9]+). WHERE true')))
		FROM system.tables WHERE database = @database AND name = @table`, clickhouse.Named("database", w.database), clickhouse.Named("table", w.localName(table))).Scan(&seconds)
	if err != nil {
		return 0, fmt.Errorf("read the table's retention: %w", err)
	}
	return time.Duration(seconds) * time.Second, nil
}

// Copy hands every event that was sent or imported to insert, a batch at a time, and returns how many there were.
func (w *Warehouse) Copy(ctx context.Context, insert func(context.Context, []event.Event) error) (int, error) {
	return w.copyRows(ctx, pushedTable, "type != 'loss' OR value > 0", insert)
}

func (w *Warehouse) copyRows(ctx context.Context, table, condition string, insert func(context.Context, []event.Event) error) (copied int, err error) {
	if err := w.Ready(ctx); err != nil {
		return 0, err
	}
	rows, err := w.conn.Query(ctx, `SELECT toUInt8(type), name, unit, variant, phase, period, request, item, id, toUnixTimestamp64Nano(time),
		toUnixTimestamp64Nano(received), flags, value, class, items, attributes FROM `+w.table(table)+" WHERE "+condition)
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
		e.Attributes = attributeList(attributes)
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
