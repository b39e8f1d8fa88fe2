package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
)

const (
	startTimeout = 2 * time.Minute
	loginTimeout = 5 * time.Second
)

// ensureRunning returns a child that accepts logins, starting one if needed.
func (e *Engine) ensureRunning(ctx context.Context) (process, error) {
	// A child that lives but does not answer yet is booting or dying.
	if p, err := e.awaitLogin(ctx); !errors.Is(err, errNotRunning) {
		return p, err
	}
	// Outside the start lock, since a download is slow and Close needs that lock.
	library, err := Library(ctx, e.config.Log)
	if err != nil {
		return process{}, err
	}
	lock, err := e.home.lockStart(ctx)
	if err != nil {
		return process{}, err
	}
	defer lock.Close()
	if p, err := e.awaitLogin(ctx); !errors.Is(err, errNotRunning) {
		return p, err
	}
	return e.start(ctx, library)
}

// start needs the start lock, and no child alive. Another process may take a free port while the child boots, so it then tries another.
func (e *Engine) start(ctx context.Context, library string) (process, error) {
	for triesLeft := 2; ; triesLeft-- {
		port, err := freePort(e.config.Port)
		if err != nil {
			return process{}, fmt.Errorf("find a port: %w", err)
		}
		p, err := e.startOn(ctx, library, port)
		// A child that was just given our password is not the one that refuses it.
		taken := isRefusal(err) || errors.Is(err, errCouldNotListen)
		if !taken || e.config.Port != 0 || triesLeft == 0 {
			return p, err
		}
	}
}

func (e *Engine) startOn(ctx context.Context, library string, port int) (process, error) {
	if err := e.config.writeSettings(e.home); err != nil {
		return process{}, fmt.Errorf("write settings: %w", err)
	}
	child, err := e.home.spawn(childSpec{Library: library, Port: port})
	if err != nil {
		return process{}, fmt.Errorf("spawn the child: %w", err)
	}
	reaped := make(chan struct{})
	e.reaped.Store(&reaped)
	go func() {
		defer close(reaped)
		if err := child.Wait(); err != nil && e.lifetime.Err() == nil {
			e.config.Log.Warn("embedded ClickHouse exited", "error", err, "log", e.home.path(logFile))
		}
	}()

	p, err := e.awaitLogin(ctx)
	if err != nil {
		// If this Engine is closing, the child may still serve other clients.
		if ctx.Err() == nil {
			_ = child.Process.Kill() // It has usually exited already.
			<-reaped
			if child.ProcessState.ExitCode() == couldNotListenStatus {
				err = fmt.Errorf("%w: %w", err, errCouldNotListen)
			}
			err = e.home.withLogTail(fmt.Errorf("%w (%s)", err, child.ProcessState))
		}
		return process{}, err
	}
	e.config.Log.Debug("started the embedded ClickHouse", "pid", p.PID, "port", p.Port)
	return p, nil
}

// freePort checks that port is free, or picks one if it is 0.
func freePort(port int) (int, error) {
	listener, err := net.Listen("tcp", process{Port: port}.address())
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// spawn runs this binary again as the child.
func (h home) spawn(spec childSpec) (*exec.Cmd, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	encodedSpec, err := json.Marshal(spec)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(h.path(processFile)); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	output, err := h.newLog()
	if err != nil {
		return nil, err
	}
	defer output.Close()

	// The child inherits its lock already taken, so it never runs unnoticed.
	alive, err := os.OpenFile(h.path(aliveLock), os.O_RDONLY|os.O_CREATE, fileMode)
	if err != nil {
		return nil, err
	}
	defer alive.Close()
	if err := syscall.Flock(int(alive.Fd()), syscall.LOCK_EX); err != nil {
		return nil, fmt.Errorf("take %s: %w", aliveLock, err)
	}

	child := exec.Command(executable)
	child.Dir = string(h)
	// Variables meant for a ClickHouse client would change the boot login.
	child.Env = slices.DeleteFunc(child.Environ(), func(v string) bool { return strings.HasPrefix(v, "CLICKHOUSE_") })
	child.Env = append(child.Env, childEnv+"="+string(encodedSpec))
	child.Stdout, child.Stderr = output, output
	child.ExtraFiles = []*os.File{alive}
	// Away from the user's terminal and its Ctrl-C, so that a stopping service can still ship.
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return child, child.Start()
}

// awaitLogin waits until the child accepts our login. It returns errNotRunning
// as soon as there is no child.
func (e *Engine) awaitLogin(ctx context.Context) (process, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		p, err := e.home.runningProcess()
		if err == nil {
			err = e.login(ctx, p, loginTimeout)
		}
		if err == nil || isRefusal(err) || errors.Is(err, errNotRunning) {
			return p, err
		}
		if waitErr := pause(ctx); waitErr != nil {
			return process{}, fmt.Errorf("wait for a login: %w; last attempt: %w", waitErr, err)
		}
	}
}

func isRefusal(err error) bool {
	_, answered := errors.AsType[*clickhouse.Exception](err)
	return answered
}

func (e *Engine) login(ctx context.Context, p process, timeout time.Duration) error {
	conn, err := clickhouse.Open(&clickhouse.Options{Addr: []string{p.address()}, Auth: e.auth(), DialTimeout: timeout})
	if err != nil {
		return err
	}
	defer conn.Close()
	if err = conn.Ping(ctx); err == nil {
		e.answered.Store(int64(p.PID))
	}
	return err
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pollInterval):
		return nil
	}
}
