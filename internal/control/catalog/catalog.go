// Package catalog holds the current experiments in memory, keeps them in step
// with the store, and is the one place where they are changed.
package catalog

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/evenhand-ab/evenhand/internal/control/store"
)

const (
	pollInterval   = 250 * time.Millisecond
	refreshTimeout = 5 * time.Second
)

// Config wires a Catalog.
type Config struct {
	Store store.Store
	// SavePath, if set, is a file in which to keep the latest view.
	SavePath string
	Now      func() time.Time
	Log      *slog.Logger
	// Migrations are those of other packages. They run, after the catalog's own, before the store is first read.
	Migrations []Migration
}

// Catalog serves a View with no lock and no I/O.
type Catalog struct {
	Config
	// Failures counts the polls that could not reach the store.
	Failures atomic.Int64

	view atomic.Pointer[View]
	// updating admits one refresh or write at a time, so that a slow reply cannot replace a newer view.
	updating *semaphore.Weighted
	// migratedEpoch, under updating, is the epoch in which the store is known to have had every migration. In a new
	// one it may have been restored from an earlier release's backup.
	migratedEpoch string

	saving sync.Mutex
	saved  *View
}

// Open loads the experiments from the store or, if that is away, from the saved view.
func Open(ctx context.Context, config Config) (*Catalog, error) {
	c := &Catalog{Config: config, updating: semaphore.NewWeighted(1)}
	saved, savedErr := c.loadSaved()
	c.view.Store(saved)
	if _, err := c.Refresh(ctx); err != nil {
		if savedErr != nil {
			return nil, err
		}
		c.Log.Warn("cannot reach the store; starting from the saved snapshot", "error", err)
	}
	return c, nil
}

// View returns the latest view.
func (c *Catalog) View() *View { return c.view.Load() }

// Refresh catches up with the store.
func (c *Catalog) Refresh(ctx context.Context) (*View, error) {
	reading, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	if err := c.updating.Acquire(reading, 1); err != nil {
		return nil, fmt.Errorf("read the store: %w", err)
	}
	defer c.updating.Release(1)
	// This comes before any migration, whose writes would hide that others were lost.
	revision, err := c.checkedRevision(reading)
	if err != nil {
		return nil, err
	}
	if revision.Epoch != c.migratedEpoch {
		if err := c.migrate(ctx); err != nil {
			return nil, err
		}
		c.migratedEpoch = revision.Epoch
		return c.load(ctx)
	}
	if old := c.View(); old != nil && old.Revision == revision {
		return old, nil
	}
	return c.load(reading)
}

// checkedRevision returns the store's revision. If the store has lost writes, it first starts a new epoch: the store
// will reuse their numbers, which SDKs would take for old news.
func (c *Catalog) checkedRevision(ctx context.Context) (store.Revision, error) {
	revision, err := c.Store.Revision(ctx)
	if err != nil {
		return revision, fmt.Errorf("read the store: %w", err)
	}
	old := c.View()
	if old == nil || old.Revision == revision {
		return revision, nil
	}
	if old.Revision.Epoch != revision.Epoch || old.Revision.Number < revision.Number {
		return revision, nil
	}
	if err := c.Store.EndEpoch(ctx, revision.Epoch); err != nil {
		return revision, fmt.Errorf("start a new epoch: %w", err)
	}
	return c.Store.Revision(ctx)
}

func (c *Catalog) load(ctx context.Context) (*View, error) {
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	revision, documents, err := c.Store.Load(ctx)
	if err != nil {
		return nil, fmt.Errorf("load experiments: %w", err)
	}
	return c.advance(revision, documents)
}

// write commits at the revision of base, and takes the write into the view without reading the store again.
func (c *Catalog) write(ctx context.Context, base *View, w store.Write) error {
	if err := c.updating.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.updating.Release(1)
	if c.View() != base {
		return store.ErrStale
	}
	if err := c.Store.Commit(ctx, base.Revision, w); err != nil {
		return err
	}
	documents := maps.Clone(base.documents)
	documents[w.Key] = w.Experiment
	_, err := c.advance(base.Revision.After(w), documents)
	return err
}

func (c *Catalog) advance(revision store.Revision, documents map[string][]byte) (*View, error) {
	old := c.View()
	view, err := c.newView(old, revision, documents)
	if err != nil {
		return nil, err
	}
	isNewEpoch := old != nil && old.Revision.Epoch != revision.Epoch
	if isNewEpoch && c.SavePath != "" {
		kept := c.SavePath + "." + old.Revision.Epoch
		c.Log.Error("the store was reset or has lost writes; following it, and keeping the last snapshot aside", "file", kept, "error", save(kept, old))
	}
	if c.view.Store(view); old != nil {
		close(old.Superseded)
	}
	return view, nil
}

// Follow picks up other processes' changes until ctx ends: at once where the store tells of them, and by polling in any case.
func (c *Catalog) Follow(ctx context.Context) {
	changed := make(chan struct{}, 1)
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { c.keepSaved(ctx) })
	watching.Go(func() {
		c.Store.Watch(ctx, func() {
			select {
			case changed <- struct{}{}:
			default:
			}
		})
	})
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-time.After(pollInterval):
		}
		_, err := c.Refresh(ctx)
		if err != nil && ctx.Err() == nil {
			if c.Failures.Add(1); !failing {
				c.Log.Warn("cannot follow the store; deciding from the last snapshot", "error", err)
			}
		}
		failing = err != nil
	}
}
