package warehouse

import (
	"context"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
)

func ttlClause(age time.Duration) string {
	return fmt.Sprintf("TTL toDateTime(time) + toIntervalSecond(%d) DELETE WHERE NOT (%s)",
		int64(age.Seconds()), isBookkeeping)
}

// retentionSQL reads the seconds of that clause, or of an earlier release's, from a row of system.tables.
const retentionSQL = `toInt64OrZero(extract(engine_full, 'TTL toDateTime.time. . toIntervalSecond.([0-9]+). WHERE'))`

// Retain has ClickHouse delete events once they are that old; 0 keeps them for good.
func (w *Warehouse) Retain(ctx context.Context, age time.Duration) error {
	var err error
	if age > 0 {
		err = w.requireRoomToRewrite(ctx)
		if err == nil {
			err = w.alter(ctx, eventsTable, "MODIFY "+ttlClause(age))
		}
	} else {
		err = w.removeRetention(ctx)
	}
	if err != nil {
		return fmt.Errorf("set the retention: %w", err)
	}
	return nil
}

// removeRetention passes over the shards that have none, on which ClickHouse would refuse it.
func (w *Warehouse) removeRetention(ctx context.Context) error {
	t, err := w.place(ctx)
	if err != nil {
		return err
	}
	hosts, err := w.inspectAll(ctx, *t)
	if err != nil {
		return err
	}
	for _, h := range onePerShard(t.hosts) {
		if held, answers := hosts[h]; answers && held.tables[w.localName(eventsTable)].RetentionSeconds == 0 {
			continue
		}
		statement := "ALTER TABLE " + w.localTable(eventsTable) + " REMOVE TTL"
		if err := w.await(withSettings(ctx, alterSettings), h, statement); err != nil {
			return err
		}
	}
	return nil
}

// RetentionAge returns the age at which the table deletes events, or 0.
func (w *Warehouse) RetentionAge(ctx context.Context) (time.Duration, error) {
	if err := w.Ready(ctx); err != nil {
		return 0, err
	}
	var seconds int64
	err := w.conn.QueryRow(ctx,
		"SELECT max("+retentionSQL+") FROM system.tables WHERE database = @database AND name = @table",
		clickhouse.Named("database", w.database), clickhouse.Named("table", w.localName(eventsTable))).Scan(&seconds)
	if err != nil {
		return 0, fmt.Errorf("read the table's retention: %w", err)
	}
	return time.Duration(seconds) * time.Second, nil
}
