package catalog

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/rounds"
	"github.com/evenhand-ab/evenhand/internal/control/store"
)

// Request says who changes which experiment.
type Request struct {
	Key    string
	Author string
	// Reason, if set, is kept in the history.
	Reason string
	// Expect, if set, must accept the present version, which is 0 where there is none.
	Expect func(version int) bool
	// Mark, if set, is the same for a request that is sent twice, and for no other.
	Mark string
}

// VersionError means that the experiment is not at the version that the writer saw.
type VersionError struct {
	Key     string
	Version int
}

func (e *VersionError) Error() string {
	if e.Version == 0 {
		return e.Key + " does not exist yet"
	}
	return fmt.Sprintf("%s has changed and is now at version %d; fetch it and apply your edit again", e.Key, e.Version)
}

// Step makes the next version of an experiment. It may be called again if another write comes first.
type Step func(e experiments.Experiment, now time.Time) (experiments.Experiment, error)

// Put creates or edits an experiment. A definition that changes nothing makes no new version.
func (c *Catalog) Put(ctx context.Context, r Request, d experiments.Definition) (e experiments.Experiment, created bool, err error) {
	if d.Key == "" {
		d.Key = r.Key
	} else if d.Key != r.Key {
		return e, false, &experiments.Error{Field: "key", Message: fmt.Sprintf("is %.200q, but the address names %.200q", d.Key, r.Key)}
	}
	e, err = c.commit(ctx, r, func(old *experiments.Experiment, now time.Time) (experiments.Experiment, string, error) {
		resolved, err := c.resolve(ctx, d, old)
		if err != nil {
			return experiments.Experiment{}, "", err
		}
		next, err := Define(old, resolved, now)
		if created = old == nil; created {
			return next, "create", err
		}
		return next, "edit", err
	})
	return e, created, err
}

// Define returns what saving a definition makes of an experiment, or of none.
func Define(old *experiments.Experiment, d experiments.Definition, now time.Time) (experiments.Experiment, error) {
	d, err := rounds.Define(old, d)
	switch {
	case err != nil:
		return experiments.Experiment{}, err
	case old == nil:
		return experiments.New(d)
	}
	return old.Edit(d, now)
}

// Change applies a step to an existing experiment, and records it in history as action.
func (c *Catalog) Change(ctx context.Context, r Request, action string, step Step) (experiments.Experiment, error) {
	return c.commit(ctx, r, func(old *experiments.Experiment, now time.Time) (experiments.Experiment, string, error) {
		if old == nil {
			return experiments.Experiment{}, "", &NotFoundError{r.Key}
		}
		next, err := step(*old, now)
		return next, action, err
	})
}

// Try is Change, but writes nothing.
func (c *Catalog) Try(ctx context.Context, r Request, step Step) (next experiments.Experiment, err error) {
	_, err = c.commit(ctx, r, func(old *experiments.Experiment, now time.Time) (experiments.Experiment, string, error) {
		if old == nil {
			return next, "", &NotFoundError{r.Key}
		}
		if next, err = step(*old, now); err == nil {
			err = checkSize(old, next)
		}
		return *old, "", err
	})
	return next, err
}

type proposal func(old *experiments.Experiment, now time.Time) (next experiments.Experiment, action string, err error)

// commit checks a change against all experiments at one revision and writes it
// only at that revision, so two racing writers cannot both claim a layer.
func (c *Catalog) commit(ctx context.Context, r Request, propose proposal) (experiments.Experiment, error) {
	for {
		view, err := c.Refresh(ctx)
		if err != nil {
			return experiments.Experiment{}, err
		}
		old, now, version := view.Find(r.Key), c.Now(), 0
		if old != nil {
			version = old.Version
		}
		if r.Expect != nil && !r.Expect(version) {
			return experiments.Experiment{}, &VersionError{r.Key, version}
		}
		next, action, err := propose(old, now)
		if err != nil || next.Version == version {
			return next, err
		}
		if err := next.FitsWith(view.All); err != nil {
			return next, err
		}
		if err := checkSize(old, next); err != nil && action != "advance" { // a search chooses its own variants
			return next, err
		}
		w := store.Write{Token: rand.Text(), Key: r.Key}
		if w.Experiment, err = json.Marshal(next); err != nil {
			return next, err
		}
		entry := Entry{Version: next.Version, Time: now.UTC(), Author: r.Author, Action: action, Reason: r.Reason}
		if w.History, err = entry.stored(r.Mark, old, next); err != nil {
			return next, err
		}
		if err := c.write(ctx, view, w); errors.Is(err, store.ErrStale) {
			continue
		} else if err != nil {
			return next, fmt.Errorf("save %s: %w", r.Key, err)
		}
		if next.Status != experiments.Draft {
			c.saveLatest() // a pause that was acknowledged must outlast a kill while the store is away
		}
		return next, nil
	}
}
