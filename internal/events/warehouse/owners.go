package warehouse

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// Some outcomes belong to another unit than they name: one that their id is linked to, or that made their request.
// Such an owner may lie on any shard, so one query joins them all, and gives them in the order of their owners' hashes.
const (
	inPhase = `name = @experiment AND ` + early + ` AND (phase = @phase OR phase = 0 AND toUnixTimestamp64Nano(time) BETWEEN @from AND @through)`

	exposedSQL = `
	SELECT unit_hash AS exposed_hash, unit_check AS exposed_check, min(time) AS entered, count() AS exposures
	FROM {{type = 'exposure' AND ` + inPhase + `}} GROUP BY unit_hash, unit_check`

	// linksSQL has each id that is linked to an exposed one, the first of those, and how many exposed ids share it, itself included.
	linksSQL = `
	SELECT own_hash, own_check, owner, exposures, owners + least(exposures, 1) AS sharing
	FROM (
		SELECT own_hash, own_check, argMin((exposed_hash, exposed_check, linked), (entered, exposed_hash)) AS owner, count() AS owners
		FROM (
			SELECT unit_hash, unit_check, xxHash64(item) AS own_hash, item_hash AS own_check, toUnixTimestamp64Nano(min(time)) AS linked
			FROM {{` + isAlias + ` AND ` + early + `}} GROUP BY unit_hash, unit_check, own_hash, own_check) AS links
		JOIN (` + exposedSQL + `) AS exposed ON unit_hash = exposed_hash AND unit_check = exposed_check
		GROUP BY own_hash, own_check) AS claims
	LEFT JOIN (` + exposedSQL + `) AS itself ON own_hash = exposed_hash AND own_check = exposed_check`

	// An event keeps its key, so one that was also sent under its owner's id counts once.
	carried     = `event_key, request_hash, item_hash, time, received, value, phase, flags, type, variant, name, period, class, attributes`
	outcomesSQL = `
	SELECT unit_hash AS named_hash, unit_check AS named_check, ` + carried + `
	FROM {{type = 'outcome' AND name IN @outcomes AND ` + known + `}}`

	throughLinksSQL = `
	SELECT owner.1 AS unit_hash, owner.2 AS unit_check, owner.3 AS linked, ` + carried + `
	FROM (` + outcomesSQL + ` {not excluded}) AS outcomes
	JOIN (SELECT own_hash, own_check, owner FROM (` + linksSQL + `) WHERE exposures = 0) AS owned ON named_hash = own_hash AND named_check = own_check`

	// One with no owner gets the hash 0, and as its check 1 if that is for having several.
	throughRequestsSQL = `
	SELECT if(lowest = highest, lowest.1, 0) AS unit_hash, if(lowest = highest, lowest.2, 1) AS unit_check, toInt64(0) AS linked, ` + carried + `
	FROM (` + outcomesSQL + ` AND ` + withoutUnit + `) AS outcomes
	LEFT JOIN (
		SELECT request_hash AS asked, min((unit_hash, unit_check)) AS lowest, max((unit_hash, unit_check)) AS highest
		FROM {{type = 'prediction' AND ` + inPhase + `}} GROUP BY request_hash) AS requests ON request_hash = asked`

	// A user's outcome of that name has a value or a class.
	isAlias     = `type = 'outcome' AND name = '` + event.AliasesName + `' AND flags = 0 AND class = ''`
	withoutUnit = `unit_hash = xxHash64('')`
)

// joinSettings send a large join to disk.
var joinSettings = func() clickhouse.Settings {
	settings := maps.Clone(scanSettings)
	maps.Copy(settings, clickhouse.Settings{
		"join_algorithm": "grace_hash", "max_bytes_in_join": 128 << 20, "max_bytes_before_external_group_by": 256 << 20, "max_bytes_before_external_sort": 256 << 20,
		"max_threads": 2, "send_timeout": 3600,
	})
	return settings
}()

// owners finds the outcomes of a query that must move to another unit.
type owners struct {
	Reader
	query scan.Query
	found scan.Ownership
	// unitless counts the stored outcomes that name no unit.
	unitless uint64
}

func (r Reader) findOwners(ctx context.Context, q scan.Query) (*owners, error) {
	o := &owners{Reader: r, query: scan.Query{
		Experiment: q.Experiment, Phase: q.Phase, From: q.From, Until: q.Until, AsOf: q.AsOf,
		Variants: q.Variants, Outcomes: q.Outcomes, OfOutcomes: q.OfOutcomes, Excluded: q.Excluded, Classes: q.Classes,
	}}
	if len(q.Outcomes) == 0 {
		return o, nil
	}
	var aliases uint64
	args := o.arguments(argumentsOf(q))
	err := r.conn.QueryRow(ctx, o.sql(`SELECT countIf(`+isAlias+`), countIf(NOT (`+isAlias+`))
		FROM {{`+isAlias+` OR type = 'outcome' AND name IN @outcomes AND `+withoutUnit+`}}`), args...).Scan(&aliases, &o.unitless)
	if err == nil && aliases > 0 {
		var linked, shared, exposed uint64
		err = r.conn.QueryRow(withSettings(ctx, joinSettings), o.sql(`SELECT count(), countIf(sharing > 1), countIf(exposures > 0) FROM (`+linksSQL+`)`), args...).Scan(&linked, &shared, &exposed)
		o.found.LinkedIDs, o.found.SharedIDs, o.found.ExposedIDs = int(linked), int(shared), int(exposed)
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
		clickhouse.Named("through", o.query.Until-1))
}

// listSlices sends each of so many slices in turn, with the outcomes that move to its units.
func (o *owners) listSlices(ctx context.Context, count uint64, unread chan<- unreadSlice) error {
	current := unreadSlice{moved: newSlice(0)}
	sendCurrent := func() error {
		select {
		case unread <- current:
		case <-ctx.Done():
			return ctx.Err()
		}
		current = unreadSlice{number: current.number + 1, moved: newSlice(0)}
		return nil
	}
	_, high := sliceBounds(0, count)
	err := o.eachMoved(ctx, func(selected *selection, row int) error {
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

// eachMoved calls use with each outcome that moves, in the order of their owners' hashes. It counts those that have no
// owner.
func (o *owners) eachMoved(ctx context.Context, use func(selected *selection, row int) error) error {
	var parts []string
	if o.found.LinkedIDs > 0 {
		parts = append(parts, throughLinksSQL)
	}
	if o.unitless > 0 {
		parts = append(parts, throughRequestsSQL)
	}
	if parts == nil {
		return nil
	}
	selected := newSelection(o.query)
	setLinkedAt := func(e *scan.Extra, at int64) { e.LinkedAt = at }
	addCell(selected, "linked", new(proto.ColInt64), setLinkedAt, scan.FirstOutcome)
	union := strings.Join(parts, " UNION ALL ")
	sql := o.sql("SELECT " + selected.sql() + " FROM (" + union + ") ORDER BY unit_hash, name, event_key")
	var lastOwnerless scan.Row
	sql = bind(sql, o.arguments(selected.args))
	return o.eachBlock(ctx, sql, joinSettings, selected.columns, func(rows int) error {
		for row := range rows {
			if selected.unit(row).hash == 0 {
				o.countOwnerless(selected, row, &lastOwnerless)
			} else if err := use(selected, row); err != nil {
				return err
			}
		}
		return nil
	})
}

// countOwnerless counts an event once. It is given the repeats of an event one after the other, and keeps the last row.
func (o *owners) countOwnerless(selected *selection, row int, last *scan.Row) {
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
