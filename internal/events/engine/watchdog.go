package engine

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

const (
	probeInterval = 2 * time.Second
	probeTimeout  = 4 * time.Second
)

// silentProbes in a row make a child hung. They are counted, not timed, since this process may have been the one asleep.
const silentProbes = 3

// watch kills a child that lives and has stopped answering, so that the next connection starts
// another. That loses nothing: acknowledged inserts are synced, and the others are sent again.
func (e *Engine) watch() {
	for watched, silent := 0, 0; ; {
		select {
		case <-e.lifetime.Done():
			return
		case <-time.After(probeInterval):
		}
		p, err := e.home.runningProcess()
		if err != nil {
			continue
		}
		if p.PID != watched {
			watched, silent = p.PID, 0
		}
		// A child that is booting refuses connections, or leaves them to wait while it loads its tables.
		if !e.isSilent(p) || e.answered.Load() != int64(p.PID) && e.home.age() < startTimeout {
			silent = 0
		} else if silent++; silent >= silentProbes && e.lifetime.Err() == nil {
			e.config.Log.Error("the embedded ClickHouse does not answer; replacing it", "pid", p.PID, "error", e.kill(p))
			e.Hangs.Add(1)
		}
	}
}

func (e *Engine) isSilent(p process) bool {
	ctx, cancel := context.WithTimeout(e.lifetime, probeTimeout)
	defer cancel()
	err := e.login(ctx, p, probeTimeout)
	return errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded)
}

// kill looks again first, since a dead child's id may be someone else's.
func (e *Engine) kill(p process) error {
	if now, err := e.home.runningProcess(); err != nil || now != p {
		return err
	}
	return syscall.Kill(p.PID, syscall.SIGKILL)
}

// age is how long ago the child was started.
func (h home) age() time.Duration {
	info, err := os.Stat(h.path(processFile))
	if err != nil {
		return 0
	}
	return time.Since(info.ModTime())
}
