package main

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	product "github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// withLedger opens a service's store and engine as the product does.
func (w *warehouse) withLedger(data string, work func(context.Context, *ledger.Ledger)) {
	ctx := context.Background()
	l := &ledger.Ledger{
		Store:     must(store.OpenSQLite(ctx, filepath.Join(data, "store.db"))),
		Warehouse: must(product.Open(w.engine.Options(), "")),
		Now:       time.Now,
	}
	defer func() { do(errors.Join(l.Store.Close(), l.Warehouse.Close())) }()
	work(ctx, l)
}

// enterInLedger counts the rows that a statement gave a load, as if they had been stored at a time. A report then has
// them to prove.
func (w *warehouse) enterInLedger(data string, load product.Load, at time.Time) {
	w.withLedger(data, func(ctx context.Context, l *ledger.Ledger) {
		rows := must(must(l.Warehouse.Reader(ctx, product.View{})).CountLoad(ctx, load.ID))
		entry := ledger.Entry{Load: load, Writer: "bench", From: at, Until: at, Batches: 1, Rows: rows}
		do(l.Enter(ctx, &entry))
	})
}

// timeProof returns the seconds that a report spends on showing that it is whole.
func (l *loaded) timeProof() (seconds float64) {
	l.withLedger(l.data, func(ctx context.Context, events *ledger.Ledger) {
		began := time.Now()
		today := scan.Day(began.UnixNano())
		read := product.Range{From: today - 1, Through: today}
		for _, name := range []string{"", "fraud", "label", "purchase"} {
			read.Streams = append(read.Streams, product.Named(name))
		}
		s := must(events.Snapshot(ctx, read.From))
		defer s.Release()
		check(s.Within(read) > 0 && len(must(s.Prove(ctx, read)).Shortfalls) == 0, "the ledger must agree")
		must(s.Notices(ctx, "fraud", []string{"label", "purchase"}, began.Add(-time.Hour), began))
		must(events.Warehouse.SignedOn(ctx))
		seconds = time.Since(began).Seconds()
	})
	return seconds
}

// timeInserts returns the seconds that inserting takes, with the ledger or without.
func (w *warehouse) timeInserts(data string, events []event.Event, times int, counted bool) (seconds float64) {
	w.exec("TRUNCATE TABLE evenhand.events")
	w.withLedger(data, func(ctx context.Context, l *ledger.Ledger) {
		do(l.Warehouse.Ready(ctx))
		run := l.NewRun("bench")
		batch := product.NewBatch()
		began := time.Now()
		for range times {
			if counted {
				do(errors.Join(run.Insert(ctx, events), run.Record(ctx)))
				continue
			}
			batch.Reset()
			for i := range events {
				batch.Add(&events[i])
			}
			do(l.Warehouse.Writer().Insert(ctx, product.Load{Origin: product.FromUnknown}, 0, batch))
		}
		seconds = time.Since(began).Seconds()
	})
	return seconds
}
