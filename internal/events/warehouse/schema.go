package warehouse

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/evenhand-ab/evenhand/internal/events/event"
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
}, {
	`ALTER TABLE {local} ADD COLUMN IF NOT EXISTS batch UInt64`,
	`ALTER TABLE {database}.events ADD COLUMN IF NOT EXISTS batch UInt64`,
}, {
	`ALTER TABLE {local} ADD COLUMN IF NOT EXISTS period UInt32`,
	`ALTER TABLE {database}.events ADD COLUMN IF NOT EXISTS period UInt32`,
}, {`
	CREATE TABLE IF NOT EXISTS {local} (
		type       Enum8('exposure' = 1, 'prediction' = 2, 'outcome' = 3, 'loss' = 4),
		name       LowCardinality(String),
		unit       String,
		variant    LowCardinality(String),
		phase      UInt32,
		period     UInt32,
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
		generation UInt64,

		unit_hash    UInt64 MATERIALIZED xxHash64(unit),
		unit_check   UInt64 MATERIALIZED cityHash64(unit),
		event_key    UInt64 MATERIALIZED cityHash64(variant, request, item, id),
		request_hash UInt64 MATERIALIZED if(request = '', 0, cityHash64(request)),
		item_hash    UInt64 MATERIALIZED if(item = '', 0, cityHash64(item))
	)
	ENGINE = {engine}
	PARTITION BY generation
	ORDER BY (type, name, unit_hash)
	SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1`,
}}

// The tables of events: those that were sent or imported, and those that were read from sources.
const pushedTable, syncedTable = "events", "synced_events"

// tableOf names the table that each of migrations is about. The first about a table creates it.
var tableOf = []string{pushedTable, pushedTable, pushedTable, syncedTable}

// In a cluster, a table of events is this one over each host's own. All of a unit's events go to one shard, so joins stay there.
const distributedTable = `CREATE TABLE IF NOT EXISTS {database}.{table} AS {local} ENGINE = Distributed('{cluster}', {database}, {table}_local, xxHash64(unit))`

// emptiedShard is a loss of unknown size, for any experiment and all time until now. It is for
// a shard that was emptied under the first release, whose rows no ledger had counted.
const emptiedShard = `INSERT INTO {local} (type, id, received, value, flags, class) SELECT 'loss', 'emptied-shard-%d', now64(9), 1, %d, 'a shard came back empty'`

// Ready checks that this is the installation's warehouse, and brings its schema up to date. Every other method calls it.
func (w *Warehouse) Ready(ctx context.Context) error {
	_, err := w.place(ctx)
	return err
}

func (w *Warehouse) place(ctx context.Context) (*topology, error) {
	if t := w.placed.Load(); t != nil {
		return t, nil
	}
	t, err := w.topology(ctx)
	if err == nil {
		err = w.migrate(ctx, t)
	}
	if err != nil {
		return nil, fmt.Errorf("prepare ClickHouse: %w", err)
	}
	w.placed.Store(&t)
	return &t, nil
}

// migrate changes nothing until every host that answers has been inspected.
func (w *Warehouse) migrate(ctx context.Context, t topology) (err error) {
	// Asked before any version is read, so that a race to make the first tables cannot look
	// like a loss. An emptied replica needs no such care: it fetches from the others.
	inUse := false
	if len(t.hosts) > 1 && !t.replicated {
		if inUse, err = w.inUse(ctx, t); err != nil {
			return err
		}
	}
	a, err := w.admit(ctx, t)
	if err != nil {
		return err
	}
	for _, h := range t.hosts {
		held, answers := a.hosts[h]
		if !answers {
			continue
		}
		err := w.on(h, func(conn driver.Conn) (err error) {
			m := hostMigration{Warehouse: w, conn: conn, layout: t, host: h}
			if err := m.run(ctx, held, inUse && a.unrecorded); err != nil || held.siteID != "" {
				return err
			}
			if err = m.exec(ctx, fmt.Sprintf(createSite, a.id)); err == nil {
				held, err = w.inspect(ctx, conn)
			}
			a.id = held.siteID // another node may have come first
			return err
		})
		if err != nil {
			return err
		}
	}
	if !a.unrecorded || w.Registry == nil {
		return nil
	}
	unbatched, err := w.countUnbatched(ctx)
	if err != nil {
		return err
	}
	return w.Registry.Record(ctx, Site{a.id, w.Place()}, unbatched)
}

// inspectAll needs one replica of every shard. Another that is down gets its turn at the next start.
func (w *Warehouse) inspectAll(ctx context.Context, t topology) (map[host]contents, error) {
	reached, shards, unreachable := map[host]contents{}, map[uint32]bool{}, map[uint32]error{}
	for _, h := range t.hosts {
		answered := false
		err := w.on(h, func(conn driver.Conn) (err error) {
			if err := conn.Ping(ctx); err != nil {
				return err
			}
			answered, shards[h.shard] = true, true
			reached[h], err = w.inspect(ctx, conn)
			return err
		})
		if answered && err != nil {
			return nil, err
		}
		unreachable[h.shard] = cmp.Or(unreachable[h.shard], err)
	}
	for shard, err := range unreachable {
		if !shards[shard] {
			return nil, err
		}
	}
	return reached, nil
}

// hostMigration brings one host up to date.
type hostMigration struct {
	*Warehouse
	conn   driver.Conn
	layout topology
	host   host
	// about is the table that statements call {local}.
	about string
}

func (m hostMigration) exec(ctx context.Context, statement string) error {
	engine := "MergeTree"
	if m.layout.replicated {
		engine = fmt.Sprintf("ReplicatedMergeTree('/evenhand/%s/%s/%d/%s', '%s')", m.cluster, m.database, m.host.shard, m.about, m.host.address)
	}
	return m.conn.Exec(ctx, strings.NewReplacer("{database}", "`"+m.database+"`", "{table}", m.about, "{local}", m.localTable(m.about), "{engine}", engine, "{cluster}", m.cluster).Replace(statement))
}

func (m hostMigration) run(ctx context.Context, held contents, markIfEmpty bool) error {
	version, layout, err := m.schemaVersion(ctx)
	wanted := m.layout.layoutOf(m.host)
	switch {
	case err != nil:
		return err
	case version > len(migrations):
		return fmt.Errorf("the tables have schema version %d, and this release knows up to %d; upgrade it", version, len(migrations))
	case version > 0 && layout != wanted:
		return fmt.Errorf("the tables were made for %s, not for %s; check --clickhouse-cluster, and use a new database if the shards have changed",
			describeLayout(layout), describeLayout(wanted))
	}
	for _, table := range []string{pushedTable, syncedTable} {
		if !slices.Contains(held.tables, table) || m.cluster != "" && !slices.Contains(held.tables, table+"_local") {
			version = min(version, slices.Index(tableOf, table)) // a dropped table is made again, and the store tells what it held
		}
	}
	for ; version < len(migrations); version++ {
		statements := slices.Clone(migrations[version])
		if m.about = tableOf[version]; version == slices.Index(tableOf, m.about) && m.cluster != "" {
			statements = append(statements, distributedTable)
		}
		if version == 0 && markIfEmpty {
			statements = append(statements, fmt.Sprintf(emptiedShard, m.host.shard, event.UnknownSize))
		}
		for _, statement := range append(statements, fmt.Sprintf("INSERT INTO {database}.migrations SELECT %d, '%s', now()", version+1, wanted)) {
			if err := m.exec(ctx, statement); err != nil {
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
func (m hostMigration) schemaVersion(ctx context.Context) (version int, layout string, err error) {
	for _, needed := range []struct{ exists, create string }{
		{"EXISTS DATABASE `" + m.database + "`", "CREATE DATABASE IF NOT EXISTS {database}"},
		{"EXISTS TABLE " + m.table("migrations"), `CREATE TABLE IF NOT EXISTS {database}.migrations (version UInt32, layout String, applied DateTime('UTC'))
			ENGINE = MergeTree ORDER BY version SETTINGS fsync_after_insert = 1, fsync_part_directory = 1`},
	} {
		var exists uint8
		if err = m.conn.QueryRow(ctx, needed.exists).Scan(&exists); err == nil && exists == 0 {
			err = m.exec(ctx, needed.create)
		}
		if err != nil {
			return 0, "", err
		}
	}
	var latest uint32
	err = m.conn.QueryRow(ctx, "SELECT max(version), argMax(layout, version) FROM "+m.table("migrations")).Scan(&latest, &layout)
	return int(latest), layout, err
}
