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
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// mostLinked is about the most ids that one person has. More probably hang together by a shared device.
const mostLinked = 20

// Erasure is a request to erase a unit, and what came of it.
type Erasure struct {
	Unit string
	// Alone keeps the events of the ids that are linked to it.
	Alone, DryRun bool

	Rows int
	// Linked has the ids that are erased with it, and Further those that are linked to these in turn, and are kept: they may be other people on a shared device.
	Linked, Further []string
}

// Erase deletes events and sticky variants, and fills in the rest of e.
func (b *Backend) Erase(ctx context.Context, e *Erasure) error {
	behind, err := b.Reporter.Settle(ctx, b.Now())
	if err == nil {
		err = b.Ledger.Read(ctx, func(s *ledger.Snapshot) error { return e.followLinks(ctx, s.Reader) })
	}
	ids := append([]string{e.Unit}, e.Linked...)
	// The links go last, so that after a failure they still lead to every id.
	if err == nil && !e.DryRun {
		behind, err = b.forgetUnits(ctx, ids)
	}
	if err != nil {
		return err
	}
	erased, err := b.Ledger.Erase(ctx, ids, ledger.Request{Writer: "analyzer erase", DryRun: e.DryRun})
	e.Rows = erased.Rows
	if err == nil && len(behind) > 0 && !e.DryRun {
		err = fmt.Errorf("erased %d rows, but more may wait in the spool of %v; run this again once that has shipped", e.Rows, behind)
	}
	return err
}

// forgetUnits takes them out of the store. It returns the nodes that may yet ship their events without knowing that.
func (b *Backend) forgetUnits(ctx context.Context, ids []string) ([]ingest.Behind, error) {
	err := errors.Join(b.Ledger.KeepOut(ctx, ids), b.Reporter.Archive.ForgetUnits(ctx, ids))
	for _, id := range ids {
		err = errors.Join(err, b.Store.Forget(ctx, id))
	}
	if err != nil {
		return nil, err
	}
	return b.Reporter.Settle(ctx, b.Now())
}

func (e *Erasure) followLinks(ctx context.Context, r warehouse.Reader) (err error) {
	if !e.Alone {
		e.Linked, err = r.Linked(ctx, []string{e.Unit}, mostLinked+1)
	}
	if len(e.Linked) > mostLinked {
		return fmt.Errorf("over %d ids are linked to this unit, such as %q, so they are probably not one person; nothing was erased. Erase each id that is theirs with --alone", mostLinked, e.Linked[:3])
	}
	if err == nil {
		e.Further, err = r.Linked(ctx, append([]string{e.Unit}, e.Linked...), mostLinked)
	}
	return err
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
		events, err = b.Ledger.CopyTo(ctx, to.Ledger, "analyzer move")
		return err
	}
	leftBehind := append(ledger.WarehouseFolders(), ingest.NodesFolder)
	if err := store.Copy(ctx, b.Store, to.Store, leftBehind, copyEvents); err != nil {
		return events, err
	}
	return events, to.Ledger.AnnounceErasures(ctx)
}
