package warehouse

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// Count returns how many stored events a query could draw on, repeats included.
func (r Reader) Count(ctx context.Context, q scan.Query) (rows uint64, err error) {
	err = r.count(ctx, q, "count()", early, 0, &rows)
	return rows, err
}

// Fingerprint changes when an event that a query reads comes, goes or is replaced.
type Fingerprint struct {
	Rows, Arrivals uint64
	// LaterLinks counts the aliases from AsOf on, which would move outcomes in a later report.
	LaterLinks uint64
}

// Fingerprint costs a small part of a scan.
func (r Reader) Fingerprint(ctx context.Context, q scan.Query) (f Fingerprint, err error) {
	err = r.count(ctx, q, `countIf(`+known+`), sumIf(toUInt64(toUnixTimestamp64Nano(received)), `+known+`), countIf(`+isAlias+` AND NOT `+early+`)`, "true", 0,
		&f.Rows, &f.Arrivals, &f.LaterLinks)
	return f, err
}

// extent is about how many rows have a query's names, how many of those the join keeps, and of how many units.
type extent struct{ rows, kept, units uint64 }

// estimate reads a part of the range of hashes, which are spread evenly. The table's size bounds that part, and with it the set of its units.
func (r Reader) estimate(ctx context.Context, q scan.Query, tableRows uint64) (e extent, err error) {
	parts := max(16, tableRows/(8*rowsPerSlice))
	err = r.count(ctx, q, r.expand(`count(), countIf(true`+notLater+onlyExposed+`), uniqIf(unit_hash, type = 'exposure')`), inSlice, math.MaxUint64/parts, &e.rows, &e.kept, &e.units)
	return extent{e.rows * parts, e.kept * parts, e.units * parts}, err
}

// keepsMost says that testing every row would cost more than sending those that fail.
func (e extent) keepsMost() bool { return e.kept > e.rows/10*9 }

// isSparse says that the index can skip many of its granules, of 8,192 rows, for having no exposed unit.
func (e extent) isSparse() bool { return e.units < e.rows/4096 }

// allPushed counts all rows of the table that nodes and imports write. ClickHouse knows that without reading one.
func (r Reader) allPushed(ctx context.Context) (rows uint64, err error) {
	if err := r.Ready(ctx); err != nil {
		return 0, err
	}
	if err := r.conn.QueryRow(ctx, "SELECT count() FROM "+r.table(pushedTable)).Scan(&rows); err != nil {
		return 0, fmt.Errorf("count the events: %w", r.noticing(err))
	}
	return rows, nil
}

func (r Reader) count(ctx context.Context, q scan.Query, countsSQL, condition string, highestHash uint64, into ...any) error {
	if err := r.catchUp(ctx); err != nil {
		return err
	}
	err := r.conn.QueryRow(withSettings(ctx, scanSettings), "SELECT "+countsSQL+" FROM "+r.rows(wanted+" AND "+condition),
		clickhouse.Named("experiment", q.Experiment), clickhouse.Named("streams", streamNames(q)), clickhouse.Named("asOf", q.AsOf),
		clickhouse.Named("low", 0), clickhouse.Named("high", highestHash)).Scan(into...)
	if err != nil {
		return fmt.Errorf("count the events of %s: %w", q.Experiment, r.noticing(err))
	}
	return nil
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
