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
	Events      int64     `ch:"events"`
	UnknownSize bool      `ch:"unknown_size"`
	From        time.Time `ch:"since"`
	Until       time.Time `ch:"until"`
}

// maxNotices bounds a report, since senders choose the causes. The largest come first, and one more sums the rest.
const maxNotices = 50

// A count is whole, and each notice is capped by itself. So any further loss raises the sum, however absurd that is.
const noticesSQL = `
	SELECT if(place > @most, '', any(name)) AS experiment, if(place > @most, '', any(item)) AS outcome,
		if(place > @most, '', any(request)) AS sender, if(place > @most, 'several other causes', any(class)) AS cause,
		toInt64(least(sum(of_cause), toInt128(1e17))) AS events, toBool(max(any_unsized)) AS unknown_size,
		min(first) AS since, max(last) AS until
	FROM (
		SELECT toString(name) AS name, item, request, class,
			sum(lost) AS of_cause, max(unsized) AS any_unsized, min(began) AS first, max(ended) AS last,
			least(@most + 1, row_number() OVER (
				ORDER BY any_unsized DESC, of_cause DESC, name, item, request, class)) AS place
		FROM (
			SELECT name, item, request, class, toInt128(least(ceil(max(value)), 1e15)) AS lost,
				max(bitAnd(flags, @unsized) > 0) AS unsized, min(least(time, received)) AS began, max(received) AS ended
			FROM %s
			WHERE type = 'loss' AND value > 0 AND name IN ('', @experiment) AND (item = '' OR item IN @outcomes)
				AND toUnixTimestamp64Nano(received) >= @from AND toUnixTimestamp64Nano(least(time, received)) < @until
			GROUP BY name, item, request, class, id)
		GROUP BY name, item, request, class)
	GROUP BY place ORDER BY place`

// Notices returns the losses that may touch an experiment between two times. A loss
// began at its time and had ended when it was received. Its count only grows under its id.
func (w *Warehouse) Notices(ctx context.Context, experiment string, outcomes []string, from, until time.Time) (notices []Notice, err error) {
	if err := w.Ready(ctx); err != nil {
		return nil, err
	}
	err = w.conn.Select(ctx, &notices, fmt.Sprintf(noticesSQL, w.table(pushedTable)),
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
