package warehouse

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// scanSize is about how many rows have a query's names, how many of those the join keeps, and of how many units.
type scanSize struct{ rows, kept, units uint64 }

// estimate reads a part of the range of hashes, which are spread evenly. The view's size bounds that part, and with it
// the set of its units.
func (r Reader) estimate(ctx context.Context, q scan.Query) (size scanSize, err error) {
	parts := max(16, uint64(r.view.Rows)/(8*rowsPerSlice))
	sql := r.expand(`SELECT count(), countIf(true` + notLater + onlyExposed + `), uniqIf(unit_hash, type IN @enrolling)
		FROM {{` + wanted + ` AND ` + inSlice + `}}`)
	arguments := append(argumentsOf(q), clickhouse.Named("low", 0), clickhouse.Named("high", math.MaxUint64/parts))
	err = r.conn.QueryRow(withSettings(ctx, scanSettings), sql, arguments...).Scan(&size.rows, &size.kept, &size.units)
	if err != nil {
		return size, fmt.Errorf("count the events of %s: %w", q.Experiment, r.noticing(err))
	}
	return scanSize{rows: size.rows * parts, kept: size.kept * parts, units: size.units * parts}, nil
}

// keepsMost says that testing every row would cost more than sending those that fail.
func (s scanSize) keepsMost() bool { return s.kept > s.rows/10*9 }

// isSparse says that the index can skip many of its granules, of 1,024 rows, for having no exposed unit.
func (s scanSize) isSparse() bool { return s.units < s.rows/4096 }

// Enrolled counts the units with an exposure since a time that names a phase, as those of decisions do.
func (r Reader) Enrolled(ctx context.Context, experiment string, phase int, since time.Time) (units uint64, err error) {
	from := max(0, since.Unix())*1e9 + int64(since.Nanosecond())
	const isEnrolled = "type = 'exposure' AND name = @experiment AND phase = @phase AND origin != 'source'"
	err = r.conn.QueryRow(ctx, "SELECT uniq(unit_hash) FROM "+r.since(scan.Query{Since: from}).rows(isEnrolled),
		clickhouse.Named("experiment", experiment), clickhouse.Named("phase", phase)).Scan(&units)
	if err != nil {
		return 0, fmt.Errorf("count the exposures of %s: %w", experiment, r.noticing(err))
	}
	return units, nil
}
