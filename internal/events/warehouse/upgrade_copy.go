package warehouse

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/evenhand-ab/evenhand/internal/base/progress"
)

// copyRows is step 2 of an upgrade. One replica of each shard copies, and the others fetch from it.
func (u *upgrade) copyRows(ctx context.Context) error {
	uncopied := slices.DeleteFunc(u.oldHosts(), u.isCopied)
	var total int64
	for _, h := range uncopied {
		create := u.createLocal(events, copyTable, u.layout, h, u.hosts.retention())
		if err := u.await(ctx, h, create+" COMMENT '"+copyComment+"'"); err != nil {
			return err
		}
	}
	for _, h := range onePerShard(uncopied) {
		for _, old := range u.hosts[h].oldTables() {
			total += int64(old.Rows)
		}
	}
	bar := progress.New(u.Progress, "upgrading the tables")
	bar.Start(total)
	defer bar.Finish()
	var gaps []Gap
	for _, h := range onePerShard(uncopied) {
		if err := u.syncForCopy(ctx, h); err != nil {
			return err
		}
		err := u.on(h, func(conn driver.Conn) error {
			shard := shardCopy{upgrade: u, conn: conn, bar: bar}
			for _, old := range u.hosts[h].oldTables() {
				if err := shard.copyTable(ctx, old); err != nil {
					return err
				}
				found, err := shard.findGaps(ctx, old)
				if err != nil {
					return err
				}
				gaps = append(gaps, found...)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, h := range uncopied { // so that no replica drops its old rows before it has the new ones
		if err := u.syncForCopy(ctx, h); err != nil {
			return err
		}
	}
	if u.Registry == nil {
		return nil
	}
	return u.Registry.RecordGaps(ctx, gaps)
}

// syncForCopy has a replica fetch what the others have of the old tables, and of the copy.
func (u *upgrade) syncForCopy(ctx context.Context, h host) error {
	if !u.layout.replicated {
		return nil
	}
	for _, t := range append(u.hosts[h].oldTables(), heldTable{Name: copyTable}) {
		if err := u.syncReplica(ctx, h, u.table(t.Name)); err != nil {
			return err
		}
	}
	return nil
}

// shardCopy copies the rows of one shard.
type shardCopy struct {
	*upgrade
	conn driver.Conn
	bar  *progress.Bar
}

// copyAttempts allows for an insert of an earlier release that was under way when its table was set aside.
const copyAttempts = 3

// copyTable copies each partition that is not yet whole in the copy, until it has found them all to be. A row's
// partition has the same number in both tables.
func (s shardCopy) copyTable(ctx context.Context, old heldTable) error {
	for attempt := 0; ; attempt++ {
		unexpired := s.unexpired()
		have, err := s.sumsOf(ctx, copyTable, unexpired)
		if err != nil {
			return err
		}
		want, err := s.sumsOf(ctx, old.Name, unexpired+" AND NOT "+wasBlank)
		if err != nil {
			return err
		}
		isWhole := true
		for _, partition := range slices.Sorted(maps.Keys(want)) {
			switch {
			case have[partition] == want[partition] && attempt == 0:
				s.bar.Advance(int(want[partition].Rows))
			case have[partition] == want[partition]:
			case attempt == copyAttempts:
				return fmt.Errorf("the copy of partition %s of %s has %d rows, and they differ from its %d",
					partition, old.Name, have[partition].Rows, want[partition].Rows)
			default:
				isWhole = false
				if err := s.copyPartition(ctx, old, partition); err != nil {
					return err
				}
			}
		}
		if isWhole {
			return nil
		}
	}
}

// unexpired holds of the rows that retention will leave alone for a while yet, in both tables.
func (s shardCopy) unexpired() string {
	age := s.hosts.retention()
	if age == 0 {
		return "true"
	}
	return fmt.Sprintf("time > toDateTime64(%d, 0, 'UTC')", max(0, time.Now().Add(time.Hour-age).Unix()))
}

// partitionSums is equal for a partition and its copy.
type partitionSums struct {
	Partition string `ch:"partition"`
	Rows      uint64 `ch:"rows"`
	Checksum  uint64 `ch:"checksum"`
}

func (s shardCopy) sumsOf(ctx context.Context, table, condition string) (map[string]partitionSums, error) {
	var all []partitionSums
	err := s.conn.Select(ctx, &all, fmt.Sprintf(`
		SELECT toString(_partition_id) AS partition, count() AS rows,
			sum(cityHash64(unit_hash, id, time, received, value)) AS checksum
		FROM %s WHERE %s GROUP BY _partition_id`, s.table(table), condition))
	byPartition := map[string]partitionSums{}
	for _, sums := range all {
		byPartition[sums.Partition] = sums
	}
	return byPartition, err
}

// copyPartition starts it afresh. Its statements share an id, so they end any that a killed upgrade has left running.
func (s shardCopy) copyPartition(ctx context.Context, old heldTable, partition string) error {
	settings := maps.Clone(copySettings)
	maps.Copy(settings, alterSettings)
	settings["replace_running_query"] = 1
	ctx = clickhouse.Context(ctx,
		clickhouse.WithSettings(settings),
		clickhouse.WithQueryID("evenhand-upgrade-"+s.database),
		clickhouse.WithProgress(func(p *clickhouse.Progress) { s.bar.Advance(int(p.Rows)) }))
	return execAll(ctx, s.conn,
		fmt.Sprintf("ALTER TABLE %s DROP PARTITION ID %s", s.table(copyTable), literal(partition)),
		s.convert(old, "_partition_id = "+literal(partition)))
}
