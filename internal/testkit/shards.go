package testkit

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/events/engine"
	"github.com/evenhand-ab/evenhand/internal/testkit/local"
)

// Cluster is the name under which shards know each other.
const Cluster = "events"

// Shard is an embedded engine that stands as a ClickHouse server.
type Shard struct {
	DSN, Dir string
	// Conn starts the engine again if it is down.
	Conn driver.Conn

	t      testing.TB
	engine *engine.Engine
}

// User is a further user of a shard. Profile is XML, and Grants is what follows GRANT.
type User struct{ Name, Profile, Grants string }

// StartShards runs a cluster of that many shards until the test ends.
func StartShards(t testing.TB, count int, users ...User) []*Shard {
	var dirs []string
	for range count {
		dirs = append(dirs, t.TempDir())
	}
	return startEngines(t, dirs, users, asShards)
}

func asShards(members []string) string {
	return remoteServers("<shard>" + strings.Join(members, "</shard><shard>") + "</shard>")
}

func remoteServers(shards string) string {
	return fmt.Sprintf("<remote_servers><%[1]s>%s</%[1]s></remote_servers>", Cluster, shards)
}

// startEngines runs one in each folder. settings is given their replica elements, and returns the XML that they share.
func startEngines(t testing.TB, dirs []string, users []User, settings func(members []string) string) (shards []*Shard) {
	const (
		password = "test"
		userXML  = `<%[1]s><password>%s</password><networks><ip>127.0.0.1</ip></networks><profile>%[1]s</profile>
			<grants><query>GRANT %[3]s</query></grants></%[1]s>`
		memberXML = `<replica><host>127.0.0.1</host><port>%d</port>
			<user>evenhand</user><password>%s</password></replica>`
	)
	var profilesXML, usersXML string
	for _, u := range users {
		profilesXML += fmt.Sprintf("<%[1]s>%s</%[1]s>", u.Name, u.Profile)
		usersXML += fmt.Sprintf(userXML, u.Name, password, u.Grants)
	}
	var ports []int
	var members []string
	for range dirs {
		number, err := strconv.Atoi(local.Port(FreeAddress(t)))
		require.NoError(t, err)
		ports = append(ports, number)
		members = append(members, fmt.Sprintf(memberXML, number, password))
	}
	for i, number := range ports {
		s := &Shard{t: t, Dir: dirs[i], DSN: fmt.Sprintf("clickhouse://evenhand:%s@127.0.0.1:%d", password, number)}
		var err error
		s.engine, err = engine.Open(t.Context(), engine.Config{
			Dir: s.Dir, Port: number, Password: password,
			ExtraXML: settings(members), ExtraProfilesXML: profilesXML, ExtraUsersXML: usersXML,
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
	pid := s.PID()
	require.NoError(s.t, syscall.Kill(pid, syscall.SIGKILL))
	Eventually(s.t, func() bool { return syscall.Kill(pid, 0) != nil })
}

// Revive starts the engine, with its data.
func (s *Shard) Revive() {
	var err error
	defer func() { assert.NoError(s.t, err) }() // says why, if the wait fails
	Eventually(s.t, func() bool { err = s.Conn.Ping(s.t.Context()); return err == nil })
}

// PID returns the id of the engine's process.
func (s *Shard) PID() int {
	pid, err := s.engine.PID()
	require.NoError(s.t, err)
	return pid
}

// DSNOf returns the DSN of a User that the shard was started with.
func (s *Shard) DSNOf(user string) string {
	return strings.Replace(s.DSN, "//evenhand:", "//"+user+":", 1)
}
