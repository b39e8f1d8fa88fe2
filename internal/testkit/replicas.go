package testkit

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/testkit/local"
)

// zooKeeperJar is where Debian's package has it.
const zooKeeperJar = "/usr/share/java/zookeeper.jar"

// StartReplicas runs a ZooKeeper and two replicas of one shard until the test ends. They can make and register their
// tables. They then stay read-only, since an embedded engine cannot listen for fetches.
func StartReplicas(t testing.TB) []*Shard {
	const keeperXML = `<zookeeper><node><host>127.0.0.1</host><port>%s</port></node></zookeeper>`
	keeper := fmt.Sprintf(keeperXML, startZooKeeper(t))
	return startEngines(t, []string{t.TempDir(), t.TempDir()}, nil, func(members []string) string {
		const replicated = "<internal_replication>true</internal_replication>"
		return keeper + remoteServers("<shard>"+replicated+strings.Join(members, "")+"</shard>")
	})
}

func startZooKeeper(t testing.TB) (port string) {
	if _, err := os.Stat(zooKeeperJar); err != nil {
		require.Empty(t, os.Getenv("CI"), "CI must test against ZooKeeper")
		t.Skip("this test needs Debian's zookeeper")
	}
	address, dir := FreeAddress(t), t.TempDir()
	config := filepath.Join(dir, "zoo.cfg")
	const settings = "dataDir=%s\nclientPortAddress=127.0.0.1\nclientPort=%s\nadmin.enableServer=false\n"
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, settings, dir, local.Port(address)), 0o600))
	server := exec.Command("java", "-Xmx128m", "-cp", zooKeeperJar,
		"org.apache.zookeeper.server.ZooKeeperServerMain", config)
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	Eventually(t, func() bool { return isServing(address) })
	return local.Port(address)
}

// isServing asks a ZooKeeper, which listens for a while before it takes sessions.
func isServing(address string) bool {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(5 * time.Second))
	_, _ = io.WriteString(conn, "srvr") // if that fails, there is no answer
	answer, _ := io.ReadAll(conn)
	return strings.Contains(string(answer), "Mode: standalone")
}
