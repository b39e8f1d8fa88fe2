package ledger

import (
	"context"
	"path"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// Proof is what is amiss with the rows of a snapshot.
type Proof struct {
	Shortfalls []Shortfall
	// Strays has the imports that ClickHouse has and the store does not, as when that was restored from an older
	// backup. Nothing says that they are whole, so they do not count.
	Strays []Stray
	// ExpiredBefore is zero, or the time before which retention may have deleted events. Those days are not checked.
	ExpiredBefore time.Time
}

// Shortfall is where a load's rows are not those that the ledger counts.
type Shortfall struct {
	*Entry
	// Missing of so many have gone. Lacking says which.
	Missing, Of int
	Lacking     warehouse.Counts
	// Returned had been taken back, and are there again, as when ClickHouse was restored from an older backup.
	Returned int
}

// Stray is an import that the store has no record of.
type Stray struct {
	ID   warehouse.LoadID
	Rows int
}

// Prove sets the ledger against what the warehouse holds of some ranges. Call it after the reading that it is to vouch
// for: a loss in between then shows. Each load, stream and day stands alone, so no surplus hides a shortfall.
func (s *Snapshot) Prove(ctx context.Context, ranges ...warehouse.Range) (p Proof, err error) {
	p.ExpiredBefore, err = s.ledger.ExpiredBefore(ctx)
	if err != nil {
		return p, err
	}
	ranges = slices.Clone(ranges)
	for i := range ranges {
		ranges[i] = Unexpired(ranges[i], p.ExpiredBefore)
	}
	found, err := s.Census(ctx, s.batches(), ranges...)
	if err != nil {
		return p, err
	}
	for _, e := range s.Entries {
		if short := e.against(found[e.Load], ranges); short.Missing > 0 || short.Returned > 0 {
			p.Shortfalls = append(p.Shortfalls, short)
		}
		delete(found, e.Load)
	}
	p.Strays, err = s.straysAmong(ctx, found, ranges)
	return p, err
}

// ProveAll is Prove for every row.
func (l *Ledger) ProveAll(ctx context.Context) (p Proof, err error) {
	err = l.Read(ctx, func(s *Snapshot) (err error) {
		p, err = s.Prove(ctx, warehouse.AllRows)
		return err
	})
	return p, err
}

// IsWhole reports whether the snapshot has a load, with all its rows that have not expired.
func (s *Snapshot) IsWhole(ctx context.Context, id warehouse.LoadID) (bool, error) {
	at := slices.IndexFunc(s.Entries, func(e *Entry) bool { return e.ID == id })
	if at < 0 {
		return false, nil
	}
	short, err := s.shortfallOf(ctx, s.Entries[at])
	return err == nil && short.Missing == 0, err
}

func (s *Snapshot) shortfallOf(ctx context.Context, e *Entry) (Shortfall, error) {
	expired, err := s.ledger.ExpiredBefore(ctx)
	if err != nil {
		return Shortfall{}, err
	}
	found, err := s.CountLoad(ctx, e.ID)
	return e.against(found, []warehouse.Range{Unexpired(warehouse.AllRows, expired)}), err
}

func (c *Contents) batches() warehouse.Batches {
	batches := warehouse.Batches{}
	for _, e := range c.Entries {
		batches[e.ID] = e.Batches
	}
	return batches
}

func (e *Entry) against(found warehouse.Counts, ranges []warehouse.Range) Shortfall {
	short := Shortfall{Entry: e, Lacking: warehouse.Counts{}}
	for _, r := range ranges {
		e.Rows.Each(r, func(s warehouse.Stream, day, expected int) {
			short.Of += expected
			if missing := expected - found[s][day]; missing > 0 {
				short.Missing += missing
				short.Lacking.Add(s, day, missing)
			}
			short.Returned += min(e.takenBack[s][day], max(0, found[s][day]-expected))
		})
	}
	return short
}

// straysAmong takes loads that the snapshot has no entry for. Most are merely newer than it.
func (s *Snapshot) straysAmong(
	ctx context.Context, unlisted map[warehouse.Load]warehouse.Counts, ranges []warehouse.Range,
) (strays []Stray, err error) {
	var imports []warehouse.LoadID
	for load := range unlisted {
		if load.Origin == warehouse.FromImport {
			imports = append(imports, load.ID)
		}
	}
	imports, err = s.ledger.unrecorded(ctx, imports)
	if err != nil || len(imports) == 0 {
		return nil, err
	}
	found, err := s.Census(ctx, nil, ranges...) // again, since a sweep may have deleted one and its record meanwhile
	for _, id := range imports {
		if rows := found[warehouse.Load{ID: id, Origin: warehouse.FromImport}].Within(ranges...); rows > 0 {
			strays = append(strays, Stray{ID: id, Rows: rows})
		}
	}
	return strays, err
}

// unrecorded returns, in order, those of some stored loads that the store knows nothing of. The order of its reads
// matters: a load is open before it has rows, and has an entry before it is published.
func (l *Ledger) unrecorded(ctx context.Context, stored []warehouse.LoadID) ([]warehouse.LoadID, error) {
	if len(stored) == 0 {
		return nil, nil
	}
	m, err := readManifest(ctx, l.Store)
	if err != nil {
		return nil, err
	}
	names, err := l.Store.Names(ctx, entriesFolder)
	hasEntry := map[string]bool{}
	for _, name := range names {
		hasEntry[path.Base(name)] = true
	}
	isRecorded := func(id warehouse.LoadID) bool { return m.isPending(id) || hasEntry[id.String()] }
	return slices.DeleteFunc(slices.Sorted(slices.Values(stored)), isRecorded), err
}

// strays lists the loads of an origin that ClickHouse has, and the store knows nothing of.
func (l *Ledger) strays(ctx context.Context, origin warehouse.Origin) ([]warehouse.LoadID, error) {
	stored, err := l.Warehouse.Writer().Loads(ctx, origin)
	if err != nil {
		return nil, err
	}
	return l.unrecorded(ctx, stored)
}
