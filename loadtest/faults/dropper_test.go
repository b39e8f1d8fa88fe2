//go:build long

package faults_test

import (
	"bytes"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	dropEvery = 4
	// endOfStream is the packet with which ClickHouse says that a query has succeeded.
	endOfStream = 5
	// replyLimit ends the wait for an insert that failed, and so has no such packet.
	replyLimit = 3 * time.Second
)

// replyDropper is a proxy that lets some inserts reach ClickHouse's disk, and then hangs up instead of saying so.
type replyDropper struct {
	// Inserts of events are counted apart, so that even a short run drops the reply to one.
	inserts, bookkeeping, dropped atomic.Int64
	healed                        atomic.Bool
}

// The stages of a doomed insert. In the native protocol the client sends the
// query, the server answers with the columns, and only then come the rows.
const (
	passing int32 = iota
	querySent
	columnsSent
	rowsSent
)

// listen returns a loopback address that leads to the server until the test ends.
func (d *replyDropper) listen(t *testing.T, server string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go d.relay(client, server)
		}
	}()
	return listener.Addr().String()
}

func (d *replyDropper) relay(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	var stage atomic.Int32
	go func() {
		defer server.Close()
		eachChunk(client, func(chunk []byte) bool {
			inserts := &d.bookkeeping
			if bytes.Contains(chunk, []byte("variant")) {
				inserts = &d.inserts
			}
			if bytes.Contains(chunk, []byte("INSERT INTO")) && !d.healed.Load() && inserts.Add(1)%dropEvery == 1 {
				stage.Store(querySent)
			} else if stage.CompareAndSwap(columnsSent, rowsSent) {
				_ = server.SetReadDeadline(time.Now().Add(replyLimit))
			}
			_, err := server.Write(chunk)
			return err == nil
		})
	}()
	eachChunk(server, func(chunk []byte) bool {
		if stage.Load() != rowsSent {
			stage.CompareAndSwap(querySent, columnsSent)
			_, err := client.Write(chunk)
			return err == nil
		}
		stored := chunk[len(chunk)-1] == endOfStream
		if stored {
			d.dropped.Add(1)
		}
		return !stored
	})
}

// eachChunk reads until the connection ends or each returns false.
func eachChunk(conn net.Conn, each func([]byte) bool) {
	buffer := make([]byte, 64<<10)
	for {
		if n, err := conn.Read(buffer); err != nil || !each(buffer[:n]) {
			return
		}
	}
}
