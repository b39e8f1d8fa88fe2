package warehouse

import (
	"context"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/evenhand-ab/evenhand/internal/events/event"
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
	SELECT if(place > @most, '', any(name)) AS experiment, if(place > @most, '', any(lost_outcome)) AS outcome,
		if(place > @most, '', any(who)) AS sender, if(place > @most, 'several other causes', any(why)) AS cause,
		toInt64(least(sum(of_cause), toInt128(1e17))) AS events, toBool(max(any_unsized)) AS unknown_size,
		min(first) AS since, max(last) AS until
	FROM (
		SELECT toString(name) AS name, lost_outcome, who, why,
			sum(lost) AS of_cause, max(unsized) AS any_unsized, min(began) AS first, max(ended) AS last,
			least(@most + 1, row_number() OVER (
				ORDER BY any_unsized DESC, of_cause DESC, name, lost_outcome, who, why)) AS place
		FROM (
			SELECT name, lost_outcome, sender AS who, cause AS why, toInt128(least(ceil(max(value)), 1e15)) AS lost,
				max(bitAnd(flags, @unsized) > 0) AS unsized, min(least(time, received)) AS began, max(received) AS ended
			FROM {{type = 'loss' AND value > 0 AND name IN ('', @experiment)
				AND (lost_outcome = '' OR lost_outcome IN @outcomes)
				AND toUnixTimestamp64Nano(received) >= @from AND toUnixTimestamp64Nano(least(time, received)) < @until}}
			GROUP BY name, lost_outcome, who, why, id)
		GROUP BY name, lost_outcome, who, why)
	GROUP BY place ORDER BY place`

// Notices returns the losses that may touch an experiment between two times. A loss
// began at its time and had ended when it was received. Its count only grows under its id.
func (r Reader) Notices(
	ctx context.Context, experiment string, outcomes []string, from, until time.Time,
) (notices []Notice, err error) {
	err = r.conn.Select(ctx, &notices, r.expand(noticesSQL),
		clickhouse.Named("experiment", experiment), clickhouse.Named("outcomes", list(outcomes)),
		clickhouse.Named("unsized", uint16(event.UnknownSize)), clickhouse.Named("most", maxNotices),
		clickhouse.Named("from", from.UnixNano()), clickhouse.Named("until", until.UnixNano()))
	if err != nil {
		return nil, fmt.Errorf("read the notices of lost events: %w", r.noticing(err))
	}
	return notices, nil
}
