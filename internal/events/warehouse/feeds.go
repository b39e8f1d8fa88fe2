package warehouse

import (
	"context"
	"fmt"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

const (
	sinceStart = `toUnixTimestamp64Nano(time) >= @from AND toUnixTimestamp64Nano(time) < @asOf`

	// Grouping by a name's place takes half as long as by the name.
	feedsSQL = `
	SELECT ` + placeOfOutcome + ` AS place, day, count() AS events, countIf(` + sinceStart + `) AS recent
	FROM {{type = 'outcome' AND name IN @outcomes}} GROUP BY place, day SETTINGS optimize_move_to_prewhere = 0`

	excludedSQL = `
	SELECT entered, count() AS units FROM (
		SELECT toString(argMin(variant, time)) AS entered FROM {{type = 'exposure' AND ` + inPhase + `
			AND unit_hash IN (SELECT xxHash64(arrayJoin(@excluded)))}}
		GROUP BY unit_hash
	) GROUP BY entered`

	unreadSQL = `
	SELECT count() FROM {{type = 'exposure' AND name = @experiment AND phase <= 1
		AND toUnixTimestamp64Nano(time) < @since}}`

	isExamined = `type = 'outcome' AND name = @outcome`

	idsSQL = `
	SELECT minIf(unit, type = 'outcome'), minIf(unit, type = 'exposure')
	FROM {{type = 'exposure' AND ` + inPhase + ` OR ` + isExamined + ` AND unit != '' AND ` + sinceStart + `}}`

	namesSQL = `
	SELECT toString(name) AS outcome FROM {{type = 'outcome'}}
	GROUP BY outcome ORDER BY count() DESC, outcome LIMIT 100`

	// A value is JSON, so its first byte tells its type.
	attributesSQL = `
	SELECT min(arrayMap(key -> attributes[key], @attributes)) AS specimen FROM {{` + isExamined + `}}
	GROUP BY arrayMap(key -> substring(attributes[key], 1, 1), @attributes) LIMIT 1000`

	numbersSQL = `
	SELECT toString(key) AS attribute FROM (
		SELECT arrayJoin(mapKeys(attributes)) AS key, attributes[key] AS json FROM {{` + isExamined + `}} LIMIT 1000000)
	WHERE isFinite(toFloat64OrNull(trim(BOTH '"' FROM json))) GROUP BY key ORDER BY count() DESC, attribute LIMIT 10`

	decisionsSQL = `
	SELECT count()
	FROM (SELECT 1 FROM {{type = 'exposure' AND name = @experiment AND phase = @phase AND live}} LIMIT 1)`
)

// Feeds implements scan.Source, from the query's Since on.
func (r Reader) Feeds(ctx context.Context, q scan.Query) ([]scan.Feed, error) {
	feeds := make([]scan.Feed, len(q.Outcomes))
	if len(feeds) == 0 {
		return nil, nil
	}
	var days []struct {
		Place  uint8  `ch:"place"`
		Day    uint16 `ch:"day"`
		Events uint64 `ch:"events"`
		Recent uint64 `ch:"recent"`
	}
	o := owners{Reader: r.since(q), query: q}
	if err := r.conn.Select(ctx, &days, o.sql(feedsSQL), o.arguments(argumentsOf(q))...); err != nil {
		return nil, fmt.Errorf("count the outcomes of %s by day: %w", q.Experiment, r.noticing(err))
	}
	for _, d := range days {
		feed := &feeds[d.Place-1]
		feed.AddOn(int(d.Day), int(d.Events))
		feed.SinceStart += int(d.Recent)
	}
	return feeds, nil
}

// CountExcluded implements scan.Source.
func (r Reader) CountExcluded(ctx context.Context, q scan.Query) ([]int, error) {
	var variants []struct {
		Entered string `ch:"entered"`
		Units   uint64 `ch:"units"`
	}
	o := owners{Reader: r.during(q), query: q}
	err := r.conn.Select(withSettings(ctx, scanSettings), &variants, o.sql(excludedSQL), o.arguments(argumentsOf(q))...)
	if err != nil {
		return nil, fmt.Errorf("count the overridden units of %s: %w", q.Experiment, r.noticing(err))
	}
	counts := make([]int, len(q.Variants))
	for _, v := range variants {
		if arm := slices.Index(q.Variants, v.Entered); arm >= 0 {
			counts[arm] = int(v.Units)
		}
	}
	return counts, nil
}

// CountUnread implements scan.Source.
func (r Reader) CountUnread(ctx context.Context, q scan.Query) (int, error) {
	var exposures uint64
	err := r.conn.QueryRow(ctx, r.between(0, scan.Day(q.Since)).expand(unreadSQL),
		clickhouse.Named("experiment", q.Experiment), clickhouse.Named("since", q.Since)).Scan(&exposures)
	if err != nil {
		return 0, fmt.Errorf("count the early exposures of %s: %w", q.Experiment, r.noticing(err))
	}
	return int(exposures), nil
}

// HasDecisions implements scan.Source.
func (r Reader) HasDecisions(ctx context.Context, q scan.Query) (bool, error) {
	var found uint64
	err := r.conn.QueryRow(ctx, r.since(q).expand(decisionsSQL),
		clickhouse.Named("experiment", q.Experiment), clickhouse.Named("phase", q.Phase)).Scan(&found)
	if err != nil {
		return false, fmt.Errorf("look for the decisions of %s: %w", q.Experiment, r.noticing(err))
	}
	return found > 0, nil
}

// Examine implements scan.Source.
func (r Reader) Examine(ctx context.Context, q scan.Query, outcome string) (s scan.Specimen, err error) {
	o := owners{Reader: r.since(q), query: q}
	arguments := append(o.arguments(argumentsOf(q)),
		clickhouse.Named("outcome", outcome), clickhouse.Named("attributes", q.OfOutcomes))
	var names []struct {
		Outcome string `ch:"outcome"`
	}
	var events []struct {
		Attributes []string `ch:"specimen"`
	}
	var numbers []struct {
		Attribute string `ch:"attribute"`
	}
	err = r.conn.QueryRow(ctx, o.sql(idsSQL), arguments...).Scan(&s.Unit, &s.ExposedUnit)
	if err == nil {
		err = r.conn.Select(ctx, &names, o.sql(namesSQL))
	}
	if err == nil {
		err = r.conn.Select(ctx, &numbers, o.sql(numbersSQL), arguments...)
	}
	if err == nil && len(q.OfOutcomes) > 0 {
		err = r.conn.Select(ctx, &events, o.sql(attributesSQL), arguments...)
	}
	if err != nil {
		return s, fmt.Errorf("look at the outcomes named %q: %w", outcome, r.noticing(err))
	}
	for _, name := range names {
		s.Names = append(s.Names, name.Outcome)
	}
	for _, number := range numbers {
		s.Numbers = append(s.Numbers, number.Attribute)
	}
	for _, e := range events {
		s.Attributes = append(s.Attributes, e.Attributes)
	}
	return s, nil
}
