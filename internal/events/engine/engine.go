// Package engine runs an embedded ClickHouse, the chDB library, in a child
// process that listens on loopback behind a password.
//
// All processes that open one directory share one child. Whichever needs a
// connection and finds no child starts it, and it lives until the last of them
// has closed its Engine or died. Linux and macOS are supported.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/gofrs/flock"
	"golang.org/x/sync/singleflight"
)

const user = "evenhand"

var (
	errNotRunning = errors.New("the engine process is not running")
	errClosed     = errors.New("the embedded ClickHouse is closed")
)

// An Engine is one claim on the embedded ClickHouse of a directory. It is safe
// for concurrent use.
type Engine struct {
	// Hangs counts the children that this Engine killed for not answering.
	Hangs atomic.Int64

	config  Config
	home    home
	clients *flock.Flock

	lifetime context.Context // ends at Close
	cancel   context.CancelFunc
	close    func() error

	starts   singleflight.Group
	starting sync.Mutex                    // held by a start, for Close to wait on
	reaped   atomic.Pointer[chan struct{}] // closed when the last child started here is reaped
	answered atomic.Int64                  // the id of the last child that accepted a login
}

// Open claims the engine in config.Dir. It does not start the child: the first
// connection does.
func Open(ctx context.Context, config Config) (*Engine, error) {
	if !hookInstalled.Load() {
		return nil, errors.New("open the embedded ClickHouse: main or TestMain must call engine.RunIfChild first")
	}
	if err := config.validate(); err != nil {
		return nil, fmt.Errorf("configure the embedded ClickHouse: %w", err)
	}
	config.Log = cmp.Or(config.Log, slog.Default())
	config.MemoryLimit = cmp.Or(config.MemoryLimit, defaultMemoryLimit)

	dir, err := filepath.Abs(config.Dir)
	if err != nil {
		return nil, fmt.Errorf("resolve the engine directory: %w", err)
	}
	if err := os.MkdirAll(dir, dirMode); err != nil {
		return nil, fmt.Errorf("create the engine directory: %w", err)
	}
	h := home(dir)
	if config.Password == "" {
		if config.Password, err = h.password(ctx); err != nil {
			return nil, fmt.Errorf("load the engine password: %w", err)
		}
	}
	clients := flock.New(h.path(clientsLock))
	if _, err := clients.TryRLockContext(ctx, pollInterval); err != nil {
		return nil, fmt.Errorf("join the engine's clients: %w", err)
	}

	e := &Engine{config: config, home: h, clients: clients}
	e.lifetime, e.cancel = context.WithCancel(context.Background())
	e.close = sync.OnceValue(e.leave)
	go e.watch()
	return e, nil
}

// Options returns new client options for the engine. Each connection made with
// them starts the child if none is running, so a pool recovers from its death.
//
// A start may have to fetch the library, and goes on if the connection gives
// up. A short-lived program can call Library first to wait however long it takes.
func (e *Engine) Options() *clickhouse.Options {
	return &clickhouse.Options{
		Addr:        []string{"embedded"}, // only a label: dial finds the port
		Auth:        e.auth(),
		DialContext: e.dial,
		DialTimeout: startTimeout,
		ReadTimeout: 5 * time.Minute, // it shares a machine that may be busy, and the watchdog ends one that hangs
	}
}

func (e *Engine) auth() clickhouse.Auth {
	return clickhouse.Auth{Username: user, Password: e.config.Password}
}

func (e *Engine) dial(ctx context.Context, _ string) (net.Conn, error) {
	if e.lifetime.Err() != nil {
		return nil, errClosed
	}
	var dialer net.Dialer
	// Until the child has answered, its port may be someone else's.
	if p, err := e.home.runningProcess(); err == nil && e.answered.Load() == int64(p.PID) {
		if conn, err := dialer.DialContext(ctx, "tcp", p.address()); err == nil {
			return conn, nil
		}
	}
	p, err := e.joinStart(ctx)
	if err != nil {
		return nil, fmt.Errorf("start the embedded ClickHouse: %w", err)
	}
	return dialer.DialContext(ctx, "tcp", p.address())
}

// joinStart waits for a start that belongs to the Engine rather than to ctx:
// otherwise callers with short deadlines would abort every attempt.
func (e *Engine) joinStart(ctx context.Context) (process, error) {
	done := e.starts.DoChan("", func() (any, error) {
		e.starting.Lock()
		defer e.starting.Unlock()
		if e.lifetime.Err() != nil {
			return process{}, errClosed
		}
		return e.ensureRunning(e.lifetime)
	})
	select {
	case result := <-done:
		return result.Val.(process), result.Err
	case <-ctx.Done():
		return process{}, ctx.Err()
	}
}

// PID returns the process id of the child, or an error if none is running.
func (e *Engine) PID() (int, error) {
	p, err := e.home.runningProcess()
	return p.PID, err
}

// Close gives up the claim. If it was the last, Close waits until the child is gone.
func (e *Engine) Close() error {
	if err := e.close(); err != nil {
		return fmt.Errorf("close the embedded ClickHouse: %w", err)
	}
	return nil
}

func (e *Engine) leave() error {
	e.cancel()
	e.starting.Lock()
	defer e.starting.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	lock, err := e.home.lockStart(ctx)
	if err != nil {
		return errors.Join(err, e.clients.Unlock())
	}
	defer lock.Close()
	if err := e.clients.Unlock(); err != nil {
		return fmt.Errorf("release %s: %w", clientsLock, err)
	}
	return e.awaitExitIfUnused(ctx)
}

// awaitExitIfUnused needs the start lock.
func (e *Engine) awaitExitIfUnused(ctx context.Context) error {
	for began := time.Now(); ; {
		alive, err := e.home.childAlive()
		if err != nil {
			return err
		}
		if !alive {
			if reaped := e.reaped.Load(); reaped != nil {
				<-*reaped
			}
			return nil
		}
		if used, err := e.home.hasClients(); used || err != nil {
			return err
		}
		if p, err := e.home.runningProcess(); err == nil && time.Since(began) > probeTimeout {
			_ = e.kill(p) // it exits abruptly anyway, and the loop sees whether it has
		}
		if err := pause(ctx); err != nil {
			return fmt.Errorf("wait for the child to exit: %w", err)
		}
	}
}
