// Package testkit starts real services for tests, and talks to them as a user would.
package testkit

import (
	"cmp"
	"errors"
	"flag"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/events/engine"
	"github.com/evenhand-ab/evenhand/internal/server/app"
)

// parallelTests is more than a small machine has cores, because many tests wait for a node to ship.
const parallelTests = "8"

// gcPercent spends memory to save time. Tests keep little and allocate much, so by default they collect very often.
const gcPercent = 400

// Main is the TestMain of a package whose tests use ClickHouse or Shell.
func Main(m *testing.M) {
	engine.RunIfChild()
	runIfCommand()
	slog.SetDefault(slog.New(slog.DiscardHandler))
	debug.SetGCPercent(gcPercent)
	if err := setUp(); err != nil {
		panic(err)
	}
	code := m.Run()
	if err := tearDown(); err != nil {
		panic(err)
	}
	os.Exit(code)
}

// runDir holds what the tests of a package share. Main makes and removes it.
var runDir string

func setUp() (err error) {
	runDir, err = os.MkdirTemp(quickestDisk(), "evenhand-tests")
	if err != nil {
		return err
	}
	return errors.Join(
		os.Setenv("EVENHAND_STATE_DIR", filepath.Join(runDir, "state")),
		flag.Set("test.parallel", parallelTests), // the command line still overrides it
	)
}

// quickestDisk returns Linux's folder in memory if that has room, and otherwise "" for the usual one.
// The store, the spool and ClickHouse sync every write, which is slow on a disk.
func quickestDisk() (dir string) {
	const inMemory, roomNeeded = "/dev/shm", 2 << 30
	var disk syscall.Statfs_t
	if syscall.Statfs(inMemory, &disk) != nil || disk.Bavail*uint64(disk.Bsize) < roomNeeded {
		return ""
	}
	return inMemory
}

// newFolder returns a folder in runDir, which is removed when the test ends.
func newFolder(t testing.TB) string {
	t.Helper()
	require.NotEmpty(t, runDir, "the package's TestMain must call testkit.Main")
	dir, err := os.MkdirTemp(runDir, "data")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	return dir
}

func tearDown() error {
	removeBinaries()
	return errors.Join(stopSharedEngine(), os.RemoveAll(runDir))
}

// Service is a service in this process.
type Service struct {
	*app.Service
	Client
	// Stop closes the service before the test ends.
	Stop func()
}

// Start starts a service on a free port. Unless the config names a data folder or a ClickHouse,
// the service gets a new folder, and a new database on the engine that the package's tests share.
func Start(t testing.TB, c app.ServiceConfig) *Service {
	t.Helper()
	sharesEngine := c.Data == "" && c.ClickHouse == ""
	if sharesEngine {
		c.ClickHouse = newMigratedDatabase(t)
	}
	if c.Data == "" {
		c.Data = newFolder(t)
	}
	if c.Listen == "" {
		c.Listen = FreeAddress(t)
	}
	c.NoDaily = true // a test runs the job when it chooses
	service, err := app.Start(t.Context(), c)
	require.NoError(t, err)
	s := &Service{Service: service, Client: Client{T: t, Base: service.URL}}
	s.Stop = sync.OnceFunc(func() { require.NoError(t, service.Close()) })
	t.Cleanup(s.Stop)
	if sharesEngine {
		// The first shipment ties the store to the database, which a command would otherwise race to do.
		require.NoError(t, s.Node.Ship(t.Context()))
	}
	return s
}

// StartEmbedded starts a service with an embedded ClickHouse of its own, as assign serve has by default.
// That engine starts only once it is needed, so this is also the cheaper service for a test without events.
func StartEmbedded(t testing.TB) *Service {
	t.Helper()
	return Start(t, app.ServiceConfig{Storage: app.Storage{Data: newFolder(t)}})
}

// Command adds to a command's arguments the flags that name the service's storage.
func (s *Service) Command(args ...string) []string {
	return slices.Concat(args, []string{"--data=" + s.Data, "--clickhouse=" + s.ClickHouse})
}

// Analyzer returns the standard output of an analyzer command that must succeed on the service's storage.
func (s *Service) Analyzer(args ...string) string {
	s.T.Helper()
	return MustRun(s.T, "analyzer", s.Command(args...)...)
}

// SQL runs statements that must succeed in the service's ClickHouse.
// They call its database evenhand, as the manual does, whatever name it has in this test.
func (s *Service) SQL(statements ...string) {
	s.T.Helper()
	options := s.clickHouseOptions()
	database := cmp.Or(options.Auth.Database, "evenhand")
	conn, err := clickhouse.Open(options)
	require.NoError(s.T, err)
	defer conn.Close()
	for _, statement := range statements {
		require.NoError(s.T, conn.Exec(s.T.Context(), strings.ReplaceAll(statement, "evenhand.", database+".")))
	}
}

func (s *Service) clickHouseOptions() *clickhouse.Options {
	if s.Engine != nil {
		return s.Engine.Options()
	}
	options, err := clickhouse.ParseDSN(s.ClickHouse)
	require.NoError(s.T, err)
	return options
}

// Root returns the repository's top folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// SharedData returns the path of a public data set that the repository may not hold, or skips the test.
func SharedData(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", "data", name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("this test needs ../shared/data/%s, which is not part of the repository", name)
	}
	return path
}
