package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/ingest"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/events/spool"
)

// Erase deletes a unit's events and sticky variants, and returns how many rows that was.
func (b *Backend) Erase(ctx context.Context, unit string) (uint64, error) {
	behind, err := b.Reporter.Settle(ctx, b.Now())
	if err != nil {
		return 0, err
	}
	rows, err := b.Warehouse.Erase(ctx, unit)
	if err = errors.Join(err, b.Store.Forget(ctx, unit)); err != nil {
		return 0, err
	}
	if len(behind) > 0 {
		err = fmt.Errorf("erased %d rows, but more may wait in the spool of %v; run this again once that has shipped", rows, behind)
	}
	return rows, err
}

// MoveTo copies a single machine's experiments, reports and events to a cluster, and returns how many events.
func (b *Backend) MoveTo(ctx context.Context, to *Backend) (events int, err error) {
	node, err := b.openNode(ctx, 0)
	if errors.Is(err, spool.ErrLocked) {
		return 0, fmt.Errorf("a service is still using %s; stop it first, so that no event is left behind", b.Data)
	}
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, node.Close(ctx)) }()
	if err := node.Ship(ctx); err != nil {
		return 0, err
	}
	all := slices.Concat(b.Catalog.View().All, to.Catalog.View().All)
	for _, e := range b.Catalog.View().All {
		if err := e.FitsWith(all); err != nil {
			return 0, fmt.Errorf("%s: %w", e.Key, err)
		}
	}
	// Events go before the definitions, so that no report is made on a part of them.
	copyEvents := func() (err error) {
		// The destination's ledger counts what arrives, so what is missing here goes along as notices.
		notices, err := b.Reporter.ShortfallNotices(ctx)
		if err != nil {
			return err
		}
		writer := to.Writer("analyzer move")
		if events, err = b.Warehouse.Copy(ctx, writer.Write); err != nil {
			return err
		}
		return writer.Write(ctx, notices)
	}
	err = store.Copy(ctx, b.Store, to.Store, []string{ingest.NodesFolder, ledger.Folder}, copyEvents)
	return events, err
}
