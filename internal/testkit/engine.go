package testkit

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/events/engine"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
	"github.com/evenhand-ab/evenhand/internal/testkit/local"
)

// sharedEngine stands as a ClickHouse server for all the tests of a package. The first that needs it starts it.
var sharedEngine struct {
	start          sync.Once
	dsn            string
	engine         *engine.Engine
	conn           driver.Conn
	templateTables []string
	databases      atomic.Int64
}

// NewDatabase returns the DSN of a database for one test, on the engine that the package's tests share.
// The database does not exist yet, and is dropped when the test ends.
func NewDatabase(t testing.TB) (dsn string) {
	t.Helper()
	sharedEngine.start.Do(func() { startSharedEngine(t) })
	require.NotEmpty(t, sharedEngine.dsn, "the shared engine did not start")
	name := fmt.Sprint("test_", sharedEngine.databases.Add(1))
	t.Cleanup(func() {
		// The test's own context has ended by now.
		require.NoError(t, sharedEngine.conn.Exec(context.Background(), "DROP DATABASE IF EXISTS "+name+" SYNC"))
	})
	return sharedEngine.dsn + "/" + name
}

// newMigratedDatabase is NewDatabase with the empty tables of the present schema.
func newMigratedDatabase(t testing.TB) (dsn string) {
	t.Helper()
	dsn = NewDatabase(t)
	name := path.Base(dsn)
	statements := []string{"CREATE DATABASE " + name}
	for _, table := range sharedEngine.templateTables {
		statements = append(statements, fmt.Sprintf("CREATE TABLE %s.%s AS %s.%[2]s", name, table, template))
	}
	statements = append(statements,
		fmt.Sprintf("INSERT INTO %s.migrations SELECT * FROM %s.migrations", name, template))
	for _, statement := range statements {
		require.NoError(t, sharedEngine.conn.Exec(t.Context(), statement))
	}
	return dsn
}

// template is the database that a service's is copied from, which costs half as much as running the migrations.
const template = "template"

// noResults takes the name of the table for dashboards, so that a service leaves that table alone. Copying each report
// there is slow, and its failures are only logged. A test of that table calls Service.KeepResults.
const noResults = "CREATE TABLE " + template + ".results (see_testkit_KeepResults UInt8) ENGINE = Null"

// KeepResults lets a service that Start gave a database make its table of results.
func (s *Service) KeepResults() {
	s.T.Helper()
	s.SQL("DROP TABLE evenhand.results")
}

// makeTemplate returns the tables to copy. The one that gives a warehouse its id is not among them.
func makeTemplate(t testing.TB) (tables []string) {
	options := sharedEngine.engine.Options()
	options.Auth.Database = template
	w, err := warehouse.Open(options, "")
	require.NoError(t, err)
	defer w.Close()
	require.NoError(t, w.Ready(t.Context()))
	require.NoError(t, sharedEngine.conn.Exec(t.Context(), noResults))
	const query = "SELECT groupArray(name) FROM system.tables WHERE database = ? AND name != 'evenhand_site'"
	require.NoError(t, sharedEngine.conn.QueryRow(t.Context(), query, template).Scan(&tables))
	return tables
}

func startSharedEngine(t testing.TB) {
	const password = "test"
	require.NotEmpty(t, runDir, "the package's TestMain must call testkit.Main")
	address := FreeAddress(t)
	number, err := strconv.Atoi(local.Port(address))
	require.NoError(t, err)
	config := engine.Config{Dir: filepath.Join(runDir, "clickhouse"), Port: number, Password: password}
	sharedEngine.engine, err = engine.Open(t.Context(), config)
	require.NoError(t, err)
	// A new machine fetches the library first, which may take longer than a connection waits.
	_, err = engine.Library(t.Context(), nil)
	require.NoError(t, err)
	sharedEngine.conn, err = clickhouse.Open(sharedEngine.engine.Options())
	require.NoError(t, err)
	sharedEngine.templateTables = makeTemplate(t) // the first connection starts the engine
	sharedEngine.dsn = fmt.Sprintf("clickhouse://evenhand:%s@%s", password, address)
}

func stopSharedEngine() error {
	if sharedEngine.conn == nil {
		return nil
	}
	return errors.Join(sharedEngine.conn.Close(), sharedEngine.engine.Close())
}

// Unreachable returns the DSN of a ClickHouse that is down.
func Unreachable(t testing.TB) (dsn string) {
	return "clickhouse://" + FreeAddress(t)
}
