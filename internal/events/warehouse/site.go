package warehouse

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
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
	// Record binds the installation to a warehouse, whose rows of the first release are as counted.
	Record(ctx context.Context, site Site, ofFirstRelease Counts) error
	// Upgrade runs one while no other process does, and tells it of the runs that earlier releases counted.
	Upgrade(ctx context.Context, run func(context.Context, []OldRun) error) error
	// RecordGaps takes what an upgrade has found, before any old table is dropped. Only the first call counts.
	RecordGaps(ctx context.Context, gaps []Gap) error
}

// The id is a comment, because of two racing CREATEs only one wins, while two INSERTs both would.
const (
	siteTable  = "evenhand_site"
	createSite = `CREATE TABLE IF NOT EXISTS %s (unused UInt8) ENGINE = MergeTree ORDER BY tuple() COMMENT '%s'`
)

// Place says which database this is, without its credentials.
func (w *Warehouse) Place() string { return w.describe() }

func (c *connection) describe() string {
	if slices.Equal(c.options.Addr, []string{"embedded"}) {
		return "the embedded ClickHouse"
	}
	return "the database " + c.database + " at " + strings.Join(c.options.Addr, ", ")
}

// admission is what the hosts that answer hold, and the id that they are to have.
type admission struct {
	hosts inspection
	id    string
	// unrecorded says that the store does not know them yet.
	unrecorded bool
}

// admit inspects the hosts, and says why if they are not this installation's warehouse.
// An installation whose store is away may go on with a warehouse that is in use: the ledger shows if it is the wrong one.
func (c *connection) admit(ctx context.Context, t topology) (admission, error) {
	var (
		known     Site
		mayCreate bool
		storeErr  error
	)
	// The store is asked first. It hears of tables after they are made, so one that it knows of cannot be missed.
	if c.Registry != nil {
		known, mayCreate, storeErr = c.Registry.Known(ctx)
	}
	hosts, err := c.inspectAll(ctx, t)
	if err != nil {
		return admission{}, err
	}
	id, anyTables := "", false
	for h, held := range hosts {
		if err := held.checkVersion(t.layoutOf(h)); err != nil {
			return admission{}, err
		}
		if id != "" && held.siteID != "" && held.siteID != id {
			return admission{}, errors.New("the cluster's hosts hold the events of different installations; restore each shard to its own place")
		}
		id = cmp.Or(id, held.siteID)
		anyTables = anyTables || len(held.tables) > 0
	}
	switch {
	case c.Registry == nil:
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
			known.Place, c.describe(), holds)
	case !anyTables && !mayCreate:
		return admission{}, fmt.Errorf("%s has no events, and this store has experiments. "+
			"Give the --clickhouse that the service uses; if the service has only just started there, try again. "+
			"Or start afresh here: analyzer adopt-warehouse", c.describe())
	}
	return admission{hosts, cmp.Or(id, rand.Text()), known.ID == ""}, nil
}
