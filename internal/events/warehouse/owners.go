package warehouse

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/links"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// Some outcomes belong to another unit than they name: one that their id is linked to, or that made their request.
// Such an owner may lie on any shard, so one query joins them all, and gives them in the order of their owners' hashes.
const (
	// inPhase takes in the day of the first start where a row has only its date, as the join does.
	inPhase = `name = @experiment AND ` + early + ` AND (phase = @phase OR phase = 0 AND toUnixTimestamp64Nano(time)
		BETWEEN if(bitAnd(flags, @dateOnly) != 0 AND @phase = 1, @from - 86399999999999, @from) AND @through)`

	// An event keeps its key, so one that was also sent under its owner's id counts once.
	carried = `event_key, request_hash, item_hash, time, received, value, probability, phase, flags, type, variant,
		name, period, class, attributes, live, request, item`
	outcomesSQL = `
	SELECT unit_hash AS named_hash, unit_check AS named_check, ` + carried + `
	FROM {{type = 'outcome' AND name IN @outcomes AND ` + known + `}}`

	throughLinksSQL = `
	SELECT owner_hash AS unit_hash, owner_check AS unit_check, linked_at, ` + carried + `
	FROM (` + outcomesSQL + ` {not excluded}) AS outcomes
	JOIN given ON named_hash = linked_hash AND named_check = linked_check`

	// One with no owner gets the hash 0, and as its check 1 if that is for having several.
	throughRequestsSQL = `
	SELECT if(lowest = highest, lowest.1, 0) AS unit_hash, if(lowest = highest, lowest.2, 1) AS unit_check,
		toInt64(0) AS linked_at, ` + carried + `
	FROM (` + outcomesSQL + ` AND ` + withoutUnit + `) AS outcomes
	LEFT JOIN (
		SELECT request_hash AS asked, min((unit_hash, unit_check)) AS lowest, max((unit_hash, unit_check)) AS highest
		FROM {{type = 'prediction' AND ` + inPhase + `}} GROUP BY request_hash) AS requests ON request_hash = asked`

	isAlias     = `type = 'alias'`
	withoutUnit = `unit_hash = xxHash64('')`
)

// joinSettings send a large join to disk.
var joinSettings = func() clickhouse.Settings {
	settings := maps.Clone(scanSettings)
	maps.Copy(settings, clickhouse.Settings{
		"join_algorithm": "grace_hash", "max_bytes_in_join": 128 << 20,
		"max_bytes_before_external_group_by": 256 << 20, "max_bytes_before_external_sort": 256 << 20,
		"max_threads": 2, "send_timeout": 3600,
	})
	return settings
}()

// owners finds the outcomes of a query that must move to another unit.
type owners struct {
	Reader
	query scan.Query
	found scan.Ownership
	// links and unitless count the stored links, and the outcomes that name no unit.
	links, unitless uint64
	owned           []links.Owned
}

func (r Reader) findOwners(ctx context.Context, q scan.Query) (*owners, error) {
	o := &owners{Reader: r, query: scan.Query{
		Experiment: q.Experiment, Phase: q.Phase, From: q.From, Until: q.Until, AsOf: q.AsOf,
		Variants: q.Variants, Outcomes: q.Outcomes, OfOutcomes: q.OfOutcomes, Excluded: q.Excluded, Classes: q.Classes,
		TextsOfOutcomes: q.TextsOfOutcomes,
	}}
	if len(q.Outcomes) == 0 {
		return o, nil
	}
	const countsSQL = `SELECT countIf(` + isAlias + `), countIf(NOT (` + isAlias + `))
		FROM {{` + isAlias + ` OR type = 'outcome' AND name IN @outcomes AND ` + withoutUnit + `}}`
	err := r.conn.QueryRow(ctx, o.sql(countsSQL), o.arguments(argumentsOf(q))...).Scan(&o.links, &o.unitless)
	if err == nil && o.links > 0 {
		err = o.followLinks(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("follow the links of %s: %w", q.Experiment, r.noticing(err))
	}
	return o, nil
}

func (o *owners) sql(template string) string {
	excluding := ""
	if len(o.query.Excluded) > 0 {
		excluding = notExcluded
	}
	return o.expand(strings.ReplaceAll(template, "{not excluded}", excluding))
}

// arguments adds the parameters of inPhase to others.
func (o *owners) arguments(others []any) []any {
	return append(others,
		clickhouse.Named("phase", o.query.Phase),
		clickhouse.Named("from", o.query.From),
		clickhouse.Named("dateOnly", int(event.DateOnly)),
		clickhouse.Named("through", o.query.Until-1))
}

// listSlices sends each of so many slices in turn, with the outcomes that move to its units.
func (o *owners) listSlices(ctx context.Context, count uint64, unread chan<- unreadSlice) error {
	current := unreadSlice{moved: newSlice(0)}
	indirect := o.indirectLinks()
	sendCurrent := func() error {
		_, high := sliceBounds(current.number, count)
		indirect.moveInto(current.moved, high)
		next := unreadSlice{number: current.number + 1, moved: current.moved.ofLikeSize()}
		select {
		case unread <- current:
		case <-ctx.Done():
			return ctx.Err()
		}
		current = next
		return nil
	}
	_, high := sliceBounds(0, count)
	err := o.eachMoved(ctx, func(selected *scanColumns, row int) error {
		for selected.unit(row).hash > high {
			if err := sendCurrent(); err != nil {
				return err
			}
			_, high = sliceBounds(current.number, count)
		}
		selected.readRows(row, row+1, current.moved)
		return nil
	})
	for err == nil && current.number < count {
		err = sendCurrent()
	}
	return err
}

// eachMoved calls use with each outcome that moves, in the order of their owners' hashes. It counts those that have
// no owner.
func (o *owners) eachMoved(ctx context.Context, use func(selected *scanColumns, row int) error) error {
	var parts []string
	var given proto.Input
	order := "unit_hash"
	if len(o.owned) > 0 {
		parts = append(parts, throughLinksSQL)
		given = o.ownedAsTable()
		o.owned = nil // its memory is better spent on the slices
	}
	if o.unitless > 0 {
		parts = append(parts, throughRequestsSQL)
		order += ", name, event_key"
	}
	if parts == nil {
		return nil
	}
	selected := newScanColumns(o.query)
	setLinkedAt := func(e *scan.Extra, at int64) { e.LinkedAt = at }
	addCell(selected, "linked_at", new(proto.ColInt64), setLinkedAt, scan.FirstOutcome)
	sql := o.sql(fmt.Sprintf("SELECT %s FROM (%s) ORDER BY %s",
		selected.sql(), strings.Join(parts, " UNION ALL "), order))
	var lastOwnerless scan.Row
	sql = bind(sql, o.arguments(selected.args))
	return o.eachBlockGiven(ctx, sql, given, joinSettings, selected.columns, func(rows int) (err error) {
		for row := 0; row < rows && err == nil; row++ {
			if selected.unit(row).hash == 0 {
				o.countOwnerless(selected, row, &lastOwnerless)
			} else {
				err = use(selected, row)
			}
		}
		return err
	})
}

// countOwnerless counts an event once. It is given the repeats of an event one after the other, and keeps the last row.
func (o *owners) countOwnerless(selected *scanColumns, row int, last *scan.Row) {
	previous := *last
	selected.fill(last, row)
	isRepeat := last.Key == previous.Key && last.Stream == previous.Stream
	switch {
	case isRepeat || last.Time < o.query.From || last.Time >= o.query.AsOf:
	case selected.unit(row).check == 0:
		o.found.NoPrediction++
	default:
		o.found.SeveralUnits++
	}
}
