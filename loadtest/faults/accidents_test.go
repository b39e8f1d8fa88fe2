//go:build long

package faults_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// accident happens while batches are sent, and leaves every process running.
type accident struct {
	name   string
	happen func(*round)
}

// These lose nothing, so no warning may remain.
var interruptions = []accident{
	{"kill", func(r *round) {
		victim := pick(r, r.parts)
		r.send(r.anyNode())
		victim.kill()
		r.look()
		victim.revive()
	}},
	{"freeze", func(r *round) {
		pid := pick(r, r.parts).pid()
		r.send(r.anyNode())
		require.NoError(r.t, syscall.Kill(pid, syscall.SIGSTOP))
		thawed := make(chan error)
		time.AfterFunc(time.Duration(100+r.random.IntN(1500))*time.Millisecond, func() { thawed <- syscall.Kill(pid, syscall.SIGCONT) })
		r.look()
		require.NoError(r.t, <-thawed)
	}},
}

var damages = []accident{
	{"spool file deleted", damageSpool(func(r *round, spool string) error { return os.Remove(r.anyFile(spool, ".seg")) })},
	{"spool file truncated", damageSpool(func(r *round, spool string) error { return r.truncate(r.anyFile(spool, ".seg")) })},
	{"spool deleted", damageSpool(func(r *round, spool string) error {
		r.goneNode = testkit.Read(r.t, filepath.Join(spool, "node"))
		return os.RemoveAll(spool)
	})},
	{"ClickHouse file deleted", damageShard(func(r *round, dir string) error { return os.Remove(r.anyFile(r.newestPart(dir), ".bin")) })},
	{"ClickHouse file truncated", damageShard(func(r *round, dir string) error { return r.truncate(r.anyFile(r.newestPart(dir), ".bin")) })},
	{"ClickHouse folder deleted", damageShard(func(_ *round, dir string) error { return os.RemoveAll(dir) })},
	{"ClickHouse restored", func(r *round) {
		shard, backup := pick(r, r.shards), filepath.Join(r.t.TempDir(), "db")
		dir := filepath.Join(shard.Dir, "db")
		shard.Kill()
		require.NoError(r.t, exec.Command("cp", "-a", dir, backup).Run())
		shard.Revive()
		r.send(r.anyNode())
		r.look()
		shard.Kill()
		require.NoError(r.t, os.RemoveAll(dir))
		require.NoError(r.t, os.Rename(backup, dir))
		shard.Revive()
	}},
	{"Redis restored", func(r *round) {
		ctx, client, backup := r.t.Context(), r.redis.Client, map[string]string{}
		for _, key := range client.Keys(ctx, "*").Val() {
			if dump, err := client.Dump(ctx, key).Result(); err == nil {
				backup[key] = dump
			}
		}
		// The older Redis knows nothing of what this node holds.
		victim := r.strand()
		restore := client.TxPipeline()
		restore.FlushAll(ctx)
		for key, dump := range backup {
			restore.Restore(ctx, key, 0, dump)
		}
		_, err := restore.Exec(ctx)
		require.NoError(r.t, err)
		r.look()
		victim.start()
	}},
	{"sender's clock skewed", func(r *round) { r.sendDated(r.anyNode(), time.Now().Add(r.skew())) }},
	{"node's clock skewed", func(r *round) {
		skew := r.skew()
		skewed := testkit.Start(r.t, app.ServiceConfig{Storage: app.Storage{
			Redis: r.redis.URL, ClickHouse: r.shards[0].DSN, Cluster: testkit.Cluster, Now: func() time.Time { return time.Now().Add(skew) },
		}})
		r.send(skewed.Client)
		r.look()
		skewed.Stop()
	}},
}

func pick[T any](r *round, from []T) T { return from[r.random.IntN(len(from))] }

func (r *round) skew() time.Duration {
	return pick(r, []time.Duration{-48 * time.Hour, -time.Hour, 5 * time.Minute, time.Hour, 20 * time.Hour})
}

// strand kills a node that holds a batch which it could not ship.
func (r *round) strand() *node {
	victim := &r.nodes[r.random.IntN(len(r.nodes))]
	for _, shard := range r.shards {
		shard.Kill()
	}
	r.send(victim.current.Load().Client)
	victim.kill()
	for _, shard := range r.shards {
		shard.Revive()
	}
	return victim
}

func damageSpool(damage func(r *round, spool string) error) func(*round) {
	return func(r *round) {
		victim := r.strand()
		require.NoError(r.t, damage(r, filepath.Join(victim.data, "spool")))
		victim.start()
	}
}

func damageShard(damage func(r *round, dir string) error) func(*round) {
	return func(r *round) {
		r.settle()
		shard := pick(r, r.shards)
		shard.Kill()
		require.NoError(r.t, damage(r, filepath.Join(shard.Dir, "db")))
		shard.Revive()
	}
}

// newestPart finds the part that was written last. Only those of events have a column of that name.
func (r *round) newestPart(dir string) (part string) {
	var newest time.Time
	require.NoError(r.t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != "columns.txt" || strings.Contains(path, "detached") || strings.Contains(path, "tmp_") {
			return err
		}
		info, err := entry.Info()
		if err == nil && info.ModTime().After(newest) && strings.Contains(testkit.Read(r.t, path), "unit_hash") {
			part, newest = filepath.Dir(path), info.ModTime()
		}
		return err
	}))
	return part
}

func (r *round) anyFile(dir, suffix string) string {
	files, err := filepath.Glob(filepath.Join(dir, "*"+suffix))
	require.NoError(r.t, err)
	return pick(r, files)
}

func (r *round) truncate(path string) error {
	return os.Truncate(path, r.random.Int64N(int64(len(testkit.Read(r.t, path)))+1))
}
