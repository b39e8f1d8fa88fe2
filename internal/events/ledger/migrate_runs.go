package ledger

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// Earlier releases kept a document for each run in stateFolder, and a source's load in the source's own document.
const (
	oldAdoptedName   = "adopted"
	oldSourcesFolder = "sources"
)

// oldCounts counts rows by the name that they were stored under, and then by day.
type oldCounts map[string]map[int]int

func (old oldCounts) byStream() warehouse.Counts {
	counts := warehouse.Counts{}
	for name, days := range old {
		for day, rows := range days {
			if stream, isCounted := warehouse.OldStream(name); isCounted {
				counts.Add(stream, day, rows)
			}
		}
	}
	return counts
}

// MoveRunsToEntries is a migration. It gives each run of an earlier release, and each load of a source, its Entry.
func MoveRunsToEntries(ctx context.Context, s store.Store) error {
	names, err := s.Names(ctx, stateFolder)
	if err != nil {
		return err
	}
	entries, err := s.Names(ctx, entriesFolder)
	if err != nil {
		return err
	}
	moved := map[string]string{}
	for _, name := range entries {
		moved[path.Base(name)] = name
	}
	for _, name := range names {
		if isRun := strings.Contains(name, "/") || name == oldAdoptedName; !isRun {
			continue
		}
		if err := moveRun(ctx, s, name, moved); err != nil {
			return fmt.Errorf("convert the ledger's entry %s: %w", name, err)
		}
	}
	return moveSources(ctx, s)
}

// moveRun takes the names of the entries by their ids. A node of an earlier release may have gone on with a run that
// has one.
func moveRun(ctx context.Context, s store.Store, name string, moved map[string]string) error {
	type oldRun struct {
		Entry
		Rows oldCounts `json:"rows"`
	}
	old, err := readOrZero[oldRun](ctx, s, stateFolder, name) // another process may have moved it
	if err != nil {
		return err
	}
	e := old.Entry
	e.Rows = old.Rows.byStream()
	switch {
	case e.Import != "":
		e.Origin = warehouse.FromImport
	case strings.HasPrefix(e.Writer, "the node "): // those releases' words
		e.Origin = warehouse.FromNode
	default:
		e.Origin = warehouse.FromUnknown
	}
	newName := e.name()
	if name == oldAdoptedName {
		newName = entryName(agelessShelf, 0)
	}
	if len(e.Rows) > 0 {
		if err := keepLonger(ctx, s, e, newName, moved[e.ID.String()]); err != nil {
			return err
		}
	}
	return s.Delete(ctx, stateFolder, name)
}

// keepLonger stores a run under a name, in place of any shorter form of it there or under an earlier name.
func keepLonger(ctx context.Context, s store.Store, run Entry, name, earlier string) error {
	err := store.UpdateJSON(ctx, s, entriesFolder, name, func(stored *Entry) error {
		if stored.Rows == nil || stored.Batches < run.Batches {
			*stored = run
		}
		return nil
	})
	if err != nil || earlier == "" || earlier == name {
		return err
	}
	return s.Delete(ctx, entriesFolder, earlier)
}

// moveSources writes the first manifest, and does nothing once there is one.
func moveSources(ctx context.Context, s store.Store) error {
	if _, err := s.Get(ctx, stateFolder, manifestName); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	type oldSource struct {
		Published *struct {
			Sync
			Generation warehouse.LoadID `json:"generation"`
			Rows       oldCounts        `json:"rows"`
		} `json:"published"`
	}
	names, err := s.Names(ctx, oldSourcesFolder)
	if err != nil {
		return err
	}
	var first manifest
	for _, name := range names {
		old, err := readOrZero[oldSource](ctx, s, oldSourcesFolder, name)
		if err != nil {
			return fmt.Errorf("convert the source %s: %w", name, err)
		}
		if load := old.Published; load != nil {
			load.Source = name
			e := Entry{Writer: "a sync", Sync: &load.Sync, From: load.Began, Until: load.Ended}
			e.Rows = load.Rows.byStream()
			e.Load = warehouse.Load{ID: load.Generation, Origin: warehouse.FromSource}
			if err := putFirst(ctx, s, entriesFolder, e.name(), e); err != nil {
				return err
			}
			first.setSource(name, e.ID)
		}
	}
	return putFirst(ctx, s, stateFolder, manifestName, first)
}

// DateErasures is a migration. An earlier release did not record when it erased a unit, so that is taken to be now.
func DateErasures(ctx context.Context, s store.Store) error {
	names, err := s.Names(ctx, erasedFolder)
	if err != nil {
		return err
	}
	for _, name := range names {
		hash, err := strconv.ParseUint(name, 16, 64)
		if err != nil { // it has its time
			continue
		}
		if err := s.Put(ctx, erasedFolder, erasureName(hash, time.Now()), []byte("{}")); err != nil {
			return err
		}
		if err := s.Delete(ctx, erasedFolder, name); err != nil {
			return err
		}
	}
	return markErasures(ctx, s)
}
