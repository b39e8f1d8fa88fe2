package warehouse

import (
	"context"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// There is no lower bound on time: a repeat counts at its earliest, which may precede the phase.
const (
	wanted = `((type IN ('exposure', 'prediction') AND name = @experiment) OR (type = 'outcome' AND name IN @outcomes))`
	early  = `time < fromUnixTimestamp64Nano(toInt64(@asOf), 'UTC')`
	// A row that came in before its own time is read too, for the join to count.
	inSlice = `unit_hash BETWEEN @low AND @high AND least(time, received) < fromUnixTimestamp64Nano(toInt64(@asOf), 'UTC')`

	// The driver's cost goes by columns, so the four small ones travel as one.
	// transform works on a LowCardinality column's dictionary; indexOf would read every row.
	// Slices are read side by side, so more threads for one would only add their hand-overs.
	scanSQL = `
	SELECT unit_hash, unit_check, event_key, request_hash,
		toUnixTimestamp64Nano(time), toUnixTimestamp64Nano(received), value,
		toUInt64(bitShiftLeft(toUInt64(phase), 24) + flags * 65536
			+ transform(variant, @variants, arrayEnumerate(@variants), 0) * 256
			+ if(type = 'outcome', 1 + transform(name, @outcomes, arrayEnumerate(@outcomes), 0), toUInt8(toInt8(type) - 1))) %[2]s
	FROM %[1]s
	WHERE ` + wanted + ` AND ` + inSlice + ` %[3]s AND unit_hash IN (
		SELECT unit_hash FROM %[1]s WHERE type = 'exposure' AND name = @experiment AND ` + inSlice + `)
	SETTINGS max_threads = 1`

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

// readSlice fills s with the rows of the exposed units whose hashes lie from low to high.
func (w *Warehouse) readSlice(ctx context.Context, q scan.Query, anyItem bool, low, high uint64, s *slice) error {
	var (
		row                 scan.Row
		extra               scan.Extra
		unit                identity
		small               uint64
		extraSQL, filterSQL string
	)
	targets := []any{&unit.hash, &unit.check, &row.Key, &row.Request, &row.Time, &row.Received, &row.Value, &small}
	if anyItem {
		extraSQL, targets = ", item_hash", append(targets, &row.Item)
	} else {
		filterSQL = "AND item_hash = 0" // one that came after the survey waits for the next report
	}
	if q.Classes {
		extraSQL, targets = extraSQL+", class", append(targets, &extra.Class)
	}
	if q.Items {
		extraSQL, targets = extraSQL+", arrayMap(i -> cityHash64(i), items)", append(targets, &extra.Items)
	}
	segments := make([]string, len(q.Segments))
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
	defer rows.Close()
	s.reset()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		row.Stream, row.Variant, row.Flags, row.Phase, row.Extra = uint8(small), uint8(small>>8), event.Flags(small>>16), uint32(small>>24), 0
		if row.Stream == scan.Exposures && len(segments) > 0 {
			row.Extra = s.keep(scan.Extra{Segments: append([]string(nil), segments...)})
		} else if q.Classes || q.Items && row.Stream == scan.Predictions {
			row.Extra, extra = s.keep(extra), scan.Extra{}
		}
		s.add(unit, &row)
	}
	s.group(low, high)
	return rows.Err()
}
