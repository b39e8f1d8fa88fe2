package warehouse

import (
	"context"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// Count returns how many stored events a query could draw on, repeats included.
func (w *Warehouse) Count(ctx context.Context, q scan.Query) (uint64, error) {
	s, err := w.survey(ctx, q, wanted+" AND "+early)
	return s.rows, err
}

// survey is what a scan learns of its rows beforehand.
type survey struct {
	rows uint64
	// anyItem is false for most experiments, and a scan then spares that column.
	anyItem bool
}

func (w *Warehouse) survey(ctx context.Context, q scan.Query, condition string) (s survey, err error) {
	if err := w.syncReplicas(ctx); err != nil {
		return s, err
	}
	err = w.conn.QueryRow(ctx, "SELECT count(), toBool(max(item_hash) > 0) FROM "+w.table("events")+" WHERE "+condition,
		clickhouse.Named("experiment", q.Experiment), clickhouse.Named("outcomes", list(q.Outcomes)), clickhouse.Named("asOf", q.AsOf)).Scan(&s.rows, &s.anyItem)
	if err != nil {
		return s, fmt.Errorf("count the events of %s: %w", q.Experiment, w.noticing(err))
	}
	return s, nil
}
