package warehouse

import (
	"context"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// Rows of the type loss with a value of 0 are bookkeeping. These are their ids.
const (
	// An erased row leaves one of these in its batch, so that the batch stays whole.
	erasedID = "erased"
	// A node that shares a store signs on and off, so that it is missed even if the store forgets it.
	signedOnID, signedOffID = "signed-on", "signed-off"
	// Those rows have a name that no experiment can have, so that the ledger holds them against none.
	signaturesName = "(nodes)"
)

// Notice sums the losses that senders reported with one cause.
type Notice struct {
	// Experiment and Outcome are empty where the events may have been of any.
	Experiment string `ch:"experiment"`
	Outcome    string `ch:"outcome"`
	// Sender and Cause are empty in the first release's.
	Sender      string    `ch:"sender"`
	Cause       string    `ch:"cause"`
	Events      float64   `ch:"events"`
	UnknownSize bool      `ch:"unknown_size"`
	From        time.Time `ch:"since"`
	Until       time.Time `ch:"until"`
}

// maxNotices bounds a report, since senders choose the causes. The largest come first.
const maxNotices = 50

// Notices returns the losses that may touch an experiment between two times. A loss
// began at its time and had ended when it was received. Its count only grows under its id.
func (w *Warehouse) Notices(ctx context.Context, experiment string, outcomes []string, from, until time.Time) (notices []Notice, err error) {
	if err := w.Ready(ctx); err != nil {
		return nil, err
	}
	err = w.conn.Select(ctx, &notices, `
		SELECT name AS experiment, item AS outcome, request AS sender, class AS cause,
			least(sum(lost), 1e15) AS events, toBool(max(unsized)) AS unknown_size, min(began) AS since, max(ended) AS until
		FROM (
			SELECT name, item, request, class, max(value) AS lost, max(bitAnd(flags, @unsized) > 0) AS unsized, min(least(time, received)) AS began, max(received) AS ended
			FROM `+w.table(pushedTable)+`
			WHERE type = 'loss' AND value > 0 AND name IN ('', @experiment) AND (item = '' OR item IN @outcomes)
				AND toUnixTimestamp64Nano(received) >= @from AND toUnixTimestamp64Nano(least(time, received)) < @until
			GROUP BY name, item, request, class, id)
		GROUP BY name, item, request, class ORDER BY unknown_size DESC, events DESC, name, item, request, class LIMIT @most`,
		clickhouse.Named("experiment", experiment), clickhouse.Named("outcomes", list(outcomes)), clickhouse.Named("unsized", uint8(event.UnknownSize)),
		clickhouse.Named("from", from.UnixNano()), clickhouse.Named("until", until.UnixNano()), clickhouse.Named("most", maxNotices))
	if err != nil {
		return nil, fmt.Errorf("read the notices of lost events: %w", w.noticing(err))
	}
	return notices, nil
}

// Signature is the row by which a node signs on or off.
func Signature(node string, on bool, at time.Time) event.Event {
	e := event.Event{Type: event.Loss, Name: signaturesName, Request: node, ID: signedOffID, Time: at.UnixNano(), Received: at.UnixNano()}
	if on {
		e.ID = signedOnID
	}
	return e
}

// SignedOn returns when each node that has not signed off signed on.
func (w *Warehouse) SignedOn(ctx context.Context) (map[string]time.Time, error) {
	if err := w.Ready(ctx); err != nil {
		return nil, err
	}
	var nodes []struct {
		Name  string    `ch:"node"`
		Since time.Time `ch:"since"`
	}
	err := w.conn.Select(ctx, &nodes, `
		SELECT request AS node, max(received) AS since FROM `+w.table(pushedTable)+`
		WHERE type = 'loss' AND name = '`+signaturesName+`' AND value = 0 AND id IN (@on, @off)
		GROUP BY request HAVING argMax(id, (received, id = @off)) = @on`,
		clickhouse.Named("on", signedOnID), clickhouse.Named("off", signedOffID))
	if err != nil {
		return nil, fmt.Errorf("list the nodes that have signed on: %w", w.noticing(err))
	}
	since := map[string]time.Time{}
	for _, n := range nodes {
		since[n.Name] = n.Since
	}
	return since, nil
}
