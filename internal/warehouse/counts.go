package warehouse

import (
	"context"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/evenhand-ab/evenhand/internal/join"
)

// Count returns how many stored events a query could draw on, repeats included.
func (w *Warehouse) Count(ctx context.Context, q join.Query) (uint64, error) {
	s, err := w.survey(ctx, q, wanted+" AND "+early)
	return s.rows, err
}

// survey is what a scan learns of its rows beforehand.
type survey struct {
	rows uint64
	// anyItem is false for most experiments, and a scan then spares that column.
	anyItem bool
}

func (w *Warehouse) survey(ctx context.Context, q join.Query, condition string) (s survey, err error) {
	if err := w.ready(ctx); err != nil {
		return s, err
	}
	if err := w.syncReplicas(ctx); err != nil {
		return s, err
	}
	err = w.conn.QueryRow(ctx, "SELECT count(), toBool(max(item_hash) > 0) FROM "+w.table("events")+" WHERE "+condition,
		clickhouse.Named("experiment", q.Experiment), clickhouse.Named("outcomes", list(q.Outcomes)), clickhouse.Named("asOf", q.AsOf)).Scan(&s.rows, &s.anyItem)
	if err != nil {
		return s, fmt.Errorf("count the events of %s: %w", q.Experiment, err)
	}
	return s, nil
}

// Lost sums the losses that may touch an experiment between two times. A loss
// began at its time and had ended when it was received.
func (w *Warehouse) Lost(ctx context.Context, experiment string, from, until time.Time) (int, error) {
	if err := w.ready(ctx); err != nil {
		return 0, err
	}
	var lost float64
	err := w.conn.QueryRow(ctx, `
		SELECT sum(lost) FROM (
			SELECT max(value) AS lost FROM `+w.table("events")+`
			WHERE type = 'loss' AND name IN ('', @experiment)
				AND toUnixTimestamp64Nano(received) >= @from AND toUnixTimestamp64Nano(time) < @until
			GROUP BY name, id)`,
		clickhouse.Named("experiment", experiment), clickhouse.Named("from", from.UnixNano()), clickhouse.Named("until", until.UnixNano()),
	).Scan(&lost)
	if err != nil {
		return 0, fmt.Errorf("count lost events: %w", err)
	}
	return int(min(lost, 1e15)), nil
}
