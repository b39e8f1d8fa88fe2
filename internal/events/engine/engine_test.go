package engine

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// starterEnv names a directory, and makes the test binary a second program
// that starts the engine there.
const starterEnv = "EVENHAND_TEST_STARTER"

func TestMain(m *testing.M) {
	RunIfChild()
	if dir := os.Getenv(starterEnv); dir != "" {
		if err := runStarter(dir); err != nil {
			log.Fatal(err)
		}
		return
	}
	if _, err := Library(context.Background(), nil); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func runStarter(dir string) error {
	ctx := context.Background()
	e, err := Open(ctx, Config{Dir: dir})
	if err != nil {
		return err
	}
	defer e.Close()
	if err := ping(ctx, e.Options()); err != nil {
		return err
	}
	fmt.Println("ready")
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

// spawnStarter returns once another process has started the engine in dir.
func spawnStarter(t *testing.T, dir string) (kill func()) {
	t.Helper()
	executable, err := os.Executable()
	require.NoError(t, err)
	starter := exec.Command(executable)
	starter.Env = append(os.Environ(), starterEnv+"="+dir)
	starter.Stderr = os.Stderr
	_, err = starter.StdinPipe()
	require.NoError(t, err)
	stdout, err := starter.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, starter.Start())
	kill = func() {
		_ = starter.Process.Kill()
		_ = starter.Wait()
	}
	t.Cleanup(kill)
	_, err = bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	return kill
}

func openEngine(t *testing.T, config Config) *Engine {
	t.Helper()
	e, err := Open(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, e.Close()) })
	return e
}

func connect(t *testing.T, e *Engine) clickhouse.Conn {
	t.Helper()
	conn, err := clickhouse.Open(e.Options())
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.Ping(t.Context()))
	return conn
}

func ping(ctx context.Context, options *clickhouse.Options) error {
	conn, err := clickhouse.Open(options)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Ping(ctx)
}

func scalar(t *testing.T, conn clickhouse.Conn, query string) string {
	t.Helper()
	var value string
	require.NoError(t, conn.QueryRow(t.Context(), "SELECT toString(assumeNotNull(("+query+")))").Scan(&value))
	return value
}

func pidOf(t *testing.T, e *Engine) int {
	t.Helper()
	pid, err := e.PID()
	require.NoError(t, err)
	return pid
}

func awaitChildExit(t *testing.T, dir string) {
	t.Helper()
	alive := flock.New(home(dir).path(aliveLock))
	_, err := alive.TryRLockContext(t.Context(), pollInterval)
	require.NoError(t, err)
	require.NoError(t, alive.Unlock())
}

func TestOnlyThePasswordLogsIn(t *testing.T) {
	t.Setenv("CLICKHOUSE_USER", "someone")
	t.Setenv("CLICKHOUSE_PASSWORD", "meant for another server")
	e := openEngine(t, Config{Dir: t.TempDir()})
	connect(t, e)
	pid := pidOf(t, e)

	for _, auth := range []clickhouse.Auth{
		{Username: "default"},
		{Username: "default", Password: "wrong"},
		{Username: user},
		{Username: user, Password: "wrong"},
	} {
		options := e.Options()
		options.Auth = auth
		var refusal *clickhouse.Exception
		require.ErrorAs(t, ping(t.Context(), options), &refusal, "%+v", auth)
	}
	connect(t, e)
	require.Equal(t, pid, pidOf(t, e), "a refused login stopped the child")
}

func TestSettingsTakeEffect(t *testing.T) {
	port, err := freePort(0)
	require.NoError(t, err)
	e := openEngine(t, Config{
		Dir: t.TempDir(), Port: port, Password: "<a&b>", MemoryLimit: 1 << 30,
		ExtraXML: fmt.Sprintf(`<remote_servers><one><shard><replica>
			<host>127.0.0.1</host><port>%d</port></replica></shard></one></remote_servers>`, port),
	})
	conn := connect(t, e)

	for query, want := range map[string]string{
		"SELECT value FROM system.server_settings WHERE name = 'max_server_memory_usage'":           "1073741824",
		"SELECT value FROM system.server_settings WHERE name = 'mark_cache_size'":                   "67108864",
		"SELECT value FROM system.merge_tree_settings WHERE name = 'fsync_after_insert'":            "1",
		"SELECT value FROM system.merge_tree_settings WHERE name = 'fsync_part_directory'":          "1",
		"SELECT value FROM system.merge_tree_settings WHERE name = 'min_rows_to_fsync_after_merge'": "1",
		"SELECT value FROM system.settings WHERE name = 'distributed_foreground_insert'":            "1",
		"SELECT port FROM system.clusters WHERE cluster = 'one'":                                    fmt.Sprint(port),
		"SELECT count() FROM system.tables WHERE database = 'system' AND engine = 'MergeTree'":      "0",
	} {
		require.Equal(t, want, scalar(t, conn, query), query)
	}
	require.NoError(t, ping(t.Context(), &clickhouse.Options{
		Addr: []string{process{Port: port}.address()},
		Auth: clickhouse.Auth{Username: user, Password: "<a&b>"},
	}))
}

func TestRowsSurviveAKillInAnAwkwardDirectory(t *testing.T) {
	t.Chdir(t.TempDir())
	const dir = "R&D <données> 'x'/实验"
	e := openEngine(t, Config{Dir: dir})
	conn := connect(t, e)
	for _, statement := range []string{
		"CREATE DATABASE kept",
		"CREATE TABLE kept.numbers (n UInt64) ENGINE = MergeTree ORDER BY n",
		"INSERT INTO kept.numbers SELECT number FROM numbers(1000)",
	} {
		require.NoError(t, conn.Exec(t.Context(), statement))
	}

	killed := pidOf(t, e)
	require.NoError(t, syscall.Kill(killed, syscall.SIGKILL))
	<-*e.reaped.Load()
	_, err := e.PID()
	require.ErrorIs(t, err, errNotRunning)

	require.Equal(t, "1000", scalar(t, conn, "SELECT count() FROM kept.numbers"))
	require.NotEqual(t, killed, pidOf(t, e))

	require.NoError(t, e.Close())
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		require.NoError(t, err)
		if info.Mode()&fs.ModeSymlink == 0 {
			require.Zero(t, info.Mode().Perm()&0o077, "%s is open to others", path)
		}
		return nil
	}))
}

func TestEnginesShareOneChildUntilTheLastCloses(t *testing.T) {
	config := Config{Dir: t.TempDir()}
	first, second := openEngine(t, config), openEngine(t, config)
	_, err := first.PID()
	require.ErrorIs(t, err, errNotRunning)

	var together errgroup.Group
	for _, e := range []*Engine{first, second, first, second} {
		together.Go(func() error { return ping(t.Context(), e.Options()) })
	}
	require.NoError(t, together.Wait())
	require.NoFileExists(t, first.home.path(previousLogFile), "a second child was started")
	pid := pidOf(t, first)
	group, err := syscall.Getpgid(pid)
	require.NoError(t, err)
	require.Equal(t, pid, group)

	require.NoError(t, first.Close())
	require.ErrorIs(t, ping(t.Context(), first.Options()), errClosed)
	connect(t, second)
	require.Equal(t, pid, pidOf(t, second))

	require.NoError(t, second.Close())
	_, err = second.PID()
	require.ErrorIs(t, err, errNotRunning)
}

func TestCloseReapsTheChild(t *testing.T) {
	e := openEngine(t, Config{Dir: t.TempDir()})
	connect(t, e)
	pid := pidOf(t, e)
	require.NoError(t, e.Close())
	require.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
}

func TestChildOutlivesItsStarterWhileInUse(t *testing.T) {
	dir := t.TempDir()
	killStarter := spawnStarter(t, dir)
	e := openEngine(t, Config{Dir: dir})
	pid := pidOf(t, e)

	killStarter()
	connect(t, e)
	require.Equal(t, pid, pidOf(t, e))
}

func TestChildExitsWhenItsOnlyUserIsKilled(t *testing.T) {
	dir := t.TempDir()
	killStarter := spawnStarter(t, dir)
	killStarter()
	awaitChildExit(t, dir)
}

func TestCloseDuringAStartLeavesNoChild(t *testing.T) {
	e := openEngine(t, Config{Dir: t.TempDir()})
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := e.dial(impatient, "")
	require.ErrorIs(t, err, context.Canceled)
	for e.reaped.Load() == nil {
		require.NoError(t, pause(t.Context()))
	}

	require.NoError(t, e.Close())
	_, err = e.PID()
	require.ErrorIs(t, err, errNotRunning)
}

func TestFailedStartSaysWhy(t *testing.T) {
	start := func(t *testing.T, config Config) error {
		config.Dir = t.TempDir()
		return ping(t.Context(), openEngine(t, config).Options())
	}
	t.Run("not a library", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), libraryName)
		require.NoError(t, os.WriteFile(path, []byte("text"), fileMode))
		t.Setenv(libraryEnv, path)
		require.ErrorContains(t, start(t, Config{}), "load "+path)
	})
	t.Run("bad settings", func(t *testing.T) {
		require.ErrorContains(t, start(t, Config{ExtraXML: "<unclosed>"}), "Tag mismatch")
	})
	t.Run("port in use", func(t *testing.T) {
		listener, err := net.Listen("tcp", process{}.address())
		require.NoError(t, err)
		defer listener.Close()
		require.ErrorIs(t, start(t, Config{Port: listener.Addr().(*net.TCPAddr).Port}), syscall.EADDRINUSE)
	})
}

func TestAPortTakenDuringTheBootIsGivenUp(t *testing.T) {
	stranger := openEngine(t, Config{Dir: t.TempDir()})
	connect(t, stranger)
	for name, serve := range map[string]func(net.Conn){
		"by a server that hangs up": func(net.Conn) {},
		"by another ClickHouse": func(client net.Conn) {
			if server, err := stranger.dial(t.Context(), ""); err == nil {
				go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
				_, _ = io.Copy(client, server)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			e, listener, started := takePortDuringBoot(t)
			defer listener.Close()
			go func() {
				for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
					serve(conn)
					_ = conn.Close()
				}
			}()
			require.NoError(t, <-started)
			p, err := e.home.runningProcess()
			require.NoError(t, err)
			require.NotEqual(t, listener.Addr().String(), p.address())
		})
	}
}

// takePortDuringBoot relies on a child recording its port long before it listens, and tries again if the child came first.
func takePortDuringBoot(t *testing.T) (*Engine, net.Listener, <-chan error) {
	for {
		e, started := openEngine(t, Config{Dir: t.TempDir()}), make(chan error, 1)
		go func() { started <- ping(t.Context(), e.Options()) }()
		p, err := e.home.runningProcess()
		for ; err != nil; p, err = e.home.runningProcess() {
			if len(started) > 0 {
				require.NoError(t, <-started)
			}
			time.Sleep(time.Millisecond)
		}
		if listener, err := net.Listen("tcp", p.address()); err == nil {
			return e, listener, started
		}
	}
}

func TestOpenRefusesBadConfig(t *testing.T) {
	for want, config := range map[string]Config{
		"no directory": {},
		"memory limit": {Dir: t.TempDir(), MemoryLimit: -1},
		"port":         {Dir: t.TempDir(), Port: 70000},
	} {
		_, err := Open(t.Context(), config)
		require.ErrorContains(t, err, want)
	}
}
