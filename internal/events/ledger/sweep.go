package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// Sweep deletes the rows that no longer count, and that no snapshot reads. It gives up the changes of processes that
// were killed. Any number may run at once, and each can be killed and run again.
func (l *Ledger) Sweep(ctx context.Context) error {
	_, err := l.sweep(ctx)
	return err
}

var (
	errStillRead = errors.New("a report or an export is still reading them; the daily job will delete them, " +
		"or run this again")
	errStillWritten = errors.New("an import or a sync that began before is still running, and deletes its own as " +
		"it ends; run this again then")
)

// SweepAll is Sweep, but waits a while for snapshots to be released, and fails if rows that no longer counted when it
// was called are left.
func (l *Ledger) SweepAll(ctx context.Context, patience time.Duration) error {
	if err := l.DiscardStraySources(ctx); err != nil {
		return err
	}
	called, err := l.Revision(ctx)
	if err != nil {
		return err
	}
	keepsRows := func(c chore) bool { return c.Kind != forget && c.Kind != discardAgain && c.Since <= called }
	isDone := func(m manifest) bool { return !slices.ContainsFunc(m.Chores, keepsRows) }
	return l.sweepUntil(ctx, isDone, patience, errStillRead)
}

// awaitOpenChanges waits a while for those that are open now to be published or given up.
func (l *Ledger) awaitOpenChanges(ctx context.Context, patience time.Duration) error {
	called, err := readManifest(ctx, l.Store)
	if err != nil {
		return err
	}
	isDone := func(m manifest) bool {
		return !slices.ContainsFunc(called.Open, func(open warehouse.Load) bool { return m.isOpen(open.ID) })
	}
	return l.sweepUntil(ctx, isDone, patience, errStillWritten)
}

func (l *Ledger) sweepUntil(ctx context.Context, isDone func(manifest) bool, patience time.Duration, late error) error {
	for deadline := time.Now().Add(patience); ; {
		left, err := l.sweep(ctx)
		switch {
		case err != nil || isDone(left):
			return err
		case time.Now().After(deadline):
			return late
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// DiscardStraySources leaves to a Sweep the loads of sources that the store knows nothing of. A sync replaces them.
func (l *Ledger) DiscardStraySources(ctx context.Context) error {
	strays, err := l.strays(ctx, warehouse.FromSource)
	if err != nil {
		return err
	}
	return updateManifest(ctx, l.Store, func(m *manifest) error {
		for _, id := range strays {
			m.schedule(discard, warehouse.Load{ID: id, Origin: warehouse.FromSource})
		}
		return nil
	})
}

// sweep returns the manifest that it leaves. It reads the manifest before the pins: a change has its pin before it is
// open, and a snapshot has its pin while its revision is still the latest.
func (l *Ledger) sweep(ctx context.Context) (manifest, error) {
	// A chore that fails, as for want of room, must not hold up the others, which may make room.
	var failed []chore
	var firstFailure error
	for {
		m, err := readManifest(ctx, l.Store)
		if err != nil || len(m.Open)+len(m.Chores)+len(m.Unfiled) == 0 {
			return m, err
		}
		pins, err := livePins(ctx, l.Store)
		if err != nil {
			return m, err
		}
		isDead := func(open warehouse.Load) bool { return !hasKey(pins, open.ID.String()) }
		oldestRead := slices.Min(append(slices.Collect(maps.Values(pins)), noRevision))
		isDue := func(c chore) bool {
			return c.Since <= oldestRead && c.NotBefore <= l.Now().Unix() && !slices.Contains(failed, c)
		}
		switch dead, due := slices.IndexFunc(m.Open, isDead), slices.IndexFunc(m.Chores, isDue); {
		case len(m.Unfiled) > 0:
			err = l.file(ctx, m.Unfiled[0])
		case dead >= 0:
			err = l.giveUp(ctx, m.Open[dead])
		case due >= 0:
			if err := l.do(ctx, m.Chores[due]); err != nil {
				failed = append(failed, m.Chores[due])
				firstFailure = cmp.Or(firstFailure, fmt.Errorf("delete the rows that no longer count: %w", err))
			}
		default:
			return m, firstFailure
		}
		if err != nil {
			return m, err
		}
	}
}

func hasKey(pins map[string]int64, name string) bool {
	_, found := pins[name]
	return found
}

func (l *Ledger) file(ctx context.Context, published Correction) error {
	if err := store.PutJSON(ctx, l.Store, correctionsFolder, published.ID, published); err != nil {
		return err
	}
	return updateManifest(ctx, l.Store, func(m *manifest) error {
		m.Unfiled = slices.DeleteFunc(m.Unfiled, func(c Correction) bool { return c.ID == published.ID })
		return nil
	})
}

func (l *Ledger) giveUp(ctx context.Context, dead warehouse.Load) error {
	return updateManifest(ctx, l.Store, func(m *manifest) error {
		m.giveUp(dead, l.Now())
		return nil
	})
}

func (l *Ledger) do(ctx context.Context, due chore) (err error) {
	w := l.Warehouse.Writer()
	switch due.Kind {
	case discard, discardAgain:
		err = cmp.Or(w.Drop(ctx, due.Load), w.ForgetWithdrawn(ctx, due.ID))
		if err == nil {
			err = l.changeEntry(ctx, due.ID, func(name string) error {
				return l.Store.Delete(ctx, entriesFolder, name)
			})
		}
	case retract:
		err = w.Drop(ctx, due.Load)
		if err == nil {
			err = l.changeEntry(ctx, due.ID, func(name string) error { return l.emptyEntry(ctx, name) })
		}
	case withdraw:
		err = w.DeleteWithdrawn(ctx, due.ID)
	case forget:
		err = w.ForgetWithdrawn(ctx, due.ID)
	}
	if err != nil {
		return err
	}
	return updateManifest(ctx, l.Store, func(m *manifest) error {
		m.finish(due)
		return nil
	})
}

// finish takes a chore off the list, unless another sweep has.
func (m *manifest) finish(done chore) {
	at := slices.Index(m.Chores, done)
	if at < 0 {
		return
	}
	m.Chores = slices.Delete(m.Chores, at, at+1)
	m.Revision++
	if done.Kind == withdraw { // a query that began before the deletion may yet look the names up
		m.schedule(forget, done.Load)
	}
}

func (l *Ledger) changeEntry(ctx context.Context, id warehouse.LoadID, change func(name string) error) error {
	names, err := namesOf(ctx, l.Store, id)
	for i := 0; i < len(names) && err == nil; i++ {
		err = change(names[i])
	}
	return err
}

func (l *Ledger) emptyEntry(ctx context.Context, name string) error {
	return store.UpdateJSON(ctx, l.Store, entriesFolder, name, func(e *Entry) error {
		e.Rows = nil
		return nil
	})
}
