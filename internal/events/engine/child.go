package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"syscall"

	"github.com/ebitengine/purego"
	"github.com/gofrs/flock"
)

const (
	// childEnv holds a childSpec as JSON, and marks the process as the child.
	childEnv = "EVENHAND_ENGINE_CHILD"

	// chDB listens only while a command line runs, so this one never ends.
	bootQuery = "SYSTEM START LISTEN TCP; " +
		"SELECT sleepEachRow(1) FROM system.numbers SETTINGS max_block_size=1 FORMAT Null"
)

// errCouldNotListen means that bootQuery has ended, as it does only if it fails. The child then exits with this status.
var errCouldNotListen = errors.New("it could not listen on its port")

const couldNotListenStatus = 3

// childSpec tells the child what to run. Its working directory is the home.
type childSpec struct {
	Library string
	Port    int
}

// hookInstalled guards against starting a binary that would not turn into the
// engine, but run its main again and start another.
var hookInstalled atomic.Bool

// RunIfChild turns this process into the engine, never to return, if it was
// started for that. Every main and TestMain that leads to Open calls it first.
func RunIfChild() {
	hookInstalled.Store(true)
	spec := os.Getenv(childEnv)
	if spec == "" {
		return
	}
	exitChild(runChild(spec))
}

// exitChild skips C exit handlers, which would tear ClickHouse down under its
// running threads. Nothing acknowledged is lost: inserts are synced.
func exitChild(err error) {
	if err == nil {
		syscall.Exit(0)
	}
	fmt.Fprintln(os.Stderr, err)
	if errors.Is(err, errCouldNotListen) {
		syscall.Exit(couldNotListenStatus)
	}
	syscall.Exit(1)
}

// giveWay lets decisions have a core before inserts and merges do. Where it is refused, only their tail is longer.
func giveWay() {
	const niceness = 5
	_ = syscall.Setpriority(syscall.PRIO_PGRP, 0, niceness)
	// Linux may share time by session first, and the child has its own.
	_ = os.WriteFile("/proc/self/autogroup", []byte(strconv.Itoa(niceness)), 0)
}

func runChild(encodedSpec string) error {
	var spec childSpec
	if err := json.Unmarshal([]byte(encodedSpec), &spec); err != nil {
		return fmt.Errorf("parse %s: %w", childEnv, err)
	}
	dir, err := os.Getwd()
	if err != nil {
		return fmt.Errorf("find the engine directory: %w", err)
	}
	h := home(dir)
	syscall.Umask(0o077)
	giveWay()
	if err := h.recordProcess(process{PID: os.Getpid(), Port: spec.Port}); err != nil {
		return fmt.Errorf("record the process: %w", err)
	}
	go exitWhenUnused(h)

	return runClickHouse(spec.Library, "clickhouse",
		"--config-file", h.path(configFile),
		"--path", h.path(dataDir), // Synced inserts fail under a relative path.
		"--tcp_port", strconv.Itoa(spec.Port),
		"--interactive", // See attachTerminal.
		"--progress=off", "--progress-table=off", "--disable_suggestion", "--history_file", h.path(historyFile),
		"--query", bootQuery)
}

// exitWhenUnused ends the child when the last Engine is closed or its process
// dies. The lock is held to the end, so a newcomer waits and starts afresh.
func exitWhenUnused(h home) {
	clients := flock.New(h.path(clientsLock))
	err := clients.Lock()
	for errors.Is(err, syscall.EINTR) {
		err = clients.Lock()
	}
	if err != nil {
		err = fmt.Errorf("wait for the last client: %w", err)
	}
	exitChild(err)
	runtime.KeepAlive(clients)
}

// runClickHouse runs a clickhouse-local command line, and says why it ended.
func runClickHouse(library string, args ...string) error {
	handle, err := purego.Dlopen(library, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return fmt.Errorf("load %s: %w", library, err)
	}
	var (
		setSignalHandlers func(enabled int32)
		queryCmdline      func(argc int32, argv **byte) uintptr
		resultError       func(result uintptr) string
	)
	if err := bind(handle, map[string]any{
		"chdb_set_signal_handlers_enabled": &setSignalHandlers,
		"chdb_query_cmdline":               &queryCmdline,
		"chdb_result_error":                &resultError,
	}); err != nil {
		return fmt.Errorf("load %s: %w", library, err)
	}
	if err := attachTerminal(handle); err != nil {
		fmt.Fprintln(os.Stderr, "a broken connection will stop this engine: attach a terminal:", err)
	}
	argv, err := syscall.SlicePtrFromStrings(args)
	if err != nil {
		return fmt.Errorf("encode the command line: %w", err)
	}

	setSignalHandlers(0) // They would displace the Go runtime's.
	result := queryCmdline(int32(len(args)), &argv[0])
	runtime.KeepAlive(argv)
	if result == 0 {
		return errors.New("run ClickHouse: it stopped without a result")
	}
	if why := resultError(result); why != "" {
		return fmt.Errorf("run ClickHouse: it stopped: %s", why)
	}
	return errCouldNotListen // it has reached its prompt, and read what leaveAtPrompt types
}

// bind points each function variable at the C function of that name, in the
// library or in one that it depends on.
func bind(library uintptr, functions map[string]any) error {
	for name, function := range functions {
		symbol, err := purego.Dlsym(library, name)
		if err != nil {
			return fmt.Errorf("find %s: %w", name, err)
		}
		purego.RegisterFunc(function, symbol)
	}
	return nil
}
