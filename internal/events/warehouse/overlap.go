package warehouse

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

const (
	// twinsSQL counts the sets of events that look alike and lie on different sides. One that has the same key on both
	// counts once as it is. {by} is the hash of what events are about: a unit or a request.
	twinsSQL = `
	SELECT count() FROM (
		SELECT 1 FROM (
			SELECT name, {by}, any(cityHash64(variant, item, class, value, {alike})) AS looks, min({side}) AS own
			FROM {rows} GROUP BY name, {by}, event_key HAVING own = max({side}))
		GROUP BY name, {by}, looks HAVING min(own) != max(own))`
)

// twinSearch fills in twinsSQL.
type twinSearch struct {
	by, alike, side, condition string
	// rows is about how many meet the condition.
	rows int
}

// IDs begins the ids of the rows of a source's load that have none of their own. The number of their file and a dash
// must follow.
func (id LoadID) IDs() string { return strconv.FormatUint(uint64(id), 36) + "-" }

// TwinsAmongFiles counts the events of a load that are in several of its files, and so count more than once.
func (r Reader) TwinsAmongFiles(ctx context.Context, load LoadID, rows Counts) (int, error) {
	return r.twins(ctx, twinSearch{
		by: "unit_hash", alike: "request, time", rows: rows.Within(AllRows),
		side:      fmt.Sprintf("if(startsWith(id, '%s'), splitByChar('-', id)[2], '')", load.IDs()),
		condition: fmt.Sprintf("load = %d", load),
	})
}

// Twins counts the events of a load that the reader seems to have outside it too, under other ids. Two systems seldom
// record the same second. Where they have requests, one of two twins may lack its unit.
func (r Reader) Twins(ctx context.Context, load LoadID, t event.Type, rows Counts, withRequests bool) (int, error) {
	theirs := fmt.Sprintf("type = '%s' AND %s", t, Range{Streams: rows.Streams(), Through: AllRows.Through}.sql())
	isOwn := fmt.Sprintf("load = %d", load)
	var others uint64
	err := r.conn.QueryRow(ctx, "SELECT count() FROM "+r.rows(theirs+" AND NOT "+isOwn)).Scan(&others)
	if err != nil || others == 0 {
		return 0, err
	}
	search := twinSearch{
		by: "unit_hash", alike: "if(unit = '', request, ''), toStartOfMinute(time)",
		side: isOwn, condition: theirs, rows: rows.Within(AllRows) + int(others),
	}
	twins, err := r.twins(ctx, search)
	if err != nil || twins > 0 || !withRequests {
		return twins, err
	}
	// Requests may be numbered within each unit, so two that both name their unit are no twins here.
	search.by = "request_hash"
	search.alike = "if(" + isOwn + ", unit = '', unit != ''), toStartOfMinute(time)"
	search.condition += " AND request_hash != 0"
	return r.twins(ctx, search)
}

func (r Reader) twins(ctx context.Context, search twinSearch) (all int, err error) {
	parts := uint64(search.rows)/rowsPerSlice + 1
	for n := range parts {
		low, high := sliceBounds(n, parts)
		rows := r.rows(search.condition) + fmt.Sprintf(" AND %s BETWEEN %d AND %d", search.by, low, high)
		sql := strings.NewReplacer("{by}", search.by, "{alike}", search.alike, "{side}", search.side, "{rows}", rows).
			Replace(twinsSQL)
		var found uint64
		if err := r.conn.QueryRow(withSettings(ctx, joinSettings), sql).Scan(&found); err != nil {
			return 0, fmt.Errorf("look for events that count twice: %w", err)
		}
		all += int(found)
	}
	return all, nil
}

// Moved reports whether a row in a range of one load is in another too, by its own id or else by its request.
func (r Reader) Moved(ctx context.Context, from, to LoadID, within Range, hasIDs bool) (moved bool, err error) {
	key, has := "cityHash64(name, unit_hash, request_hash, item_hash)", "request_hash != 0"
	if hasIDs {
		key, has = "cityHash64(name, id)", "id != ''"
	}
	sql := fmt.Sprintf("SELECT toBool(count()) FROM %s AND %s GLOBAL IN (SELECT %[2]s FROM %s)",
		r.rows(fmt.Sprintf("load = %d AND %s AND %s", from, within.sql(), has)),
		key, r.rows(fmt.Sprintf("load = %d", to)))
	if err := r.conn.QueryRow(withSettings(ctx, joinSettings), sql).Scan(&moved); err != nil {
		return false, fmt.Errorf("look for rows whose time has changed: %w", r.noticing(err))
	}
	return moved, nil
}

// HasLaterCopy reports whether one of a query's outcomes may have been sent again, with a time from an instant on. It
// does not ask whose they are, since a copy may name a linked id, or no unit.
func (r Reader) HasLaterCopy(ctx context.Context, q scan.Query, from int64) (found bool, err error) {
	const key = "cityHash64(name, event_key)"
	isOutcome := "type = 'outcome' AND name IN " + literal(list(q.Outcomes))
	sql := fmt.Sprintf("SELECT toBool(count()) FROM %s AND toUnixTimestamp64Nano(time) < %d "+
		"AND %s GLOBAL IN (SELECT %[3]s FROM %s)",
		r.during(q).rows(isOutcome), q.AsOf, key, r.between(from, AllRows.Through).rows(isOutcome))
	if err := r.conn.QueryRow(withSettings(ctx, scanSettings), sql).Scan(&found); err != nil {
		return false, fmt.Errorf("look for corrections of the outcomes of %s: %w", q.Experiment, r.noticing(err))
	}
	return found, nil
}

// Exposed returns those of some units' hashes that have an exposure, themselves or through an alias. An empty experiment means any.
func (r Reader) Exposed(ctx context.Context, experiment string, hashes []uint64) (exposed []uint64, anyUnit string, err error) {
	const isExposure = `type = 'exposure' AND (@experiment = '' OR name = @experiment)`
	ask := func(sql string, hashes []uint64, into ...any) {
		if err == nil {
			err = r.conn.QueryRow(withSettings(ctx, scanSettings), r.expand(sql), clickhouse.Named("experiment", experiment), clickhouse.Named("hashes", hashes)).Scan(into...)
		}
	}
	var linked, others, found []uint64
	ask(`SELECT groupArray(unit_hash), groupArray(other) FROM (
		SELECT DISTINCT unit_hash, xxHash64(alias) AS other FROM {{`+isAlias+` AND unit_hash IN @hashes}}
		LIMIT 5 BY unit_hash)`, hashes, &linked, &others)
	ask(`SELECT arraySort(groupUniqArray(unit_hash)) FROM {{`+isExposure+` AND unit_hash IN @hashes}}`, slices.Concat(hashes, others), &found)
	ask(`SELECT any(unit) FROM (SELECT unit FROM {{`+isExposure+`}} LIMIT 1)`, nil, &anyUnit)
	if err != nil {
		return nil, "", fmt.Errorf("match units with exposures: %w", r.noticing(err))
	}
	// Each unit is set beside its other ids, and beside itself.
	linked, others = append(linked, hashes...), append(others, hashes...)
	for i, other := range others {
		if _, isExposed := slices.BinarySearch(found, other); isExposed {
			exposed = append(exposed, linked[i])
		}
	}
	slices.Sort(exposed)
	return slices.Compact(exposed), anyUnit, nil
}
