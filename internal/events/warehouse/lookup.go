package warehouse

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"
	"github.com/cespare/xxhash/v2"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// requestsPerQuery bounds the set that ClickHouse holds in memory.
const requestsPerQuery = 1_000_000

// UnitsOf calls each with every unit that has a prediction for one of the
// requests, in the given experiment or, if that is empty, in any.
func (r Reader) UnitsOf(ctx context.Context, experiment string, requests []string, each func(request, unit string)) error {
	if err := r.Ready(ctx); err != nil {
		return err
	}
	for some := range slices.Chunk(requests, requestsPerQuery) {
		if err := r.unitsOf(ctx, experiment, some, each); err != nil {
			return fmt.Errorf("look up the units of requests: %w", err)
		}
	}
	return nil
}

func (r Reader) unitsOf(ctx context.Context, experiment string, requests []string, each func(request, unit string)) error {
	asked, err := ext.NewTable("asked", ext.Column("request", "String"))
	if err != nil {
		return err
	}
	for _, request := range requests {
		if err := asked.Append(request); err != nil {
			return err
		}
	}
	rows, err := r.conn.Query(clickhouse.Context(ctx, clickhouse.WithExternalTable(asked)), `
		SELECT DISTINCT request, unit FROM `+r.rows(`type = 'prediction' AND (@experiment = '' OR name = @experiment) AND request IN asked`),
		clickhouse.Named("experiment", experiment))
	if err != nil {
		return err
	}
	for rows.Next() {
		var request, unit string
		if err := rows.Scan(&request, &unit); err != nil {
			return errors.Join(err, rows.Close())
		}
		each(request, unit)
	}
	return errors.Join(rows.Err(), rows.Close())
}

// UnitsWithHash returns the exposed units whose ids have that hash: one, but for a collision.
func (r Reader) UnitsWithHash(ctx context.Context, hash uint64) (units []string, err error) {
	if err := r.Ready(ctx); err != nil {
		return nil, err
	}
	err = r.conn.QueryRow(ctx, "SELECT groupUniqArray(unit) FROM "+r.rows("type = 'exposure' AND unit_hash = @hash"),
		clickhouse.Named("hash", hash)).Scan(&units)
	if err != nil {
		return nil, fmt.Errorf("look up the unit: %w", err)
	}
	return units, nil
}

// Identity is equal for events of one type that count once.
type Identity struct{ unit, rest uint64 }

// IdentityOf returns what Identities gives for an event once it is stored.
func IdentityOf(e *event.Event) Identity {
	var room [256]byte
	rest := append(room[:0], e.StoredName()...)
	for _, text := range [...]string{e.Variant, e.Request, e.Item, e.ID} {
		rest = append(append(rest, 0), text...)
	}
	return Identity{xxhash.Sum64String(e.Unit), xxhash.Sum64(rest)}
}

const identitySQL = `unit_hash, xxHash64(concatWithSeparator(char(0), name, variant, request, item, id))`

// Identities calls each for every stored event of a type that has one of the names. The event has only the fields that the Identity does not cover.
func (w *Warehouse) Identities(ctx context.Context, t event.Type, names []string, each func(Identity, *event.Event)) error {
	if err := w.Ready(ctx); err != nil {
		return err
	}
	if err := w.identities(ctx, t, names, each); err != nil {
		return fmt.Errorf("look for events that are already stored: %w", err)
	}
	return nil
}

func (w *Warehouse) identities(ctx context.Context, t event.Type, names []string, each func(Identity, *event.Event)) error {
	rows, err := w.conn.Query(withSettings(ctx, scanSettings), `
		SELECT `+identitySQL+`, phase, period, toUnixTimestamp64Nano(time), flags, value, class, items, attributes
		FROM `+w.table(pushedTable)+` WHERE type = @type AND name IN @names`,
		clickhouse.Named("type", t.Stored().String()), clickhouse.Named("names", list(names)))
	if err != nil {
		return err
	}
	for rows.Next() {
		var identity Identity
		var attributes map[string]string
		e := event.Event{Type: t}
		if err := rows.Scan(&identity.unit, &identity.rest, &e.Phase, &e.Period, &e.Time, (*uint8)(&e.Flags), &e.Value, &e.Class, &e.Items, &attributes); err != nil {
			return errors.Join(err, rows.Close())
		}
		e.Attributes = attributeList(attributes)
		each(identity, &e)
	}
	return errors.Join(rows.Err(), rows.Close())
}

func attributeList(attributes map[string]string) (list []event.Attribute) {
	for name, value := range attributes {
		list = append(list, event.Attribute{Name: name, Value: value})
	}
	return list
}

// maxExportedAttributes bounds the columns of an export, since senders choose the names. The commonest are kept.
const maxExportedAttributes = 500

// PredictionAttributes implements export.Source. A number of many digits may be an id, which a float would spoil.
func (r Reader) PredictionAttributes(ctx context.Context, experiment string) (map[string]bool, error) {
	if err := r.Ready(ctx); err != nil {
		return nil, err
	}
	var found []struct {
		Name     string `ch:"attribute"`
		IsNumber bool   `ch:"is_number"`
	}
	err := r.conn.Select(ctx, &found, `
		SELECT toString(attribute) AS attribute, toBool(min(abs(ifNull(toFloat64OrNull(typed), inf)) < 1e15)) AS is_number FROM (
			SELECT attribute, typed FROM (SELECT attributes FROM `+r.rows(`type = 'prediction' AND name = @experiment`)+`)
			ARRAY JOIN mapKeys(attributes) AS attribute, mapValues(attributes) AS typed)
		GROUP BY attribute ORDER BY count() DESC, attribute LIMIT @most`, clickhouse.Named("experiment", experiment), clickhouse.Named("most", maxExportedAttributes))
	if err != nil {
		return nil, fmt.Errorf("list the attributes of predictions: %w", r.noticing(err))
	}
	isNumber := map[string]bool{}
	for _, a := range found {
		isNumber[a.Name] = a.IsNumber
	}
	return isNumber, nil
}
