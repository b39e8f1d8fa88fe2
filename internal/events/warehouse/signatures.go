package warehouse

import (
	"context"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// Sign records that a node which shares a store has come or gone, so that it is missed even if the store forgets it.
func (w *Warehouse) Sign(ctx context.Context, node string, on bool, at time.Time) error {
	if err := w.Ready(ctx); err != nil {
		return err
	}
	signature := "signed_off"
	if on {
		signature = "signed_on"
	}
	err := w.conn.Exec(ctx, "INSERT INTO "+w.table(eventsTable)+` (type, sender, time, received)
		SELECT @type, @node, fromUnixTimestamp64Nano(toInt64(@at), 'UTC') AS at, at`,
		clickhouse.Named("type", signature), clickhouse.Named("node", node), clickhouse.Named("at", at.UnixNano()))
	if err != nil {
		return fmt.Errorf("record the node in ClickHouse: %w", w.noticing(err))
	}
	return nil
}

// SignedOn returns when each node that has not signed off signed on.
func (w *Warehouse) SignedOn(ctx context.Context) (map[string]time.Time, error) {
	if err := w.Ready(ctx); err != nil {
		return nil, err
	}
	var nodes []struct {
		Name  string    `ch:"sender"`
		Since time.Time `ch:"since"`
	}
	err := w.conn.Select(ctx, &nodes, `
		SELECT sender, max(received) AS since FROM `+w.table(eventsTable)+` WHERE type IN ('signed_on', 'signed_off')
		GROUP BY sender HAVING argMax(type, (received, type)) = 'signed_on'`)
	if err != nil {
		return nil, fmt.Errorf("list the nodes that have signed on: %w", w.noticing(err))
	}
	since := map[string]time.Time{}
	for _, n := range nodes {
		since[n.Name] = n.Since
	}
	return since, nil
}
