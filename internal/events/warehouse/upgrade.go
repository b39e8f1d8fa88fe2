package warehouse

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/dustin/go-humanize"

	"github.com/evenhand-ab/evenhand/internal/base/checkup"
	"github.com/evenhand-ab/evenhand/internal/base/guard"
)

// Schemas 1 to 4 sorted their rows otherwise, so an upgrade copies them all. Each of its steps is done on every host
// before the next begins, and the names of a host's tables say how far it has got. So it can be killed at any point.
//
//  1. The old tables are set aside, under names that no earlier release writes to.
//  2. Their rows are copied to copyTable, a partition at a time, and checked.
//  3. That copy becomes the table of events.
//  4. The old tables are dropped. Until the last has gone, nothing else reads or writes events.
const (
	oldSyncedTable = "synced_events"
	// setAside ends the name of an old table from step 1 on.
	setAside  = "_v4"
	copyTable = "events_v5"
	// copyComment shows that a table of events was such a copy, and not made empty.
	copyComment = "Evenhand events, copied from an earlier schema"
)

// oldTables lists a host's tables of an earlier schema, under any of their names.
func (held contents) oldTables() (old []heldTable) {
	for _, name := range []string{eventsTable, oldSyncedTable} {
		for _, suffix := range []string{"", "_local", setAside} {
			if t := held.tables[name+suffix]; t.Name != "" && !slices.Contains(t.Columns, "load") {
				old = append(old, t)
			}
		}
	}
	return old
}

func (held contents) needsUpgrade() bool { return len(held.oldTables()) > 0 }

// awaitUpgrade returns early if ctx ends. The upgrade then goes on, so that brief callers do not keep starting it over.
func (c *connection) awaitUpgrade(ctx context.Context, t topology) error {
	run := func(ctx context.Context, runs []OldRun) error {
		return (&upgrade{connection: c, layout: t, runs: runs}).run(ctx)
	}
	done := c.upgrading.DoChan("", func() (any, error) {
		return nil, guard.Run(func() error {
			if c.Registry == nil {
				return run(c.lifetime, nil)
			}
			return c.Registry.Upgrade(c.lifetime, run)
		})
	})
	select {
	case result := <-done:
		if result.Err != nil {
			return fmt.Errorf("upgrade the tables, of which nothing is lost: %w", result.Err)
		}
		return nil
	case <-ctx.Done():
		return fmt.Errorf("its tables are being upgraded: %w", ctx.Err())
	}
}

// upgrade is one attempt.
type upgrade struct {
	*connection
	layout topology
	runs   []OldRun
	// hosts is as they were before the present step.
	hosts inspection
}

func (u *upgrade) run(ctx context.Context) error {
	for _, step := range []func(context.Context) error{u.setAsideOld, u.copyRows, u.renameCopies, u.dropOld} {
		if err := u.inspectEveryHost(ctx); err != nil {
			return err
		}
		if !u.hosts.any(contents.needsUpgrade) { // another process has done it
			return nil
		}
		if err := step(ctx); err != nil {
			return err
		}
	}
	slog.Info("the tables of events are upgraded")
	return nil
}

func (u *upgrade) inspectEveryHost(ctx context.Context) (err error) {
	u.hosts, err = u.inspectAll(ctx, u.layout)
	if err != nil {
		return err
	}
	for _, h := range u.layout.hosts {
		if _, answers := u.hosts[h]; !answers {
			return fmt.Errorf("that needs every replica, and %s does not answer", h.address)
		}
	}
	return nil
}

// oldHosts lists those that have old tables, in order.
func (u *upgrade) oldHosts() []host {
	return slices.DeleteFunc(slices.Clone(u.layout.hosts), func(h host) bool { return !u.hosts[h].needsUpgrade() })
}

// isCopied reports whether a host is past step 3.
func (u *upgrade) isCopied(h host) bool {
	return u.hosts[h].tables[u.localName(eventsTable)].Comment == copyComment
}

func (u *upgrade) setAsideOld(ctx context.Context) error {
	for _, h := range u.oldHosts() {
		room, err := u.roomOn(ctx, h)
		if err != nil {
			return err
		}
		if room.isShort() {
			return fmt.Errorf("%s; make room, and it goes on", room)
		}
		slog.Info("upgrading the tables of events; reports wait, and events wait in the spools", "disk", room.String())
	}
	for _, h := range u.oldHosts() {
		statements := u.recordVersion(u.layout, h)
		for _, old := range u.hosts[h].oldTables() {
			for _, name := range []string{eventsTable, oldSyncedTable} {
				switch old.Name {
				case u.localName(name):
					rename := fmt.Sprintf("RENAME TABLE %s TO %s", u.table(old.Name), u.table(name+setAside))
					statements = append(statements, rename)
				case name: // a cluster's table over the hosts' own, which has no rows
					statements = append(statements, "DROP TABLE IF EXISTS "+u.table(name))
				}
			}
		}
		if err := u.on(h, func(conn driver.Conn) error { return execAll(ctx, conn, statements...) }); err != nil {
			return err
		}
	}
	return nil
}

func (u *upgrade) renameCopies(ctx context.Context) error {
	for _, h := range u.oldHosts() {
		if u.isCopied(h) {
			continue
		}
		if err := u.await(ctx, h, "RENAME TABLE "+u.table(copyTable)+" TO "+u.localTable(eventsTable)); err != nil {
			return err
		}
	}
	return nil
}

func (u *upgrade) dropOld(ctx context.Context) error {
	ctx = withSettings(ctx, clickhouse.Settings{"max_table_size_to_drop": 0})
	for _, h := range u.oldHosts() {
		if !u.isCopied(h) {
			return errors.New("the table of events is not the copy of the old one, which is kept")
		}
		for _, old := range u.hosts[h].oldTables() {
			if err := u.await(ctx, h, "DROP TABLE IF EXISTS "+u.table(old.Name)+" SYNC"); err != nil {
				return err
			}
		}
	}
	return nil
}

// upgradeRoom is the bytes that the rest of an upgrade takes on one host, and those that it has.
type upgradeRoom struct {
	host         host
	needed, free uint64
}

func (r upgradeRoom) isShort() bool { return r.free < r.needed }

func (r upgradeRoom) String() string {
	disk := "ClickHouse's disk"
	if r.host.address != "" {
		disk = "the disk of " + r.host.address
	}
	return fmt.Sprintf("copying the events takes %s on %s, which has %s free",
		humanize.IBytes(r.needed), disk, humanize.IBytes(r.free))
}

// roomOn allows half as much again as the old tables take, for parts that are being merged.
func (u *upgrade) roomOn(ctx context.Context, h host) (upgradeRoom, error) {
	room := upgradeRoom{host: h}
	if !u.isCopied(h) {
		for _, old := range u.hosts[h].oldTables() {
			room.needed += old.Bytes + old.Bytes/2
		}
		room.needed -= min(room.needed, u.hosts[h].tables[copyTable].Bytes)
	}
	err := u.on(h, func(conn driver.Conn) error {
		return conn.QueryRow(ctx, "SELECT filesystemUnreserved()").Scan(&room.free)
	})
	return room, err
}

// ExamineUpgrade says what an upgrade of the tables will take. It finds nothing if none is due, or it cannot tell, and
// changes nothing.
func (w *Warehouse) ExamineUpgrade(ctx context.Context) (found checkup.Findings) {
	t, err := w.topology(ctx)
	u := upgrade{connection: w.connection, layout: t}
	if err == nil {
		u.hosts, err = w.inspectAll(ctx, t)
	}
	if err != nil {
		return nil
	}
	for _, h := range u.oldHosts() {
		switch room, err := u.roomOn(ctx, h); {
		case err != nil:
			found.Add(checkup.Fault, "upgrade", "%v.", err)
		case room.isShort():
			found.Add(checkup.Fault, "upgrade", "This release must upgrade the tables, and %s. Make room first.", room)
		default:
			found.Add(checkup.Warning, "upgrade", "This release will upgrade the tables when it starts, and %s.", room)
		}
	}
	return found
}
