package warehouse

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"
)

// requestsPerQuery bounds the set that ClickHouse holds in memory.
const requestsPerQuery = 1_000_000

// UnitsOf calls each with every unit that has a prediction for one of the
// requests, in the given experiment or, if that is empty, in any.
func (r Reader) UnitsOf(ctx context.Context, experiment string, requests []string, each func(request, unit string)) error {
	for some := range slices.Chunk(requests, requestsPerQuery) {
		if err := r.unitsOf(ctx, experiment, some, each); err != nil {
			return fmt.Errorf("look up the units of requests: %w", err)
		}
	}
	return nil
}

func (r Reader) unitsOf(ctx context.Context, experiment string, requests []string, each func(request, unit string)) error {
	asked, err := ext.NewTable("asked", ext.Column("request", "String"))
	if err != nil {
		return err
	}
	for _, request := range requests {
		if err := asked.Append(request); err != nil {
			return err
		}
	}
	rows, err := r.conn.Query(clickhouse.Context(ctx, clickhouse.WithExternalTable(asked)), `
		SELECT DISTINCT request, unit FROM `+r.rows(`type = 'prediction' AND (@experiment = '' OR name = @experiment) AND request IN asked`),
		clickhouse.Named("experiment", experiment))
	if err != nil {
		return err
	}
	for rows.Next() {
		var request, unit string
		if err := rows.Scan(&request, &unit); err != nil {
			return errors.Join(err, rows.Close())
		}
		each(request, unit)
	}
	return errors.Join(rows.Err(), rows.Close())
}

// UnitsWithHash returns the exposed units whose ids have that hash: one, but for a collision.
func (r Reader) UnitsWithHash(ctx context.Context, hash uint64) (units []string, err error) {
	err = r.conn.QueryRow(ctx, "SELECT groupUniqArray(unit) FROM "+r.rows("type = 'exposure' AND unit_hash = @hash"),
		clickhouse.Named("hash", hash)).Scan(&units)
	if err != nil {
		return nil, fmt.Errorf("look up the unit: %w", err)
	}
	return units, nil
}

// Linked returns up to so many of the other ids that aliases link directly to some.
func (r Reader) Linked(ctx context.Context, ids []string, most int) (others []string, err error) {
	const isTheirs = isAlias + ` AND unit_hash IN (SELECT xxHash64(arrayJoin(@ids))) AND unit IN @ids`
	err = r.conn.QueryRow(ctx,
		"SELECT arraySort(groupUniqArray(@most)(alias)) FROM "+r.rows(isTheirs+" AND alias NOT IN @ids"),
		clickhouse.Named("ids", ids), clickhouse.Named("most", most)).Scan(&others)
	if err != nil {
		return nil, fmt.Errorf("follow the unit's links: %w", err)
	}
	return others, nil
}
