// Package patient makes a ClickHouse client wait for as long as the server keeps talking, and no longer.
//
// Left alone, the driver gives a whole answer one deadline. That cuts a long stream short, and yet takes minutes to
// notice a dead connection. While ClickHouse works on a query, it sends word of its progress several times a second.
package patient

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// never stands in for the driver's own limit, which cannot be turned off.
const never = 100 * 365 * 24 * time.Hour

// Options returns some options whose connections fail after a silence, and at no other time. The silence is their
// ReadTimeout or, if they have none, the usual one.
func Options(given clickhouse.Options, usual time.Duration) *clickhouse.Options {
	d := &dialer{given: given, patience: cmp.Or(given.ReadTimeout, usual)}
	options := given
	options.DialContext = d.dial
	options.DialTimeout = cmp.Or(given.DialTimeout, min(d.patience, longestDial))
	options.ReadTimeout = never
	d.timeout = options.DialTimeout
	return &options
}

// longestDial is the driver's default.
const longestDial = 30 * time.Second

// dialer makes the connections of one client.
type dialer struct {
	given             clickhouse.Options
	patience, timeout time.Duration
	// silences counts those that its connections have met.
	silences atomic.Int64
}

func (d *dialer) dial(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	connect := d.given.DialContext
	if connect == nil {
		connect = func(ctx context.Context, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}
	}
	raw, err := connect(ctx, address)
	if err != nil {
		return nil, err
	}
	plain := &conn{Conn: raw, dialer: d, silencesBefore: d.silences.Load()}
	if d.given.TLS == nil || d.given.Protocol == clickhouse.HTTP { // net/http adds TLS itself
		return plain, nil
	}
	config := d.given.TLS.Clone()
	host, _, _ := net.SplitHostPort(address) // it has just been dialled
	config.ServerName = cmp.Or(config.ServerName, host)
	secure := tls.Client(plain, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = raw.Close()
		return nil, err
	}
	return secure, nil
}

// Context hides a context's deadline from the driver, which would send it as max_execution_time. A user's profile may
// forbid that. The context still ends on time.
func Context(ctx context.Context) context.Context { return withoutDeadline{ctx} }

type withoutDeadline struct{ context.Context }

func (withoutDeadline) Deadline() (time.Time, bool) { return time.Time{}, false }
