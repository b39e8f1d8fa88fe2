// Package synced keeps, in the store, which sources there are and how their last syncs went.
package synced

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

const statesFolder = "sources"

// MaxAge is how long a sync keeps its source from being stale.
const MaxAge = 36 * time.Hour

// State is what is known of one source.
type State struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	// Type is that of its events. Of is their experiment or outcome, unless each row names its own.
	Type string `json:"type"`
	Of   string `json:"of,omitempty"`
	// Published comes from the ledger. It is nil until a sync has succeeded.
	Published *ledger.Entry `json:"-"`
	// Failure is nil unless the last sync failed.
	Failure *Failure `json:"failure,omitempty"`
}

// Failure is a sync that changed nothing.
type Failure struct {
	Began time.Time `json:"began"`
	Error string    `json:"error"`
	// SharpDrop is set if the load lacked only someone's consent.
	SharpDrop bool `json:"sharp_drop,omitempty"`
	// Kept is the SyncID of the load that stayed published, so that publishing another also ends the failure. It is nil
	// in the failures of earlier releases.
	Kept *warehouse.LoadID `json:"kept,omitempty"`
}

// with returns the state beside the source's published load, which may be nil.
func (s State) with(published *ledger.Entry) State {
	s.Published = published
	if f := s.Failure; f != nil && published != nil {
		hasSucceededSince := published.Sync.Began.After(f.Began)
		if f.Kept != nil {
			hasSucceededSince = *f.Kept != published.SyncID()
		}
		if hasSucceededSince {
			s.Failure = nil
		}
	}
	return s
}

// Tried returns when the last sync that came to an end began, or zero.
func (s State) Tried() time.Time {
	switch {
	case s.Failure != nil:
		return s.Failure.Began
	case s.Published != nil:
		return s.Published.Sync.Began
	}
	return time.Time{}
}

// WhyStale is a clause to follow the source's name, or empty.
func (s State) WhyStale(now time.Time) string {
	switch {
	case s.Failure != nil:
		return "failed to sync at " + s.Failure.Began.UTC().Format(time.DateOnly+" 15:04 UTC")
	case s.Published == nil:
		return "has never been synced"
	case now.Sub(s.Published.Sync.Began) > MaxAge:
		return fmt.Sprintf("has not been synced for over %.0f hours", MaxAge.Hours())
	}
	return ""
}

// Feeds reports whether it has, or is meant to have, events of a type with a name, which is empty if they have none.
func (s State) Feeds(t event.Type, name string) bool {
	if l := s.Published; l != nil && l.Sync.Type == t.String() {
		if l.Rows[warehouse.StreamOf(t, name)] != nil || slices.Contains(l.Sync.Unknown, name) {
			return true
		}
	}
	// Until it has been read, one whose rows name their own may have any.
	return s.Type == t.String() && (s.Of == name || s.Of == "" && (s.Published == nil || t.NameField() == ""))
}

// States returns all, by name.
func States(ctx context.Context, s store.Store) ([]State, error) {
	published, err := ledger.Sources(ctx, s)
	if err != nil {
		return nil, err
	}
	return StatesWith(ctx, s, published)
}

// StatesWith is States with the loads that were published at some moment.
func StatesWith(ctx context.Context, s store.Store, published map[string]*ledger.Entry) (states []State, err error) {
	names, err := s.Names(ctx, statesFolder)
	names = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(names, maps.Keys(published)))))
	for i := 0; i < len(names) && err == nil; i++ {
		var state State
		state, err = store.GetJSON[State](ctx, s, statesFolder, names[i])
		if errors.Is(err, store.ErrNotFound) { // it has been forgotten meanwhile
			err = nil
			if published[names[i]] == nil {
				continue
			}
		}
		state.Name = names[i]
		states = append(states, state.with(published[names[i]]))
	}
	if err != nil {
		return nil, fmt.Errorf("read the state of the sources: %w", err)
	}
	return states, nil
}

// Get returns one, or store.ErrNotFound.
func Get(ctx context.Context, s store.Store, name string) (State, error) {
	states, err := States(ctx, s)
	if at := slices.IndexFunc(states, func(state State) bool { return state.Name == name }); at >= 0 {
		return states[at], nil
	}
	return State{}, cmp.Or(err, store.ErrNotFound)
}

// Update changes one, which it makes if need be. change may run more than once.
func Update(ctx context.Context, s store.Store, name string, change func(*State) error) error {
	return store.UpdateJSON(ctx, s, statesFolder, name, func(state *State) error {
		state.Name = name
		return change(state)
	})
}

// Forget takes a source and its events out of later reports. A sweep then deletes them.
func Forget(ctx context.Context, l *ledger.Ledger, name string) error {
	if err := l.ForgetSource(ctx, name); err != nil { // until the state has gone too, reports call the source stale
		return err
	}
	return l.Store.Delete(ctx, statesFolder, name)
}
