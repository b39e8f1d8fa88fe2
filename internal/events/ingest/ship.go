package ingest

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

const (
	// shipInterval keeps inserts few and large, as ClickHouse wants them.
	shipInterval = time.Second
	// fullBatch is a backlog, in bytes, that need not wait for the interval.
	fullBatch    = 4 << 20
	longestPause = 10 * time.Second
)

// Run ships until ctx ends, backing off while ClickHouse refuses.
func (n *Node) Run(ctx context.Context) {
	retry := backoff.NewExponentialBackOff()
	retry.InitialInterval, retry.MaxInterval = shipInterval, longestPause
	for failing := false; ; {
		pause, err := shipInterval, n.Ship(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			pause = retry.NextBackOff()
			n.Log.Warn("cannot ship events; they wait in the spool", "bytes", n.Backlog(), "error", err)
		case failing:
			retry.Reset()
			n.Log.Info("shipping events again")
		}
		failing = err != nil
		for end := time.Now().Add(pause); time.Now().Before(end) && (failing || n.Backlog() < fullBatch); {
			select {
			case <-ctx.Done():
				return
			case <-time.After(shipInterval / 20):
			}
		}
	}
}

// Ship moves everything spooled so far to the warehouse. A segment goes only
// after its insert, so a crash repeats events and never skips them.
func (n *Node) Ship(ctx context.Context) error {
	select {
	case n.shipping <- struct{}{}:
		defer func() { <-n.shipping }()
	case <-ctx.Done():
		return ctx.Err()
	}
	n.recall(ctx)
	began := n.Now()
	err := n.sign(ctx, true)
	if err == nil {
		var damaged int
		if damaged, err = n.spool.Drain(ctx, n.shipRecords); damaged > 0 {
			n.lose(lossKind{Cause: spoolDamaged, UnknownSize: true}, damaged, n.progress.Through, errors.New(spoolDamaged))
		}
	}
	n.collectLosses()
	if err == nil {
		err = n.shipLosses(ctx)
	}
	if err == nil {
		n.progress.Through = began
	} else {
		n.Failures.Add(1)
	}
	if published := n.publish(ctx); published || len(n.progress.Losses) == 0 {
		n.handedOver()
	}
	return err
}

// sign tells the warehouse, once, that the node has come or gone. Coming also binds a new installation to its warehouse.
func (n *Node) sign(ctx context.Context, on bool) (err error) {
	switch {
	case n.signedOn == on:
	case n.Shared:
		err = n.Warehouse.Sign(ctx, n.name, on, n.Now())
	case on && !n.Embedded:
		err = n.Warehouse.Ready(ctx)
	}
	if err == nil {
		n.signedOn = on
	}
	return err
}

func (n *Node) shipRecords(ctx context.Context, records [][]byte) error {
	events := slices.Grow(n.parsed[:0], len(records))
	defer func() {
		clear(events) // lets go of the records
		n.parsed = events
	}()
	for _, record := range records {
		e, err := event.ParseRecord(record)
		if err != nil {
			return err // its checksum held, so keep it for a release that can read it
		}
		events = append(events, e)
	}
	err := n.run.Insert(ctx, events)
	if err == nil {
		n.Shipped.Add(int64(len(events)))
		// Before the segment goes, or a kill would leave its rows uncounted. A store that is away hears later.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
		defer cancel()
		_ = n.run.Record(ctx)
	}
	return err
}
