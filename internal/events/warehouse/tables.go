package warehouse

import (
	"fmt"
	"time"
)

const (
	// eventsTable has every event, however it came.
	eventsTable = "events"
	// withdrawnTable names the rows that a change takes back. It hides them from the moment when that change is
	// published until they have been deleted.
	withdrawnTable = "withdrawn"
)

const (
	typeColumn = `type Enum8('exposure' = 1, 'prediction' = 2, 'outcome' = 3, 'loss' = 4, 'alias' = 5, 'profile' = 6,
		'turned_away' = 7, 'signed_on' = 101, 'signed_off' = 102)`

	// isBookkeeping holds of the rows that tell of events, and are none. A loss may have begun long before the events
	// that it touches.
	isBookkeeping = `type IN ('loss', 'signed_on', 'signed_off')`
	isIdentity    = `type IN ('alias', 'profile')`
)

// eventColumns has week in the sort key, so that a report skips the rest of history. Rows that hold however old they
// are have the week 0.
//
// The codecs win back the bytes that this order costs. Teams and scores are not LowCardinality, since filling such a
// column with empty lists would take a third of an insert's time.
//
// Earlier releases write flags as one byte. So their inserts fail here, and their events wait in the spool.
const eventColumns = typeColumn + `,
	name         LowCardinality(String),
	unit         String CODEC(ZSTD(1)),
	variant      LowCardinality(String),
	phase        UInt32,
	period       UInt32,
	request      String CODEC(ZSTD(1)),
	item         String CODEC(ZSTD(1)),
	id           String CODEC(ZSTD(1)),
	time         DateTime64(9, 'UTC') CODEC(T64, LZ4),
	received     DateTime64(9, 'UTC') CODEC(T64, LZ4),
	flags        UInt16,
	value        Float64,
	probability  Float64,
	class        String,
	cluster      String,
	alias        String,
	items        Array(String),
	teams        Array(String),
	scores       Map(String, Float64),
	attributes   Map(LowCardinality(String), String),
	lost_outcome String,
	sender       String,
	cause        String,

	live   Bool,
	origin Enum8('unknown' = 0, 'node' = 1, 'import' = 2, 'source' = 3),
	load   UInt64,
	batch  UInt32,

	day  UInt16 MATERIALIZED intDiv(toUnixTimestamp64Nano(time), 86400000000000) CODEC(ZSTD(1)),
	week UInt16 MATERIALIZED if(` + isIdentity + ` OR ` + isBookkeeping + `, 0, 1 + intDiv(day, 7)),

	unit_hash    UInt64 MATERIALIZED xxHash64(unit) CODEC(ZSTD(1)),
	unit_check   UInt64 MATERIALIZED cityHash64(unit) CODEC(ZSTD(1)),
	event_key    UInt64 MATERIALIZED cityHash64(variant, request, concat(item, cluster, alias), id),
	request_hash UInt64 MATERIALIZED if(request = '', 0, cityHash64(request)),
	item_hash    UInt64 MATERIALIZED if(item = '', 0, cityHash64(item))`

// weekOf is the column week of an event of that day.
func weekOf(day int) int { return 1 + day/7 }

// table is how one is made.
type table struct {
	name, columns string
	// layout follows the engine.
	layout string
	// shardedBy keeps all of a unit's rows on one shard, so that joins stay there.
	shardedBy string
}

var (
	// Each load of a source is a partition, since it is soon dropped whole.
	events = table{
		name: eventsTable, columns: eventColumns, shardedBy: "xxHash64(unit)",
		layout: `PARTITION BY if(origin = 'source', load, toUInt64(toYYYYMM(received)))
			ORDER BY (type, name, week, unit_hash)`,
	}
	withdrawn = table{
		name: withdrawnTable, shardedBy: "unit_hash",
		columns: `change UInt64, unit_hash UInt64, row_key UInt64, load UInt64, batch UInt32, day UInt16,
			name LowCardinality(String), ` + typeColumn,
		layout: `PARTITION BY change ORDER BY unit_hash`,
	}
)

// Merged parts are synced to the disk, so those that they replace need not stay for long. Sparse columns would save a
// hundredth of the bytes, and nearly double the work of an insert.
const tableSettings = `index_granularity = 1024, old_parts_lifetime = 30,
	ratio_of_defaults_for_sparse_serialization = 1,
	fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1`

// createLocal returns the statement that makes a host's own part of a table, under a name. A replica must be made with
// all that the others have by now, their retention included.
func (c *connection) createLocal(of table, name string, t topology, h host, retention time.Duration) string {
	engine, layout, settings := "MergeTree", of.layout, tableSettings
	if t.replicated {
		path := fmt.Sprintf("/evenhand/%s/%s/%d/%s_%d", c.cluster, c.database, h.shard, of.name, schemaVersion)
		engine = fmt.Sprintf("ReplicatedMergeTree('%s', '%s')", path, h.address)
		settings += ", replicated_deduplication_window = 0" // the ledger counts every insert, even if two are alike
	}
	if retention > 0 && of.name == eventsTable {
		layout += " " + ttlClause(retention)
	}
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s) ENGINE = %s %s SETTINGS %s",
		c.table(name), of.columns, engine, layout, settings)
}

// createDistributed returns the statement that makes a cluster's table over each host's own.
func (c *connection) createDistributed(of table) string {
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s AS %s ENGINE = Distributed('%s', `%s`, %s, %s)",
		c.table(of.name), c.localTable(of.name), c.cluster, c.database, c.localName(of.name), of.shardedBy)
}
