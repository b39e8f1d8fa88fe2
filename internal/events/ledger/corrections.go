package ledger

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// correctionsFolder is apart from Folder, since these stay true of events that are moved to another warehouse.
const correctionsFolder = "corrections"

// Correction records events that were taken back or replaced on purpose.
type Correction struct {
	// ID sorts in the order in which they were made.
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	Cause
	warehouse.Removal
}

// Touches reports whether a report that reads some names, from one time up to another, may have read these events.
func (c Correction) Touches(names []string, from, until time.Time) bool {
	return c.First.Before(until) && slices.ContainsFunc(c.Names, func(name string) bool {
		return name == event.AliasesName || name == event.ProfilesName || slices.Contains(names, name) && !c.Last.Before(from) // aliases and profiles hold however old they are
	})
}

// Correct removes rows and, unless there are none or it is a dry run, records that.
func (w *Writer) Correct(
	ctx context.Context, cause Cause, dryRun bool, parts ...warehouse.Rows,
) (removed warehouse.Removal, err error) {
	for i := 0; i < len(parts) && err == nil; i++ {
		var part warehouse.Removal
		part, err = w.Warehouse.Remove(ctx, parts[i], dryRun)
		removed = removed.With(part)
	}
	if removed.Rows == 0 || dryRun {
		return removed, err
	}
	if err := w.record(context.WithoutCancel(ctx), cause, removed); err != nil {
		return removed, fmt.Errorf("the events are removed, but that could not be recorded: %w", err)
	}
	return removed, err
}

// NoteRefill records imported events as a correction too if they lie where some were retracted, since reports were made
// again without either.
func (w *Writer) NoteRefill(ctx context.Context, added warehouse.Removal) error {
	earlier, err := Corrections(ctx, w.Store, "")
	if err != nil {
		return err
	}
	leftGap := func(c Correction) bool {
		sharesName := slices.ContainsFunc(c.Names, func(name string) bool { return slices.Contains(added.Names, name) })
		sharesTime := !c.Last.Before(added.First) && !added.Last.Before(c.First)
		return c.Kind == Retracted && sharesName && sharesTime
	}
	if !slices.ContainsFunc(earlier, leftGap) {
		return nil
	}
	return w.record(ctx, Cause{Kind: Refilled, Import: w.Import}, added)
}

func (w *Writer) record(ctx context.Context, cause Cause, events warehouse.Removal) error {
	ids, err := CorrectionIDs(ctx, w.Store)
	if err != nil {
		return err
	}
	c := Correction{fmt.Sprintf("%09d-%s", len(ids)+1, NewImportID()), w.Now().UTC(), cause, events}
	return store.PutJSON(ctx, w.Store, correctionsFolder, c.ID, c)
}

// CorrectionIDs lists them all, in order.
func CorrectionIDs(ctx context.Context, s store.Store) ([]string, error) {
	return s.Names(ctx, correctionsFolder)
}

// Corrections returns those after an ID, or all if that is empty.
func Corrections(ctx context.Context, s store.Store, after string) (corrections []Correction, err error) {
	ids, err := CorrectionIDs(ctx, s)
	for i := 0; i < len(ids) && err == nil; i++ {
		if ids[i] > after {
			var c Correction
			c, err = store.GetJSON[Correction](ctx, s, correctionsFolder, ids[i])
			corrections = append(corrections, c)
		}
	}
	return corrections, err
}

// RunsOfImport returns the ids of the runs that have it as their Import.
func RunsOfImport(ctx context.Context, s store.Store, id string) (ids []uint64, err error) {
	runs, err := Read(ctx, s, warehouse.Range{Through: warehouse.Day(math.MaxInt64)})
	for _, run := range runs {
		if run.Import == id {
			ids = append(ids, run.ID)
		}
	}
	return ids, err
}
