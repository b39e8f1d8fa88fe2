package ledger

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// Change adds one load, takes rows back, or both. Nobody sees any of it until it is published, and then all at once.
// It is for one goroutine, and must be closed.
type Change struct {
	// Entry is what will be published. The caller may set its Import or its Sync.
	Entry

	ledger *Ledger
	alive  *pin
	loader loader
	// erased has the units whose rows it has kept out.
	erased Erased
	// hasCarried is set once it has rows that it did not test, and which may be of an erasure that had only begun.
	hasCarried bool
	// sourcesBefore has their loads as they were when it began.
	sourcesBefore map[string]warehouse.LoadID

	removal removal
	// added is the extent of an import's events.
	added warehouse.Extent
	// firstRead is what the change's first Read saw, or nil.
	firstRead *Contents
	// storedAs is the name of its entry in the store, or empty.
	storedAs string
	stage    stage
}

// stage is how far a change has got, as far as its writer knows.
type stage int

const (
	opened stage = iota
	// written means that the warehouse or the store may have something under its ID.
	written
	// offered means that a write which publishes it has been sent, and may have taken effect.
	offered
	published
)

func (c *Change) reach(s stage) { c.stage = max(c.stage, s) }

// isPublishedIn tells from a manifest what the writer may not know, if the answer to its write was lost.
func (c *Change) isPublishedIn(m *manifest) bool {
	return c.stage >= offered && !m.isOpen(c.ID) && !m.has(discardAgain, c.ID)
}

// Begin opens a change. The load that it may add comes from an import or a source.
func (l *Ledger) Begin(ctx context.Context, origin warehouse.Origin, writer string) (*Change, error) {
	if err := l.Warehouse.Ready(ctx); err != nil {
		return nil, err
	}
	load := warehouse.Load{ID: warehouse.NewLoadID(), Origin: origin}
	c := &Change{
		stage:  opened,
		Entry:  Entry{Load: load, Writer: writer, From: l.Now().UTC(), Rows: warehouse.Counts{}},
		ledger: l,
		alive:  &pin{store: l.Store, name: load.ID.String()},
		loader: newLoader(l.Warehouse.Writer(), load),
	}
	err := c.alive.hold(ctx, noRevision) // first, or a sweep would take it for dead
	if err == nil {
		err = updateManifest(ctx, l.Store, func(m *manifest) error {
			m.Open = append(m.Open, load)
			c.sourcesBefore = m.Sources
			return nil
		})
	}
	if err == nil {
		c.erased, err = l.Erased(ctx)
	}
	if err != nil {
		c.Close(ctx)
		return nil, err
	}
	return c, nil
}

// KeepsOut reports whether Add would pass over an event, because its unit was erased.
func (c *Change) KeepsOut(e *event.Event) bool {
	if c.Origin == warehouse.FromSource {
		return c.erased.HasUnitOf(e)
	}
	return c.erased.Covers(e)
}

// HasErasedUnitOf is KeepsOut for an event that has no time of its own, and so may be from before the erasure.
func (c *Change) HasErasedUnitOf(e *event.Event) bool { return c.erased.HasUnitOf(e) }

// Add adds an event to the load, and keeps no part of it. An alias is stored under each of its ids.
func (c *Change) Add(ctx context.Context, e *event.Event) error {
	if e.Type == event.Alias {
		if err := c.AddRow(ctx, new(e.Mirrored())); err != nil {
			return err
		}
	}
	return c.AddRow(ctx, e)
}

// AddRow is Add for a row as another warehouse has stored it.
func (c *Change) AddRow(ctx context.Context, e *event.Event) error {
	if c.KeepsOut(e) {
		return nil
	}
	c.reach(written)
	c.count(e)
	return c.loader.add(ctx, e)
}

// Read calls use with a snapshot of all time, which also has the rows that were added so far.
func (c *Change) Read(ctx context.Context, use func(*Snapshot) error) error {
	if err := c.loader.flush(ctx); err != nil {
		return err
	}
	s, err := c.ledger.Snapshot(ctx, AllTime)
	if err != nil {
		return err
	}
	defer s.Release()
	s.Reader = s.With(c.ID)
	c.firstRead = cmp.Or(c.firstRead, s.Contents)
	return use(s)
}

// Carry adds a range of the rows of one of a snapshot's entries, without their leaving ClickHouse.
func (c *Change) Carry(ctx context.Context, s *Snapshot, from *Entry, r warehouse.Range) error {
	c.reach(written)
	c.hasCarried = true
	from.Rows.Each(r, c.Rows.Add)
	return c.ledger.Warehouse.Writer().Carry(ctx, s.Reader, from.ID, r, c.Load)
}

// Close gives the change up, unless it is published. It then sweeps, if ctx has not ended.
func (c *Change) Close(ctx context.Context) {
	c.end(ctx)
	if ctx.Err() != nil {
		return
	}
	if err := c.ledger.Sweep(ctx); err != nil && ctx.Err() == nil {
		slog.Warn("rows that no longer count stay on disk until the daily job deletes them", "error", err)
	}
}

func (c *Change) end(ctx context.Context) {
	defer c.alive.release()
	_ = c.loader.wait() // so that no row comes after the sweep
	if c.stage == published {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	// If this fails, a sweep finds the change dead.
	_ = updateManifest(ctx, c.ledger.Store, func(m *manifest) error {
		if c.isPublishedIn(m) {
			return nil
		}
		m.close(c.ID)
		m.Chores = slices.DeleteFunc(m.Chores, func(pending chore) bool { return pending.ID == c.ID })
		if c.stage >= written {
			m.schedule(discard, c.Load)
		}
		return nil
	})
}
