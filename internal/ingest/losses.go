package ingest

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/event"
)

var errDamaged = errors.New("the spool holds damaged records")

// loss counts events that could not be kept. With no experiment, it may touch any.
type loss struct {
	ID         string    `json:"id"`
	Experiment string    `json:"experiment,omitempty"`
	Since      time.Time `json:"since"`
	Events     int       `json:"events"`
}

func (n *Node) lose(experiment string, events int, since time.Time, cause error) {
	n.Lost.Add(int64(events))
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.losses[experiment] == nil {
		n.losses[experiment] = &loss{ID: n.ids.Next(), Experiment: experiment, Since: since}
		n.Log.Error("losing events", "experiment", experiment, "error", cause)
	}
	n.losses[experiment].Events += events
}

// collectLosses moves new losses into the published progress, where they outlast
// this process. A count only grows under its id, and readers take the largest.
func (n *Node) collectLosses() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, fresh := range n.losses {
		if i := slices.IndexFunc(n.progress.Losses, func(l loss) bool { return l.Experiment == fresh.Experiment }); i >= 0 {
			n.progress.Losses[i].Events += fresh.Events
		} else {
			n.progress.Losses = append(n.progress.Losses, *fresh)
		}
	}
	clear(n.losses)
}

// shipLosses goes around the spool, which may be what is full.
func (n *Node) shipLosses(ctx context.Context) error {
	if err := n.insert(ctx, lossEvents(n.progress.Losses, n.Now())); err != nil {
		return err
	}
	n.progress.Losses = nil
	return nil
}

func lossEvents(losses []loss, until time.Time) (events []event.Event) {
	for _, l := range losses {
		events = append(events, event.Event{
			Type: event.Loss, Flags: event.HasValue, Name: l.Experiment, ID: l.ID, Value: float64(l.Events),
			Time: max(l.Since.Unix(), 0) * int64(time.Second), Received: until.UnixNano(),
		})
	}
	return events
}
