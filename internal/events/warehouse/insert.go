package warehouse

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// Insert returns once the events are on ClickHouse's disk. After an error, some
// may be there all the same: send them again, since readers drop repeats.
func (w *Warehouse) Insert(ctx context.Context, b Batch, events []event.Event) error {
	return w.insertInto(ctx, pushedTable, b.stored(), events)
}

// markColumn is, by table, the one by which the store counts its rows.
var markColumn = map[string]string{pushedTable: "batch", syncedTable: "generation"}

func (w *Warehouse) insertInto(ctx context.Context, table string, mark uint64, events []event.Event) error {
	if err := w.Ready(ctx); err != nil {
		return err
	}
	columns := columnsOf(events)
	columns[markColumn[table]] = columnOf(func(*event.Event) uint64 { return mark })
	if err := w.insert(ctx, table, columns, events); err != nil {
		return fmt.Errorf("insert %d events: %w", len(events), w.noticing(err))
	}
	return nil
}

// rowsPerPass keeps a run of events in the processor's cache while each column is taken from it.
const rowsPerPass = 512

// The server builds a LowCardinality column from plain texts several times as fast as the driver.
var insertSettings = clickhouse.Settings{"low_cardinality_allow_in_native_format": 0}

func (w *Warehouse) insert(ctx context.Context, table string, columns map[string]column, events []event.Event) error {
	names := slices.Sorted(maps.Keys(columns))
	batch, err := w.conn.PrepareBatch(withSettings(ctx, insertSettings), "INSERT INTO "+w.table(table)+" ("+strings.Join(names, ", ")+")")
	if err != nil {
		return err
	}
	defer batch.Close()
	for run := range slices.Chunk(events, rowsPerPass) {
		for i, name := range names {
			if err := batch.Column(i).Append(columns[name](run)); err != nil {
				return err
			}
		}
	}
	return batch.Send() // Flush would save memory, but does not heed ctx
}

// A column returns one field of some events, as a slice that its next call reuses.
type column func([]event.Event) any

func columnOf[T any](field func(*event.Event) T) column {
	var values []T
	return func(events []event.Event) any {
		values = values[:0]
		for i := range events {
			values = append(values, field(&events[i]))
		}
		return values
	}
}

// columnsOf leaves a column that no event uses to its default, which spares the driver its slowest types.
func columnsOf(events []event.Event) map[string]column {
	columns := map[string]column{
		"type":     columnOf(func(e *event.Event) int8 { return int8(e.Type.Stored()) }),
		"phase":    columnOf(func(e *event.Event) uint32 { return e.Phase }),
		"time":     columnOf(func(e *event.Event) time.Time { return time.Unix(0, e.Time) }),
		"received": columnOf(func(e *event.Event) time.Time { return time.Unix(0, e.Received) }),
		"flags":    columnOf(func(e *event.Event) uint8 { return uint8(e.Flags) }),
		"value":    columnOf(func(e *event.Event) float64 { return e.Value }),
	}
	optional := func(name string, c column, used func(e *event.Event) bool) {
		for i := range events {
			if used(&events[i]) {
				columns[name] = c
				return
			}
		}
	}
	for name, text := range event.TextColumns {
		optional(name, columnOf(func(e *event.Event) string { return *text.Of(e) }), func(e *event.Event) bool { return *text.Of(e) != "" })
	}
	columns["name"] = columnOf((*event.Event).StoredName)
	optional("period", columnOf(func(e *event.Event) uint32 { return e.Period }), func(e *event.Event) bool { return e.Period != 0 })
	optional("items", columnOf(func(e *event.Event) []string { return e.Items }), func(e *event.Event) bool { return len(e.Items) > 0 })
	optional("attributes", columnOf(attributeMap), func(e *event.Event) bool { return len(e.Attributes) > 0 })
	return columns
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
