package ingest

import (
	"context"
	"time"

	"github.com/evenhand-ab/evenhand/internal/base/checkup"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// Examine names the nodes that a report would now warn of, and those whose clocks are fast.
func Examine(ctx context.Context, s store.Store, w *warehouse.Warehouse, now func() time.Time) (found checkup.Findings) {
	behind, err := Await(ctx, s, w, now(), now, longestPause)
	if err != nil {
		found.Add(checkup.Fault, "nodes", "%v.", err)
		return found
	}
	for _, b := range behind {
		found.Add(checkup.Fault, "nodes", "%s has not shipped all that it took in, or its clock is slow. Start it, or read its log. If its disk is gone, run: analyzer forget-node %s", b, b.Node)
	}
	nodes, _ := s.Names(ctx, NodesFolder) // Await has just read them
	for _, node := range nodes {
		if p, err := store.GetJSON[progress](ctx, s, NodesFolder, node); err == nil && time.Until(p.Seen) > checkup.MaxSkew {
			found.AddClock("The node "+node, p.Seen, time.Now())
		}
	}
	if len(behind) == 0 {
		found.Add(checkup.OK, "nodes", "%d running, and none is behind.", len(nodes))
	}
	return found
}
