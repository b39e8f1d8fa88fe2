package ingest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/internal/store"
	"github.com/evenhand-ab/evenhand/internal/warehouse"
)

const (
	// NodesShelf holds the progress of each node.
	NodesShelf   = "nodes"
	storeTimeout = time.Second
	// silence is how long a node goes unheard before reports stop waiting for it.
	silence = 3 * longestPause
)

// progress is what a node publishes after each attempt to ship.
type progress struct {
	// Through is a time before which everything that the node received has been shipped.
	Through time.Time `json:"through"`
	// Seen is the wall-clock time of publishing.
	Seen time.Time `json:"seen"`
	// Embedded is set when the node ships to a ClickHouse of its own, which no other node can read.
	Embedded bool   `json:"embedded,omitempty"`
	Losses   []loss `json:"losses,omitempty"`
}

// resume takes up the record of an earlier process, and announces the node before it takes any event.
func (n *Node) resume(ctx context.Context) {
	if n.Backlog() == 0 {
		n.progress.Through = n.Now()
	}
	n.recall(ctx)
	n.publish(ctx)
}

// recall reads the earlier process's record, once. Until it has, that record
// must be neither replaced nor deleted: it may hold the only count of a loss.
func (n *Node) recall(ctx context.Context) {
	if n.recalled {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	document, err := n.Store.Get(ctx, NodesShelf, n.name)
	n.recalled = err == nil || errors.Is(err, store.ErrNotFound)
	var earlier progress
	if err != nil || json.Unmarshal(document, &earlier) != nil {
		return
	}
	if n.progress.Through.IsZero() || len(earlier.Losses) > 0 {
		n.progress.Through = earlier.Through
	}
	n.progress.Losses = append(n.progress.Losses, earlier.Losses...)
}

// publish may fail: the record then stays behind, which reports show.
func (n *Node) publish(ctx context.Context) {
	if !n.recalled {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	n.progress.Seen, n.progress.Embedded = time.Now(), n.Embedded
	if err := store.PutJSON(ctx, n.Store, NodesShelf, n.name, n.progress); err != nil {
		n.Log.Debug("cannot publish progress", "error", err)
	}
}

// Await waits up to patience for every live node to ship what it received
// before the given time, and returns the nodes that have not.
func Await(ctx context.Context, s store.Store, through time.Time, patience time.Duration) ([]string, error) {
	for deadline := time.Now().Add(patience); ; {
		behind, anyAlive, err := nodesBehind(ctx, s, through)
		if err != nil {
			return nil, fmt.Errorf("read the nodes' progress: %w", err)
		}
		if !anyAlive || !time.Now().Before(deadline) {
			return behind, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func nodesBehind(ctx context.Context, s store.Store, through time.Time) (behind []string, anyAlive bool, err error) {
	nodes, err := s.Names(ctx, NodesShelf)
	if err != nil {
		return nil, false, err
	}
	for _, node := range nodes {
		p, err := store.GetJSON[progress](ctx, s, NodesShelf, node)
		switch {
		case errors.Is(err, store.ErrNotFound): // it has just left, with an empty spool
		case err != nil:
			return nil, false, err
		case p.Embedded && len(nodes) > 1:
			behind = append(behind, node+" (its ClickHouse is embedded; nodes must share one, with --clickhouse)")
		case p.Through.Before(through):
			behind, anyAlive = append(behind, node), anyAlive || time.Since(p.Seen) < silence
		}
	}
	return behind, anyAlive, nil
}

// Forget removes a dead node's record. What it had not shipped counts as a loss, so reports on that time still warn.
func Forget(ctx context.Context, s store.Store, w *warehouse.Warehouse, node string, now time.Time) error {
	p, err := store.GetJSON[progress](ctx, s, NodesShelf, node)
	if errors.Is(err, store.ErrNotFound) {
		nodes, err := s.Names(ctx, NodesShelf)
		return cmp.Or(err, fmt.Errorf("there is no node %q; the nodes are: %s", node, strings.Join(nodes, ", ")))
	}
	if err != nil {
		return err
	}
	// It cannot have taken events long after it was last heard, unless it was cut off from the store too.
	until := p.Seen.Add(silence)
	if until.After(now) {
		until = now
	}
	p.Losses = append(p.Losses, loss{ID: "forgotten-" + node, Since: p.Through, Events: 1})
	if err := w.Insert(ctx, lossEvents(p.Losses, until)); err != nil {
		return err
	}
	return s.Delete(ctx, NodesShelf, node)
}
