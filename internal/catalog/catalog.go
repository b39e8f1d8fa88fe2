// Package catalog holds the current experiments in memory, keeps them in step
// with the store, and is the one place where they are changed.
package catalog

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evenhand-ab/evenhand/internal/store"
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
}

// Catalog serves a View with no lock and no I/O.
type Catalog struct {
	Config
	// Failures counts the polls that could not reach the store.
	Failures atomic.Int64

	view atomic.Pointer[View]
	// refreshing admits one refresh at a time, so that a slow reply cannot replace a newer view.
	refreshing chan struct{}
}

// Open loads the experiments from the store or, if that is away, from the saved view.
func Open(ctx context.Context, config Config) (*Catalog, error) {
	c := &Catalog{Config: config, refreshing: make(chan struct{}, 1)}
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
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	select {
	case c.refreshing <- struct{}{}:
		defer func() { <-c.refreshing }()
	case <-ctx.Done():
		return nil, fmt.Errorf("read the store: %w", ctx.Err())
	}
	old := c.View()
	revision, err := c.Store.Revision(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the store: %w", err)
	}
	if old != nil && old.Revision == revision {
		return old, nil
	}
	if old != nil && old.Revision.Epoch == revision.Epoch && old.Revision.Number >= revision.Number {
		// The store has lost writes and will reuse their numbers, which SDKs would take for old news.
		if err := c.Store.EndEpoch(ctx, revision.Epoch); err != nil {
			return nil, fmt.Errorf("start a new epoch: %w", err)
		}
	}
	revision, documents, err := c.Store.Load(ctx)
	if err != nil {
		return nil, fmt.Errorf("load experiments: %w", err)
	}
	view, err := newView(revision, documents, c.Now)
	if err != nil {
		return nil, err
	}
	c.replace(old, view, documents)
	return view, nil
}

func (c *Catalog) replace(old, view *View, documents map[string][]byte) {
	c.view.Store(view)
	if old != nil {
		close(old.Superseded)
	}
	if c.SavePath == "" {
		return
	}
	if old != nil && old.Revision.Epoch != view.Revision.Epoch {
		kept := c.SavePath + "." + old.Revision.Epoch
		c.Log.Error("the store was reset or has lost writes; following it, and keeping the last snapshot aside", "file", kept, "error", os.Rename(c.SavePath, kept))
	}
	if err := c.save(view.Revision, documents); err != nil {
		c.Log.Warn("cannot save the snapshot", "error", err)
	}
}

// Follow picks up other processes' changes until ctx ends: at once where the store tells of them, and by polling in any case.
func (c *Catalog) Follow(ctx context.Context) {
	changed := make(chan struct{}, 1)
	var watching sync.WaitGroup
	defer watching.Wait()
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
