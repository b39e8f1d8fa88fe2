//go:build long

package faults_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

// upgrading is a cluster as an earlier release left it, with the report that it gave.
type upgrading struct {
	testkit.Servers
	t        *testing.T
	data     string
	expected *report.Report
}

func TestKilledUpgradesLoseNothing(t *testing.T) {
	t.Parallel()
	testkit.NeedRedisServer(t)
	rounds := 2
	if *full {
		rounds = 40
	}
	archives, err := filepath.Glob(filepath.Join(testkit.Root(), "internal/e2e/testdata/releases/*-cluster.tar.gz"))
	require.NoError(t, err)
	random, kills := rand.New(rand.NewPCG(*seed, 4)), map[string]int{}
	for round := range rounds {
		t.Run(fmt.Sprint(round), func(t *testing.T) {
			dir := testkit.Unpack(t, archives[round%len(archives)])
			u := upgrading{Servers: testkit.StartClusterIn(t, dir), t: t, data: filepath.Join(dir, "data")}
			u.expected, err = report.Parse([]byte(testkit.Read(t, filepath.Join(dir, "report.json"))))
			require.NoError(t, err)
			// Each attempt gets a little longer, so the kills move through all the steps on any machine.
			for span := 200 * time.Millisecond; !u.isDone(); span += span / 4 {
				u.disturb(time.Duration(random.Float64()*float64(span)), random, kills)
			}
			printed, err := u.report().Output()
			require.NoError(t, err)
			u.requireExpected(printed)
		})
	}
	t.Logf("seed %d; kills: %v", *seed, kills)
}

func (u upgrading) report() *exec.Cmd {
	args := u.Command("report", "e", "--format=json", "--data", u.data)
	return exec.CommandContext(u.t.Context(), testkit.Binary(u.t, "analyzer"), args...)
}

// isDone reports whether no shard has a table of the earlier schema left.
func (u upgrading) isDone() bool {
	const sql = `SELECT count() FROM (SELECT table FROM system.columns WHERE database = 'evenhand' GROUP BY table
		HAVING countIf(name = 'unit') > countIf(name = 'load'))`
	var left uint64
	for _, shard := range u.Shards {
		var old uint64
		testkit.Eventually(u.t, func() bool { return shard.Conn.QueryRow(u.t.Context(), sql).Scan(&old) == nil })
		left += old
	}
	return left == 0
}

// disturb starts two reports, either of which may do the upgrade. After a wait it kills both, or a shard.
func (u upgrading) disturb(wait time.Duration, random *rand.Rand, kills map[string]int) {
	commands, printed := []*exec.Cmd{u.report(), u.report()}, make([]bytes.Buffer, 2)
	for i, cmd := range commands {
		cmd.Stdout = &printed[i]
		require.NoError(u.t, cmd.Start())
	}
	time.Sleep(wait)
	victim := "upgrade"
	if random.IntN(6) == 0 {
		victim = "ClickHouse"
		shard := u.Shards[random.IntN(len(u.Shards))]
		shard.Kill()
		defer shard.Revive()
	}
	for i, cmd := range commands {
		_ = cmd.Process.Kill() // it may have ended
		if cmd.Wait() == nil {
			u.requireExpected(printed[i].Bytes())
		}
	}
	// The lease is held only during an upgrade. It would run out in half a minute.
	kills[victim] += int(u.Redis.Client.Del(u.t.Context(), "evenhand:lease:warehouse-upgrade").Val())
}

func (u upgrading) requireExpected(printed []byte) {
	r, err := report.Parse(printed)
	require.NoError(u.t, err)
	require.Empty(u.t, r.Losses)
	require.Equal(u.t, reported(u.expected), reported(r))
	for _, variant := range variants {
		require.InDelta(u.t, scene.Value(u.expected, "auc", variant), scene.Value(r, "auc", variant), 1e-12)
	}
}
