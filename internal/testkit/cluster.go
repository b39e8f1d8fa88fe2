package testkit

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit/local"
)

// Servers are what the nodes of a cluster share.
type Servers struct {
	Redis  *Redis
	Shards []*Shard
}

// StartCluster runs a Redis and that many shards until the test ends.
func StartCluster(t testing.TB, shards int) Servers {
	return Servers{Redis: StartRedis(t), Shards: StartShards(t, shards)}
}

// StartClusterIn is StartCluster with two shards, on the data in a folder.
func StartClusterIn(t testing.TB, dir string) Servers {
	shards := []string{filepath.Join(dir, "shard-1"), filepath.Join(dir, "shard-2")}
	return Servers{Redis: local.StartRedisIn(t, dir), Shards: startEngines(t, shards, nil, asShards)}
}

// Node starts a service that talks to the given shard. It keeps its spool in data, if that is set.
func (c Servers) Node(t testing.TB, shard int, data string) *Service {
	storage := app.Storage{Data: data, Redis: c.Redis.URL, ClickHouse: c.Shards[shard].DSN, Cluster: Cluster}
	return Start(t, app.ServiceConfig{Storage: storage, StickyTimeout: time.Minute})
}

// Command adds to a command's arguments the flags that name the cluster.
func (c Servers) Command(args ...string) []string {
	flags := []string{"--redis", c.Redis.URL, "--clickhouse", c.Shards[0].DSN, "--clickhouse-cluster", Cluster}
	return slices.Concat(args, flags)
}
