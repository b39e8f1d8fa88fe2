package warehouse

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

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
	// A column that no event of the batch uses is left to its default, which spares the driver its slowest types.
	used := func(uses func(*event.Event) bool) bool {
		for i := range events {
			if uses(&events[i]) {
				return true
			}
		}
		return false
	}
	columns := map[string]func() any{
		"type":     column(events, func(e *event.Event) int8 { return int8(e.Type) }),
		"name":     column(events, func(e *event.Event) string { return e.Name }),
		"unit":     column(events, func(e *event.Event) string { return e.Unit }),
		"phase":    column(events, func(e *event.Event) uint32 { return e.Phase }),
		"id":       column(events, func(e *event.Event) string { return e.ID }),
		"time":     column(events, func(e *event.Event) time.Time { return time.Unix(0, e.Time) }),
		"received": column(events, func(e *event.Event) time.Time { return time.Unix(0, e.Received) }),
		"flags":    column(events, func(e *event.Event) uint8 { return uint8(e.Flags) }),
		"value":    column(events, func(e *event.Event) float64 { return e.Value }),
	}
	for name, text := range map[string]func(*event.Event) string{
		"variant": func(e *event.Event) string { return e.Variant }, "request": func(e *event.Event) string { return e.Request },
		"item": func(e *event.Event) string { return e.Item }, "class": func(e *event.Event) string { return e.Class },
	} {
		if used(func(e *event.Event) bool { return text(e) != "" }) {
			columns[name] = column(events, text)
		}
	}
	if used(func(e *event.Event) bool { return len(e.Items) > 0 }) {
		columns["items"] = column(events, func(e *event.Event) []string { return e.Items })
	}
	if used(func(e *event.Event) bool { return len(e.Attributes) > 0 }) {
		columns["attributes"] = column(events, attributeMap)
	}
	names := slices.Sorted(maps.Keys(columns))
	batch, err := w.conn.PrepareBatch(ctx, "INSERT INTO "+w.table("events")+" ("+strings.Join(names, ", ")+")")
	if err != nil {
		return err
	}
	defer batch.Close()
	for i, name := range names {
		if err := batch.Column(i).Append(columns[name]()); err != nil {
			return err
		}
	}
	return batch.Send()
}

func column[T any](events []event.Event, field func(*event.Event) T) func() any {
	return func() any {
		values := make([]T, len(events))
		for i := range events {
			values[i] = field(&events[i])
		}
		return values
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
