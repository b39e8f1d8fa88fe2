package ledger

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// correctionsFolder is not among WarehouseFolders, since these stay true of events that are moved to another warehouse.
const correctionsFolder = "corrections"

// Correction records events that were taken back or replaced on purpose.
type Correction struct {
	// ID sorts in the order in which they were made.
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	Cause
	warehouse.Extent
}

func nextCorrectionID(last string, change warehouse.LoadID) string {
	digits, _, _ := strings.Cut(last, "-")
	number, _ := strconv.Atoi(digits) // 0 before the first
	return fmt.Sprintf("%09d-%s", number+1, change)
}

// Touches reports whether a report that reads some streams, from one time up to another, may have read these events.
func (c Correction) Touches(streams []warehouse.Stream, from, until time.Time) bool {
	return c.First.Before(until) && slices.ContainsFunc(c.Streams, func(s warehouse.Stream) bool {
		return slices.Contains(streams, s) && (s.IsAgeless() || !c.Last.Before(from))
	})
}

func (c Correction) sharesStream(streams []warehouse.Stream) bool {
	return slices.ContainsFunc(c.Streams, func(s warehouse.Stream) bool { return slices.Contains(streams, s) })
}

// NoteImported takes the extent of an import's events. One that replaces nothing is a correction too, if they lie where
// some were retracted, since reports were made again without either.
func (c *Change) NoteImported(ctx context.Context, added warehouse.Extent) error {
	c.added = added
	earlier, err := Corrections(ctx, c.ledger.Store, "")
	leftGap := func(gap Correction) bool {
		sharesTime := !gap.Last.Before(added.First) && !added.Last.Before(gap.First)
		return gap.Kind == Retracted && gap.sharesStream(added.Streams) && sharesTime
	}
	if c.removal.cause.Kind == "" && slices.ContainsFunc(earlier, leftGap) {
		c.removal.cause = Cause{Kind: Refilled, Import: c.Import}
	}
	return err
}

// correctionIDs lists them all, in order. A correction is filed before it leaves the manifest, so m must be read first.
func correctionIDs(ctx context.Context, s store.Store, m manifest) ([]string, error) {
	ids, err := s.Names(ctx, correctionsFolder)
	for _, c := range m.Unfiled {
		ids = append(ids, c.ID)
	}
	slices.Sort(ids)
	return slices.Compact(ids), err
}

// Corrections returns those after an ID, or all if that is empty.
func Corrections(ctx context.Context, s store.Store, after string) (corrections []Correction, err error) {
	m, err := readManifest(ctx, s)
	if err != nil {
		return nil, err
	}
	ids, err := correctionIDs(ctx, s, m)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		if id <= after {
			continue
		}
		if at := slices.IndexFunc(m.Unfiled, func(c Correction) bool { return c.ID == id }); at >= 0 {
			corrections = append(corrections, m.Unfiled[at])
			continue
		}
		c, err := store.GetJSON[Correction](ctx, s, correctionsFolder, id)
		if err != nil {
			return nil, fmt.Errorf("read the correction %s: %w", id, err)
		}
		corrections = append(corrections, c)
	}
	return corrections, nil
}
