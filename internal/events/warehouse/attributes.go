package warehouse

import (
	"context"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2"
	"golang.org/x/sync/errgroup"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// Names are taken from all rows, which costs little, since their values lie in another file. Values are taken from a
// sample, and an attribute that is too rare for that makes groups.
const (
	withAttributes = `{{type = 'prediction' AND name = @experiment OR type = 'profile'}}`

	attributeNamesSQL = `
	SELECT toString(arrayJoin(names)) AS attribute, toBool(type = 'prediction') AS of_predictions
	FROM (SELECT type, groupUniqArrayArray(@most)(attributes.keys) AS names FROM ` + withAttributes + ` GROUP BY type)
	ORDER BY of_predictions DESC, attribute`

	idsAmongAttributesSQL = `
	SELECT toString(attribute) AS attribute
	FROM (SELECT attributes FROM ` + withAttributes + ` LIMIT 5000)
	ARRAY JOIN mapKeys(attributes) AS attribute, mapValues(attributes) AS typed
	GROUP BY attribute HAVING uniqIf(typed, isNull(toFloat64OrNull(trim(BOTH '"' FROM typed)))) > 100 + count() / 2`
)

// Attributes lists those that a report could be broken down by: of predictions and then of profiles, each by name.
func (r Reader) Attributes(ctx context.Context, q scan.Query) (all []scan.Attribute, err error) {
	r = r.during(q)
	var names, ids []struct {
		Name          string `ch:"attribute"`
		OfPredictions bool   `ch:"of_predictions"`
	}
	experiment := clickhouse.Named("experiment", q.Experiment)
	most := clickhouse.Named("most", maxExportedAttributes)
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return r.conn.Select(ctx, &names, r.expand(attributeNamesSQL), experiment, most) })
	both.Go(func() error { return r.conn.Select(ctx, &ids, r.expand(idsAmongAttributesSQL), experiment) })
	if err := both.Wait(); err != nil {
		return nil, fmt.Errorf("list the attributes of %s: %w", q.Experiment, r.noticing(err))
	}
	isID := map[string]bool{}
	for _, id := range ids {
		isID[id.Name] = true
	}
	for _, a := range names {
		all = append(all, scan.Attribute{Name: a.Name, OfPredictions: a.OfPredictions, MakesGroups: !isID[a.Name]})
	}
	return all, nil
}

// maxExportedAttributes bounds the columns of an export, since senders choose the names. The commonest are kept.
const maxExportedAttributes = 500

// A number of many digits may be an id, which a float would spoil.
const attributeTypesSQL = `
	SELECT toString(attribute) AS attribute, multiIf(
		min(typed IN ('true', 'false')), 'booleans',
		min(ifNull(toString(toInt64OrNull(typed)) = typed, 0)), 'integers',
		min(abs(ifNull(toFloat64OrNull(typed), inf)) < 1e15), 'numbers', 'any') AS kind
	FROM (
		SELECT attribute, typed FROM (SELECT attributes FROM {{type = @type AND name IN @names}})
		ARRAY JOIN mapKeys(attributes) AS attribute, mapValues(attributes) AS typed)
	GROUP BY attribute ORDER BY count() DESC, attribute LIMIT @most`

const hasScoresSQL = `SELECT toBool(count()) FROM {{type = 'prediction' AND name = @experiment AND notEmpty(scores)}}`

// OfPredictions implements export.Source.
func (r Reader) OfPredictions(ctx context.Context, q scan.Query) (scan.Logged, error) {
	r = r.during(q)
	logged, err := r.attributeTypes(ctx, event.Prediction, []string{q.Experiment})
	if err == nil {
		experiment := clickhouse.Named("experiment", q.Experiment)
		err = r.conn.QueryRow(ctx, r.expand(hasScoresSQL), experiment).Scan(&logged.HasScores)
	}
	if err != nil {
		return logged, fmt.Errorf("list the attributes of predictions: %w", r.noticing(err))
	}
	return logged, nil
}

// OfOutcomes implements export.Source.
func (r Reader) OfOutcomes(ctx context.Context, q scan.Query) (scan.Logged, error) {
	logged, err := r.during(q).attributeTypes(ctx, event.Outcome, q.Outcomes)
	if err != nil {
		return logged, fmt.Errorf("list the attributes of outcomes: %w", r.noticing(err))
	}
	return logged, nil
}

// BooleanSegments implements export.Source. An exposure keeps a segment as its label, so no other kind can be told.
func (r Reader) BooleanSegments(ctx context.Context, q scan.Query) (names []string, err error) {
	r = r.during(q)
	err = r.conn.QueryRow(ctx, r.expand(booleanSegmentsSQL), clickhouse.Named("experiment", q.Experiment)).Scan(&names)
	if err != nil {
		return nil, fmt.Errorf("list the segments of %s: %w", q.Experiment, r.noticing(err))
	}
	return names, nil
}

const booleanSegmentsSQL = `
	SELECT groupArray(toString(attribute)) FROM (
		SELECT attribute
		FROM (SELECT attributes FROM {{type = 'exposure' AND name = @experiment OR type = 'profile'}})
		ARRAY JOIN mapKeys(attributes) AS attribute, mapValues(attributes) AS label
		WHERE label != '' GROUP BY attribute HAVING min(label IN ('true', 'false')))`

func (r Reader) attributeTypes(ctx context.Context, of event.Type, names []string) (scan.Logged, error) {
	var found []struct {
		Name string `ch:"attribute"`
		Kind string `ch:"kind"`
	}
	err := r.conn.Select(ctx, &found, r.expand(attributeTypesSQL), clickhouse.Named("type", of.String()),
		clickhouse.Named("names", names), clickhouse.Named("most", maxExportedAttributes))
	logged := scan.Logged{Kinds: map[string]scan.ValueKind{}}
	for _, a := range found {
		logged.Kinds[a.Name] = scan.ValueKind(a.Kind)
	}
	return logged, err
}
