package warehouse

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
)

// Writer adds and deletes rows. It keeps no account of them, so all but package ledger should go through that.
type Writer struct{ *connection }

// Writer returns the warehouse's.
func (w *Warehouse) Writer() Writer { return Writer{w.connection} }

// The server builds a LowCardinality column from plain texts several times as fast as the client.
var insertSettings = clickhouse.Settings{"low_cardinality_allow_in_native_format": 0}

// Insert returns once a batch is on ClickHouse's disk, with its number in its load. After an error, some of its rows
// may be there all the same.
func (w Writer) Insert(ctx context.Context, load Load, number uint32, b *Batch) error {
	if _, err := w.place(ctx); err != nil {
		return err
	}
	input := append(b.input(),
		proto.InputColumn{Name: "origin", Data: slices.Repeat(proto.ColInt8{load.Origin.stored()}, b.Rows())},
		proto.InputColumn{Name: "load", Data: slices.Repeat(proto.ColUInt64{uint64(load.ID)}, b.Rows())},
		proto.InputColumn{Name: "batch", Data: slices.Repeat(proto.ColUInt32{number}, b.Rows())})
	var names []string
	for _, column := range input {
		names = append(names, column.Name)
	}
	err := w.doByColumns(ctx, ch.Query{
		Body:     fmt.Sprintf("INSERT INTO %s (%s) VALUES", w.table(eventsTable), strings.Join(names, ", ")),
		Settings: w.settingsWith(insertSettings),
		Input:    input,
	})
	if err != nil {
		return fmt.Errorf("insert %d events: %w", b.Rows(), w.noticing(err))
	}
	return nil
}

// copySettings bound the memory of a copy within ClickHouse.
var copySettings = clickhouse.Settings{
	"max_threads": 1, "min_insert_block_size_rows": 250_000, "min_insert_block_size_bytes": 64 << 20,
}

// Carry copies a range of one load's rows, as a Reader sees them, into another. They get the batch 0.
func (w Writer) Carry(ctx context.Context, seen Reader, from LoadID, r Range, to Load) error {
	var names []string
	for _, column := range NewBatch().columns() {
		names = append(names, column.name)
	}
	sql := fmt.Sprintf("INSERT INTO %s (%s, origin, load) SELECT %[2]s, '%s', %d FROM %s",
		w.table(eventsTable), strings.Join(names, ", "), to.Origin, to.ID,
		seen.rows(fmt.Sprintf("load = %d AND %s", from, r.sql())))
	if err := w.conn.Exec(withSettings(ctx, copySettings), sql); err != nil {
		return fmt.Errorf("keep the rows from before the look-back: %w", w.noticing(err))
	}
	return nil
}

// Drop deletes the rows of a load.
func (w Writer) Drop(ctx context.Context, load Load) error {
	if load.Origin == FromSource {
		return w.alter(ctx, eventsTable, fmt.Sprintf("DROP PARTITION %d", load.ID))
	}
	return w.deleteWhere(ctx, fmt.Sprintf("origin = '%s' AND load = %d", load.Origin, load.ID))
}

func (w Writer) deleteWhere(ctx context.Context, condition string) error {
	if err := w.requireRoomToRewrite(ctx); err != nil {
		return err
	}
	return w.alter(ctx, eventsTable, "DELETE WHERE "+condition)
}

// Loads lists those of an origin that have rows, whether or not they are published.
func (w Writer) Loads(ctx context.Context, origin Origin) (ids []LoadID, err error) {
	if _, err := w.place(ctx); err != nil {
		return nil, err
	}
	var found []uint64
	sql := fmt.Sprintf("SELECT groupUniqArray(load) FROM %s WHERE origin = '%s'", w.table(eventsTable), origin)
	if err := w.conn.QueryRow(ctx, sql).Scan(&found); err != nil {
		return nil, fmt.Errorf("list the stored loads: %w", w.noticing(err))
	}
	for _, id := range found {
		ids = append(ids, LoadID(id))
	}
	return ids, nil
}
