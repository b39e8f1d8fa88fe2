package warehouse

import (
	"cmp"
	"context"
	"fmt"
	"net"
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

func (w *Warehouse) topology(ctx context.Context) (t topology, err error) {
	if w.cluster == "" {
		return topology{hosts: []host{{}}}, nil
	}
	rows, err := w.conn.Query(ctx, "SELECT host_name, port, shard_num, shard_weight FROM system.clusters WHERE cluster = @cluster ORDER BY shard_num, replica_num",
		clickhouse.Named("cluster", w.cluster))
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
		return t, cmp.Or(err, fmt.Errorf("the server knows no cluster %q; see its remote_servers", w.cluster))
	}
	t.replicated, t.layout = len(t.hosts) > len(weights), strings.Join(weights, ",")
	return t, nil
}

// everywhere runs a statement on every host's own part of a table, which it calls {local}. It
// first looks again at whose tables they are, since such a statement cannot be undone.
func (w *Warehouse) everywhere(ctx context.Context, table, statement string, args ...any) error {
	w.placed.Store(nil)
	t, err := w.place(ctx)
	if err != nil {
		return err
	}
	for _, h := range t.hosts {
		err := w.await(ctx, h, strings.ReplaceAll(statement, "{local}", w.localTable(table)), args...)
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *Warehouse) localName(table string) string {
	if w.cluster == "" {
		return table
	}
	return table + "_local"
}

func (w *Warehouse) localTable(table string) string { return w.table(w.localName(table)) }

// inUse reports whether any shard holds events. They go in only once every shard has its tables.
func (w *Warehouse) inUse(ctx context.Context, t topology) (used bool, err error) {
	for _, h := range t.hosts {
		err = w.on(h, func(conn driver.Conn) error {
			return conn.QueryRow(ctx, "SELECT toBool(count()) FROM system.tables WHERE database = @database AND name = 'events_local' AND total_rows > 0",
				clickhouse.Named("database", w.database)).Scan(&used)
		})
		if used || err != nil {
			break
		}
	}
	return used, err
}

// syncReplicas makes every replica that could answer a query fetch what the others have. One that is down answers none.
func (w *Warehouse) syncReplicas(ctx context.Context, table string) error {
	t, err := w.place(ctx)
	if err != nil || !t.replicated {
		return err
	}
	for _, h := range t.hosts {
		if isDown := w.on(h, func(conn driver.Conn) error { return conn.Ping(ctx) }) != nil; isDown {
			continue
		}
		err := w.await(withSettings(ctx, clickhouse.Settings{"receive_timeout": 60}), h,
			"SYSTEM SYNC REPLICA "+w.localTable(table)+" LIGHTWEIGHT")
		if err != nil {
			return fmt.Errorf("bring a replica up to date: %w", err)
		}
	}
	return nil
}
