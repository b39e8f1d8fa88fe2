package warehouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/evenhand-ab/evenhand/internal/base/checkup"
)

// This is the only version that the tests have run against.
const testedMajor, testedMinor = 26, 7

// Examine checks each host's version, grants, clock and disks. It reports whether they can all be queried.
func (w *Warehouse) Examine(ctx context.Context) (found checkup.Findings, usable bool) {
	t, err := w.topology(ctx)
	if err != nil {
		found.Add(checkup.Fault, "clickhouse", "%v. %s", err, remedy(err))
		return found, false
	}
	usable = true
	for _, h := range t.hosts {
		name := strings.TrimSpace("ClickHouse " + h.address)
		examine := func(conn driver.Conn) error { return w.examineHost(ctx, conn, name, t.replicated, &found) }
		if err := w.on(h, examine); err != nil {
			found.Add(checkup.Fault, "clickhouse", "%v. %s", err, remedy(err))
			usable = false
		}
	}
	return found, usable
}

func remedy(err error) string {
	const readOnly, constraintViolated, accessDenied = 164, 452, 497
	refusal, answered := errors.AsType[*clickhouse.Exception](err)
	switch {
	case !answered:
		return "Check that it is running, and --clickhouse."
	case refusal.Code == readOnly || refusal.Code == constraintViolated:
		return "Evenhand sets what could cut a result short or lose an insert, so give its user a profile without readonly=1 or that constraint."
	case refusal.Code == accessDenied:
		return "Grant that to Evenhand's user."
	}
	return "Check --clickhouse."
}

func (w *Warehouse) examineHost(
	ctx context.Context, conn driver.Conn, name string, replicated bool, found *checkup.Findings,
) error {
	var version string
	var now time.Time
	asked := time.Now()
	if err := conn.QueryRow(ctx, "SELECT version(), now64(3)").Scan(&version, &now); err != nil {
		return err
	}
	found.AddClock(name, now, asked)
	var major, minor int
	if _, _ = fmt.Sscanf(version, "%d.%d", &major, &minor); cmp.Or(major-testedMajor, minor-testedMinor) < 0 {
		found.Add(checkup.Warning, "clickhouse", "%s has version %s, and Evenhand is tested with %d.%d. Upgrade it if a query fails.", name, version, testedMajor, testedMinor)
	} else {
		found.Add(checkup.OK, "clickhouse", "%s has version %s.", name, version)
	}
	tables, engines := " ON `"+w.database+"`.*", ", TABLE ENGINE ON MergeTree"
	if w.cluster != "" {
		engines += ", TABLE ENGINE ON Distributed, TABLE ENGINE ON ReplicatedMergeTree"
	}
	type need struct {
		grant, purpose string
		level          checkup.Level
	}
	needs := []need{
		{"SELECT, INSERT" + tables, "keep and read events", checkup.Fault},
		{"CREATE DATABASE, CREATE TABLE, DROP TABLE" + tables + engines, "make or upgrade its tables", checkup.Warning},
		{"ALTER DELETE, ALTER TTL, ALTER MATERIALIZE TTL" + tables, "erase a unit, set a retention or clean up after a sync", checkup.Warning},
	}
	if replicated {
		needs = append(needs, need{"SYSTEM SYNC REPLICA" + tables, "bring a replica up to date", checkup.Fault})
	}
	for _, needed := range needs {
		grant, granted := needed.grant, uint8(0)
		if err := conn.QueryRow(ctx, "CHECK GRANT "+grant).Scan(&granted); err != nil {
			found.Add(checkup.Warning, "grants", "%s cannot say whether its user has %s: %v.", name, grant, err)
		} else if granted == 0 {
			found.Add(needed.level, "grants", "The user of %s cannot %s. Run: GRANT %s TO %s", name, needed.purpose, grant, cmp.Or(w.options.Auth.Username, "default"))
		} else {
			found.Add(checkup.OK, "grants", "The user of %s can %s.", name, needed.purpose)
		}
	}
	var free, total uint64
	if conn.QueryRow(ctx, "SELECT free_space, total_space FROM system.disks WHERE name = 'default'").Scan(&free, &total) == nil { // it needs a grant of its own
		found.AddDisk(name, free, total)
	}
	return nil
}

// ExamineUnused is ExamineIdentity where there is no store yet, and so the warehouse should be nobody's.
func (w *Warehouse) ExamineUnused(ctx context.Context) (found checkup.Findings) {
	var hosts inspection
	t, err := w.topology(ctx)
	if err == nil {
		hosts, err = w.inspectAll(ctx, t)
	}
	isOwned := func(c contents) bool { return c.siteID != "" }
	switch {
	case err != nil:
		found.Add(checkup.Fault, "identity", "%v", err)
	case hosts.any(isOwned):
		found.Add(checkup.Fault, "identity",
			"%s belongs to a store, and there is none here. Check --redis and --data, or restore the store.", w.Place())
	default:
		found.Add(checkup.OK, "identity", "The first start will make or upgrade the tables in %s.", w.Place())
	}
	return found
}

// ExamineIdentity checks that this is the store's own warehouse, and changes nothing. It reports whether they are tied.
func (w *Warehouse) ExamineIdentity(ctx context.Context) (found checkup.Findings, tied bool) {
	var a admission
	t, err := w.topology(ctx)
	if err == nil {
		a, err = w.admit(ctx, t)
	}
	switch {
	case err != nil:
		found.Add(checkup.Fault, "identity", "%v", err)
	case a.unrecorded && a.hosts.any(func(held contents) bool { return held.siteID == a.id }):
		found.Add(checkup.Fault, "identity", "This store knows no warehouse, and %s belongs to one. Check --redis and --data, or restore the store. To go on without it, run: analyzer adopt-warehouse", w.Place())
	case a.unrecorded:
		found.Add(checkup.Warning, "identity", "This store knows no warehouse yet. A service that starts with these flags will make or upgrade the tables in %s.", w.Place())
	default:
		found.Add(checkup.OK, "identity", "This store's events go to %s.", w.Place())
	}
	return found, err == nil && !a.unrecorded
}
