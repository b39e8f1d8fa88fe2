package sources

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/events/warehouse"
)

// fullEvery bounds for how long a look-back can miss a correction.
const fullEvery = 7 * day

// load is a pass that fills a change.
type load struct {
	*pass
	change *ledger.Change
	// last is what reports read meanwhile, or nil.
	last *ledger.Entry
}

// carried is the range that a look-back leaves as it was.
func (l *load) carried() warehouse.Range {
	return warehouse.Range{From: scan.Day(max(0, l.expired.Unix()) * 1e9), Through: scan.Day(l.from.UnixNano()) - 1}
}

// lookBack sets from, unless the whole source must be read. It counts from the last sync, so a gap between two loses
// nothing.
func (l *load) lookBack(ctx context.Context, layout ledger.Layout) error {
	if l.LookBack == 0 || l.last == nil {
		return nil
	}
	last := l.last.Sync
	if l.Now.Sub(last.Full) >= fullEvery || last.Layout.Digest() != layout.Digest() || last.Sums == nil {
		return nil
	}
	return l.change.Read(ctx, func(s *ledger.Snapshot) error {
		isWhole, err := s.IsWhole(ctx, l.last.ID)
		if isWhole {
			l.from = last.Began.Add(-time.Duration(l.LookBack)).UTC().Truncate(day)
		}
		return err
	})
}

// run reads the source, and publishes it.
func (l *load) run(ctx context.Context, layout ledger.Layout, acceptDrop bool, now func() time.Time) error {
	l.keep = func(e *event.Event) error { return l.change.Add(ctx, e) }
	if err := l.read(ctx); err != nil {
		return err
	}
	made := &ledger.Sync{
		Source: l.Name, Type: l.Type, Began: l.Now, Full: l.Now, Sums: l.sums,
		Unknown: slices.Sorted(maps.Keys(l.Unknown)), Layout: layout,
	}
	for _, met := range l.layouts {
		if met.table != "" {
			made.Layout.Columns = append(made.Layout.Columns, met.Columns)
		}
	}
	l.change.Sync = made
	if !l.from.IsZero() {
		if err := l.change.Read(ctx, func(s *ledger.Snapshot) error { return l.carry(ctx, s) }); err != nil {
			return err
		}
	}
	if err := l.refuseSharpDrop(l.last, l.change.Rows); err != nil && !acceptDrop {
		return err
	}
	err := l.change.Read(ctx, func(s *ledger.Snapshot) (err error) {
		made.Warnings, err = l.warnings(ctx, s)
		return err
	})
	if err != nil {
		return err
	}
	made.Ended = now().UTC()
	_, err = l.change.Publish(ctx)
	return err
}

// errReadInFull ends a look-back that cannot keep the earlier rows: one has moved into it, and would count at both its
// times, or another process has replaced them.
var errReadInFull = errors.New("the rows from before the look-back cannot be kept")

// carry adds the rows from before the look-back.
func (l *load) carry(ctx context.Context, s *ledger.Snapshot) error {
	last, made := s.Sources()[l.Name], l.change.Sync
	if last == nil || last.ID != l.last.ID {
		return errReadInFull
	}
	moved, err := s.Moved(ctx, last.ID, l.change.ID, l.carried(), made.Layout.AllHave("id"))
	if err != nil {
		return err
	}
	if moved {
		return errReadInFull
	}
	last.Sync.Sums.Each(l.carried(), made.Sums.Add)
	made.Full = last.Sync.Full
	made.Unknown = slices.Compact(slices.Sorted(slices.Values(append(made.Unknown, last.Sync.Unknown...))))
	return l.change.Carry(ctx, s, last, l.carried())
}
