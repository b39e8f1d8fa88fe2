package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/internal/client/remote"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// bench is a scratch folder with the commands built in it.
type bench struct {
	dir string
}

var checkout = filepath.Join("..", "..")

func newBench() *bench {
	b := &bench{dir: must(os.MkdirTemp("", "evenhand-bench"))}
	runIn(checkout, "go", "build", "-o", b.dir, "./cmd/...")
	return b
}

func runIn(dir, name string, args ...string) *os.ProcessState {
	cmd := exec.Command(name, args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	check(err == nil, "%s: %v: %s", name, err, output)
	return cmd.ProcessState
}

func (b *bench) close() { do(os.RemoveAll(b.dir)) }

// server is a process of its own, so that its CPU time and memory can be read apart.
type server struct {
	cmd                *exec.Cmd
	address, url, data string
	client             *remote.Client
}

func launch(command func(address string) *exec.Cmd) *server {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	do(listener.Close())
	s := &server{address: listener.Addr().String()}
	s.url, s.cmd = "http://"+s.address, command(s.address)
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	s.client = must(remote.New(s.url, "", http.DefaultClient))
	do(s.cmd.Start())
	await(func() bool {
		_, err := s.client.Do(context.Background(), http.MethodGet, "/readyz", nil)
		return err == nil
	})
	return s
}

func await(condition func() bool) {
	for deadline := time.Now().Add(30 * time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		check(time.Now().Before(deadline), "gave up waiting")
	}
}

// serve runs assign serve, as users do, with the experiment e started.
func (b *bench) serve(name string) *server {
	data := filepath.Join(b.dir, name)
	s := launch(func(address string) *exec.Cmd {
		return exec.Command(filepath.Join(b.dir, "assign"), "serve", "--listen", address, "--data", data)
	})
	s.data = data
	s.call(http.MethodPut, "/v1/experiments/e", definition)
	s.call(http.MethodPost, "/v1/experiments/e/start", "")
	s.units() // starts the engine
	return s
}

func (s *server) call(method, path, body string) string {
	return string(must(s.client.Do(context.Background(), method, path, []byte(body))).Body)
}

func (s *server) units() int {
	return must(report.Parse([]byte(s.call(http.MethodPost, "/v1/experiments/e/reports", "")))).Units()
}

// awaitShipped looks at the spool's files, because asking the service would add to its CPU time.
func (s *server) awaitShipped() {
	const emptySegment = 16
	await(func() bool {
		return s.data == "" || must(os.ReadFile(filepath.Join(s.data, "spool", "buffer")))[emptySegment] == 0 && !slices.ContainsFunc(must(filepath.Glob(filepath.Join(s.data, "spool", "*.seg"))), func(path string) bool {
			info, err := os.Stat(path)
			return err == nil && info.Size() > emptySegment
		})
	})
}

func (s *server) stop() {
	_ = s.cmd.Process.Signal(syscall.SIGTERM) // it may have ended
	_ = s.cmd.Wait()
}

const bareVariable = "EVENHAND_BENCH_BARE"

// bare is the floor: a gin handler that reads the body and answers a constant.
func bare() *server {
	return launch(func(address string) *exec.Cmd {
		cmd := exec.Command(must(os.Executable()))
		cmd.Env = append(os.Environ(), bareVariable+"="+address)
		return cmd
	})
}

func serveBareIfChild() {
	address := os.Getenv(bareVariable)
	if address == "" {
		return
	}
	gin.SetMode(gin.ReleaseMode)
	router, answer := gin.New(), []byte(`{"experiment":"e","phase":1,"variant":"control","payload":null,"enrolled":true,"reason":"assigned"}`)
	router.GET("/readyz", func(*gin.Context) {})
	router.POST("/v1/assign", func(c *gin.Context) {
		_, _ = io.Copy(io.Discard, c.Request.Body)
		c.Data(http.StatusOK, "application/json", answer)
	})
	panic(router.Run(address))
}

// watch runs a command to its end, and calls look every 20 ms meanwhile.
func watch(cmd *exec.Cmd, look func()) {
	cmd.Stderr = os.Stderr
	do(cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case err := <-done:
			do(err)
			return
		case <-time.After(20 * time.Millisecond):
			look()
		}
	}
}

// cpuSeconds counts user and system time, which /proc gives in hundredths.
func cpuSeconds(pid int) float64 {
	_, after, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)))), ") ")
	fields := strings.Fields(after)
	return float64(must(strconv.Atoi(fields[11]))+must(strconv.Atoi(fields[12]))) / 100
}

// residentMiB is 0 for a process that has ended.
func residentMiB(pid int) float64 {
	var size, resident float64
	statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	_, _ = fmt.Sscan(string(statm), &size, &resident)
	return resident * float64(os.Getpagesize()) / (1 << 20)
}
