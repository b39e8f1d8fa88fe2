package warehouse

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/evenhand-ab/evenhand/internal/event"
)

const ofUnit = " WHERE unit_hash = xxHash64(@unit) AND unit = @unit"

// Erase deletes a unit's events from every host, and returns how many rows that was.
func (w *Warehouse) Erase(ctx context.Context, unit string) (rows uint64, err error) {
	if err := w.ready(ctx); err != nil {
		return 0, err
	}
	named := clickhouse.Named("unit", unit)
	if err = w.conn.QueryRow(ctx, "SELECT count() FROM "+w.table("events")+ofUnit, named).Scan(&rows); err == nil {
		err = w.everywhere(withSettings(ctx, clickhouse.Settings{"mutations_sync": 2}), "ALTER TABLE {local} DELETE"+ofUnit, named)
	}
	if err != nil {
		return 0, fmt.Errorf("erase the unit's events: %w", err)
	}
	return rows, nil
}

// Retain has ClickHouse delete events once they are that old; 0 keeps them for good.
func (w *Warehouse) Retain(ctx context.Context, age time.Duration) error {
	// REMOVE TTL fails on a table that has none, so "off" is a rule that matches no row.
	err := w.everywhere(withSettings(ctx, clickhouse.Settings{"mutations_sync": 2, "materialize_ttl_after_modify": min(int64(age), 1)}),
		fmt.Sprintf("ALTER TABLE {local} MODIFY TTL toDateTime(time) + toIntervalSecond(%d) DELETE WHERE %t", int64(age.Seconds()), age > 0))
	if err != nil {
		return fmt.Errorf("set the retention: %w", err)
	}
	return nil
}

// CopyTo inserts every event into another warehouse, and returns how many. A second run adds only repeats.
func (w *Warehouse) CopyTo(ctx context.Context, to *Warehouse) (copied int, err error) {
	if err := errors.Join(w.ready(ctx), to.ready(ctx)); err != nil {
		return 0, err
	}
	rows, err := w.conn.Query(ctx, `SELECT toUInt8(type), name, unit, variant, phase, request, item, id, toUnixTimestamp64Nano(time),
		toUnixTimestamp64Nano(received), flags, value, class, items, attributes FROM `+w.table("events"))
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	var batch []event.Event
	for rows.Next() {
		var e event.Event
		var attributes map[string]string
		if err := rows.Scan((*uint8)(&e.Type), &e.Name, &e.Unit, &e.Variant, &e.Phase, &e.Request, &e.Item, &e.ID, &e.Time,
			&e.Received, (*uint8)(&e.Flags), &e.Value, &e.Class, &e.Items, &attributes); err != nil {
			return copied, err
		}
		for name, value := range attributes {
			e.Attributes = append(e.Attributes, event.Attribute{Name: name, Value: value})
		}
		if batch, copied = append(batch, e), copied+1; len(batch) == 100_000 {
			if err := to.Insert(ctx, batch); err != nil {
				return copied, err
			}
			batch = batch[:0]
		}
	}
	if err := rows.Err(); err != nil {
		return copied, err
	}
	return copied, to.Insert(ctx, batch)
}
