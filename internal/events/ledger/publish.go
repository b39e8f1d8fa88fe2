package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// removal is what a change takes back.
type removal struct {
	// cause is zero if reports are not to hear of it, as of an erasure.
	cause       Cause
	withdrawing []warehouse.Selection
	retracting  []warehouse.LoadID
	// inStrays is set if rows are also to be taken from the imports that the store has no record of.
	inStrays bool
}

// Replace has the change's rows take the place of some others.
func (c *Change) Replace(others warehouse.Selection) {
	c.removal.cause = Cause{Kind: Replaced, Import: c.Import}
	c.removal.withdrawing = append(c.removal.withdrawing, others.OutsideSources())
}

// ErrOvertaken means that a change would have been a mixture with another, and has changed nothing.
var ErrOvertaken = errors.New("another correction of the same events finished meanwhile")

var (
	errTakenForDead = errors.New("its work was given up, since the store did not hear from this process for half a " +
		"minute, or its clock is behind")
	errNewRevision = errors.New("other imports, syncs or corrections kept finishing first")
)

// publishAttempts bounds the work of a slow change among quick ones.
const publishAttempts = 50

// Publish checks that the warehouse has all the rows, and makes the change count. It returns what that took back.
func (c *Change) Publish(ctx context.Context) (taken warehouse.Extent, err error) {
	if err := c.loader.flush(ctx); err != nil {
		return taken, err
	}
	c.Batches = c.loader.batches
	// What a change takes back is worked out from the very revision that it is published on. So changes that run at
	// once end as if one had come after the other, and none takes a row twice.
	for attempt := range publishAttempts {
		err = c.Read(ctx, func(s *Snapshot) (err error) {
			switch {
			case c.isPublishedIn(&s.manifest):
				return nil
			case !s.manifest.isOpen(c.ID):
				return errTakenForDead
			case attempt == 0:
				if err := c.verify(ctx, s); err != nil {
					return err
				}
			}
			taken, err = c.publishOn(ctx, s)
			return err
		})
		if !errors.Is(err, errNewRevision) {
			break
		}
	}
	if err == nil {
		c.reach(published)
	}
	return taken, err
}

func (c *Change) verify(ctx context.Context, s *Snapshot) error {
	if len(c.Rows) == 0 {
		return nil
	}
	short, err := s.shortfallOf(ctx, &c.Entry)
	if err != nil {
		return err
	}
	if short.Missing > 0 {
		return fmt.Errorf("%s has only %s of the %s rows that it was given", c.ledger.Warehouse.Place(),
			humanize.Comma(int64(short.Of-short.Missing)), humanize.Comma(int64(short.Of)))
	}
	return nil
}

func (c *Change) publishOn(ctx context.Context, s *Snapshot) (warehouse.Extent, error) {
	taken, err := c.removal.describe(ctx, s)
	if err != nil {
		return taken, err
	}
	record, err := c.recordOf(ctx, s, taken)
	if err != nil {
		return taken, err
	}
	if err := c.nameWithdrawn(ctx, s, taken); err != nil {
		return taken, err
	}
	if err := c.storeEntry(ctx); err != nil {
		return taken, err
	}
	return taken, updateManifest(ctx, c.ledger.Store, func(m *manifest) error {
		if m.Revision != s.Revision {
			return errNewRevision
		}
		return c.enter(m, record)
	})
}

// describe returns what it would take from a snapshot.
func (r removal) describe(ctx context.Context, s *Snapshot) (warehouse.Extent, error) {
	if r.inStrays {
		if err := s.showStrays(ctx); err != nil {
			return warehouse.Extent{}, err
		}
	}
	selections := slices.Clone(r.withdrawing)
	if len(r.retracting) > 0 {
		selections = append(selections, warehouse.OfLoads(r.retracting))
	}
	return s.Describe(ctx, selections...)
}

// recordOf returns the Correction that the change is, or none.
func (c *Change) recordOf(ctx context.Context, s *Snapshot, taken warehouse.Extent) ([]Correction, error) {
	record := Correction{Time: c.ledger.Now().UTC(), Cause: c.removal.cause, Extent: taken}
	if record.Kind == Refilled {
		record.Extent = c.added
	}
	if record.Kind == Replaced {
		record.Widen(c.added) // an event may have moved into another report's time
		// Which of its rows differed was decided on an earlier reading.
		later, err := Corrections(ctx, c.ledger.Store, c.firstRead.LastCorrection)
		isRival := func(other Correction) bool { return other.sharesStream(c.Rows.Streams()) }
		if err != nil || slices.ContainsFunc(later, isRival) {
			return nil, cmp.Or(err, ErrOvertaken)
		}
	}
	if record.Kind == "" || record.Rows == 0 {
		return nil, nil
	}
	record.ID = nextCorrectionID(s.LastCorrection, c.ID)
	return []Correction{record}, nil
}

// nameWithdrawn has the warehouse name the rows that the change takes back, and counts them. They include its own
// rows of any unit that was erased while they were written.
func (c *Change) nameWithdrawn(ctx context.Context, s *Snapshot, taken warehouse.Extent) error {
	w := c.ledger.Warehouse.Writer()
	if c.Withdrew != nil { // on an earlier revision
		if err := w.ForgetWithdrawn(ctx, c.ID); err != nil {
			return err
		}
		c.Withdrew = nil
	}
	var selections []warehouse.Selection
	if len(c.removal.withdrawing) > 0 && taken.Rows > 0 {
		if taken.Rows > MaxWithdrawn {
			return fmt.Errorf("that would take back %s events, and the limit is %s at once; do it in parts",
				humanize.Comma(int64(taken.Rows)), humanize.Comma(MaxWithdrawn))
		}
		selections = slices.Clone(c.removal.withdrawing)
	}
	erased, err := c.erased.updated(ctx, c.ledger.Store)
	if err != nil {
		return err
	}
	keptOut := c.erased
	if c.hasCarried {
		keptOut = Erased{}
	}
	if late := erased.newerThan(keptOut); len(late) > 0 && len(c.Rows) > 0 {
		selections = append(selections, warehouse.OfUnits(late).In(c.ID))
	}
	if len(selections) == 0 {
		return nil
	}
	c.reach(written)
	if err := w.Withdraw(ctx, c.ID, s.Reader, selections...); err != nil {
		return err
	}
	counted := s.batches()
	counted[c.ID] = c.Batches
	c.Withdrew, err = w.CountWithdrawn(ctx, c.ID, counted)
	return err
}

// MaxWithdrawn bounds the rows of one correction, whose names every query holds in memory until they are deleted.
const MaxWithdrawn = 20_000_000

// storeEntry stores it unless it is empty, and deletes what an earlier attempt has stored elsewhere.
func (c *Change) storeEntry(ctx context.Context) error {
	c.Until = c.ledger.Now().UTC()
	if c.storedAs != "" {
		if err := c.ledger.Store.Delete(ctx, entriesFolder, c.storedAs); err != nil {
			return err
		}
	}
	if len(c.Rows) == 0 && c.Withdrew == nil && c.Sync == nil {
		return nil
	}
	c.reach(written)
	c.storedAs = c.name()
	return c.ledger.Enter(ctx, &c.Entry)
}

// enter publishes the change in a manifest.
func (c *Change) enter(m *manifest, records []Correction) error {
	if c.Sync != nil && m.Sources[c.Sync.Source] != c.sourcesBefore[c.Sync.Source] { // which may have read it later
		return errors.New("another sync of it finished meanwhile")
	}
	m.close(c.ID)
	c.reach(offered)
	if c.Sync != nil {
		m.setSource(c.Sync.Source, c.ID)
	}
	for _, id := range c.removal.retracting {
		if !m.has(retract, id) {
			m.schedule(retract, warehouse.Load{ID: id, Origin: warehouse.FromImport})
		}
	}
	if c.Withdrew != nil {
		m.schedule(withdraw, c.Load)
	}
	m.Unfiled = append(m.Unfiled, records...)
	return nil
}
