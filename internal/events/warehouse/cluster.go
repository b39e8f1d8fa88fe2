package warehouse

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// host is one ClickHouse server. Statements go to each in turn, because ON CLUSTER needs a Keeper.
type host struct {
	// address is empty for the server of the DSN, when there is no cluster.
	address       string
	shard, weight uint32
}

// topology is where the tables live.
type topology struct {
	hosts      []host
	replicated bool
	// layout lists the shards' weights, which decide where a unit's events go.
	layout string
}

// layoutOf is what a host records with its tables. Were two shards to change places, joins would miss a unit's earlier events.
func (t topology) layoutOf(h host) string {
	switch {
	case t.layout == "":
		return ""
	case t.replicated:
		return fmt.Sprintf("%s, as a replica of shard %d", t.layout, h.shard)
	}
	return fmt.Sprintf("%s, as shard %d", t.layout, h.shard)
}

func (c *connection) topology(ctx context.Context) (t topology, err error) {
	if c.cluster == "" {
		return topology{hosts: []host{{}}}, nil
	}
	rows, err := c.conn.Query(ctx, `SELECT host_name, port, shard_num, shard_weight FROM system.clusters
		WHERE cluster = @cluster ORDER BY shard_num, replica_num`,
		clickhouse.Named("cluster", c.cluster))
	if err != nil {
		return t, err
	}
	defer rows.Close()
	var weights []string
	for rows.Next() {
		var h host
		var name string
		var port uint16
		if err := rows.Scan(&name, &port, &h.shard, &h.weight); err != nil {
			return t, err
		}
		if int(h.shard) > len(weights) {
			weights = append(weights, fmt.Sprint(h.weight))
		}
		h.address = net.JoinHostPort(name, strconv.Itoa(int(port)))
		t.hosts = append(t.hosts, h)
	}
	if err := rows.Err(); err != nil || len(t.hosts) == 0 {
		return t, cmp.Or(err, fmt.Errorf("the server knows no cluster %q; see its remote_servers", c.cluster))
	}
	t.replicated, t.layout = len(t.hosts) > len(weights), strings.Join(weights, ",")
	return t, nil
}

// onePerShard returns the first of each shard's hosts.
func onePerShard(hosts []host) []host {
	return slices.CompactFunc(slices.Clone(hosts), func(a, b host) bool { return a.shard == b.shard })
}

// alter changes every shard's own part of a table, and waits for all replicas to follow. It first looks again at whose
// tables they are, since that cannot be undone.
func (c *connection) alter(ctx context.Context, table, change string) error {
	c.placed.Store(nil)
	t, err := c.place(ctx)
	if err != nil {
		return err
	}
	for _, h := range t.hosts { // while one is down, a change could only queue up
		if err := c.ping(ctx, h); err != nil {
			return err
		}
	}
	ctx = withSettings(ctx, alterSettings)
	for _, h := range onePerShard(t.hosts) {
		if err := c.await(ctx, h, "ALTER TABLE "+c.localTable(table)+" "+change); err != nil {
			return err
		}
	}
	return nil
}

var alterSettings = clickhouse.Settings{
	"mutations_sync": 2, "alter_sync": 2, "max_partition_size_to_drop": 0,
	// A deletion names its rows by a subquery, which has been brought up to date on every replica.
	"allow_nondeterministic_mutations": 1,
}

func (c *connection) ping(ctx context.Context, h host) error {
	return c.on(h, func(conn driver.Conn) error { return conn.Ping(ctx) })
}

func (c *connection) localName(table string) string {
	if c.cluster == "" {
		return table
	}
	return table + "_local"
}

func (c *connection) localTable(table string) string { return c.table(c.localName(table)) }

// syncReplicas makes every replica that could answer a query fetch what the others have. One that is down answers none.
func (c *connection) syncReplicas(ctx context.Context, tables ...string) error {
	t, err := c.place(ctx)
	if err != nil || !t.replicated {
		return err
	}
	for _, h := range t.hosts {
		if isDown := c.ping(ctx, h) != nil; isDown {
			continue
		}
		for _, table := range tables {
			if err := c.syncReplica(ctx, h, c.localTable(table)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *connection) syncReplica(ctx context.Context, h host, table string) error {
	ctx = withSettings(ctx, clickhouse.Settings{"receive_timeout": 60})
	if err := c.await(ctx, h, "SYSTEM SYNC REPLICA "+table+" LIGHTWEIGHT"); err != nil {
		return fmt.Errorf("bring a replica up to date: %w", err)
	}
	return nil
}
