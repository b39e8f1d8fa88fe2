package warehouse

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// Count returns how many stored events a query could draw on, repeats included.
func (r Reader) Count(ctx context.Context, q scan.Query) (uint64, error) {
	return r.count(ctx, q, early)
}

// estimate is about how many rows a scan will read. Hashes are spread evenly, so a part of their range tells.
func (r Reader) estimate(ctx context.Context, q scan.Query) (uint64, error) {
	const parts = 16
	rows, err := r.count(ctx, q, fmt.Sprint("unit_hash <= ", uint64(math.MaxUint64/parts)))
	return rows * parts, err
}

// allPushed changes when events come in. ClickHouse knows it without reading a row.
func (r Reader) allPushed(ctx context.Context) (rows uint64, err error) {
	if err := r.conn.QueryRow(ctx, "SELECT count() FROM "+r.table(pushedTable)).Scan(&rows); err != nil {
		return 0, fmt.Errorf("count the events: %w", r.noticing(err))
	}
	return rows, nil
}

// optionalIn finds the columns that a query's rows need. ClickHouse stores a column of zeros in next to nothing, so this is quick.
func (r Reader) optionalIn(ctx context.Context, q scan.Query) (in optional, err error) {
	err = r.conn.QueryRow(ctx, fmt.Sprintf("SELECT toBool(max(item_hash) > 0), toBool(max(period) > 1), toBool(bitAnd(groupBitOr(flags), %d)) FROM %s", event.Sampled, r.rows(wanted)),
		clickhouse.Named("experiment", q.Experiment), clickhouse.Named("streams", list(q.Outcomes))).Scan(&in.item, &in.period, &in.probability)
	if err != nil {
		return in, fmt.Errorf("look at the events of %s: %w", q.Experiment, r.noticing(err))
	}
	return optional{in.item, in.period || q.Periods, in.probability}, nil
}

func (r Reader) count(ctx context.Context, q scan.Query, condition string) (rows uint64, err error) {
	if err := r.catchUp(ctx); err != nil {
		return 0, err
	}
	err = r.conn.QueryRow(ctx, "SELECT count() FROM "+r.rows(wanted+" AND "+condition),
		clickhouse.Named("experiment", q.Experiment), clickhouse.Named("streams", streamNames(q)), clickhouse.Named("asOf", q.AsOf)).Scan(&rows)
	if err != nil {
		return 0, fmt.Errorf("count the events of %s: %w", q.Experiment, r.noticing(err))
	}
	return rows, nil
}

// Enrolled counts the units with an exposure since a time that names a phase, as those of decisions do.
func (w *Warehouse) Enrolled(ctx context.Context, experiment string, phase int, since time.Time) (units uint64, err error) {
	if err := w.syncReplicas(ctx, pushedTable); err != nil {
		return 0, err
	}
	err = w.conn.QueryRow(ctx, "SELECT uniq(unit_hash) FROM "+w.table(pushedTable)+
		" WHERE type = 'exposure' AND name = @experiment AND phase = @phase AND toUnixTimestamp64Nano(time) >= @since",
		clickhouse.Named("experiment", experiment), clickhouse.Named("phase", phase), clickhouse.Named("since", max(0, since.Unix())*1e9+int64(since.Nanosecond()))).Scan(&units)
	if err != nil {
		return 0, fmt.Errorf("count the exposures of %s: %w", experiment, w.noticing(err))
	}
	return units, nil
}
