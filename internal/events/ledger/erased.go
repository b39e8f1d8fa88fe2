package ledger

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/event"
)

const (
	// erasedFolder has an empty document for each erasure, named by the hash of the unit's id, an @ and the time.
	erasedFolder = "erased-units"
	// erasuresName is a document that changes after each, so that a writer need not list them all to find none new.
	erasuresName = "erasures"
)

// Erased has the units that were erased. The zero value has none.
type Erased struct {
	mark string
	// until has the time of each unit's latest erasure, by the hash of its id.
	until map[uint64]int64
}

// KeepOut keeps all that some units have done so far from coming in again. Erase must follow.
func (l *Ledger) KeepOut(ctx context.Context, units []string) error {
	for _, unit := range units {
		name := erasureName(xxhash.Sum64String(unit), l.Now())
		if err := l.Store.Put(ctx, erasedFolder, name, []byte("{}")); err != nil {
			return fmt.Errorf("record the erasure: %w", err)
		}
	}
	return markErasures(ctx, l.Store)
}

// AnnounceErasures has every writer read them again, as it must after some were copied into the store.
func (l *Ledger) AnnounceErasures(ctx context.Context) error { return markErasures(ctx, l.Store) }

func erasureName(hash uint64, at time.Time) string { return fmt.Sprintf("%x@%d", hash, at.UnixNano()) }

func markErasures(ctx context.Context, s store.Store) error {
	return store.PutJSON(ctx, s, stateFolder, erasuresName, rand.Text())
}

// Erased returns them all.
func (l *Ledger) Erased(ctx context.Context) (Erased, error) { return Erased{}.updated(ctx, l.Store) }

// updated returns the present ones, and leaves e as it is.
func (e Erased) updated(ctx context.Context, s store.Store) (Erased, error) {
	mark, err := readOrZero[string](ctx, s, stateFolder, erasuresName)
	if err == nil && mark == e.mark && e.until != nil {
		return e, nil
	}
	var names []string
	if err == nil {
		names, err = s.Names(ctx, erasedFolder)
	}
	latest := Erased{mark: mark, until: map[uint64]int64{}}
	for i := 0; i < len(names) && err == nil; i++ {
		var hash uint64
		var at int64
		_, err = fmt.Sscanf(names[i], "%x@%d", &hash, &at)
		latest.until[hash] = max(latest.until[hash], at)
	}
	if err != nil {
		return e, fmt.Errorf("list the units that were erased: %w", err)
	}
	return latest, nil
}

// Covers reports whether an event is from before an erasure of its unit, or of the id that it links.
func (e Erased) Covers(candidate *event.Event) bool {
	until, found := e.untilFor(candidate)
	return found && candidate.Time <= until
}

// HasUnitOf is Covers for any time. A source would go on giving the same rows, and may date them anew.
func (e Erased) HasUnitOf(candidate *event.Event) bool {
	_, found := e.untilFor(candidate)
	return found
}

func (e Erased) untilFor(candidate *event.Event) (until int64, found bool) {
	if len(e.until) == 0 {
		return 0, false
	}
	until, found = e.until[xxhash.Sum64String(candidate.Unit)]
	if candidate.Type == event.Alias {
		ofOther, isErased := e.until[xxhash.Sum64String(candidate.Alias)]
		return max(until, ofOther), found || isErased
	}
	return until, found
}

// newerThan lists the hashes of the units that have been erased since an earlier reading.
func (e Erased) newerThan(earlier Erased) (hashes []uint64) {
	for hash, until := range e.until {
		if before, found := earlier.until[hash]; !found || until > before {
			hashes = append(hashes, hash)
		}
	}
	return hashes
}
