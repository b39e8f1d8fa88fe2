package warehouse

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// Site identifies a warehouse wherever it is moved.
type Site struct {
	ID string `json:"id"`
	// Place says where it was when a store first met it.
	Place string `json:"place"`
}

// Registry remembers, outside ClickHouse, which warehouse an installation uses.
type Registry interface {
	// Known returns that warehouse, or a Site with no ID, and then whether an empty database may become it.
	Known(ctx context.Context) (site Site, mayCreate bool, err error)
	// Record binds the installation to a warehouse, whose rows of no batch are as counted.
	Record(ctx context.Context, site Site, unbatched Counts) error
}

// The id is a comment, because of two racing CREATEs only one wins, while two INSERTs both would.
const (
	siteTable  = "evenhand_site"
	createSite = `CREATE TABLE IF NOT EXISTS {database}.` + siteTable + ` (unused UInt8) ENGINE = MergeTree ORDER BY tuple() COMMENT '%s'`
)

// ownColumns are some columns of each of our tables. Its name alone proves nothing: anyone's database may have an events.
var ownColumns = map[string][]string{
	"migrations": {"version", "layout", "applied"},
	pushedTable:  hashColumns, pushedTable + "_local": hashColumns,
	syncedTable: hashColumns, syncedTable + "_local": hashColumns,
}

var hashColumns = []string{"type", "unit_hash", "unit_check", "event_key", "request_hash", "item_hash"}

// contents is what one host holds of ours.
type contents struct {
	tables []string
	siteID string
}

// inspect refuses a host on which a table with one of our names is someone else's.
func (w *Warehouse) inspect(ctx context.Context, conn driver.Conn) (c contents, err error) {
	var tables []struct {
		Name    string   `ch:"name"`
		Comment string   `ch:"comment"`
		Columns []string `ch:"columns"`
	}
	err = conn.Select(ctx, &tables, `
		SELECT t.name AS name, any(t.comment) AS comment, groupArray(c.name) AS columns
		FROM (SELECT name, comment FROM system.tables WHERE database = @database AND name IN @ours) AS t
		LEFT JOIN (SELECT table, name FROM system.columns WHERE database = @database AND table IN @ours) AS c ON c.table = t.name
		GROUP BY t.name`,
		clickhouse.Named("database", w.database), clickhouse.Named("ours", append(slices.Collect(maps.Keys(ownColumns)), siteTable)))
	for _, t := range tables {
		if slices.ContainsFunc(ownColumns[t.Name], func(column string) bool { return !slices.Contains(t.Columns, column) }) {
			return c, fmt.Errorf("the table %s.%s is not Evenhand's, and is left alone; name a database of its own in --clickhouse", w.database, t.Name)
		}
		if c.tables = append(c.tables, t.Name); t.Name == siteTable {
			c.siteID = t.Comment
		}
	}
	return c, err
}

// Place says which database this is, without its credentials.
func (w *Warehouse) Place() string {
	if slices.Equal(w.options.Addr, []string{"embedded"}) {
		return "the embedded ClickHouse"
	}
	return "the database " + w.database + " at " + strings.Join(w.options.Addr, ", ")
}

// admission is what the hosts that answer hold, and the id that they are to have.
type admission struct {
	hosts map[host]contents
	id    string
	// unrecorded says that the store does not know them yet.
	unrecorded bool
}

// admit inspects the hosts, and says why if they are not this installation's warehouse.
// An installation whose store is away may go on with a warehouse that is in use: the ledger shows if it is the wrong one.
func (w *Warehouse) admit(ctx context.Context, t topology) (admission, error) {
	var (
		known     Site
		mayCreate bool
		storeErr  error
	)
	// The store is asked first. It hears of tables after they are made, so one that it knows of cannot be missed.
	if w.Registry != nil {
		known, mayCreate, storeErr = w.Registry.Known(ctx)
	}
	hosts, err := w.inspectAll(ctx, t)
	if err != nil {
		return admission{}, err
	}
	id, anyTables := "", false
	for _, c := range hosts {
		if id != "" && c.siteID != "" && c.siteID != id {
			return admission{}, errors.New("the cluster's hosts hold the events of different installations; restore each shard to its own place")
		}
		id, anyTables = cmp.Or(id, c.siteID), anyTables || len(c.tables) > 0
	}
	switch {
	case w.Registry == nil:
		return admission{hosts, cmp.Or(id, rand.Text()), id == ""}, nil
	case storeErr != nil && id != "":
		return admission{hosts, id, false}, nil
	case storeErr != nil:
		return admission{}, fmt.Errorf("ask the store which warehouse is its own: %w", storeErr)
	case known.ID != "" && known.ID != id:
		holds := "holds none of them"
		if id != "" {
			holds = "holds another installation's"
		}
		return admission{}, fmt.Errorf("this store's events went to %s, and %s %s. Give the --clickhouse that the service uses, or restore it. If it is gone for good, go on with this one: analyzer adopt-warehouse",
			known.Place, w.Place(), holds)
	case !anyTables && !mayCreate:
		return admission{}, fmt.Errorf("%s has no events, and this store has experiments. Give the --clickhouse that the service uses; if the service has only just started there, try again. Or start afresh here: analyzer adopt-warehouse", w.Place())
	}
	return admission{hosts, cmp.Or(id, rand.Text()), known.ID == ""}, nil
}
