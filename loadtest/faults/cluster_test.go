//go:build long

package faults_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/url"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// cluster is two nodes, Redis and two shards. Each node reaches its own shard through the dropper.
type cluster struct {
	nodes   [2]node
	shards  []*testkit.Shard
	redis   *testkit.Redis
	dropper replyDropper
	parts   []part
}

// part is a process that can be killed, and started again on its data.
type part struct {
	kind         string
	kill, revive func()
	pid          func() int
}

// node is a data folder, served by one process after another.
type node struct {
	t       *testing.T
	data    string
	args    []string
	current atomic.Pointer[process]
}

type process struct {
	*testkit.Process
	// killed is set before the signal, so a request that failed without it failed on a live node.
	killed   atomic.Bool
	requests atomic.Int64
}

func startCluster(t *testing.T) *cluster {
	redis := testkit.StartRedis(t)
	c := &cluster{shards: testkit.StartShards(t, 2), redis: redis}
	c.parts = []part{{"Redis", func() { redis.Kill() }, redis.Revive, func() int { return redis.PID }}}
	for i, shard := range c.shards {
		dsn, err := url.Parse(shard.DSN)
		require.NoError(t, err)
		dsn.Host = c.dropper.listen(t, dsn.Host)
		n := &c.nodes[i]
		n.data = t.TempDir()
		n.t, n.args = t, []string{"--data", n.data, "--redis", redis.URL, "--clickhouse", dsn.String(), "--clickhouse-cluster", testkit.Cluster}
		n.start()
		if i == 0 { // before the second node starts, so that both have them in their saved snapshots
			n.current.Load().Launch(eventsKey, eventsAnalysis)
			n.current.Load().Launch(plainKey, ``)
			n.current.Load().Launch(stickyKey, `"sticky":true`)
		}
		c.parts = append(c.parts, part{"node", n.kill, n.start, func() int { return n.current.Load().PID() }}, part{"ClickHouse", shard.Kill, shard.Revive, shard.PID})
	}
	return c
}

func (n *node) start() { n.current.Store(&process{Process: testkit.Serve(n.t, n.args...)}) }

// kill waits briefly for a request to be under way, which is when a kill can do harm.
func (n *node) kill() {
	p := n.current.Load()
	for deadline := time.Now().Add(time.Second); p.requests.Load() == 0 && time.Now().Before(deadline); {
		time.Sleep(100 * time.Microsecond)
	}
	p.killed.Store(true)
	require.EqualError(n.t, p.Signal(syscall.SIGKILL), fmt.Sprint("signal: ", syscall.SIGKILL), "the node had ended by itself")
}

// killInTurn kills every part that many times, one or two at once, and returns the number of kills by kind.
func (c *cluster) killInTurn(ctx context.Context, random *rand.Rand, times int) map[string]int {
	pause := func() { time.Sleep(time.Duration(100+random.IntN(1200)) * time.Millisecond) }
	kills := map[string]int{}
	for range times {
		for waiting := random.Perm(len(c.parts)); len(waiting) > 0 && ctx.Err() == nil; {
			victims := waiting[:min(1+random.IntN(2), len(waiting))]
			waiting = waiting[len(victims):]
			pause()
			for _, i := range victims {
				c.parts[i].kill()
				kills[c.parts[i].kind]++
			}
			pause()
			for _, i := range victims {
				c.parts[i].revive()
			}
		}
	}
	return kills
}

// endPins has those of killed processes run out now, and not in half a minute.
func (c *cluster) endPins(t *testing.T) {
	const pins = "evenhand:shelf:ledger-pins"
	testkit.Eventually(t, func() bool { return c.redis.Client.Del(t.Context(), pins).Err() == nil })
}

// numberOf asks again, since the pool may still hold a connection to a killed server.
func (c *cluster) numberOf(t *testing.T, sql string) (number uint64) {
	testkit.Eventually(t, func() bool { return c.shards[0].Conn.QueryRow(t.Context(), sql).Scan(&number) == nil })
	return number
}
