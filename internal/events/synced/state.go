// Package synced keeps, in the store, which load of each source reports read.
// A load becomes visible by one write here, so nobody ever sees a part of one.
package synced

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/event"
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
	// Published is nil until a sync has succeeded.
	Published *Load `json:"published,omitempty"`
	// Loading is the one generation that may be published next. Its sync may have been killed.
	Loading warehouse.Generation `json:"loading,omitempty"`
	// Failure is nil unless the last sync failed.
	Failure *Failure `json:"failure,omitempty"`
}

// Load is a sync that succeeded.
type Load struct {
	Generation warehouse.Generation `json:"generation"`
	Type       string               `json:"type"`
	// Began is when the source was read, and Full when all of it last was.
	Began time.Time        `json:"began"`
	Ended time.Time        `json:"ended"`
	Full  time.Time        `json:"full"`
	Rows  warehouse.Counts `json:"rows"`
	// Unknown names the experiments whose rows were left out, because they did not exist.
	Unknown []string `json:"unknown,omitempty"`
	// Warnings say why its events may be counted wrongly.
	Warnings []string `json:"warnings,omitempty"`
	Layout   Layout   `json:"layout"`
}

// Layout is how a source was read.
type Layout struct {
	// Declared and Experiments are digests of the source's declaration, and of what experiments asked of its rows.
	Declared    string    `json:"declared"`
	Experiments string    `json:"experiments,omitempty"`
	Columns     []Columns `json:"columns,omitempty"`
}

// Digest is equal for two loads that read their rows alike.
func (l Layout) Digest() string { return l.Declared + l.Experiments }

// AllHave reports whether every table had a column for a field.
func (l Layout) AllHave(field string) bool {
	return !slices.ContainsFunc(l.Columns, func(c Columns) bool { return !slices.Contains(c.Fields, field) })
}

// Columns has the fields that a table had a column for, and the headers of its other columns.
type Columns struct {
	Fields []string `json:"fields"`
	Unused []string `json:"unused,omitempty"`
}

// Failure is a sync that changed nothing.
type Failure struct {
	Began time.Time `json:"began"`
	Error string    `json:"error"`
	// SharpDrop is set if the load lacked only someone's consent.
	SharpDrop bool `json:"sharp_drop,omitempty"`
}

// Events counts them. An alias has two rows.
func (l *Load) Events() int {
	if l.Type == event.Alias.String() {
		return l.Rows.Within(warehouse.AllRows) / 2
	}
	return l.Rows.Within(warehouse.AllRows)
}

// Tried returns when the last sync that came to an end began, or zero.
func (s State) Tried() time.Time {
	switch {
	case s.Failure != nil:
		return s.Failure.Began
	case s.Published != nil:
		return s.Published.Began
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
	case now.Sub(s.Published.Began) > MaxAge:
		return fmt.Sprintf("has not been synced for over %.0f hours", MaxAge.Hours())
	}
	return ""
}

// Feeds reports whether it has, or is meant to have, events of a type under a name as the warehouse has it.
func (s State) Feeds(t event.Type, name string) bool {
	if l := s.Published; l != nil && l.Type == t.String() && (l.Rows[name] != nil || slices.Contains(l.Unknown, name)) {
		return true
	}
	// Until it has been read, one whose rows name their own may have any.
	return s.Type == t.String() && (s.Of == name || s.Of == "" && (s.Published == nil || t.NameField() == ""))
}

// States returns all, by name.
func States(ctx context.Context, s store.Store) (states []State, err error) {
	names, err := s.Names(ctx, statesFolder)
	for i := 0; i < len(names) && err == nil; i++ {
		var state State
		if state, err = Get(ctx, s, names[i]); err == nil {
			states = append(states, state)
		} else if errors.Is(err, store.ErrNotFound) {
			err = nil // forgotten meanwhile
		}
	}
	if err != nil {
		return nil, fmt.Errorf("read the state of the sources: %w", err)
	}
	return states, nil
}

// Get returns one, or store.ErrNotFound.
func Get(ctx context.Context, s store.Store, name string) (State, error) {
	return store.GetJSON[State](ctx, s, statesFolder, name)
}

// Update changes one, which it makes if need be. change may run more than once.
func Update(ctx context.Context, s store.Store, name string, change func(*State) error) error {
	return store.UpdateJSON(ctx, s, statesFolder, name, func(state *State) error {
		state.Name = name
		return change(state)
	})
}

// Forget takes a source's events out of later reports. A Sweep then deletes them.
func Forget(ctx context.Context, s store.Store, name string) error {
	return s.Delete(ctx, statesFolder, name)
}

// Published lists the generations of some sources.
func Published(states []State) (generations []warehouse.Generation) {
	for _, s := range states {
		if s.Published != nil {
			generations = append(generations, s.Published.Generation)
		}
	}
	return generations
}
