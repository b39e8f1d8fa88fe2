package warehouse

import (
	"context"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// schemaVersion is that of tables.go. A table that is missing is made at this version, and upgrade.go brings the rows
// of any earlier one over.
const schemaVersion = 5

// migrationsTable has a row for each version that a host has had.
const (
	migrationsTable  = "migrations"
	createMigrations = `CREATE TABLE IF NOT EXISTS %s (version UInt32, layout String, applied DateTime('UTC'))
		ENGINE = MergeTree ORDER BY version SETTINGS fsync_after_insert = 1, fsync_part_directory = 1`
)

// emptiedShard is a loss of unknown size, for any experiment and all time until now. It is for
// a shard that was emptied under the first release, whose rows no ledger had counted.
const emptiedShard = `INSERT INTO %s (type, id, received, value, flags, cause)
	SELECT 'loss', 'emptied-shard-%d', now64(9), 1, %d, 'a shard came back empty'`

// Ready checks that this is the installation's warehouse, and brings its schema up to date. Any other use does so too.
func (w *Warehouse) Ready(ctx context.Context) error {
	_, err := w.place(ctx)
	return err
}

func (c *connection) place(ctx context.Context) (*topology, error) {
	if t := c.placed.Load(); t != nil {
		return t, nil
	}
	t, err := c.topology(ctx)
	if err == nil {
		err = c.prepare(ctx, t)
	}
	if err != nil {
		return nil, fmt.Errorf("prepare ClickHouse: %w", err)
	}
	c.placed.Store(&t)
	return &t, nil
}

// prepare changes nothing until every host that answers has been inspected. It makes only what is missing, so a user
// who may only read can run reports. Its statements are safe to run twice, because nodes may race.
func (c *connection) prepare(ctx context.Context, t topology) error {
	a, err := c.admit(ctx, t)
	if err == nil && a.hosts.any(contents.needsUpgrade) {
		if err := c.awaitUpgrade(ctx, t); err != nil {
			return err
		}
		a, err = c.admit(ctx, t)
	}
	if err != nil {
		return err
	}
	for _, h := range t.hosts {
		if _, answers := a.hosts[h]; !answers {
			continue
		}
		if err := c.on(h, func(conn driver.Conn) error { return c.prepareHost(ctx, conn, t, h, &a) }); err != nil {
			return err
		}
	}
	if !a.unrecorded || c.Registry == nil {
		return nil
	}
	uncounted, err := c.countLoad(ctx, 0)
	if err != nil {
		return err
	}
	return c.Registry.Record(ctx, Site{ID: a.id, Place: c.describe()}, uncounted)
}

func (c *connection) prepareHost(ctx context.Context, conn driver.Conn, t topology, h host, a *admission) error {
	held := a.hosts[h]
	statements := c.missingTables(t, h, held, a.hosts.retention())
	// Hosts are inspected in the order in which they are prepared, and events go in only once all are. So an empty
	// host may merely have been seen too early. An emptied replica needs no notice: it fetches from the others.
	if held.version == 0 && a.unrecorded && !t.replicated && a.hosts.any(contents.hasEvents) {
		again, err := c.inspect(ctx, conn)
		if err != nil {
			return err
		}
		if again.version == 0 {
			notice := fmt.Sprintf(emptiedShard, c.localTable(eventsTable), h.shard, event.UnknownSize)
			statements = append(statements, notice)
		}
	}
	if held.version < schemaVersion {
		statements = append(statements, c.recordVersion(t, h)...)
	}
	if held.siteID == "" {
		statements = append(statements, fmt.Sprintf(createSite, c.table(siteTable), a.id))
	}
	if err := execAll(ctx, conn, statements...); err != nil || held.siteID != "" {
		return err
	}
	held, err := c.inspect(ctx, conn)
	a.id = held.siteID // another node may have come first
	return err
}

// missingTables returns the statements that make them. The ledger tells what a table that was dropped had held.
func (c *connection) missingTables(t topology, h host, held contents, retention time.Duration) (statements []string) {
	if !held.hasDatabase {
		statements = append(statements, "CREATE DATABASE IF NOT EXISTS `"+c.database+"`")
	}
	for _, wanted := range []table{events, withdrawn} {
		if name := c.localName(wanted.name); !held.has(name) {
			statements = append(statements, c.createLocal(wanted, name, t, h, retention))
		}
		if c.cluster != "" && !held.has(wanted.name) {
			statements = append(statements, c.createDistributed(wanted))
		}
	}
	return statements
}

// recordVersion returns the statements that do so. From then on, an earlier release refuses the host.
func (c *connection) recordVersion(t topology, h host) []string {
	table := c.table(migrationsTable)
	return []string{
		fmt.Sprintf(createMigrations, table),
		fmt.Sprintf("INSERT INTO %s SELECT %d, '%s', now()", table, schemaVersion, t.layoutOf(h)),
	}
}

func execAll(ctx context.Context, conn driver.Conn, statements ...string) error {
	for _, statement := range statements {
		if err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// checkVersion refuses the tables of a later release, and those that were made for another place.
func (held contents) checkVersion(layout string) error {
	switch {
	case held.version > schemaVersion:
		return fmt.Errorf("the tables have schema version %d, and this release knows up to %d; upgrade it",
			held.version, schemaVersion)
	case held.version > 0 && held.layout != layout:
		return fmt.Errorf("the tables were made for %s, not for %s; check --clickhouse-cluster, "+
			"and use a new database if the shards have changed", describeLayout(held.layout), describeLayout(layout))
	}
	return nil
}

func describeLayout(layout string) string {
	if layout == "" {
		return "one server"
	}
	return "a cluster with the shard weights " + layout
}
