package warehouse

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// Activity counts one kind of event. Repeats count once.
type Activity struct {
	// Name is the experiment, or the name of an outcome, which has no Variant.
	Type, Name, Variant string
	Events, Units       uint64
	LastReceived        time.Time
}

// Activity counts an experiment's exposures and predictions by variant, and the
// named outcomes of any unit, among the events received since a time.
func (r Reader) Activity(ctx context.Context, experiment string, outcomes []string, since time.Time) ([]Activity, error) {
	rows, err := r.conn.Query(ctx, `
		SELECT toString(type), name, variant, uniqExact(unit_hash, unit_check, event_key), uniqExact(unit_hash, unit_check), max(received)
		FROM `+r.rows(`(type IN ('exposure', 'prediction') AND name = @experiment OR type = 'outcome' AND name IN @outcomes)
			AND received >= toDateTime64(@since, 9, 'UTC')`)+`
		GROUP BY type, name, variant ORDER BY type, name, variant`,
		clickhouse.Named("experiment", experiment), clickhouse.Named("outcomes", list(outcomes)), clickhouse.Named("since", max(0, since.Unix())))
	if err != nil {
		return nil, fmt.Errorf("count events: %w", err)
	}
	var counted []Activity
	for rows.Next() {
		var a Activity
		if err := rows.Scan(&a.Type, &a.Name, &a.Variant, &a.Events, &a.Units, &a.LastReceived); err != nil {
			return nil, errors.Join(err, rows.Close())
		}
		counted = append(counted, a)
	}
	return counted, errors.Join(rows.Err(), rows.Close())
}
