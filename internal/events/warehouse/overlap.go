package warehouse

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

const (
	// In these, {by} is the hash of what events are about: a unit or a request.
	ofNames = `type = @type AND name IN @names AND {by} BETWEEN @low AND @high`

	// twinsSQL counts the sets of events that look alike and have different origins. One that has the same key in both counts once as it is.
	twinsSQL = `
	SELECT count() FROM (
		SELECT 1 FROM (
			SELECT name, {by}, any(cityHash64(variant, item, class, value, %s)) AS looks, min(origin) AS own
			FROM (%s) GROUP BY name, {by}, event_key HAVING own = max(origin))
		GROUP BY name, {by}, looks HAVING min(own) != max(own))`

	unitHash, requestHash = "unit_hash", "request_hash"
)

// IDs begins the ids of the rows of a generation that have none of their own. The number of their file and a dash must follow.
func (g Generation) IDs() string { return strconv.FormatUint(uint64(g), 36) + "-" }

// TwinsAmongFiles counts the events of a generation that are in several of its files, and so count more than once.
func (w *Warehouse) TwinsAmongFiles(ctx context.Context, g Generation, t event.Type, rows Counts) (int, error) {
	return w.With().twins(ctx, t, rows, rows.Within(AllRows), unitHash, "request, time",
		fmt.Sprintf("SELECT %s, if(startsWith(id, '%s'), splitByChar('-', id)[2], '') AS origin FROM %s WHERE generation = %d AND %s", sharedColumns, g.IDs(), w.table(syncedTable), g, ofNames))
}

// Twins counts the events of a generation that the reader seems to have too, under other ids. Two systems seldom record the same second.
// Where they have requests, one of two twins may lack its unit.
func (r Reader) Twins(ctx context.Context, g Generation, t event.Type, rows Counts, withRequests bool) (int, error) {
	var others uint64
	count := strings.ReplaceAll("SELECT count() FROM "+r.rows(ofNames), "{by}", unitHash)
	if err := r.conn.QueryRow(ctx, count, twinArguments(t, rows, 0, math.MaxUint64)...).Scan(&others); err != nil || others == 0 {
		return 0, err
	}
	among := func(by, alike, condition string) (int, error) {
		return r.twins(ctx, t, rows, rows.Within(AllRows)+int(others), by, alike+"toStartOfMinute(time)",
			fmt.Sprintf("SELECT %s, 0 AS origin FROM %s UNION ALL SELECT %[1]s, 1 AS origin FROM %[3]s WHERE generation = %d AND %s", sharedColumns, r.rows(condition), r.table(syncedTable), g, condition))
	}
	twins, err := among(unitHash, "if(unit = '', request, ''), ", ofNames)
	if err != nil || twins > 0 || !withRequests {
		return twins, err
	}
	// Requests may be numbered within each unit, so two that both name their unit are no twins here.
	return among(requestHash, "if(origin = 1, unit = '', unit != ''), ", ofNames+" AND request_hash != 0")
}

func (r Reader) twins(ctx context.Context, t event.Type, rows Counts, toRead int, by, alike, origins string) (all int, err error) {
	parts, sql := uint64(toRead)/rowsPerSlice+1, strings.ReplaceAll(fmt.Sprintf(twinsSQL, alike, origins), "{by}", by)
	for n := range parts {
		var found uint64
		low, high := sliceBounds(n, parts)
		if err := r.conn.QueryRow(withSettings(ctx, joinSettings), sql, twinArguments(t, rows, low, high)...).Scan(&found); err != nil {
			return 0, fmt.Errorf("look for events that count twice: %w", err)
		}
		all += int(found)
	}
	return all, nil
}

func twinArguments(t event.Type, rows Counts, low, high uint64) []any {
	return []any{clickhouse.Named("type", t.String()), clickhouse.Named("names", list(rows.Names())), clickhouse.Named("low", low), clickhouse.Named("high", high)}
}

// Exposed returns those of some units' hashes that have an exposure, themselves or through an alias. An empty experiment means any.
func (r Reader) Exposed(ctx context.Context, experiment string, hashes []uint64) (exposed []uint64, anyUnit string, err error) {
	if err := r.Ready(ctx); err != nil {
		return nil, "", err
	}
	const isExposure = `type = 'exposure' AND (@experiment = '' OR name = @experiment)`
	ask := func(sql string, hashes []uint64, into ...any) {
		if err == nil {
			err = r.conn.QueryRow(withSettings(ctx, scanSettings), r.expand(sql), clickhouse.Named("experiment", experiment), clickhouse.Named("hashes", hashes)).Scan(into...)
		}
	}
	var linked, others, found []uint64
	ask(`SELECT groupArray(unit_hash), groupArray(other) FROM (
		SELECT DISTINCT unit_hash, xxHash64(item) AS other FROM {{`+isAlias+` AND unit_hash IN @hashes}} LIMIT 5 BY unit_hash)`, hashes, &linked, &others)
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
