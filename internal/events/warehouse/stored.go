package warehouse

import (
	"context"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// Identity is equal for events of one type that count once.
type Identity struct{ unit, rest uint64 }

// IdentityOf returns an event's.
func IdentityOf(e *event.Event) Identity {
	var room [256]byte
	rest := append(room[:0], e.Name...)
	for _, text := range [...]string{e.Variant, e.Request, e.Subject(), e.ID} {
		rest = append(append(rest, 0), text...)
	}
	return Identity{unit: xxhash.Sum64String(e.Unit), rest: xxhash.Sum64(rest)}
}

// identitySQL gives that of a stored event.
const identitySQL = `unit_hash,
	xxHash64(concatWithSeparator(char(0), name, variant, request, concat(item, cluster, alias), id))`

var noUnit = xxhash.Sum64String("")

// WithoutUnit returns the identity that an outcome has if it names only its request.
func (i Identity) WithoutUnit() Identity { return Identity{unit: noUnit, rest: i.rest} }

// EachOf calls visit with every stored event in some streams that a file of a type may have, of any age, and that no
// source gave.
func (r Reader) EachOf(ctx context.Context, t event.Type, streams []Stream, visit func(*event.Event) error) error {
	theirs := Range{Streams: append([]Stream{}, streams...), Through: AllRows.Through}
	types := []string{t.String()}
	if t == event.Outcome {
		types = append(types, event.TurnedAway.String())
	}
	return r.each(ctx, fmt.Sprintf("type IN %s AND origin != 'source' AND %s", literal(types), theirs.sql()), visit)
}

// EachOutsideSources calls visit with every event that was sent or imported. An alias comes under each of its ids.
func (r Reader) EachOutsideSources(ctx context.Context, visit func(*event.Event) error) error {
	return r.each(ctx, "origin != 'source' AND "+AllRows.sql(), visit)
}

// EachIn is EachOutsideSources for the events of one load.
func (r Reader) EachIn(ctx context.Context, load LoadID, visit func(*event.Event) error) error {
	return r.each(ctx, fmt.Sprintf("load = %d", load), visit)
}

func (r Reader) each(ctx context.Context, condition string, visit func(*event.Event) error) error {
	batch := NewBatch()
	expressions, results := batch.results()
	// The visits may take their time, as when they insert elsewhere.
	sql := "SELECT " + expressions + " FROM " + r.rows(condition) +
		" SETTINGS max_threads = 1, max_block_size = 16384, send_timeout = 3600"
	err := r.eachBlock(ctx, sql, scanSettings, results, func(rows int) error {
		var e event.Event
		for row := range rows {
			e = batch.event(row)
			if err := visit(&e); err != nil {
				return err
			}
		}
		return nil
	})
	return r.noticing(err)
}
