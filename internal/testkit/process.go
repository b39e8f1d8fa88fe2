package testkit

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

var binaries struct {
	once sync.Once
	dir  string
	err  error
}

// Binary builds the commands, once, and returns the path of one. A build is slow, so this is for long tests.
func Binary(t testing.TB, name string) string {
	t.Helper()
	binaries.once.Do(func() {
		if binaries.dir, binaries.err = os.MkdirTemp("", "evenhand-bin"); binaries.err != nil {
			return
		}
		build := exec.Command("go", "build", "-ldflags=-s -w", "-o", binaries.dir, "./cmd/...")
		build.Dir = Root()
		if output, err := build.CombinedOutput(); err != nil {
			binaries.err = fmt.Errorf("%w: %s", err, output)
		}
	})
	require.NoError(t, binaries.err)
	return filepath.Join(binaries.dir, name)
}

func removeBinaries() { _ = os.RemoveAll(binaries.dir) }

// Silent returns a loopback address that takes connections and never answers.
func Silent(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

// Process is assign serve in a process of its own.
type Process struct {
	Client
	cmd *exec.Cmd
}

// Serve runs the built assign serve until the test ends. It is for long tests, which kill or measure the process.
func Serve(t testing.TB, args ...string) *Process {
	t.Helper()
	return ServeWith(t, Binary(t, "assign"), args...)
}

// ServeWith is Serve with another build of assign.
func ServeWith(t testing.TB, binary string, args ...string) *Process {
	t.Helper()
	address := FreeAddress(t)
	cmd := exec.Command(binary, append([]string{"serve", "--listen", address}, args...)...)
	p := &Process{Client: Client{T: t, Base: "http://" + address}, cmd: cmd}
	require.NoError(t, p.cmd.Start())
	t.Cleanup(func() { _ = p.Signal(syscall.SIGTERM) })
	Eventually(t, func() bool {
		response, err := http.Get(p.Base + "/readyz")
		return err == nil && response.Body.Close() == nil
	})
	return p
}

// Signal sends a signal and waits for the process to end.
func (p *Process) Signal(signal syscall.Signal) error {
	if err := p.cmd.Process.Signal(signal); err != nil {
		return err
	}
	return p.cmd.Wait()
}

// PID returns the id of the process.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// PeakMemory returns the most bytes that the process has had resident.
func (p *Process) PeakMemory() int {
	_, rest, _ := strings.Cut(Read(p.T, fmt.Sprintf("/proc/%d/status", p.PID())), "VmHWM:")
	var kibibytes int
	_, err := fmt.Sscan(rest, &kibibytes)
	require.NoError(p.T, err)
	return kibibytes << 10
}
