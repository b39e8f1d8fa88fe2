package testkit

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	_ "github.com/go-sql-driver/mysql" // for sql.Open
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/testkit/local"
)

// Password is that of every Database. It has what a URL must escape.
const Password = "s3cr@t/pa55"

// Database is a server on loopback that a source can read.
type Database struct {
	// Kind is as a source names it. Variable is in the environment, and holds DSN.
	Kind, DSN, Variable string
	DB                  *sql.DB
	t                   testing.TB
}

// Exec runs statements that must succeed.
func (d *Database) Exec(statements ...string) {
	d.t.Helper()
	for _, statement := range statements {
		_, err := d.DB.ExecContext(d.t.Context(), statement)
		require.NoError(d.t, err, "%.200s", statement)
	}
}

// Variable puts a value in the environment under a new name, which tests that run side by side can do.
func Variable(t testing.TB, value string) (name string) {
	name = "SOURCE_" + rand.Text()
	require.NoError(t, os.Setenv(name, value))
	return name
}

func newDatabase(t testing.TB, kind, dsn string, db *sql.DB) *Database {
	t.Cleanup(func() { _ = db.Close() })
	Eventually(t, func() bool { return db.PingContext(t.Context()) == nil })
	return &Database{Kind: kind, DSN: dsn, Variable: Variable(t, dsn), DB: db, t: t}
}

// Program returns the first that is on the path or matches a pattern. Without one it skips the test, except in CI.
func Program(t testing.TB, name string, patterns ...string) string {
	t.Helper()
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	for _, pattern := range patterns {
		if found, _ := filepath.Glob(pattern); found != nil {
			return found[0]
		}
	}
	require.Empty(t, os.Getenv("CI"), "CI must test against a real %s", name)
	t.Skip("this test needs " + name)
	return ""
}

// server runs a database's programs in a folder of their own, as nobody if this is root, whom they refuse.
type server struct {
	t   testing.TB
	dir string
}

const nobody = 65534

func newServer(t testing.TB) server {
	dir, err := os.MkdirTemp("", "evenhand-database")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if os.Getuid() == 0 {
		require.NoError(t, os.Chown(dir, nobody, nobody))
	}
	return server{t, dir}
}

func (s server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	if cmd.Dir, cmd.SysProcAttr = s.dir, new(syscall.SysProcAttr); os.Getuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

func (s server) write(name, content string) string {
	path := filepath.Join(s.dir, name)
	require.NoError(s.t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func keepRunning(t testing.TB, cmd *exec.Cmd, stop syscall.Signal) {
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Signal(stop), cmd.Wait() })
}

// StartPostgres runs one until the test ends. Its own time zone is not UTC.
func StartPostgres(t testing.TB) *Database {
	initdb, err := filepath.EvalSymlinks(Program(t, "initdb", "/usr/lib/postgresql/*/bin/initdb"))
	require.NoError(t, err)
	s, address := newServer(t), FreeAddress(t)
	output, err := s.command(initdb, "-D", "data", "-U", "shop", "-E", "UTF8", "--no-locale", "--no-sync", "--auth", "md5", "--pwfile", s.write("password", Password)).CombinedOutput()
	require.NoError(t, err, "%s", output)
	keepRunning(t, s.command(filepath.Join(filepath.Dir(initdb), "postgres"), "-D", "data", "-h", "127.0.0.1", "-p",
		local.Port(address), "-k", "", "-F", "-c", "timezone=America/New_York"), syscall.SIGQUIT)
	dsn := fmt.Sprintf("postgres://shop:%s@%s/postgres", url.QueryEscape(Password), address)
	db, err := sql.Open("pgx", dsn)
	require.NoError(t, err)
	return newDatabase(t, "postgres", dsn, db)
}

// StartMariaDB runs one until the test ends. Its own time zone is -05:00.
func StartMariaDB(t testing.TB) *Database {
	mariadbd, s, address := Program(t, "mariadbd", "/usr/sbin/mariadbd"), newServer(t), FreeAddress(t)
	// With no tables of users, it lets anyone in, and starts several seconds sooner.
	keepRunning(t, s.command(mariadbd, "--no-defaults", "--datadir", s.dir, "--socket", "socket", "--bind-address",
		"127.0.0.1", "--port", local.Port(address),
		"--skip-grant-tables", "--default-time-zone=-05:00", "--character-set-server=utf8mb4", "--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0",
		"--init-file", s.write("init.sql", "CREATE DATABASE shop;\n")), syscall.SIGKILL)
	db, err := sql.Open("mysql", "shop@tcp("+address+")/shop")
	require.NoError(t, err)
	return newDatabase(t, "mysql", fmt.Sprintf("mysql://shop:%s@%s/shop", url.QueryEscape(Password), address), db)
}

// Database lets a source read a shard's database shop.
func (s *Shard) Database() *Database {
	require.NoError(s.t, s.Conn.Exec(s.t.Context(), "CREATE DATABASE IF NOT EXISTS shop"))
	db, err := sql.Open("clickhouse", s.DSN+"/shop?mutations_sync=2")
	require.NoError(s.t, err)
	return newDatabase(s.t, "clickhouse", s.DSN+"/shop", db)
}

// StartS3 serves the folders in dir as buckets until the test ends, and returns the endpoint. It puts its keys in the environment.
func StartS3(t testing.TB, dir string) string {
	const id, secret = "test-key-id", "test-secret-key"
	rclone, address := Program(t, "rclone"), FreeAddress(t)
	require.NoError(t, errors.Join(os.Setenv("AWS_ACCESS_KEY_ID", id), os.Setenv("AWS_SECRET_ACCESS_KEY", secret), os.Unsetenv("AWS_SESSION_TOKEN")))
	keepRunning(t, exec.Command(rclone, "serve", "s3", dir, "--config", "", "--addr", address, "--auth-key", strings.Join([]string{id, secret}, ","), "--dir-cache-time", "0"), syscall.SIGKILL)
	Eventually(t, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return "http://" + address
}
