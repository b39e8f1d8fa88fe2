package engine

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// The files of an engine's directory.
const (
	clientsLock = "clients.lock" // shared by every open Engine; the child exits once it can take it
	aliveLock   = "alive.lock"   // held by the child for as long as it lives
	startLock   = "start.lock"   // held while starting the child or waiting for it to go

	passwordFile    = "password"
	configFile      = "config.xml"
	usersFile       = "users.xml"
	processFile     = "process.json"
	logFile         = "engine.log"
	previousLogFile = "engine.log.1"
	dataDir         = "db"
	historyFile     = "history" // stays empty, but must not be the user's own
)

const (
	fileMode = 0o600
	dirMode  = 0o700

	loopback     = "127.0.0.1"
	pollInterval = 10 * time.Millisecond
	logTailBytes = 2048
)

// home is the absolute path of an engine's directory. Processes that share an
// engine coordinate through its files alone.
type home string

func (h home) path(name string) string {
	return filepath.Join(string(h), name)
}

// write replaces a file in one step, so that no reader sees part of it.
func (h home) write(name string, data []byte) error {
	return renameio.WriteFile(h.path(name), data, fileMode,
		renameio.WithTempDir(string(h)), renameio.WithStaticPermissions(fileMode))
}

func (h home) lockStart(ctx context.Context) (io.Closer, error) {
	lock := flock.New(h.path(startLock))
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
		return nil, fmt.Errorf("take the start lock: %w", err)
	}
	return lock, nil
}

// canLock reports whether try would take the named lock now.
func (h home) canLock(name string, try func(*flock.Flock) (bool, error)) (bool, error) {
	lock := flock.New(h.path(name))
	free, err := try(lock)
	if err = errors.Join(err, lock.Unlock()); err != nil {
		return false, fmt.Errorf("probe %s: %w", name, err)
	}
	return free, nil
}

// childAlive probes with a shared lock, so that two probes do not mistake each
// other for the child.
func (h home) childAlive() (bool, error) {
	free, err := h.canLock(aliveLock, (*flock.Flock).TryRLock)
	return err == nil && !free, err
}

// hasClients reports whether any Engine is open. It needs the start lock, or
// another process's probe could pass for a client.
func (h home) hasClients() (bool, error) {
	if unheld, err := h.canLock(clientsLock, (*flock.Flock).TryLock); unheld || err != nil {
		return false, err
	}
	// The holders are either clients, who share, or the exiting child.
	return h.canLock(clientsLock, (*flock.Flock).TryRLock)
}

// process is what the child records about itself.
type process struct {
	PID  int `json:"pid"`
	Port int `json:"port"`
}

func (p process) address() string {
	return net.JoinHostPort(loopback, strconv.Itoa(p.Port))
}

func (h home) recordProcess(p process) error {
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return h.write(processFile, data)
}

// runningProcess never returns the record of a dead child, whose id and port
// may be someone else's by now.
func (h home) runningProcess() (process, error) {
	if alive, err := h.childAlive(); err != nil {
		return process{}, err
	} else if !alive {
		return process{}, errNotRunning
	}
	data, err := os.ReadFile(h.path(processFile))
	if err != nil {
		return process{}, fmt.Errorf("read the process record: %w", err)
	}
	var p process
	if err := json.Unmarshal(data, &p); err != nil {
		return process{}, fmt.Errorf("parse the process record: %w", err)
	}
	return p, nil
}

// password returns the directory's password, making one up the first time.
func (h home) password(ctx context.Context) (string, error) {
	if password, err := h.readPassword(); password != "" || err != nil {
		return password, err
	}
	lock, err := h.lockStart(ctx)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if password, err := h.readPassword(); password != "" || err != nil {
		return password, err
	}
	password := rand.Text()
	return password, h.write(passwordFile, []byte(password+"\n"))
}

func (h home) readPassword() (string, error) {
	data, err := os.ReadFile(h.path(passwordFile))
	if errors.Is(err, os.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(data)), err
}

// newLog starts an empty log, keeping the last one: it tells why that child died.
func (h home) newLog() (*os.File, error) {
	if err := os.Rename(h.path(logFile), h.path(previousLogFile)); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	return os.OpenFile(h.path(logFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, fileMode)
}

// withLogTail adds the child's last words, if any, to err.
func (h home) withLogTail(err error) error {
	output, _ := os.ReadFile(h.path(logFile))
	tail := bytes.TrimSpace(output[max(len(output)-logTailBytes, 0):])
	if len(tail) == 0 {
		return err
	}
	return fmt.Errorf("%w; %s ends with:\n%s", err, h.path(logFile), tail)
}
