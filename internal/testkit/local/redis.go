package local

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

// Redis is a redis-server or, on a machine without one, miniredis.
type Redis struct {
	URL    string
	Client *redis.Client
	// Kill ends it without warning. Revive starts it again, with its data.
	Kill, Revive func()
	// PID is 0 for miniredis.
	PID int
}

func hasRedis(t testing.TB) bool {
	_, err := exec.LookPath("redis-server")
	require.True(t, err == nil || os.Getenv("CI") == "", "CI must test against a real redis-server")
	return err == nil
}

// NeedRedisServer skips a test that miniredis cannot serve.
func NeedRedisServer(t testing.TB) {
	if !hasRedis(t) {
		t.Skip("this test needs redis-server")
	}
}

// StartRedis runs a Redis until the test ends.
func StartRedis(t testing.TB) *Redis {
	if hasRedis(t) {
		return redisServer(t, "appendonly yes\nappendfsync always")
	}
	mini := miniredis.RunT(t)
	r := newRedis(t, mini.Addr())
	r.Kill, r.Revive = mini.Close, func() { require.NoError(t, mini.Restart()) }
	return r
}

// StartRedisIn runs a redis-server on the dump in a folder. It writes one only when it is told to.
func StartRedisIn(t testing.TB, dir string) *Redis { return redisServerIn(t, dir, `save ""`) }

func newRedis(t testing.TB, address string) *Redis {
	r := &Redis{URL: "redis://" + address, Client: redis.NewClient(&redis.Options{Addr: address})}
	t.Cleanup(func() { _ = r.Client.Close() })
	return r
}

func redisServer(t testing.TB, config string, args ...string) *Redis {
	return redisServerIn(t, t.TempDir(), config, args...)
}

func redisServerIn(t testing.TB, dir, config string, args ...string) *Redis {
	NeedRedisServer(t)
	address := FreeAddress(t)
	r := newRedis(t, address)
	path := filepath.Join(t.TempDir(), "redis.conf")
	settings := fmt.Sprintf("bind 127.0.0.1\nport %s\ndir %q\n%s\n", Port(address), dir, config)
	require.NoError(t, os.WriteFile(path, []byte(settings), 0o600))
	r.Revive = func() {
		server := exec.Command("redis-server", append([]string{path}, args...)...)
		require.NoError(t, server.Start())
		r.PID = server.Process.Pid
		r.Kill = func() { _, _ = server.Process.Kill(), server.Wait() }
		Eventually(t, func() bool { return r.Client.Ping(t.Context()).Err() == nil })
	}
	r.Revive()
	t.Cleanup(func() { r.Kill() })
	return r
}

// RedisCluster runs a Redis Cluster of one node, which still refuses scripts that cross hash slots, and returns its URL.
func RedisCluster(t testing.TB) string {
	r := redisServer(t, "cluster-enabled yes\ncluster-announce-ip 127.0.0.1\ncluster-port "+Port(FreeAddress(t)))
	require.NoError(t, r.Client.ClusterAddSlotsRange(t.Context(), 0, 16383).Err())
	Eventually(t, func() bool { return strings.Contains(r.Client.ClusterInfo(t.Context()).Val(), "cluster_state:ok") })
	return strings.Replace(r.URL, "redis", "redis+cluster", 1)
}

// RedisSentinel runs a master behind a Sentinel, and returns the Sentinel's URL.
func RedisSentinel(t testing.TB) string {
	master := redisServer(t, "")
	sentinel := redisServer(t, "sentinel monitor main 127.0.0.1 "+Port(master.Client.Options().Addr)+" 1", "--sentinel")
	return strings.Replace(sentinel.URL, "redis", "redis+sentinel", 1) + "?master_name=main"
}
