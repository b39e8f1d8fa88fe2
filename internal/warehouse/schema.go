package warehouse

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// migrations holds the statements of each schema version, from 1. Never edit a
// released version; add one. Statements must be safe to run twice, because
// nodes may race and ClickHouse has no transactional DDL.
var migrations = [][]string{{`
	CREATE TABLE IF NOT EXISTS {database}.events (
		type       Enum8('exposure' = 1, 'prediction' = 2, 'outcome' = 3, 'loss' = 4),
		name       LowCardinality(String),
		unit       String,
		variant    LowCardinality(String),
		phase      UInt32,
		request    String,
		item       String,
		id         String,
		time       DateTime64(9, 'UTC'),
		received   DateTime64(9, 'UTC'),
		flags      UInt8,
		value      Float64,
		class      String,
		items      Array(String),
		attributes Map(LowCardinality(String), String),

		unit_hash    UInt64 MATERIALIZED xxHash64(unit),
		unit_check   UInt64 MATERIALIZED cityHash64(unit),
		event_key    UInt64 MATERIALIZED cityHash64(variant, request, item, id),
		request_hash UInt64 MATERIALIZED if(request = '', 0, cityHash64(request)),
		item_hash    UInt64 MATERIALIZED if(item = '', 0, cityHash64(item))
	)
	ENGINE = MergeTree
	PARTITION BY toYYYYMM(received)
	ORDER BY (type, name, unit_hash)
	SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1`,
}}

// ready brings the schema up to date, once.
func (w *Warehouse) ready(ctx context.Context) error {
	if w.migrated.Load() {
		return nil
	}
	if err := w.migrate(ctx); err != nil {
		return fmt.Errorf("prepare ClickHouse: %w", err)
	}
	w.migrated.Store(true)
	return nil
}

func (w *Warehouse) migrate(ctx context.Context) error {
	run := func(statement string) error {
		return w.conn.Exec(ctx, strings.ReplaceAll(statement, "{database}", "`"+w.database+"`"))
	}
	version, err := w.schemaVersion(ctx, run)
	if err != nil {
		return err
	}
	if version > len(migrations) {
		return fmt.Errorf("the tables have schema version %d, and this release knows up to %d; upgrade it", version, len(migrations))
	}
	for ; version < len(migrations); version++ {
		record := fmt.Sprintf("INSERT INTO {database}.migrations SELECT %d, now()", version+1)
		for _, statement := range slices.Concat(migrations[version], []string{record}) {
			if err := run(statement); err != nil {
				return fmt.Errorf("migrate to version %d: %w", version+1, err)
			}
		}
	}
	return nil
}

// schemaVersion creates only what is missing, so a user who may only read can run reports.
func (w *Warehouse) schemaVersion(ctx context.Context, run func(string) error) (int, error) {
	for _, needed := range []struct{ exists, create string }{
		{"EXISTS DATABASE `" + w.database + "`", "CREATE DATABASE IF NOT EXISTS {database}"},
		{"EXISTS TABLE " + w.table("migrations"), `CREATE TABLE IF NOT EXISTS {database}.migrations (version UInt32, applied DateTime('UTC'))
			ENGINE = MergeTree ORDER BY version SETTINGS fsync_after_insert = 1, fsync_part_directory = 1`},
	} {
		var exists uint8
		err := w.conn.QueryRow(ctx, needed.exists).Scan(&exists)
		if err == nil && exists == 0 {
			err = run(needed.create)
		}
		if err != nil {
			return 0, err
		}
	}
	var version uint32
	err := w.conn.QueryRow(ctx, "SELECT max(version) FROM "+w.table("migrations")).Scan(&version)
	return int(version), err
}
