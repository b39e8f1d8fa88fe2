// Package warehouse keeps events in ClickHouse and brings each unit's together.
package warehouse

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"sync/atomic"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// Warehouse is a ClickHouse database of events. It connects, and migrates the
// schema, on first use, so a service can start while ClickHouse is down.
type Warehouse struct {
	conn     driver.Conn
	database string
	migrated atomic.Bool
}

var identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)

// Open uses the database that the options name, or "evenhand".
func Open(options *clickhouse.Options) (*Warehouse, error) {
	w := &Warehouse{database: cmp.Or(options.Auth.Database, "evenhand")}
	if !identifier.MatchString(w.database) {
		return nil, fmt.Errorf("the ClickHouse database name %q may hold only letters, digits, _ and -", w.database)
	}
	server := *options
	server.Auth.Database = "" // it may not exist yet
	var err error
	if w.conn, err = clickhouse.Open(&server); err != nil {
		return nil, fmt.Errorf("open ClickHouse: %w", err)
	}
	return w, nil
}

// Close closes the connections.
func (w *Warehouse) Close() error { return w.conn.Close() }

func (w *Warehouse) table(name string) string { return "`" + w.database + "`." + name }

func withSettings(ctx context.Context, settings clickhouse.Settings) context.Context {
	return clickhouse.Context(ctx, clickhouse.WithSettings(settings))
}
