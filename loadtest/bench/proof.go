package main

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	product "github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// withLedger opens a service's store and engine as the product does.
func (w *warehouse) withLedger(data string, work func(context.Context, *ledger.Writer)) {
	ctx := context.Background()
	writer := &ledger.Writer{
		Store: must(store.OpenSQLite(ctx, filepath.Join(data, "store.db"))), Warehouse: must(product.Open(w.engine.Options(), "")), Name: "bench", Now: time.Now,
	}
	defer func() { do(errors.Join(writer.Store.Close(), writer.Warehouse.Close())) }()
	work(ctx, writer)
}

// enterInLedger counts the rows that were inserted inBatches, so that a report has them to reconcile.
func (w *warehouse) enterInLedger(data string, now time.Time) {
	w.withLedger(data, func(ctx context.Context, writer *ledger.Writer) {
		run := ledger.Run{ID: 1, Batches: product.MaxNumber, Writer: writer.Name, From: now, Until: now, Rows: product.Counts{}}
		rows := must(w.conn.Query(ctx, "SELECT name, toInt64(toDate(time)) AS day, toInt64(count()) FROM evenhand.events WHERE bitShiftRight(batch, 24) = 1 GROUP BY name, day"))
		defer rows.Close()
		for rows.Next() {
			var name string
			var day, count int64
			do(rows.Scan(&name, &day, &count))
			run.Rows.Add(name, int(day), int(count))
		}
		do(errors.Join(rows.Err(), store.PutJSON(ctx, writer.Store, ledger.Folder, now.UTC().Format(time.DateOnly)+"/bench", run)))
	})
}

// timeProof returns the seconds that a report spends on showing that it is whole.
func (l *loaded) timeProof() (seconds float64) {
	l.withLedger(l.data, func(ctx context.Context, w *ledger.Writer) {
		began, today := time.Now(), product.Day(time.Now().UnixNano())
		read := product.Range{Names: []string{"", "fraud", "label", "purchase"}, From: today - 1, Through: today}
		runs := must(ledger.Read(ctx, w.Store, read))
		check(len(runs) > 0 && len(must(ledger.Reconcile(ctx, w.Warehouse, read, runs))) == 0, "the ledger must agree")
		must(w.Warehouse.Notices(ctx, "fraud", read.Names[2:], began.Add(-time.Hour), began))
		must(w.Warehouse.SignedOn(ctx))
		must(w.Warehouse.RetentionAge(ctx))
		seconds = time.Since(began).Seconds()
	})
	return seconds
}

// timeInserts returns the seconds that inserting takes, with the ledger or without.
func (w *warehouse) timeInserts(data string, batch []event.Event, times int, counted bool) (seconds float64) {
	w.exec("TRUNCATE TABLE evenhand.events")
	w.withLedger(data, func(ctx context.Context, writer *ledger.Writer) {
		do(writer.Warehouse.Ready(ctx))
		began := time.Now()
		for range times {
			if counted {
				do(writer.Write(ctx, batch))
			} else {
				do(writer.Warehouse.Insert(ctx, product.Batch{}, batch))
			}
		}
		seconds = time.Since(began).Seconds()
	})
	return seconds
}
