// Package testkit starts real services for tests, and talks to them as a user would.
package testkit

import (
	"cmp"
	"flag"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/events/engine"
	"github.com/evenhand-ab/evenhand/internal/server/app"
)

// Main is the TestMain of a package whose tests use the embedded ClickHouse.
func Main(m *testing.M) {
	engine.RunIfChild()
	slog.SetDefault(slog.New(slog.DiscardHandler))
	state, err := os.MkdirTemp("", "evenhand-state")
	if err = cmp.Or(err, os.Setenv("EVENHAND_STATE_DIR", state)); err != nil {
		panic(err)
	}
	// Three of the parallel tests mostly wait, and on two cores would otherwise take every place.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	code := m.Run()
	_ = os.RemoveAll(state)
	removeBinaries()
	os.Exit(code)
}

// Service is a service in this process.
type Service struct {
	*app.Service
	Client
	// Stop closes the service before the test ends.
	Stop func()
}

// Start starts a service, by default on a new folder and a free port.
func Start(t testing.TB, c app.ServiceConfig) *Service {
	t.Helper()
	c.Listen, c.NoDaily = cmp.Or(c.Listen, "127.0.0.1:0"), true // a test runs the job when it chooses
	if c.Data == "" {
		c.Data = t.TempDir()
	}
	service, err := app.Start(t.Context(), c)
	require.NoError(t, err)
	s := &Service{Service: service, Client: Client{T: t, Base: service.URL}}
	s.Stop = sync.OnceFunc(func() { require.NoError(t, service.Close()) })
	t.Cleanup(s.Stop)
	return s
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
