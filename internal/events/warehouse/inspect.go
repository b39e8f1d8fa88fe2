package warehouse

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// ownColumns are some columns of each of our tables. Its name alone proves nothing: anyone's database may have an
// events.
var ownColumns = map[string][]string{
	siteTable:       nil,
	migrationsTable: {"version", "layout", "applied"},
	eventsTable:     hashColumns, eventsTable + "_local": hashColumns,
	withdrawnTable: withdrawnColumns, withdrawnTable + "_local": withdrawnColumns,
	// These are there only until an upgrade has finished.
	oldSyncedTable: hashColumns, oldSyncedTable + "_local": hashColumns,
	eventsTable + setAside: hashColumns, oldSyncedTable + setAside: hashColumns,
	copyTable: hashColumns,
}

var (
	hashColumns      = []string{"type", "unit_hash", "unit_check", "event_key", "request_hash", "item_hash"}
	withdrawnColumns = []string{"change", "unit_hash", "row_key"}
)

// heldTable is one of ours on one host.
type heldTable struct {
	Name    string   `ch:"name"`
	Comment string   `ch:"comment"`
	Columns []string `ch:"columns"`
	// Rows and Bytes are 0 for a cluster's table over the hosts' own.
	Rows  uint64 `ch:"rows"`
	Bytes uint64 `ch:"bytes"`
	// RetentionSeconds is 0 if it keeps its rows for good.
	RetentionSeconds int64 `ch:"retention"`
}

// contents is what one host holds of ours.
type contents struct {
	hasDatabase bool
	tables      map[string]heldTable
	siteID      string
	// version is 0 if the host has recorded none. layout is where it stood then.
	version int
	layout  string
}

func (held contents) has(table string) bool { return held.tables[table].Name != "" }

func (held contents) hasEvents() bool { return held.tables[eventsTable+"_local"].Rows > 0 }

const tablesSQL = `
	SELECT t.name AS name, any(t.comment) AS comment, groupArrayIf(c.name, c.name != '') AS columns,
		any(ifNull(t.total_rows, 0)) AS rows, any(ifNull(t.total_bytes, 0)) AS bytes, any(t.retention) AS retention
	FROM (
		SELECT name, comment, total_rows, total_bytes, ` + retentionSQL + ` AS retention
		FROM system.tables WHERE database = @database AND name IN @ours) AS t
	LEFT JOIN (
		SELECT table, name FROM system.columns WHERE database = @database AND table IN @ours) AS c ON c.table = t.name
	GROUP BY t.name`

// inspect refuses a host on which a table with one of our names is someone else's.
func (c *connection) inspect(ctx context.Context, conn driver.Conn) (contents, error) {
	held := contents{tables: map[string]heldTable{}}
	var tables []heldTable
	err := conn.Select(ctx, &tables, tablesSQL,
		clickhouse.Named("database", c.database), clickhouse.Named("ours", slices.Collect(maps.Keys(ownColumns))))
	if err != nil {
		return held, err
	}
	for _, t := range tables {
		isLacking := func(column string) bool { return !slices.Contains(t.Columns, column) }
		wasJustRenamed := len(t.Columns) == 0 // by an upgrade, which needsUpgrade then waits for
		if !wasJustRenamed && slices.ContainsFunc(ownColumns[t.Name], isLacking) {
			return held, fmt.Errorf("the table %s.%s is not Evenhand's, and is left alone; "+
				"name a database of its own in --clickhouse", c.database, t.Name)
		}
		held.tables[t.Name] = t
	}
	held.siteID = held.tables[siteTable].Comment
	if !held.has(migrationsTable) {
		var exists uint8
		err := conn.QueryRow(ctx, "EXISTS DATABASE `"+c.database+"`").Scan(&exists)
		held.hasDatabase = exists != 0
		return held, err
	}
	var version uint32
	err = conn.QueryRow(ctx, "SELECT max(version), argMax(layout, version) FROM "+c.table(migrationsTable)).
		Scan(&version, &held.layout)
	held.hasDatabase = true
	held.version = int(version)
	return held, err
}

// inspection has the contents of the hosts that answer.
type inspection map[host]contents

func (hosts inspection) any(test func(contents) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(hosts)), test)
}

// retention returns the one that the tables have, for a table that is yet to be made.
func (hosts inspection) retention() (age time.Duration) {
	for _, held := range hosts {
		for _, t := range held.tables {
			age = max(age, time.Duration(t.RetentionSeconds)*time.Second)
		}
	}
	return age
}

// inspectAll needs one replica of every shard. Another that is down gets its turn at the next start.
func (c *connection) inspectAll(ctx context.Context, t topology) (inspection, error) {
	reached, shards, unreachable := inspection{}, map[uint32]bool{}, map[uint32]error{}
	for _, h := range t.hosts {
		answered := false
		err := c.on(h, func(conn driver.Conn) (err error) {
			if err := conn.Ping(ctx); err != nil {
				return err
			}
			answered = true
			shards[h.shard] = true
			reached[h], err = c.inspect(ctx, conn)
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
