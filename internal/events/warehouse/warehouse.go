// Package warehouse keeps events in ClickHouse and brings each unit's together.
//
// A Warehouse looks after the tables. It hands out a Writer, which adds and deletes rows, and a Reader, which sees the
// rows of one View. What a view should have is for package ledger to say.
package warehouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"sync/atomic"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"golang.org/x/sync/singleflight"
)

// Warehouse is a ClickHouse database of events. It connects, and migrates the
// schema, on first use, so a service can start while ClickHouse is down.
type Warehouse struct{ *connection }

// connection is what a Warehouse shares with all that it hands out.
type connection struct {
	// Registry, if it is set before the first use, ties the warehouse to one installation.
	Registry Registry
	// Progress shows a bar while the tables are upgraded, if it is a terminal.
	Progress io.Writer

	conn     driver.Conn
	database string
	cluster  string
	options  clickhouse.Options
	// placed is set once the schema is up to date.
	placed atomic.Pointer[topology]
	// An upgrade outlasts the call that began it, and ends only with lifetime.
	upgrading singleflight.Group
	lifetime  context.Context
	end       context.CancelFunc
}

var identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)

// Open uses the database that the options name, or "evenhand". cluster is empty for one server.
func Open(options *clickhouse.Options, cluster string) (*Warehouse, error) {
	w := &Warehouse{new(connection)}
	w.database = cmp.Or(options.Auth.Database, "evenhand")
	w.cluster = cluster
	w.options = *options
	if !identifier.MatchString(w.database + cluster) {
		return nil, errors.New("the names of the ClickHouse database and cluster may hold only letters, digits, _ and -")
	}
	w.options.Auth.Database = "" // it may not exist yet
	w.options.Settings = clickhouse.Settings{}
	maps.Copy(w.options.Settings, options.Settings)
	maps.Copy(w.options.Settings, WholeAnswers())
	// Nor may a server's own profile turn an insert into a promise, or change what a query means.
	maps.Copy(w.options.Settings, clickhouse.Settings{
		"distributed_product_mode": "local", "distributed_foreground_insert": 1, "async_insert": 0,
		"aggregate_functions_null_for_empty": 0, "join_use_nulls": 0, "select_sequential_consistency": 1,
	})
	w.options.Settings["max_query_size"] = 16 << 20      // room for the longest lists of loads and of overrides
	w.options.Settings["calculate_text_stack_trace"] = 0 // or another shard's error comes with pages of addresses
	var err error
	w.conn, err = connect(w.options)
	if err != nil {
		return nil, fmt.Errorf("open ClickHouse: %w", err)
	}
	w.lifetime, w.end = context.WithCancel(context.Background())
	return w, nil
}

// WholeAnswers has the settings that keep a server's own profile from turning a missing shard or a passed limit into a smaller answer.
func WholeAnswers() clickhouse.Settings {
	return clickhouse.Settings{
		"skip_unavailable_shards": 0, "use_query_cache": 0, "limit": 0, "offset": 0,
		"read_overflow_mode": "throw", "result_overflow_mode": "throw", "timeout_overflow_mode": "throw", "set_overflow_mode": "throw", "group_by_overflow_mode": "throw",
		"distinct_overflow_mode": "throw", "read_overflow_mode_leaf": "throw", "timeout_overflow_mode_leaf": "throw",
		"sort_overflow_mode": "throw", "join_overflow_mode": "throw", "transfer_overflow_mode": "throw",
	}
}

// Close closes the connections.
func (w *Warehouse) Close() error {
	w.end()
	return w.conn.Close()
}

func (c *connection) table(name string) string { return "`" + c.database + "`." + name }

// noticing passes an error on. If tables have gone, the next use looks at the database afresh, and says what became of it.
func (c *connection) noticing(err error) error {
	const noSuchColumn, unknownIdentifier, unknownTable, unknownDatabase = 16, 47, 60, 81
	if e, ok := errors.AsType[*clickhouse.Exception](err); ok && slices.Contains([]int32{noSuchColumn, unknownIdentifier, unknownTable, unknownDatabase}, e.Code) {
		c.placed.Store(nil)
	}
	return err
}

func withSettings(ctx context.Context, settings clickhouse.Settings) context.Context {
	return clickhouse.Context(ctx, clickhouse.WithSettings(settings))
}
