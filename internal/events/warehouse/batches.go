package warehouse

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// Batch marks the rows of one insert: a run of inserts by one writer, and the insert's place in it.
// The first release's rows have the zero Batch.
type Batch struct {
	Run    uint64
	Number uint32
}

// The limits of a Batch, which is stored as one number.
const (
	numberBits = 24
	MaxNumber  = 1<<numberBits - 1
	MaxRun     = 1<<(64-numberBits) - 1
)

func (b Batch) stored() uint64 { return b.Run<<numberBits | uint64(b.Number) }

// Counts counts rows by their name, and then by the Day of their time.
type Counts map[string]map[int]int

const dayNanos = int64(24 * time.Hour)

// Day numbers the UTC days from 1970.
func Day(unixNanos int64) int { return int(unixNanos / dayNanos) }

// Add counts more rows.
func (c Counts) Add(name string, day, rows int) {
	days := c[name]
	if days == nil {
		days = map[int]int{}
		c[name] = days
	}
	days[day] += rows
}

// Names lists them in order.
func (c Counts) Names() []string { return slices.Sorted(maps.Keys(c)) }

// Range is the rows with some names, in the days from one through another.
type Range struct {
	// Names is nil for all.
	Names         []string
	From, Through int
}

// AllRows is the Range of every row.
var AllRows = Range{Through: Day(math.MaxInt64) - 1}

// Naming every type lets the index find the names.
const inRange = `type IN ('exposure', 'prediction', 'outcome', 'loss') AND (@all OR name IN @names)
	AND time >= toDateTime64(@from, 9, 'UTC') AND time < toDateTime64(@until, 9, 'UTC')`

func (r Range) arguments() []any {
	return []any{
		clickhouse.Named("all", r.Names == nil), clickhouse.Named("names", list(r.Names)),
		clickhouse.Named("from", int64(r.From)*dayNanos/1e9), clickhouse.Named("until", int64(r.Through+1)*dayNanos/1e9),
	}
}

// Within sums the rows in a range.
func (c Counts) Within(r Range) (rows int) {
	names := r.Names
	if names == nil {
		names = c.Names()
	}
	for _, name := range names {
		for day, n := range c[name] {
			if r.From <= day && day <= r.Through {
				rows += n
			}
		}
	}
	return rows
}

// Only returns the counts in a range.
func (c Counts) Only(r Range) Counts {
	only := Counts{}
	for name, days := range c {
		for day, n := range days {
			if r.From <= day && day <= r.Through && (r.Names == nil || slices.Contains(r.Names, name)) {
				only.Add(name, day, n)
			}
		}
	}
	return only
}

func (w *Warehouse) countUnbatched(ctx context.Context) (Counts, error) {
	var cells []struct {
		Name string `ch:"name"`
		Day  int64  `ch:"day"`
		Rows uint64 `ch:"rows"`
	}
	err := w.conn.Select(ctx, &cells, `SELECT name, intDiv(toUnixTimestamp64Nano(time), toInt64(@day)) AS day, count() AS rows
		FROM `+w.table(pushedTable)+` WHERE batch = 0 GROUP BY name, day`, clickhouse.Named("day", dayNanos))
	counts := Counts{}
	for _, c := range cells {
		counts.Add(c.Name, int(c.Day), int(c.Rows))
	}
	return counts, err
}

// CountRuns counts the rows in a range by run, up to the given batch of each. A later
// batch may be under way, or have failed and left only some of its rows.
func (w *Warehouse) CountRuns(ctx context.Context, r Range, latest []Batch) (map[uint64]int, error) {
	if err := w.Ready(ctx); err != nil {
		return nil, err
	}
	runs, numbers := make([]uint64, len(latest)), make([]uint32, len(latest))
	for i, b := range latest {
		runs[i], numbers[i] = b.Run, b.Number
	}
	var counted []struct {
		Run  uint64 `ch:"run"`
		Rows uint64 `ch:"rows"`
	}
	err := w.conn.Select(withSettings(ctx, scanSettings), &counted, `
		SELECT bitShiftRight(batch, @bits) AS run, sum(rows) AS rows FROM (
			SELECT batch, count() AS rows FROM `+w.table(pushedTable)+` WHERE `+inRange+` GROUP BY batch)
		WHERE bitAnd(batch, @mask) <= transform(run, CAST(@runs, 'Array(UInt64)'), CAST(@numbers, 'Array(UInt32)'), toUInt32(0))
		GROUP BY run SETTINGS prefer_column_name_to_alias = 1, optimize_move_to_prewhere = 0`,
		append(r.arguments(), clickhouse.Named("bits", numberBits), clickhouse.Named("mask", MaxNumber), clickhouse.Named("runs", runs), clickhouse.Named("numbers", numbers))...)
	if err != nil {
		return nil, fmt.Errorf("count the stored events: %w", w.noticing(err))
	}
	rows := map[uint64]int{}
	for _, c := range counted {
		rows[c.Run] = int(c.Rows)
	}
	return rows, nil
}
