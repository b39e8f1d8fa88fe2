package main

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const connections = 16

// lastUnit makes every unit of a run a new one.
var lastUnit atomic.Uint64

// caller is a minimal HTTP client. It shares two cores with the server, and net/http's would take more than the server does.
type caller struct {
	conn          net.Conn
	reader        *bufio.Reader
	body, request []byte
}

func dial(s *server) *caller {
	conn := must(net.Dial("tcp", s.address))
	return &caller{conn: conn, reader: bufio.NewReader(conn)}
}

// ask asks about that many new units, and checks that all are enrolled.
func (c *caller) ask(units int) {
	path := "/v1/assign"
	if c.body = c.body[:0]; units == 1 {
		c.body = appendQuestion(c.body, lastUnit.Add(1))
	} else {
		path, c.body = "/v1/assignments", append(c.body, `{"requests":[`...)
		for range units {
			c.body = append(appendQuestion(c.body, lastUnit.Add(1)), ',')
		}
		c.body = append(c.body[:len(c.body)-1], "]}"...)
	}
	c.request = append(append(append(c.request[:0], "POST "...), path...), " HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: "...)
	c.request = append(append(strconv.AppendInt(c.request, int64(len(c.body)), 10), "\r\n\r\n"...), c.body...)
	must(c.conn.Write(c.request))
	length := 0
	for line := must(c.reader.ReadSlice('\n')); len(line) > 2; line = must(c.reader.ReadSlice('\n')) {
		if value, found := bytes.CutPrefix(line, []byte("Content-Length: ")); found {
			length = must(strconv.Atoi(string(bytes.TrimSpace(value))))
		}
	}
	c.body = append(c.body[:0], make([]byte, length)...)
	must(io.ReadFull(c.reader, c.body))
	if bytes.Count(c.body, []byte(`"enrolled":true`)) != units {
		panic("a request failed: " + string(c.body))
	}
}

func eachConnection(s *server, count int, work func(*caller)) {
	var callers sync.WaitGroup
	for range count {
		c := dial(s)
		callers.Go(func() {
			defer c.conn.Close()
			work(c)
		})
	}
	callers.Wait()
}

// saturate keeps every connection busy for a while, and returns the number of decisions.
func saturate(s *server, unitsACall int, length time.Duration) float64 {
	var decisions atomic.Int64
	end := time.Now().Add(length)
	eachConnection(s, connections, func(c *caller) {
		for time.Now().Before(end) {
			c.ask(unitsACall)
			decisions.Add(int64(unitsACall))
		}
	})
	return float64(decisions.Load())
}

// atRate is an open loop: requests fall due on a fixed schedule, and each one's
// latency, in milliseconds, runs from when it was due.
func atRate(s *server, perSecond float64, length time.Duration) (latencies []float64) {
	latencies = make([]float64, int(perSecond*length.Seconds()))
	began := time.Now().Add(50 * time.Millisecond)
	dueAt := func(request int) time.Time {
		return began.Add(time.Duration(float64(request) / perSecond * float64(time.Second)))
	}
	due := make(chan int, len(latencies))
	go func() {
		runtime.LockOSThread() // Go's own timers round a sleep up to a millisecond
		defer runtime.UnlockOSThread()
		for request := range latencies {
			for wait := time.Until(dueAt(request)); wait > 0; wait = time.Until(dueAt(request)) {
				_ = syscall.Nanosleep(new(syscall.NsecToTimespec(int64(wait))), nil)
			}
			due <- request
		}
		close(due)
	}()
	eachConnection(s, 4*connections, func(c *caller) {
		for request := range due {
			c.ask(1)
			latencies[request] = time.Since(dueAt(request)).Seconds() * 1000
		}
	})
	return latencies
}
