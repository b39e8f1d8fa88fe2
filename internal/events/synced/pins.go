package synced

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// PinsFolder says who is reading which generations.
const PinsFolder = "source-pins"

// pinTime is how long the pin of a reader that was killed keeps its generations.
const pinTime = 12 * time.Hour

type pin struct {
	Generations []warehouse.Generation `json:"generations"`
	Until       time.Time              `json:"until"`
}

// View is the events of an installation, with some sources as they were at one moment.
type View struct {
	warehouse.Reader
	Sources []State
	// Release lets later syncs delete what it reads.
	Release func()
}

// Open returns a View with the sources that are wanted, or with all if that is nil.
func Open(ctx context.Context, s store.Store, w *warehouse.Warehouse, wanted func(State) bool) (View, error) {
	name, pinned, release := rand.Text(), []warehouse.Generation(nil), func() {}
	// A pin holds only if its generations were still published after it was written.
	for {
		states, err := States(ctx, s)
		if wanted != nil {
			states = slices.DeleteFunc(states, func(state State) bool { return !wanted(state) })
		}
		if err == nil && slices.Equal(Published(states), pinned) {
			return View{w.With(pinned...), states, release}, nil
		}
		if pinned = Published(states); err == nil {
			err = store.PutJSON(ctx, s, PinsFolder, name, pin{pinned, time.Now().Add(pinTime)})
		}
		release = func() {
			releasing, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
			defer cancel()
			_ = s.Delete(releasing, PinsFolder, name) // otherwise it runs out by itself
		}
		if err != nil {
			release()
			return View{}, err
		}
	}
}

// Read calls use with a View of all sources.
func Read(ctx context.Context, s store.Store, w *warehouse.Warehouse, use func(warehouse.Reader) error) error {
	v, err := Open(ctx, s, w, nil)
	if err != nil {
		return err
	}
	defer v.Release()
	return use(v.Reader)
}

// Shortfall is rows of a source that the warehouse no longer has.
type Shortfall struct {
	State
	Missing, Of int
}

// Reconcile sets the view's loads against what the warehouse holds of a range. Call it after the reading that it is to vouch for.
func (v View) Reconcile(ctx context.Context, r warehouse.Range) (shortfalls []Shortfall, err error) {
	for _, s := range v.Sources {
		if s.Published == nil {
			continue
		}
		found, err := v.CountGeneration(ctx, s.Published.Generation, r)
		if err != nil {
			return nil, err
		}
		if expected := s.Published.Rows.Within(r); found < expected {
			shortfalls = append(shortfalls, Shortfall{s, expected - found, expected})
		}
	}
	return shortfalls, nil
}

// Sweep deletes the generations that nobody loads or reads. The order of its reads matters: a
// generation is in its source's state before it has rows, and in a pin before it leaves that state.
func Sweep(ctx context.Context, s store.Store, w *warehouse.Warehouse) error {
	stored, err := w.Generations(ctx)
	if err != nil {
		return err
	}
	states, err := States(ctx, s)
	if err != nil {
		return err
	}
	needed, err := pinnedGenerations(ctx, s)
	needed = append(needed, Published(states)...)
	for _, state := range states {
		needed = append(needed, state.Loading)
	}
	for _, g := range stored {
		if err == nil && !slices.Contains(needed, g) {
			err = w.Drop(ctx, g)
		}
	}
	if err != nil {
		return fmt.Errorf("delete earlier loads: %w", err)
	}
	return nil
}

func pinnedGenerations(ctx context.Context, s store.Store) (generations []warehouse.Generation, err error) {
	names, err := s.Names(ctx, PinsFolder)
	for i := 0; i < len(names) && err == nil; i++ {
		var p pin
		switch p, err = store.GetJSON[pin](ctx, s, PinsFolder, names[i]); {
		case errors.Is(err, store.ErrNotFound):
			err = nil
		case err == nil && time.Now().After(p.Until):
			err = s.Delete(ctx, PinsFolder, names[i])
		default:
			generations = append(generations, p.Generations...)
		}
	}
	return generations, err
}
