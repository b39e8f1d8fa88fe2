package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// ordersIn has, by kind, a server and the statement that gives it so many orders: each of a million users, over a month, for up to 100.
var ordersIn = []struct {
	start  func(testing.TB) *testkit.Database
	create string
}{
	{testkit.StartPostgres, `CREATE UNLOGGED TABLE orders AS SELECT n::bigint AS id, 'user-' || n::bigint * 7919 %% 1000000 AS unit,
		now() - n %% 2592000 * interval '1 second' AS time, (n %% 10000 / 100.0)::numeric(8,2) AS value FROM generate_series(1, %d) AS n`},
	{testkit.StartMariaDB, `CREATE TABLE orders ENGINE = MyISAM AS SELECT seq AS id, concat('user-', seq * 7919 %% 1000000) AS unit,
		now() - INTERVAL seq %% 2592000 SECOND AS time, cast(seq %% 10000 / 100 AS decimal(8,2)) AS value FROM seq_1_to_%d`},
	{func(t testing.TB) *testkit.Database { return testkit.StartShards(t, 1)[0].Database() },
		`CREATE TABLE orders ENGINE = MergeTree ORDER BY id AS SELECT number AS id, concat('user-', toString(number * 7919 %% 1000000)) AS unit,
		now() - number %% 2592000 AS time, toDecimal64(number %% 10000, 2) / 100 AS value FROM numbers(1, %d)`},
}

func (b *bench) sync() {
	testing.Init()
	for _, orders := range ordersIn {
		// The test kit's servers want a test to belong to.
		measured := false
		testing.Benchmark(func(t *testing.B) {
			source := orders.start(t)
			source.Exec(fmt.Sprintf(orders.create, *rows))
			b.syncFrom(source)
			measured = true
			t.SkipNow() // once is enough
		})
		if !measured {
			row("a database is left out", "PostgreSQL or MariaDB is not installed, or did not start")
		}
	}
}

func (b *bench) syncFrom(source *testkit.Database) {
	service := b.serve("sync-" + source.Kind)
	service.stop()
	declared := filepath.Join(b.dir, "sources.yaml")
	do(os.WriteFile(declared, fmt.Appendf(nil, "sources: [{name: orders, kind: %s, dsn_env: %s, query: SELECT * FROM orders, type: outcome, outcome: purchase}]", source.Kind, source.Variable), 0o600))

	var total, ownMiB, allMiB float64
	var engineCPU, elapsed []float64
	cpu := interleave(min(*rounds, 3), func() float64 {
		before := cpuSeconds(os.Getpid())
		total = sumThroughDriver(source)
		return cpuSeconds(os.Getpid()) - before
	}, func() float64 {
		w := attach(service.data)
		defer w.close()
		cmd, began, before := exec.Command(filepath.Join(b.dir, "analyzer"), "sync", "--sources", declared, "--data", service.data), time.Now(), cpuSeconds(w.pid)
		watch(cmd, func() {
			own := residentMiB(cmd.Process.Pid)
			ownMiB, allMiB = max(ownMiB, own), max(allMiB, own+residentMiB(w.pid))
		})
		engineCPU, elapsed = append(engineCPU, cpuSeconds(w.pid)-before), append(elapsed, time.Since(began).Seconds())
		check(w.count("evenhand.events WHERE origin = 'source'") == uint64(*rows), "every row must be there once")
		var stored float64
		do(w.conn.QueryRow(context.Background(), "SELECT sum(value) FROM evenhand.events").Scan(&stored))
		check(math.Abs(stored/total-1) < 1e-9, "the values must add up alike")
		return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	})
	engine := quantile(engineCPU, 0.5)
	row(fmt.Sprintf("%s: the driver alone, %d rows", source.Kind, *rows), "%5.1f s of CPU", cpu[0])
	row("analyzer sync", "%5.1f s of CPU  %.1f× that  %.0f MiB  %.0f s", cpu[1], cpu[1]/cpu[0], ownMiB, quantile(elapsed, 0.5))
	row("with the engine that stores them", "%5.1f s of CPU  %.1f× that  %.0f MiB", cpu[1]+engine, (cpu[1]+engine)/cpu[0], allMiB)
}

// sumThroughDriver is the floor: each row goes into variables, through database/sql.
func sumThroughDriver(source *testkit.Database) (total float64) {
	answer := must(source.DB.Query("SELECT * FROM orders"))
	defer answer.Close()
	var (
		id    uint64
		unit  string
		at    any
		value float64
	)
	for answer.Next() {
		if err := answer.Scan(&id, &unit, &at, &value); err != nil {
			do(err)
		}
		total += value
	}
	do(answer.Err())
	return total
}
