package warehouse

import (
	"context"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/evenhand-ab/evenhand/internal/event"
)

// Insert returns once the events are on ClickHouse's disk. After an error, some
// may be there all the same: send them again, since readers drop repeats.
func (w *Warehouse) Insert(ctx context.Context, events []event.Event) error {
	if err := w.ready(ctx); err != nil {
		return err
	}
	if err := w.insert(ctx, events); err != nil {
		return fmt.Errorf("insert %d events: %w", len(events), err)
	}
	return nil
}

func (w *Warehouse) insert(ctx context.Context, events []event.Event) error {
	batch, err := w.conn.PrepareBatch(ctx, "INSERT INTO "+w.table("events")+
		" (type, name, unit, variant, phase, request, item, id, time, received, flags, value, class, items, attributes)")
	if err != nil {
		return err
	}
	defer batch.Close()
	for i, column := range []func(driver.BatchColumn, []event.Event) error{
		column(func(e *event.Event) int8 { return int8(e.Type) }),
		column(func(e *event.Event) string { return e.Name }),
		column(func(e *event.Event) string { return e.Unit }),
		column(func(e *event.Event) string { return e.Variant }),
		column(func(e *event.Event) uint32 { return e.Phase }),
		column(func(e *event.Event) string { return e.Request }),
		column(func(e *event.Event) string { return e.Item }),
		column(func(e *event.Event) string { return e.ID }),
		column(func(e *event.Event) time.Time { return time.Unix(0, e.Time) }),
		column(func(e *event.Event) time.Time { return time.Unix(0, e.Received) }),
		column(func(e *event.Event) uint8 { return uint8(e.Flags) }),
		column(func(e *event.Event) float64 { return e.Value }),
		column(func(e *event.Event) string { return e.Class }),
		column(func(e *event.Event) []string { return e.Items }),
		column(attributeMap),
	} {
		if err := column(batch.Column(i), events); err != nil {
			return err
		}
	}
	return batch.Send()
}

func column[T any](field func(*event.Event) T) func(driver.BatchColumn, []event.Event) error {
	return func(c driver.BatchColumn, events []event.Event) error {
		values := make([]T, len(events))
		for i := range events {
			values[i] = field(&events[i])
		}
		return c.Append(values)
	}
}

func attributeMap(e *event.Event) map[string]string {
	if len(e.Attributes) == 0 {
		return nil
	}
	attributes := make(map[string]string, len(e.Attributes))
	for _, a := range e.Attributes {
		attributes[a.Name] = a.Value
	}
	return attributes
}
