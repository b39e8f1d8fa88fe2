package warehouse

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// migrations holds the statements of each schema version, from 1. Never edit a
// released version; add one. Statements must be safe to run twice, because
// nodes may race and ClickHouse has no transactional DDL. They run on every host.
var migrations = [][]string{{`
	CREATE TABLE IF NOT EXISTS {local} (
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
	ENGINE = {engine}
	PARTITION BY toYYYYMM(received)
	ORDER BY (type, name, unit_hash)
	SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1`,
}}

// In a cluster, events is this table over each host's own. All of a unit's events go to one shard, so joins stay there.
const distributedTable = `CREATE TABLE IF NOT EXISTS {database}.events AS {local} ENGINE = Distributed('{cluster}', {database}, events_local, xxHash64(unit))`

// emptiedShard is a loss of unknown size, for any experiment and all time until now.
const emptiedShard = `INSERT INTO {local} (type, id, received, value) SELECT 'loss', 'emptied-shard-%d', now64(9), 1`

// ready brings the schema up to date, once.
func (w *Warehouse) ready(ctx context.Context) error {
	if w.placed.Load() != nil {
		return nil
	}
	t, err := w.topology(ctx)
	if err == nil {
		err = w.migrate(ctx, t)
	}
	if err != nil {
		return fmt.Errorf("prepare ClickHouse: %w", err)
	}
	w.placed.Store(&t)
	return nil
}

// migrate needs one replica of every shard. Another that is down gets its turn at the next start.
func (w *Warehouse) migrate(ctx context.Context, t topology) (err error) {
	// Asked before any version is read, so that a race to make the first tables cannot look
	// like a loss. An emptied replica needs no such care: it fetches from the others.
	inUse := false
	if len(t.hosts) > 1 && !t.replicated {
		if inUse, err = w.inUse(ctx, t); err != nil {
			return err
		}
	}
	reached, unreachable := map[uint32]bool{}, map[uint32]error{}
	for _, h := range t.hosts {
		answered := false
		err := w.on(h, func(conn driver.Conn) error {
			if err := conn.Ping(ctx); err != nil {
				return err
			}
			answered, reached[h.shard] = true, true
			return w.migrateHost(ctx, conn, t, h, inUse)
		})
		if answered && err != nil {
			return err
		}
		unreachable[h.shard] = cmp.Or(unreachable[h.shard], err)
	}
	for shard, err := range unreachable {
		if !reached[shard] {
			return err
		}
	}
	return nil
}

func (w *Warehouse) migrateHost(ctx context.Context, conn driver.Conn, t topology, h host, inUse bool) error {
	engine := "MergeTree"
	if t.replicated {
		engine = fmt.Sprintf("ReplicatedMergeTree('/evenhand/%s/%s/%d/events', '%s')", w.cluster, w.database, h.shard, h.address)
	}
	fill := strings.NewReplacer("{database}", "`"+w.database+"`", "{local}", w.localTable(), "{engine}", engine, "{cluster}", w.cluster)
	run := func(statement string) error { return conn.Exec(ctx, fill.Replace(statement)) }
	version, layout, err := w.schemaVersion(ctx, conn, run)
	wanted := t.layoutOf(h)
	switch {
	case err != nil:
		return err
	case version > len(migrations):
		return fmt.Errorf("the tables have schema version %d, and this release knows up to %d; upgrade it", version, len(migrations))
	case version > 0 && layout != wanted:
		return fmt.Errorf("the tables were made for %s, not for %s; check --clickhouse-cluster, and use a new database if the shards have changed",
			describeLayout(layout), describeLayout(wanted))
	}
	for ; version < len(migrations); version++ {
		statements := slices.Clone(migrations[version])
		if w.cluster != "" {
			statements = append(statements, distributedTable)
		}
		if version == 0 && inUse {
			statements = append(statements, fmt.Sprintf(emptiedShard, h.shard))
		}
		for _, statement := range append(statements, fmt.Sprintf("INSERT INTO {database}.migrations SELECT %d, '%s', now()", version+1, wanted)) {
			if err := run(statement); err != nil {
				return fmt.Errorf("migrate to version %d: %w", version+1, err)
			}
		}
	}
	return nil
}

func describeLayout(layout string) string {
	if layout == "" {
		return "one server"
	}
	return "a cluster with the shard weights " + layout
}

// schemaVersion creates only what is missing, so a user who may only read can run reports.
func (w *Warehouse) schemaVersion(ctx context.Context, conn driver.Conn, run func(string) error) (version int, layout string, err error) {
	for _, needed := range []struct{ exists, create string }{
		{"EXISTS DATABASE `" + w.database + "`", "CREATE DATABASE IF NOT EXISTS {database}"},
		{"EXISTS TABLE " + w.table("migrations"), `CREATE TABLE IF NOT EXISTS {database}.migrations (version UInt32, layout String, applied DateTime('UTC'))
			ENGINE = MergeTree ORDER BY version SETTINGS fsync_after_insert = 1, fsync_part_directory = 1`},
	} {
		var exists uint8
		if err = conn.QueryRow(ctx, needed.exists).Scan(&exists); err == nil && exists == 0 {
			err = run(needed.create)
		}
		if err != nil {
			return 0, "", err
		}
	}
	var latest uint32
	err = conn.QueryRow(ctx, "SELECT max(version), argMax(layout, version) FROM "+w.table("migrations")).Scan(&latest, &layout)
	return int(latest), layout, err
}
