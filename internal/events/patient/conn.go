package patient

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"
)

// conn gives each read and write a deadline of its own, unless its user has set an earlier one.
type conn struct {
	net.Conn
	*dialer
	// silencesBefore is the dialer's count when this was made.
	silencesBefore int64
	// These are the user's deadlines, or nil.
	readBy, writeBy atomic.Pointer[time.Time]
}

func (c *conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.readBy.Store(&t)
	return c.Conn.SetReadDeadline(c.within(t))
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.writeBy.Store(&t)
	return c.Conn.SetWriteDeadline(c.within(t))
}

// within brings a deadline forward to the end of the patience. A zero stays, since nothing is then being waited for.
func (c *conn) within(deadline time.Time) time.Time {
	if end := time.Now().Add(c.patience); deadline.After(end) {
		return end
	}
	return deadline
}

func (c *conn) Read(p []byte) (int, error) {
	return c.patiently(&c.readBy, c.Conn.SetReadDeadline, c.Conn.Read, p)
}

// Write goes in pieces, so that a slow link may take any time over a large block.
func (c *conn) Write(p []byte) (written int, err error) {
	const pieceBytes = 256 << 10
	for piece := range slices.Chunk(p, pieceBytes) {
		n, err := c.patiently(&c.writeBy, c.Conn.SetWriteDeadline, c.Conn.Write, piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (c *conn) patiently(
	users *atomic.Pointer[time.Time], setDeadline func(time.Time) error, move func([]byte) (int, error), p []byte,
) (int, error) {
	deadline, isOwn := time.Now().Add(c.patience), true
	if by := users.Load(); by != nil && !by.IsZero() && by.Before(deadline) {
		deadline = *by
		isOwn = false
	}
	if err := setDeadline(deadline); err != nil {
		return 0, err
	}
	n, err := move(p)
	if isOwn && errors.Is(err, os.ErrDeadlineExceeded) {
		c.silences.Add(1)
		return n, fmt.Errorf("ClickHouse has been silent for %s; if it is only busy, raise read_timeout in its DSN",
			c.patience)
	}
	return n, err
}

var errSuspect = errors.New("another connection of that time has gone silent")

// SyscallConn is how the driver tests an idle connection before it uses that again. Whatever silenced one connection,
// such as a firewall that forgot it, has probably silenced the others that were open then.
func (c *conn) SyscallConn() (syscall.RawConn, error) {
	raw, canTest := c.Conn.(syscall.Conn)
	if !canTest || c.silences.Load() > c.silencesBefore {
		return nil, errSuspect
	}
	// The deadline of the last read may have passed meanwhile.
	if err := c.Conn.SetReadDeadline(time.Time{}); err != nil {
		return nil, err
	}
	return raw.SyscallConn()
}
