// Package catalog holds the current experiments in memory, keeps them in step
// with the store, and is the one place where they are changed.
package catalog

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/evenhand-ab/evenhand/internal/store"
)

const pollInterval = 250 * time.Millisecond

// Catalog serves a View with no lock and no I/O.
type Catalog struct {
	store store.Store
	now   func() time.Time
	view  atomic.Pointer[View]
	// refreshing admits one refresh at a time, so that a slow reply cannot replace a newer view.
	refreshing chan struct{}
}

// Open loads the experiments.
func Open(ctx context.Context, s store.Store, now func() time.Time) (*Catalog, error) {
	c := &Catalog{store: s, now: now, refreshing: make(chan struct{}, 1)}
	_, err := c.Refresh(ctx)
	return c, err
}

// View returns the latest view.
func (c *Catalog) View() *View { return c.view.Load() }

// Refresh catches up with the store.
func (c *Catalog) Refresh(ctx context.Context) (*View, error) {
	select {
	case c.refreshing <- struct{}{}:
		defer func() { <-c.refreshing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	old := c.View()
	revision, err := c.store.Revision(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the store: %w", err)
	}
	if old != nil && old.Revision == revision {
		return old, nil
	}
	revision, documents, err := c.store.Load(ctx)
	if err != nil {
		return nil, fmt.Errorf("load experiments: %w", err)
	}
	view, err := newView(revision, documents, c.now)
	if err != nil {
		return nil, err
	}
	c.view.Store(view)
	if old != nil {
		close(old.Superseded)
	}
	return view, nil
}

// Follow picks up other processes' changes until ctx ends.
func (c *Catalog) Follow(ctx context.Context, log *slog.Logger) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		_, err := c.Refresh(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			log.Warn("cannot follow the store; deciding from the last snapshot", "error", err)
		}
		failing = err != nil
	}
}
