// Package ingest carries events from a node's spool to the warehouse, and tells
// reports how far each node has got.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/events/spool"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// Config wires a Node.
type Config struct {
	// Dir holds the spool and the node's name.
	Dir       string
	MaxBytes  int64
	Warehouse *warehouse.Warehouse
	Embedded  bool
	// Shared is set when the store lies outside the data folder, and so can be lost or copied apart from it.
	Shared bool
	Store  store.Store
	Now    func() time.Time
	Log    *slog.Logger
}

// Node owns one spool.
type Node struct {
	Config
	// Shipped, Lost and Failures count events shipped, events lost and failed attempts to ship.
	Shipped, Lost, Failures atomic.Int64

	name  string
	spool *spool.Spool
	ids   *event.IDs

	shipping chan struct{} // held while shipping; it guards this group
	progress progress
	parsed   []event.Event // reused from batch to batch
	recalled bool
	signedOn bool
	run      *ledger.Run

	mu     sync.Mutex
	losses map[lossKind]*loss // not yet in progress
	tally  *lossTally
}

// Open takes the spool in c.Dir, or returns spool.ErrLocked if another process holds it.
func Open(ctx context.Context, c Config) (*Node, error) {
	s, err := spool.Open(c.Dir, spool.Options{MaxBytes: c.MaxBytes, Log: c.Log})
	if err != nil {
		return nil, err
	}
	n := &Node{Config: c, spool: s, ids: event.NewIDs(), shipping: make(chan struct{}, 1), losses: map[lossKind]*loss{}}
	if n.name, err = nodeName(c.Dir, c.Shared); err != nil {
		return nil, errors.Join(fmt.Errorf("name this node: %w", err), s.Close())
	}
	n.run = (&ledger.Ledger{Store: c.Store, Warehouse: c.Warehouse, Now: c.Now}).NewRun("the node " + n.name)
	n.openTally()
	n.resume(ctx)
	return n, nil
}

// Batch gathers events to write together. The zero value is empty.
type Batch struct {
	records []byte
	// exposed names the experiment of each exposure and prediction, in case they are lost.
	exposed []string
}

// Reset empties the batch for reuse.
func (b *Batch) Reset() { b.records, b.exposed = b.records[:0], b.exposed[:0] }

// Grow makes room for events that came in so many bytes, which is about what they take here.
func (b *Batch) Grow(bytes int) { b.records = slices.Grow(b.records, bytes) }

// Add stamps e with what its sender left out, and adds it to the batch.
func (n *Node) Add(b *Batch, e *event.Event, received int64) {
	if e.Received = received; e.Time == 0 {
		e.Time = received
	}
	if e.ID == "" {
		e.ID = n.ids.Next()
	}
	if e.Type == event.Exposure || e.Type == event.Prediction {
		b.exposed = append(b.exposed, e.Name)
	}
	if b.records = spool.AppendRecord(b.records, e.AppendRecord); e.Type == event.Alias {
		mirrored := e.Mirrored()
		b.records = spool.AppendRecord(b.records, mirrored.AppendRecord)
	}
}

// Write returns once the batch is on disk. After an error the sender must send it again.
func (n *Node) Write(b *Batch) error {
	if len(b.records) == 0 {
		return nil
	}
	if err := n.spool.Append(b.records); err != nil {
		return err
	}
	return n.spool.Sync()
}

// WriteExposures hands the exposures of decisions to the operating system. A
// decision must not fail, so exposures that cannot be kept are counted as lost.
func (n *Node) WriteExposures(b *Batch) {
	if len(b.records) == 0 {
		return
	}
	if err := n.spool.Buffer(b.records); err != nil {
		for _, experiment := range b.exposed {
			n.lose(lossKind{Experiment: experiment, Cause: spoolRefused}, 1, n.Now(), err)
		}
	}
}

// Backlog is the number of bytes waiting to be shipped.
func (n *Node) Backlog() int64 { return n.spool.Size() }

// Close ships what it can within ctx. Anything left stays in the spool, and reports warn of it.
func (n *Node) Close(ctx context.Context) error {
	err := n.Ship(ctx)
	if err == nil {
		err = n.sign(ctx, false)
	}
	if err == nil {
		err = n.run.Record(ctx)
	}
	if err == nil && n.recalled {
		err = n.Store.Delete(ctx, NodesFolder, n.name)
	}
	if err != nil {
		n.Log.Warn("events may remain in the spool; they ship at the next start", "bytes", n.Backlog(), "error", err)
	}
	return errors.Join(n.tally.close(), n.spool.Close())
}
