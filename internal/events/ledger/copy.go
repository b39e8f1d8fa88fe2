package ledger

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// CopyTo adds every event to another installation, and returns how many rows that was. Each source stays a load of its
// own, and all else becomes one.
func (l *Ledger) CopyTo(ctx context.Context, to *Ledger, writer string) (rows int, err error) {
	theirSources, err := Sources(ctx, to.Store)
	if err != nil {
		return 0, err
	}
	err = l.Read(ctx, func(s *Snapshot) error {
		proof, err := s.Prove(ctx, warehouse.AllRows)
		if err != nil {
			return err
		}
		rows, err = to.addLoad(ctx, warehouse.FromImport, writer, func(c *Change) error {
			for _, notice := range proof.notices(writer, l.Now()) {
				if err := c.AddRow(ctx, &notice); err != nil {
					return err
				}
			}
			return s.EachOutsideSources(ctx, func(e *event.Event) error { return c.AddRow(ctx, e) })
		})
		for name, load := range s.Sources() {
			// A source that lacks rows is left to its next sync, and is stale until then.
			isShort := slices.ContainsFunc(proof.Shortfalls, func(s Shortfall) bool { return s.ID == load.ID })
			if err != nil || isShort || theirSources[name] != nil {
				continue
			}
			var copied int
			copied, err = to.addLoad(ctx, warehouse.FromSource, load.Writer, func(c *Change) error {
				c.Sync = load.Sync
				c.CopyOf = load.SyncID()
				return s.EachIn(ctx, load.ID, func(e *event.Event) error { return c.AddRow(ctx, e) })
			})
			rows += copied
		}
		return err
	})
	return rows, err
}

func (l *Ledger) addLoad(
	ctx context.Context, origin warehouse.Origin, writer string, fill func(*Change) error,
) (rows int, err error) {
	c, err := l.Begin(ctx, origin, writer)
	if err != nil {
		return 0, err
	}
	defer c.Close(ctx)
	if err := fill(c); err != nil {
		return 0, err
	}
	_, err = c.Publish(ctx)
	return c.Rows.Within(warehouse.AllRows), err
}

// notices tells of what is amiss outside sources, for an installation whose ledger counts only what arrives.
func (p Proof) notices(sender string, now time.Time) (notices []event.Event) {
	add := func(kind string, load warehouse.LoadID, rows int, until time.Time, cause string) {
		if rows == 0 {
			return
		}
		notices = append(notices, event.Event{
			Type: event.Loss, Flags: event.HasValue, ID: fmt.Sprintf("%s-%x", kind, uint64(load)),
			Value: float64(rows), Received: until.UnixNano(), Notice: &event.Notice{Sender: sender, Cause: cause},
		})
	}
	for _, s := range p.Shortfalls {
		if s.Sync == nil {
			add("run", s.ID, s.Missing, s.Until, "they were already missing from the ClickHouse that it copied")
			add("returned", s.ID, s.Returned, s.Until, "they had been taken back, and were there again when it copied")
		}
	}
	for _, stray := range p.Strays {
		add("stray", stray.ID, stray.Rows, now, "the store had no record of their import, so it left them behind")
	}
	return notices
}
