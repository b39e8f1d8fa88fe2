package ingest

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
)

const (
	// NodesFolder holds the progress of each node.
	NodesFolder  = "nodes"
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
	document, err := n.Store.Get(ctx, NodesFolder, n.name)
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

// publish may fail: the record then stays behind, which reports show. The ledger
// goes first, so that a report which sees the progress can vouch for its events.
func (n *Node) publish(ctx context.Context) (published bool) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	err := n.run.Record(ctx)
	if err == nil && n.recalled {
		n.progress.Seen, n.progress.Embedded = time.Now(), n.Embedded
		err = store.PutJSON(ctx, n.Store, NodesFolder, n.name, n.progress)
	}
	if err != nil {
		n.Log.Debug("cannot publish progress", "error", err)
	}
	return err == nil && n.recalled
}
