package warehouse

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/proto"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// There is no lower bound on time: a repeat counts at its earliest, which may precede the phase.
const (
	wanted = `((type IN ('exposure', 'prediction') AND name = @experiment) OR (type = 'outcome' AND name IN @outcomes))`
	early  = `time < fromUnixTimestamp64Nano(toInt64(@asOf), 'UTC')`
	// A row that came in before its own time is read too, for the join to count.
	known   = `(` + early + ` OR received < fromUnixTimestamp64Nano(toInt64(@asOf), 'UTC'))`
	inSlice = `unit_hash BETWEEN @low AND @high`

	// transform works on a LowCardinality column's dictionary; indexOf would read every row.
	// Slices are read side by side, so more threads for one would only add their hand-overs. A block of this size stays in a core's cache.
	// Units lie mixed, so PREWHERE could skip no granule.
	scanSQL = `
	SELECT unit_hash, unit_check, event_key, request_hash, item_hash, time, received, value, phase, flags, type,
		CAST(transform(variant, @variants, arrayEnumerate(@variants), 0) AS UInt8),
		CAST(transform(name, @outcomes, arrayEnumerate(@outcomes), 0) AS UInt8), period %[2]s
	FROM %[1]s
	WHERE ` + wanted + ` AND ` + inSlice + ` %[3]s
	SETTINGS max_threads = 1, max_block_size = 16384, optimize_move_to_prewhere = 0`

	// The join applies these two as well. Here they spare sending rows, but testing every row costs more where few fail.
	notLater    = ` AND ` + known
	onlyExposed = ` AND unit_hash IN (SELECT unit_hash FROM %s WHERE type = 'exposure' AND name = @experiment AND ` + inSlice + notLater + `)`

	notExcluded = ` AND (unit_hash, unit_check) NOT IN (SELECT xxHash64(arrayJoin(@excluded) AS excluded), cityHash64(excluded))`
)

var scanSettings = clickhouse.Settings{
	// The slice's bounds already narrow the index; probing it with every exposed unit is slow.
	"use_index_for_in_with_subqueries": 0,
	// Room for the longest list of overrides.
	"max_query_size": 16 << 20,
}

// list keeps a list of texts typed when it is empty. No event has an empty name or variant that matters.
func list(texts []string) []string {
	if len(texts) == 0 {
		return []string{""}
	}
	return texts
}

// readSlice fills s with the rows of the units whose hashes lie from low to high.
func (w *Warehouse) readSlice(ctx context.Context, q scan.Query, sift bool, low, high uint64, s *slice) error {
	var (
		extraSQL, filterSQL string
		extra               scan.Extra
		segments            = make([]string, len(q.Segments))
		// targets takes the columns that follow the numbers, a cell at a time.
		targets []any
	)
	if sift {
		filterSQL = notLater + fmt.Sprintf(onlyExposed, w.table("events"))
	}
	if q.Classes {
		extraSQL, targets = extraSQL+", class", append(targets, &extra.Class)
	}
	if q.Items {
		extraSQL, targets = extraSQL+", arrayMap(i -> cityHash64(i), items)", append(targets, &extra.Items)
	}
	args := []any{
		clickhouse.Named("experiment", q.Experiment), clickhouse.Named("outcomes", list(q.Outcomes)),
		clickhouse.Named("variants", q.Variants), clickhouse.Named("excluded", q.Excluded),
		clickhouse.Named("low", low), clickhouse.Named("high", high), clickhouse.Named("asOf", q.AsOf),
	}
	for i, name := range q.Segments {
		parameter := fmt.Sprintf("segment%d", i)
		extraSQL, targets = extraSQL+", attributes[@"+parameter+"]", append(targets, &segments[i])
		args = append(args, clickhouse.Named(parameter, name))
	}
	if len(q.Excluded) > 0 {
		filterSQL += notExcluded
	}
	rows, err := w.conn.Query(withSettings(ctx, scanSettings), fmt.Sprintf(scanSQL, w.table("events"), extraSQL, filterSQL), args...)
	if err != nil {
		return err
	}
	s.reset()
	err = eachBlock(rows, func(block *proto.Block) error {
		if err := s.columns.take(block, numberSizes...); err != nil {
			return err
		}
		for i := range block.Rows() {
			row := s.add(identity{s.columns.uint64(0, i), s.columns.uint64(1, i)})
			s.columns.fill(row, i)
			if row.Stream == scan.Exposures && len(segments) > 0 || q.Classes || q.Items && row.Stream == scan.Predictions {
				for at, target := range targets {
					if err := block.Columns[len(numberSizes)+at].ScanRow(target, i); err != nil {
						return err
					}
				}
				if row.Stream == scan.Exposures {
					extra.Segments = slices.Clone(segments)
				}
				row.Extra, extra = s.keep(extra), scan.Extra{}
			}
		}
		return nil
	})
	s.group(low, high)
	return err
}

// numberSizes and fill follow the columns of scanSQL.
var numberSizes = []int{8, 8, 8, 8, 8, 8, 8, 8, 4, 1, 1, 1, 1, 4}

func (n numbers) fill(row *scan.Row, i int) {
	row.Key, row.Request, row.Item = n.uint64(2, i), n.uint64(3, i), n.uint64(4, i)
	row.Time, row.Received, row.Value = int64(n.uint64(5, i)), int64(n.uint64(6, i)), math.Float64frombits(n.uint64(7, i))
	row.Phase, row.Period, row.Flags, row.Variant = n.uint32(8, i), n.uint32(13, i), event.Flags(n.uint8(9, i)), n.uint8(11, i)
	switch event.Type(n.uint8(10, i)) {
	case event.Exposure:
		row.Stream = scan.Exposures
	case event.Prediction:
		row.Stream = scan.Predictions
	default:
		row.Stream = scan.FirstOutcome + n.uint8(12, i) - 1
	}
}
