package importer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// state says how a file's row stands to what is stored.
type state uint8

const (
	unstored state = iota
	alike
	differing
)

// identities has a file's rows.
type identities map[warehouse.Identity]compared

type compared struct {
	// values is a hash of what the identity leaves out. It has no time if that came from --time, unless it is to be replaced.
	values             uint32
	timeless, repeated bool
	// stamped is set where the id is from contentIDs.
	stamped bool
	state   state
}

// fingerprints hashes the fields of events that a correction may change.
type fingerprints struct {
	// withAttributes is unset where a file has none to compare.
	withAttributes bool
	buffer         []byte
}

func (f *fingerprints) of(e *event.Event, timeless bool) uint32 {
	values := event.Event{Flags: e.Flags, Phase: e.Phase, Period: e.Period, Value: e.Value, Class: e.Class, Items: e.Items}
	if f.withAttributes {
		values.Attributes = slices.SortedFunc(slices.Values(e.Attributes), func(a, b event.Attribute) int { return cmp.Compare(a.Name, b.Name) })
	}
	if !timeless {
		values.Time = e.Time
	}
	f.buffer = values.AppendRecord(f.buffer[:0])
	return uint32(xxhash.Sum64(f.buffer))
}

// check stages the whole file, and sets each of its events against those that are stored.
func (f *file) check(ctx context.Context, w *warehouse.Warehouse, events *staged) (identities, *Summary, error) {
	var (
		rows   = identities{}
		names  = map[string]bool{}
		ids    = contentIDs{twins: map[uint64]uint32{}}
		tally  tally
		prints = fingerprints{withAttributes: f.Type == event.Exposure || len(f.attributes)+len(f.classScores) > 0 || f.has("scores", "probability")}
	)
	err := f.each(ctx, func(r *record) error {
		if tally.add(r); r.fate != kept {
			return nil
		}
		var identity warehouse.Identity
		stamped := r.ID == ""
		if stamped {
			identity = ids.stamp(r, rows)
		} else {
			identity = warehouse.IdentityOf(&r.Event)
		}
		row, repeated := rows[identity]
		if row.repeated, row.stamped = repeated, row.stamped || stamped; !repeated {
			row.timeless = r.timeFromFlag && !f.Replace
			row.values = prints.of(&r.Event, row.timeless)
		}
		rows[identity], names[r.StoredName()] = row, true
		return events.add(&r.Event)
	})
	if err != nil {
		return nil, nil, fmt.Errorf("%w; nothing was imported", err)
	}
	f.names = slices.Sorted(maps.Keys(names))
	err = w.Identities(ctx, f.Type, f.names, func(identity warehouse.Identity, stored *event.Event) {
		if row, inFile := rows[identity]; inFile {
			rows[identity] = row.beside(prints.of(stored, row.timeless))
		}
	})
	if err != nil {
		return nil, nil, StorageError{err}
	}
	for _, row := range rows {
		tally.byState[row.state]++
	}
	return rows, f.summarise(&tally), nil
}

// beside takes in one stored event. Any that differs is one too many, unless the file itself has the id several times.
func (c compared) beside(values uint32) compared {
	switch same := values == c.values; {
	case same && (c.repeated || c.state == unstored):
		c.state = alike
	case !same && (!c.repeated || c.state == unstored):
		c.state = differing
	}
	return c
}

func (rows identities) differing() (list []warehouse.Identity) {
	for identity, row := range rows {
		if row.state == differing {
			list = append(list, identity)
		}
	}
	return list
}
