package warehouse

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// OldRun is what an earlier release's ledger has of one writer's inserts.
type OldRun struct {
	Load
	Batches uint32
}

// Gap is where an earlier release's ledger counts rows that the copy lacks on purpose. They are the blanks that stood
// for deleted rows, and users' outcomes that it counted as links or profiles.
type Gap struct {
	Load   LoadID
	Stream Stream
	Day    int
	// Left counts those rows on one shard, and Kept the others there. Left may be 0, since another shard's need not be.
	Left, Kept int
}

// Earlier releases stored links, profiles and units that were turned away as outcomes, and bookkeeping as losses.
const (
	oldLinksName, oldProfilesName, oldSignaturesName = "(aliases)", "(profiles)", "(nodes)"

	wasBlank     = `(type = 'loss' AND value = 0 AND id = 'erased')`
	wasSignature = `(type = 'loss' AND value = 0 AND name = '` + oldSignaturesName + `'
		AND id IN ('signed-on', 'signed-off'))`
	hadIdentityName = `name IN ('` + oldLinksName + `', '` + oldProfilesName + `')`
	// A user's outcome of such a name has a value or a class.
	wasIdentity   = `(type = 'outcome' AND ` + hadIdentityName + ` AND flags = 0 AND class = '')`
	turnedAwayOld = `'^evenhand/dropped/([^/]+)/([0-9]{1,9})$'`
)

// OldStream returns the stream of the rows that an earlier release counted under a name. Signatures have none.
func OldStream(name string) (_ Stream, isCounted bool) {
	if experiment, _, found := event.ParseTurnedAway(name); found {
		return Named(experiment), true
	}
	switch name {
	case oldLinksName:
		return Links, true
	case oldProfilesName:
		return Profiles, true
	}
	return Named(name), name != oldSignaturesName
}

// conversions gives each column of the copy from an old row, and from the names in oldRow.
var conversions = [][2]string{
	{"type", "new_type"},
	{"name", `multiIf(new_type = 'turned_away', turned_away[1],
		` + wasIdentity + ` OR ` + wasSignature + `, '', name)`},
	{"phase", `if(new_type = 'turned_away', toUInt32OrZero(turned_away[2]), phase)`},
	{"period", "old_period"},
	{"unit", "unit"}, {"variant", "variant"}, {"id", "id"}, {"time", "time"}, {"received", "received"},
	{"value", "value"}, {"items", "items"},
	{"request", `if(type = 'loss', '', request)`},
	{"sender", `if(type = 'loss', request, '')`},
	{"class", `if(type = 'loss', '', class)`},
	{"cause", `if(type = 'loss', class, '')`},
	{"item", `if(new_type IN ('prediction', 'outcome'), item, '')`},
	{"cluster", `if(type = 'exposure', item, '')`},
	{"alias", `if(new_type = 'alias', item, '')`},
	{"lost_outcome", `if(type = 'loss', item, '')`},
	// In an outcome, the bit of event.UnknownSize said that it had a probability.
	{"flags", `if(type = 'outcome', bitAnd(flags, 191), flags)`},
	{"probability", `if(type = 'outcome', toFloat64OrZero(attributes['(probability)']), 0)`},
	{"teams", `JSONExtract(if(type = 'prediction', attributes['(teams)'], ''), 'Array(String)')`},
	{"scores", `mapFromArrays(arrayMap(s -> s.1, raw_scores), arrayMap(s -> toFloat64(s.2), raw_scores))`},
	{"attributes", `mapFilter(
		(key, text) -> type = 'exposure' OR key NOT IN ('(probability)', '(teams)', '(scores)'), attributes)`},
	{"origin", "new_origin"}, {"live", "new_origin = 'node'"}, {"load", "old_load"}, {"batch", "old_batch"},
}

// oldRow returns a WITH clause that names the parts of a row of an old table, whichever columns that has.
func (u *upgrade) oldRow(old heldTable) string {
	has := func(column string) bool { return slices.Contains(old.Columns, column) }
	period, load, batch, origin := "toUInt32(0)", "toUInt64(0)", "toUInt32(0)", "'unknown'"
	if has("period") {
		period = "period"
	}
	switch {
	case has("generation"):
		load, origin = "generation", "'source'"
	case has("batch"): // a run and its batch in one number
		load, batch = "bitShiftRight(batch, 24)", "toUInt32(bitAnd(batch, 0xffffff))"
		origin = fmt.Sprintf("multiIf(old_load IN %s, 'node', old_load IN %s, 'import', 'unknown')",
			numbers(u.runsOf(FromNode)), numbers(u.runsOf(FromImport)))
	}
	return fmt.Sprintf(`WITH %s AS old_period, %s AS old_load, %s AS old_batch, %s AS new_origin,
		extractGroups(if(type = 'outcome', toString(name), ''), %s) AS turned_away,
		JSONExtractKeysAndValuesRaw(if(type = 'prediction', attributes['(scores)'], '')) AS raw_scores,
		multiIf(%s, if(name = '%s', 'alias', 'profile'), %s, replaceOne(id, '-', '_'),
			notEmpty(turned_away), 'turned_away', toString(type)) AS new_type`,
		period, load, batch, origin, turnedAwayOld, wasIdentity, oldLinksName, wasSignature)
}

func (u *upgrade) runsOf(origin Origin) (ids []LoadID) {
	for _, run := range u.runs {
		if run.Origin == origin {
			ids = append(ids, run.ID)
		}
	}
	return ids
}

// convert returns the statement that copies some rows of an old table.
func (u *upgrade) convert(old heldTable, condition string) string {
	var columns, values []string
	for _, conversion := range conversions {
		columns = append(columns, conversion[0])
		values = append(values, conversion[1])
	}
	return fmt.Sprintf(
		"INSERT INTO %s (%s) %s SELECT %s FROM %s WHERE %s AND NOT %s SETTINGS precise_float_parsing = 1",
		u.table(copyTable), strings.Join(columns, ", "), u.oldRow(old), strings.Join(values, ", "),
		u.table(old.Name), condition, wasBlank)
}

func (s shardCopy) findGaps(ctx context.Context, old heldTable) (gaps []Gap, err error) {
	counted := Batches{}
	for _, run := range s.runs {
		counted[run.ID] = run.Batches
	}
	var cells []struct {
		Load uint64 `ch:"load"`
		Name string `ch:"old_name"`
		Day  int64  `ch:"day"`
		Left uint64 `ch:"leaving"`
		Kept uint64 `ch:"kept"`
	}
	err = s.conn.Select(withSettings(ctx, scanSettings), &cells, fmt.Sprintf(`%s
		SELECT old_load AS load, toString(name) AS old_name, intDiv(toUnixTimestamp64Nano(time), 86400000000000) AS day,
			countIf(%s OR %s AND NOT %s) AS leaving, toUInt64(count() - leaving) AS kept
		FROM %s WHERE old_batch <= %s GROUP BY load, name, day`,
		s.oldRow(old), wasBlank, hadIdentityName, wasIdentity, s.table(old.Name), counted.lastOf("0")))
	for _, c := range cells {
		if stream, isCounted := OldStream(c.Name); isCounted {
			gap := Gap{Load: LoadID(c.Load), Stream: stream, Day: int(c.Day), Left: int(c.Left), Kept: int(c.Kept)}
			gaps = append(gaps, gap)
		}
	}
	return gaps, err
}
