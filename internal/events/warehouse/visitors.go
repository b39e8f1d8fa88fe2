package warehouse

import (
	"context"
	"fmt"
	"math"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

const (
	// isVisit holds of any event that shows a unit to have been there between a query's From and Until.
	isVisit = `type IN ('exposure', 'outcome') AND NOT ` + withoutUnit + ` AND ` + inSlice +
		` AND toUnixTimestamp64Nano(time) BETWEEN @from AND @through`

	countVisitorsSQL = `
	SELECT uniqIf(unit_hash, ` + isVisit + `), countIf(` + wanted + `)
	FROM {{(` + isVisit + ` OR ` + wanted + `) AND ` + inSlice + `}}`

	visitorsSQL = `
	SELECT unit_hash, toUnixTimestamp64Nano(min(time)) AS first FROM {{` + isVisit + `}} GROUP BY unit_hash`
)

// mostVisitors gives a variance to within a few percent.
var mostVisitors uint64 = 200_000

// Visitors is a sample of the units that had any outcome, or any exposure, between a query's From and Until.
type Visitors struct {
	// Share is of all such units.
	Share float64
	// First has the time of each one's first such event, by its hash.
	First map[uint64]int64
	// Units has the rows that the query asks for. A visitor that has none is not among them, and other units may be.
	Units scan.Units
}

// Visitors reads as large a range of hashes as fits in one slice of a scan. No outcome moves along a link.
func (r Reader) Visitors(ctx context.Context, q scan.Query) (Visitors, error) {
	v, err := r.during(q).visitors(withSettings(ctx, scanSettings), q)
	if err != nil {
		return v, fmt.Errorf("read the stored outcomes for %s: %w", q.Experiment, r.noticing(err))
	}
	return v, nil
}

func (r Reader) visitors(ctx context.Context, q scan.Query) (Visitors, error) {
	argumentsUpTo := func(high uint64) []any {
		return append(argumentsOf(q), clickhouse.Named("from", q.From), clickhouse.Named("through", q.Until-1),
			clickhouse.Named("low", 0), clickhouse.Named("high", high))
	}
	const counted = 16 // parts of the range, of which one tells its size
	var units, rows uint64
	err := r.conn.QueryRow(ctx, r.expand(countVisitorsSQL), argumentsUpTo(math.MaxUint64/counted)...).
		Scan(&units, &rows)
	if err != nil {
		return Visitors{}, err
	}
	parts := 1 + max(counted*units/mostVisitors, counted*rows/rowsPerSlice)
	high := math.MaxUint64 / parts

	var found []struct {
		Hash  uint64 `ch:"unit_hash"`
		First int64  `ch:"first"`
	}
	if err := r.conn.Select(ctx, &found, r.expand(visitorsSQL), argumentsUpTo(high)...); err != nil {
		return Visitors{}, err
	}
	v := Visitors{Share: 1 / float64(parts), First: make(map[uint64]int64, len(found))}
	for _, visitor := range found {
		v.First[visitor.Hash] = visitor.First
	}
	s := newSlice(counted * rows / parts)
	if err := r.readSlice(ctx, q, sifting{sql: " AND NOT " + withoutUnit}, 0, high, s); err != nil {
		return Visitors{}, err
	}
	s.group(0, high)
	v.Units = scan.Units(s.units(ctx))
	return v, nil
}
