package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// Request is how events are asked to be taken back.
type Request struct {
	// Writer names who asks, for people.
	Writer string
	// DryRun only describes the events.
	DryRun bool
}

// ErrItReplaced means that an import took the place of events, which retracting it would not bring back.
var ErrItReplaced = errors.New("that import replaced events, which would not come back")

// RetractImport takes back all that an import added. Unless it is forced, it refuses one that replaced events.
func (l *Ledger) RetractImport(ctx context.Context, batch string, force bool, how Request) (warehouse.Extent, error) {
	retraction := removal{cause: Cause{Kind: Retracted, Import: batch}}
	contents, err := l.Contents(ctx, AllTime)
	if err != nil {
		return warehouse.Extent{}, err
	}
	isKnown := false
	for _, e := range contents.Entries { // an earlier release may have made several runs of one import
		isKnown = isKnown || e.Import == batch
		if e.Import == batch && len(e.Rows) > 0 {
			retraction.retracting = append(retraction.retracting, e.ID)
		}
	}
	if !isKnown {
		id, err := l.strayImport(ctx, batch)
		if err != nil {
			return warehouse.Extent{}, err
		}
		// Reports have not counted it, so to them this is no correction.
		return l.remove(ctx, removal{retracting: []warehouse.LoadID{id}, inStrays: true}, how)
	}
	corrections, err := Corrections(ctx, l.Store, "")
	isReplacement := func(c Correction) bool { return c.Cause == Cause{Kind: Replaced, Import: batch} }
	if err != nil || !force && slices.ContainsFunc(corrections, isReplacement) {
		return warehouse.Extent{}, cmp.Or(err, ErrItReplaced)
	}
	return l.remove(ctx, retraction, how)
}

func (l *Ledger) strayImport(ctx context.Context, batch string) (warehouse.LoadID, error) {
	strays, err := l.strays(ctx, warehouse.FromImport)
	if err != nil {
		return 0, err
	}
	for _, id := range strays {
		if id.String() == batch {
			return id, nil
		}
	}
	return 0, fmt.Errorf("no import has the batch %.40q; it is in the import's summary", batch)
}

// RetractOutcome takes back the outcomes of a name that were sent or imported from one time up to another.
func (l *Ledger) RetractOutcome(
	ctx context.Context, name string, from, until time.Time, how Request,
) (warehouse.Extent, error) {
	theirs := warehouse.OfOutcome(name, from, until).OutsideSources()
	cause := Cause{Kind: Retracted, Outcome: name}
	return l.remove(ctx, removal{cause: cause, withdrawing: []warehouse.Selection{theirs}}, how)
}

// erasePatience is how long an erasure waits for the readers and writers that began before it.
const erasePatience = 2 * pinTime

// Erase takes back the events of some units, with every link to them, and returns once they are deleted.
func (l *Ledger) Erase(ctx context.Context, units []string, how Request) (warehouse.Extent, error) {
	var hashes []uint64
	for _, unit := range units {
		hashes = append(hashes, xxhash.Sum64String(unit))
	}
	erasure := removal{withdrawing: []warehouse.Selection{warehouse.OfUnits(hashes)}, inStrays: true}
	if how.DryRun {
		return l.remove(ctx, erasure, how)
	}
	c, err := l.Begin(ctx, warehouse.FromImport, how.Writer)
	if err != nil {
		return warehouse.Extent{}, err
	}
	c.removal = erasure
	taken, err := c.Publish(ctx)
	c.end(ctx)
	if err != nil {
		return taken, err
	}
	// The unit may also have rows in loads that do not count yet, or no longer do.
	err = l.awaitOpenChanges(ctx, erasePatience)
	if err == nil {
		err = l.SweepAll(ctx, erasePatience)
	}
	if err != nil {
		return taken, fmt.Errorf("reports no longer have the unit, but its rows are yet to be deleted: %w", err)
	}
	return taken, nil
}

func (l *Ledger) remove(ctx context.Context, wanted removal, how Request) (taken warehouse.Extent, err error) {
	if how.DryRun {
		err = l.Read(ctx, func(s *Snapshot) (err error) {
			taken, err = wanted.describe(ctx, s)
			return err
		})
		return taken, err
	}
	c, err := l.Begin(ctx, warehouse.FromImport, how.Writer)
	if err != nil {
		return taken, err
	}
	defer c.Close(ctx)
	c.removal = wanted
	return c.Publish(ctx)
}

// ForgetSource takes a source's events out of later snapshots. A Sweep then deletes them.
func (l *Ledger) ForgetSource(ctx context.Context, name string) error {
	return updateManifest(ctx, l.Store, func(m *manifest) error {
		m.setSource(name, 0)
		return nil
	})
}
