package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/evenhand-ab/evenhand/internal/events/engine"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/sdk"
)

// warehouse is a direct connection to a service's own engine.
type warehouse struct {
	engine *engine.Engine
	conn   driver.Conn
	pid    int
}

func attach(data string) *warehouse {
	w := &warehouse{engine: must(engine.Open(context.Background(), engine.Config{Dir: filepath.Join(data, "clickhouse")}))}
	options := w.engine.Options()
	options.ReadTimeout = time.Hour
	w.conn = must(clickhouse.Open(options))
	w.exec("SELECT 1")
	w.pid = must(w.engine.PID())
	return w
}

func (w *warehouse) close() { do(errors.Join(w.conn.Close(), w.engine.Close())) }

func (w *warehouse) exec(format string, args ...any) {
	do(w.conn.Exec(context.Background(), fmt.Sprintf(format, args...)))
}

func (w *warehouse) count(from string) (n uint64) {
	do(w.conn.QueryRow(context.Background(), "SELECT count() FROM "+from).Scan(&n))
	return n
}

func (w *warehouse) awaitMerges() {
	await(func() bool {
		time.Sleep(500 * time.Millisecond)
		return w.count("system.merges") == 0
	})
}

// ingest times the same outcomes by both ways, until the last can be queried.
func (b *bench) ingest() {
	const events, perBatch = 1_000_000, 100_000
	service := b.serve("ingest")
	defer service.stop()
	w := attach(service.data)
	defer w.close()
	ids, requests, values, bodies := make([]string, events), make([]string, events), make([]float64, events), make([][]byte, events/perBatch)
	for i := range events {
		ids[i], requests[i], values[i] = string(appendID(nil, uint64(i))), "r"+strconv.Itoa(i), float64(i%1000)/8
		bodies[i/perBatch] = fmt.Appendf(bodies[i/perBatch], `{"type":"outcome","name":"purchase","unit":%q,"request":%q,"id":%[2]q,"value":%g}`+"\n", ids[i], requests[i], values[i])
	}
	timed := func(send func(batch int)) func() float64 {
		return func() float64 {
			w.exec("TRUNCATE TABLE evenhand.events")
			began := time.Now()
			for batch := range bodies {
				send(batch)
			}
			service.awaitShipped()
			check(w.count("evenhand.events WHERE type = 'outcome'") == events, "every event must be there once")
			return events / time.Since(began).Seconds()
		}
	}
	ctx := context.Background()
	client := must(sdk.New(ctx, service.url, sdk.WithQueueSize(events)))
	defer func() { do(client.Close(ctx)) }()
	track := func(batch int) {
		for i := batch * perBatch; i < (batch+1)*perBatch; i++ {
			client.Track(sdk.Outcome{Name: "purchase", Unit: ids[i], Request: requests[i], ID: requests[i], Value: values[i]})
		}
		if batch == len(bodies)-1 {
			do(client.Flush(ctx))
		}
	}
	rates := interleave(*rounds, timed(func(batch int) {
		insert := must(w.conn.PrepareBatch(ctx, "INSERT INTO evenhand.events (type, name, unit, request, id, time, received, flags, value) SETTINGS async_insert = 0"))
		from, to, now := batch*perBatch, (batch+1)*perBatch, slices.Repeat([]time.Time{time.Now()}, perBatch)
		for i, column := range []any{
			slices.Repeat([]int8{3}, perBatch), slices.Repeat([]string{"purchase"}, perBatch), ids[from:to], requests[from:to], requests[from:to],
			now, now, slices.Repeat([]uint16{1}, perBatch), values[from:to],
		} {
			do(insert.Column(i).Append(column))
		}
		do(insert.Send())
	}), timed(func(batch int) { must(service.client.Do(ctx, http.MethodPost, "/v1/events", bodies[batch])) }),
		timed(track))
	row("clickhouse-go, by column", "%7.0f rows a second", rates[0])
	row("POST /v1/events, until it can be queried", "%7.0f rows a second  %.2f× that rate", rates[1], rates[1]/rates[0])
	row("the Go SDK's Track, likewise", "%7.0f rows a second  %.2f× that rate", rates[2], rates[2]/rates[0])

	batch, now := make([]event.Event, perBatch), time.Now().UnixNano()
	for i := range batch {
		batch[i] = event.Event{Type: event.Outcome, Flags: event.HasValue, Name: "purchase", Unit: ids[i], Request: requests[i], ID: requests[i], Value: values[i], Time: now, Received: now}
	}
	seconds := interleave(*rounds,
		func() float64 { return w.timeInserts(service.data, batch, len(bodies), false) },
		func() float64 { return w.timeInserts(service.data, batch, len(bodies), true) })
	row("what the ledger adds to its inserts", "%7.2f s  %.1f%% of that time", seconds[1]-seconds[0], 100*(seconds[1]-seconds[0])*rates[1]/events)
}
