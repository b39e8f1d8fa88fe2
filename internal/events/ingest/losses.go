package ingest

import (
	"context"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// The causes of a node's losses.
const (
	spoolRefused  = "its spool was full or could not be written"
	spoolDamaged  = "its spool was damaged"
	nodeForgotten = "it was forgotten with events that it may not have shipped"
)

// lossKind is what losses must share to be counted together. With no experiment, they may touch any.
type lossKind struct {
	Experiment  string `json:"experiment,omitempty"`
	Cause       string `json:"cause,omitempty"`
	UnknownSize bool   `json:"unknown_size,omitempty"`
}

// loss counts events that could not be kept.
type loss struct {
	lossKind
	ID     string    `json:"id"`
	Since  time.Time `json:"since"`
	Events int       `json:"events"`
}

func (n *Node) lose(kind lossKind, events int, since time.Time, cause error) {
	n.Lost.Add(int64(events))
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.losses[kind] == nil {
		n.losses[kind] = &loss{lossKind: kind, ID: n.ids.Next(), Since: since}
		n.Log.Error("losing events", "experiment", kind.Experiment, "error", cause)
	}
	n.losses[kind].Events += events
	n.tally.add(events, since, kind.UnknownSize)
}

// openTally takes up the losses that an earlier process told nobody of.
func (n *Node) openTally() {
	var err error
	if n.tally, err = openLossTally(n.Dir); err != nil {
		n.Log.Warn("cannot keep a count of lost events on the disk", "error", err)
	}
	if left := n.tally.counts; left.Events > 0 {
		kind := lossKind{Cause: "it stopped before it could say why", UnknownSize: left.UnknownSize}
		n.losses[kind] = &loss{kind, n.ids.Next(), time.Unix(0, left.Since), int(left.Events)}
	}
}

// handedOver clears the tally once the store or the warehouse has heard of every loss.
func (n *Node) handedOver() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.losses) == 0 {
		n.tally.clear()
	}
}

// collectLosses moves new losses into the published progress, where they outlast
// this process. A count only grows under its id, and readers take the largest.
func (n *Node) collectLosses() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, fresh := range n.losses {
		if i := slices.IndexFunc(n.progress.Losses, func(l loss) bool { return l.lossKind == fresh.lossKind }); i >= 0 {
			n.progress.Losses[i].Events += fresh.Events
		} else {
			n.progress.Losses = append(n.progress.Losses, *fresh)
		}
	}
	clear(n.losses)
}

// shipLosses goes around the spool, which may be what is full.
func (n *Node) shipLosses(ctx context.Context) error {
	if err := n.run.Insert(ctx, lossEvents(n.name, n.progress.Losses, n.Now())); err != nil {
		return err
	}
	n.progress.Losses = nil
	return nil
}

func lossEvents(node string, losses []loss, until time.Time) (events []event.Event) {
	for _, l := range losses {
		events = append(events, event.Event{
			Type: event.Loss, Flags: event.HasValue | event.UnknownSize.If(l.UnknownSize), Name: l.Experiment, ID: l.ID, Value: float64(l.Events),
			Notice: &event.Notice{Sender: "the node " + node, Cause: l.Cause},
			Time:   max(l.Since.Unix(), 0) * int64(time.Second), Received: until.UnixNano(),
		})
	}
	return events
}
