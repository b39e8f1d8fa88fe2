package ingest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// Behind is a node that may hold events which it took in from Since on.
type Behind struct {
	Node  string
	Since time.Time
	// why is empty for a node that is merely slow or down.
	why   string
	alive bool
}

func (b Behind) String() string {
	if b.why == "" {
		return b.Node
	}
	return b.Node + " (" + b.why + ")"
}

// Await waits up to patience for every live node to ship what it received
// before the given time, and returns the nodes that have not.
func Await(ctx context.Context, s store.Store, w *warehouse.Warehouse, through time.Time, now func() time.Time, patience time.Duration) ([]Behind, error) {
	began, ofFastNodes := time.Now(), map[string]time.Time{}
	// A node whose clock is fast claims the future. It has caught up once it has shipped again since.
	hasShipped := func(node string, claimed time.Time) bool {
		if _, known := ofFastNodes[node]; !known && claimed.After(now()) {
			ofFastNodes[node] = claimed.Add(reappearance)
		}
		return !claimed.Before(through) && !claimed.Before(ofFastNodes[node])
	}
	for {
		signedOn, err := w.SignedOn(ctx)
		if err != nil {
			return nil, err
		}
		behind, err := nodesBehind(ctx, s, signedOn, hasShipped, time.Since(began) < reappearance)
		if err != nil {
			return nil, fmt.Errorf("read the nodes' progress: %w", err)
		}
		if !slices.ContainsFunc(behind, func(b Behind) bool { return b.alive }) || time.Since(began) >= patience {
			return behind, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// reappearance is how long a node that the store does not know gets to write its record again, or to sign off.
const reappearance = 2 * shipInterval

func nodesBehind(ctx context.Context, s store.Store, signedOn map[string]time.Time, hasShipped func(node string, through time.Time) bool, mayReappear bool) (behind []Behind, err error) {
	nodes, err := s.Names(ctx, NodesFolder)
	if err != nil {
		return nil, err
	}
	for _, node := range nodes {
		p, err := store.GetJSON[progress](ctx, s, NodesFolder, node)
		switch {
		case errors.Is(err, store.ErrNotFound): // it has just left, with an empty spool
		case err != nil:
			return nil, err
		case p.Embedded && len(nodes) > 1:
			behind = append(behind, Behind{Node: node, why: "its ClickHouse is embedded; nodes must share one, with --clickhouse"})
		case !hasShipped(node, p.Through):
			behind = append(behind, Behind{Node: node, Since: p.Through, alive: time.Since(p.Seen) < silence})
		}
	}
	for _, node := range slices.Sorted(maps.Keys(signedOn)) {
		if !slices.Contains(nodes, node) {
			behind = append(behind, Behind{node, signedOn[node], "ClickHouse knows it, and the store has no record of it", mayReappear})
		}
	}
	return behind, nil
}

// Forget removes a dead node's records. What it had not shipped counts as a loss, so reports on that time still warn.
// The loss lasts until now, since the node may have gone on taking events while it was cut off from the store.
func Forget(ctx context.Context, l *ledger.Ledger, node string) error {
	signedOn, err := l.Warehouse.SignedOn(ctx)
	if err != nil {
		return err
	}
	since, signed := signedOn[node]
	p, err := store.GetJSON[progress](ctx, l.Store, NodesFolder, node)
	switch {
	case errors.Is(err, store.ErrNotFound) && signed:
		p.Through = since
	case errors.Is(err, store.ErrNotFound):
		nodes, err := l.Store.Names(ctx, NodesFolder)
		nodes = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(nodes, maps.Keys(signedOn)))))
		return errors.Join(fmt.Errorf("there is no node %q; the nodes are: %s", node, strings.Join(nodes, ", ")), err)
	case err != nil:
		return err
	}
	now := l.Now()
	p.Losses = append(p.Losses, loss{lossKind{Cause: nodeForgotten, UnknownSize: true}, "forgotten-" + node, p.Through, 1})
	run := l.NewRun("analyzer forget-node")
	if err := errors.Join(run.Insert(ctx, lossEvents(node, p.Losses, now)), run.Record(ctx)); err != nil {
		return err
	}
	latest := slices.MaxFunc([]time.Time{now, since}, time.Time.Compare) // the node's clock may have been ahead
	if err := l.Warehouse.Sign(ctx, node, false, latest); err != nil {
		return err
	}
	return l.Store.Delete(ctx, NodesFolder, node)
}
