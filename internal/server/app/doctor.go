package app

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/evenhand-ab/evenhand/internal/base/checkup"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/ingest"
	"github.com/evenhand-ab/evenhand/internal/events/synced"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
	"github.com/evenhand-ab/evenhand/internal/files/sources"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Examine checks an installation, as far as its faults allow.
func Examine(ctx context.Context, s Storage) (found checkup.Findings) {
	var disk syscall.Statfs_t
	if syscall.Statfs(s.Data, &disk) == nil { // a cluster's analyzer has no folder
		found.AddDisk(s.Data, disk.Bavail*uint64(disk.Bsize), disk.Blocks*uint64(disk.Bsize))
	}
	damaged := filepath.Join(s.spoolDir(), "damaged")
	if files, _ := os.ReadDir(damaged); len(files) > 0 {
		found.Add(checkup.Warning, "disk", "%s holds %d damaged files, whose loss reports show. Check the disk, then delete them.", damaged, len(files))
	}
	if s.neverStarted(ctx) {
		return append(found, examineBeforeFirstStart(ctx, s)...)
	}
	// Opening the store would upgrade it, under the release that may still be running.
	if upgrade := examineUpgrade(ctx, s); len(upgrade) > 0 {
		return append(found, upgrade...)
	}
	b, err := OpenExisting(ctx, s)
	if err != nil {
		found.Add(checkup.Fault, "store", "%v. If the flags are right, restore the store from a backup.", err)
		return found
	}
	defer b.Close()
	ofWarehouse, usable := b.Warehouse.Examine(ctx)
	if found = append(append(found, store.Examine(ctx, b.Store)...), ofWarehouse...); !usable {
		return found
	}
	identity, tied := b.Warehouse.ExamineIdentity(ctx)
	if found = append(found, identity...); !tied {
		return found
	}
	return slices.Concat(found, b.examineLedger(ctx), ingest.Examine(ctx, b.Store, b.Warehouse, b.Now), b.examineSources(ctx))
}

// neverStarted reports whether assign serve has yet to make what OpenExisting would look for.
func (s Storage) neverStarted(ctx context.Context) bool {
	for _, made := range []string{s.storePath(), s.engineDir(), s.spoolDir()} {
		if _, err := os.Stat(made); !errors.Is(err, fs.ErrNotExist) {
			return false
		}
	}
	if !s.shared() {
		return true
	}
	if s.ClickHouse != "" {
		return false // nothing is in the folder that opening needs
	}
	shared, err := store.OpenRedis(s.Redis)
	if err != nil {
		return false
	}
	defer shared.Close()
	revision, err := shared.Revision(ctx)
	return err == nil && revision.Number == 0
}

// examineBeforeFirstStart checks what is there already, and makes no data folder: --data may only be mistyped.
func examineBeforeFirstStart(ctx context.Context, s Storage) (found checkup.Findings) {
	found.Add(checkup.Warning, "store",
		"There is no Evenhand data in %s yet, and assign serve will make it. If it has run before, check --data.",
		s.Data)
	if _, err := sources.ReadFile(s.Sources); err != nil {
		found.Add(checkup.Fault, "sources", "%v.", err)
	}
	if s.shared() {
		found = append(found, examineRedis(ctx, s.Redis)...)
	}
	if s.ClickHouse != "" {
		found = append(found, examineUnusedWarehouse(ctx, s)...)
	}
	return found
}

func examineRedis(ctx context.Context, address string) (found checkup.Findings) {
	shared, err := store.OpenRedis(address)
	if err != nil {
		found.Add(checkup.Fault, "store", "%v.", err)
		return found
	}
	defer shared.Close()
	return store.Examine(ctx, shared)
}

func examineUnusedWarehouse(ctx context.Context, s Storage) (found checkup.Findings) {
	options, err := (&Backend{Storage: s}).clickHouseOptions(ctx)
	var server *warehouse.Warehouse
	if err == nil {
		server, err = warehouse.Open(options, s.Cluster)
	}
	if err != nil {
		found.Add(checkup.Fault, "clickhouse", "%v.", err)
		return found
	}
	defer server.Close()
	found, usable := server.Examine(ctx)
	if !usable {
		return found
	}
	return append(found, server.ExamineUnused(ctx)...)
}

// examineUpgrade finds nothing unless the warehouse has the tables of an earlier release.
func examineUpgrade(ctx context.Context, s Storage) checkup.Findings {
	if _, err := os.Stat(s.engineDir()); err != nil && s.ClickHouse == "" {
		return nil
	}
	s.Log = cmp.Or(s.Log, slog.Default())
	b := &Backend{Storage: s}
	defer b.Close()
	options, err := b.clickHouseOptions(ctx)
	if err != nil {
		return nil
	}
	server, err := warehouse.Open(options, s.Cluster)
	if err != nil {
		return nil
	}
	defer server.Close()
	upgrade := server.ExamineUpgrade(ctx)
	if len(upgrade) == 0 {
		return nil
	}
	hosts, _ := server.Examine(ctx)
	return append(hosts, upgrade...)
}

func (b *Backend) examineSources(ctx context.Context) (found checkup.Findings) {
	statuses, err := synced.Statuses(ctx, b.Store, b.Now())
	if err != nil {
		found.Add(checkup.Fault, "sources", "%v.", err)
	}
	for _, s := range statuses {
		if s.Stale {
			found.Add(checkup.Fault, "sources", "The source %s %s. %s", s.Name, s.Why, cmp.Or(s.Error, "Give --sources to the process that runs the daily job, or run analyzer sync."))
		} else {
			found.Add(checkup.OK, "sources", "The source %s was synced at %s, and has %s.", s.Name, s.Synced.Format(time.RFC3339), report.Plural(s.Rows, "event"))
		}
	}
	return found
}

func (b *Backend) examineLedger(ctx context.Context) (found checkup.Findings) {
	proof, err := b.Ledger.ProveAll(ctx)
	for _, stray := range proof.Strays {
		found.Add(checkup.Fault, "ledger", "ClickHouse has an import that the store has no record of. Restore the "+
			"store, or import the files again and run: analyzer retract --batch %s", stray.ID)
	}
	missing, returned := 0, 0
	for _, s := range proof.Shortfalls {
		missing += s.Missing
		returned += s.Returned
	}
	if returned > 0 {
		found.Add(checkup.Warning, "ledger", "ClickHouse got %s back that had been retracted, replaced or erased, "+
			"as by a restore from an older backup. Take them back once more, unless you have.",
			report.Plural(returned, "event"))
	}
	switch {
	case err != nil:
		found.Add(checkup.Fault, "ledger", "%v. If ClickHouse names a damaged part, restore or detach it.", err)
	case missing > 0:
		found.Add(checkup.Fault, "ledger", "ClickHouse lacks %s that it had stored. Restore it. The reports that they touch say where and when, and analyzer accept-loss lets one go on.", report.Plural(missing, "event"))
	default:
		found.Add(checkup.OK, "ledger", "ClickHouse has every event that it stored.")
	}
	return found
}
