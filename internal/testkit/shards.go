package testkit

import (
	"errors"
	"fmt"
	"strconv"
	"syscall"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/engine"
)

// Cluster is the name under which shards know each other.
const Cluster = "events"

// Shard is an embedded engine that stands as a ClickHouse server.
type Shard struct {
	DSN string
	// Conn starts the engine again if it is down.
	Conn driver.Conn

	t      testing.TB
	engine *engine.Engine
}

// StartShards runs a cluster of that many shards until the test ends.
func StartShards(t testing.TB, count int) (shards []*Shard) {
	const password = "test"
	var ports []int
	var members string
	for range count {
		number, err := strconv.Atoi(port(FreeAddress(t)))
		require.NoError(t, err)
		ports = append(ports, number)
		members += fmt.Sprintf("<shard><replica><host>127.0.0.1</host><port>%d</port><user>evenhand</user><password>%s</password></replica></shard>", number, password)
	}
	for _, number := range ports {
		s := &Shard{t: t, DSN: fmt.Sprintf("clickhouse://evenhand:%s@127.0.0.1:%d", password, number)}
		var err error
		s.engine, err = engine.Open(t.Context(), engine.Config{
			Dir: t.TempDir(), Port: number, Password: password, ExtraXML: fmt.Sprintf("<remote_servers><%[1]s>%s</%[1]s></remote_servers>", Cluster, members),
		})
		require.NoError(t, err)
		s.Conn, err = clickhouse.Open(s.engine.Options())
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, errors.Join(s.Conn.Close(), s.engine.Close())) })
		s.Revive()
		shards = append(shards, s)
	}
	return shards
}

// Kill ends the engine without warning, and returns once it is gone.
func (s *Shard) Kill() {
	pid, err := s.engine.PID()
	require.NoError(s.t, err)
	require.NoError(s.t, syscall.Kill(pid, syscall.SIGKILL))
	Eventually(s.t, func() bool { return syscall.Kill(pid, 0) != nil })
}

// Revive starts the engine, with its data.
func (s *Shard) Revive() {
	Eventually(s.t, func() bool { return s.Conn.Ping(s.t.Context()) == nil })
}
