package warehouse

import (
	"context"
	"net"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// firewall passes new connections on. Once it has forgotten the open ones, it drops all that they send.
type firewall struct{ era atomic.Int64 }

type filtered struct {
	*net.TCPConn
	wall *firewall
	era  int64
}

var _ syscall.Conn = filtered{} // or the driver would use no connection twice

func (c filtered) Write(p []byte) (int, error) {
	if c.era < c.wall.era.Load() {
		return len(p), nil
	}
	return c.TCPConn.Write(p)
}

// reopen opens a warehouse again behind the firewall, with the shortPatience.
func (f *firewall) reopen(t *testing.T, w *Warehouse) *Warehouse {
	options := optionsOf(w)
	options.ReadTimeout = shortPatience
	options.DialContext = func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := w.options.DialContext(ctx, address)
		if err != nil {
			return nil, err
		}
		return filtered{TCPConn: conn.(*net.TCPConn), wall: f, era: f.era.Load()}, nil
	}
	behind, err := Open(options, "")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, behind.Close()) })
	return behind
}

// shortPatience still lets a busy machine answer.
const shortPatience = 3 * time.Second

func TestOneSilenceGivesUpEveryConnectionThatWasOpen(t *testing.T) {
	t.Parallel()
	var wall firewall
	w := openReady(t)
	behind := wall.reopen(t, w)
	behind.placed.Store(w.placed.Load())
	var open []interface{ Close() error }
	for range 3 { // each holds a connection of its own
		rows, err := behind.conn.Query(t.Context(), "SELECT sleep(0.2)")
		require.NoError(t, err)
		open = append(open, rows)
	}
	for _, rows := range open {
		require.NoError(t, rows.Close())
	}
	wall.era.Add(1)
	require.ErrorContains(t, behind.Sign(t.Context(), "a", true, time.Now()), "ClickHouse has been silent for 3s")
	require.NoError(t, behind.conn.Ping(t.Context()))
}

func TestADeadlineIsNotSentAsASetting(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	w := open(t)
	var limit float64
	require.NoError(t, w.conn.QueryRow(ctx, "SELECT toFloat64(getSetting('max_execution_time'))").Scan(&limit))
	require.Zero(t, limit)

	ctx, cancel = context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, w.conn.Exec(ctx, "SELECT sleep(3)"), context.DeadlineExceeded)
}
