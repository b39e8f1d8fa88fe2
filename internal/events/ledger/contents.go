package ledger

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// Contents is what counted at one moment.
type Contents struct {
	Revision int64
	// Entries has at least those with events from the day that was asked for on, and those of all sources. Their Rows
	// are less what has been taken back. They must not be changed.
	Entries []*Entry
	// LastCorrection is the ID of the latest, or empty.
	LastCorrection string

	manifest manifest
}

// AllTime is the day from which every event is.
const AllTime = 0

// Contents reads them, from a day on. Unlike a Snapshot, they keep no row from being deleted.
func (l *Ledger) Contents(ctx context.Context, since int) (*Contents, error) {
	return l.readContents(ctx, firstShelf(since), func(int64) error { return nil })
}

// Sources returns the load of each that has one, by name.
func Sources(ctx context.Context, s store.Store) (map[string]*Entry, error) {
	c, err := (&Ledger{Store: s}).readContents(ctx, sourcesShelf, func(int64) error { return nil })
	if err != nil {
		return nil, err
	}
	return c.Sources(), nil
}

// Sources returns the load of each that has one, by name.
func (c *Contents) Sources() map[string]*Entry {
	byName := map[string]*Entry{}
	for _, e := range c.Entries {
		if e.Sync != nil {
			byName[e.Sync.Source] = e
		}
	}
	return byName
}

// Within counts the rows in some ranges.
func (c *Contents) Within(ranges ...warehouse.Range) (rows int) {
	for _, e := range c.Entries {
		rows += e.Rows.Within(ranges...)
	}
	return rows
}

// TakenBack counts the rows that changes have named and taken from some ranges.
func (c *Contents) TakenBack(ranges ...warehouse.Range) (rows int) {
	for _, e := range c.Entries {
		rows += e.takenBack.Within(ranges...)
	}
	return rows
}

// DigestByDay returns a number for each day with rows in a range, which changes when they do.
func (c *Contents) DigestByDay(r warehouse.Range) map[int]int {
	digests := map[int]int{}
	for _, e := range c.Entries {
		if e.Sync != nil && e.Sync.Sums != nil { // each sync is a new load, even if its rows are the same
			e.Sync.Sums.Each(r, func(_ warehouse.Stream, day, sum int) { digests[day] += sum })
		} else {
			e.Rows.Each(r, func(_ warehouse.Stream, day, rows int) { digests[day] += rows * int(e.ID|1) })
		}
	}
	return digests
}

// readContents reads the entries from a shelf on, until the manifest is the same before and after. It calls begin with
// the revision of each attempt.
func (l *Ledger) readContents(ctx context.Context, shelf string, begin func(revision int64) error) (*Contents, error) {
	before, err := readManifest(ctx, l.Store)
	for err == nil {
		if err := begin(before.Revision); err != nil {
			return nil, err
		}
		entries, err := l.readEntries(ctx, shelf)
		if err != nil {
			return nil, err
		}
		corrections, err := correctionIDs(ctx, l.Store, before)
		if err != nil {
			return nil, err
		}
		after, err := readManifest(ctx, l.Store) // which also has the changes that were opened meanwhile
		if err != nil {
			return nil, err
		}
		if after.Revision == before.Revision {
			return contentsOf(after, entries, corrections), nil
		}
		before = after
	}
	return nil, err
}

// readsAtOnce hides the round trips to a store on another machine.
const readsAtOnce = 8

func (l *Ledger) readEntries(ctx context.Context, shelf string) ([]*Entry, error) {
	names, err := l.Store.Names(ctx, entriesFolder)
	if err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name < shelf })
	entries := make([]*Entry, len(names))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(readsAtOnce)
	for i, name := range names {
		reads.Go(func() (err error) {
			entries[i], err = readOrZero[*Entry](ctx, l.Store, entriesFolder, name) // a sweep may have taken it
			if err != nil {
				return fmt.Errorf("read the ledger's entry %s: %w", name, err)
			}
			return nil
		})
	}
	err = reads.Wait()
	return slices.DeleteFunc(entries, func(e *Entry) bool { return e == nil }), err
}

func contentsOf(m manifest, entries []*Entry, corrections []string) *Contents {
	c := &Contents{Revision: m.Revision, LastCorrection: slices.Max(append(corrections, "")), manifest: m}
	byID := map[warehouse.LoadID]*Entry{}
	for _, e := range entries {
		isSuperseded := e.Sync != nil && m.Sources[e.Sync.Source] != e.ID
		if isSuperseded || m.isHidden(e.ID) {
			continue
		}
		if m.has(retract, e.ID) {
			e.Rows = nil
		}
		c.Entries = append(c.Entries, e)
		byID[e.ID] = e
	}
	for _, e := range c.Entries {
		for _, taken := range e.Withdrew {
			if from := byID[taken.Load]; from != nil && taken.Batch <= from.Batches {
				from.subtract(taken.Rows)
			}
		}
	}
	return c
}

func (e *Entry) subtract(rows warehouse.Counts) {
	if e.takenBack == nil {
		e.takenBack = warehouse.Counts{}
	}
	rows.Each(warehouse.AllRows, func(s warehouse.Stream, day, taken int) {
		if taken = min(taken, e.Rows[s][day]); taken > 0 {
			e.Rows.Add(s, day, -taken)
			e.takenBack.Add(s, day, taken)
		}
	})
}
