package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/library"
	"github.com/evenhand-ab/evenhand/internal/control/store"
)

const libraryFolder = "library"

// Metric returns one of the library. The error wraps store.ErrNotFound if there is none.
func (c *Catalog) Metric(ctx context.Context, name string) (library.Entry, error) {
	entry, err := store.GetJSON[library.Entry](ctx, c.Store, libraryFolder, name)
	if err != nil {
		return entry, fmt.Errorf("metric %.100q of the library: %w", name, err)
	}
	return entry, nil
}

// Metrics returns the whole library, by name.
func (c *Catalog) Metrics(ctx context.Context) ([]library.Entry, error) {
	names, err := c.Store.Names(ctx, libraryFolder)
	entries := make([]library.Entry, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		entries[i], err = c.Metric(ctx, names[i])
	}
	return entries, err
}

// Library returns the part that a definition uses.
func (c *Catalog) Library(ctx context.Context, d experiments.Definition) (library.Library, error) {
	used := library.Library{}
	for _, name := range library.Used(d) {
		if entry, err := c.Metric(ctx, name); err == nil {
			used[name] = entry
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return used, nil
}

// PutMetric saves one in the library, under the request's key. applied, unless it is nil, replaces the entry's.
func (c *Catalog) PutMetric(ctx context.Context, r Request, m experiments.Metric, applied *experiments.Metric) (next library.Entry, created bool, err error) {
	if m.Name == "" {
		m.Name = r.Key
	} else if m.Name != r.Key {
		return next, false, &experiments.Error{Field: "name", Message: fmt.Sprintf("is %.200q, but the address names %.200q", m.Name, r.Key)}
	}
	err = store.WithLease(ctx, c.Store, libraryFolder, func(ctx context.Context) error {
		old, err := c.Metric(ctx, m.Name)
		if created = errors.Is(err, store.ErrNotFound); err != nil && !created {
			return err
		}
		if r.Expect != nil && !r.Expect(old.Number) {
			return &VersionError{r.Key, old.Number}
		}
		if next, err = old.Next(m, r.Author, c.Now()); err != nil || next.Number == old.Number && applied == nil {
			return err
		}
		next.Applied = cmp.Or(applied, old.Applied)
		return store.PutJSON(ctx, c.Store, libraryFolder, m.Name, next)
	})
	return next, created, err
}

// RemoveMetric takes the request's key out of the library. Archived experiments keep their copies, and no other may
// use it.
func (c *Catalog) RemoveMetric(ctx context.Context, r Request) error {
	return store.WithLease(ctx, c.Store, libraryFolder, func(ctx context.Context) error {
		old, err := c.Metric(ctx, r.Key)
		if err != nil {
			return err
		}
		if r.Expect != nil && !r.Expect(old.Number) {
			return &VersionError{r.Key, old.Number}
		}
		view, err := c.Refresh(ctx)
		if err != nil {
			return err
		}
		for _, e := range view.All {
			if e.Status != experiments.Archived && slices.Contains(library.Used(e.Definition), r.Key) {
				message := fmt.Sprintf("%s is used by %s; take it out of that experiment, or archive it", r.Key, e.Key)
				return &experiments.Error{Conflict: true, Message: message}
			}
		}
		return c.Store.Delete(ctx, libraryFolder, r.Key)
	})
}

func (c *Catalog) resolve(ctx context.Context, d experiments.Definition, old *experiments.Experiment) (experiments.Definition, error) {
	used, err := c.Library(ctx, d)
	if err != nil {
		return d, err
	}
	return used.Resolve(d, old)
}

// Edited returns what Put would make of an experiment.
func (c *Catalog) Edited(ctx context.Context, e experiments.Experiment, d experiments.Definition) (experiments.Experiment, error) {
	d, err := c.resolve(ctx, d, &e)
	if err != nil {
		return e, err
	}
	return Define(&e, d, c.Now())
}

// Restart opens a new phase under a definition, with the latest of the library's metrics.
func (c *Catalog) Restart(ctx context.Context, e experiments.Experiment, d experiments.Definition, now time.Time) (experiments.Experiment, error) {
	d, err := c.resolve(ctx, d, nil)
	if err != nil {
		return e, err
	}
	return e.Restart(d, now)
}
