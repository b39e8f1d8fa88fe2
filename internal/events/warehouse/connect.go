package warehouse

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/evenhand-ab/evenhand/internal/events/patient"
)

// usualPatience is how long ClickHouse may be silent, unless the DSN has a read_timeout.
const usualPatience = 15 * time.Second

// connect returns a pool of connections that fail on silence, and never on the length of an answer.
func connect(options clickhouse.Options) (driver.Conn, error) {
	conn, err := clickhouse.Open(patient.Options(options, usualPatience))
	return patientConn{conn}, err
}

// patientConn gives each query a patient.Context.
type patientConn struct{ driver.Conn }

func (c patientConn) Exec(ctx context.Context, sql string, args ...any) error {
	return c.Conn.Exec(patient.Context(ctx), sql, args...)
}

func (c patientConn) Query(ctx context.Context, sql string, args ...any) (driver.Rows, error) {
	return c.Conn.Query(patient.Context(ctx), sql, args...)
}

func (c patientConn) QueryRow(ctx context.Context, sql string, args ...any) driver.Row {
	return c.Conn.QueryRow(patient.Context(ctx), sql, args...)
}

func (c patientConn) Select(ctx context.Context, into any, sql string, args ...any) error {
	return c.Conn.Select(patient.Context(ctx), into, sql, args...)
}

func (c patientConn) PrepareBatch(
	ctx context.Context, sql string, options ...driver.PrepareBatchOption,
) (driver.Batch, error) {
	return c.Conn.PrepareBatch(patient.Context(ctx), sql, options...)
}

// optionsFor returns those that reach one host, under the credentials of the DSN.
func (c *connection) optionsFor(h host) clickhouse.Options {
	options := c.options
	if h.address != "" {
		options.Addr = []string{h.address}
	}
	return options
}

// on runs work with a connection to one host.
func (c *connection) on(h host, work func(driver.Conn) error) error {
	if h.address == "" {
		return work(c.conn)
	}
	conn, err := connect(c.optionsFor(h))
	if err == nil {
		err = errors.Join(work(conn), conn.Close())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", h.address, err)
	}
	return nil
}

// await runs a statement during which ClickHouse says nothing, as while it waits for a mutation. That may take any
// time, for as long as the host answers pings.
func (c *connection) await(ctx context.Context, h host, statement string) error {
	const pingInterval, aYear = time.Second, 365 * 24 * time.Hour
	options := c.optionsFor(h)
	options.ReadTimeout = aYear
	waiting, err := connect(options)
	if err != nil {
		return err
	}
	defer waiting.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- waiting.Exec(ctx, statement) }()
	return c.on(h, func(pinged driver.Conn) error {
		for {
			select {
			case err := <-done:
				return err
			case <-time.After(pingInterval):
			}
			if err := pinged.Ping(ctx); err != nil {
				return err
			}
		}
	})
}
