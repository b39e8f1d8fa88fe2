package spool

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// A batch is segments read into memory. It outlives a failed Drain, so that a
// retry reads nothing and offers the same records again.
type batch struct {
	records  [][]byte // those not yet shipped
	segments []loadedSegment
	bytes    int64
}

type loadedSegment struct {
	*segment
	damaged int
}

// Drain hands ship everything appended before the call, oldest first, about
// 16 MiB at a time, and stops at its first error. ship must not change the
// records. Concurrent Drains take turns.
//
// damaged counts the stretches of bytes lost from the segments that this call
// finished; those files are kept in the damaged subfolder. A segment that
// cannot be read, such as one of a later format, is left in place and reported
// in err, but does not hold up the others.
func (s *Spool) Drain(ctx context.Context, ship func(ctx context.Context, records [][]byte) error) (damaged int, err error) {
	select {
	case s.drainTurn <- struct{}{}:
		defer func() { <-s.drainTurn }()
	case <-ctx.Done():
		return 0, fmt.Errorf("wait to drain spool: %w", ctx.Err())
	}
	d := drain{spool: s, ship: ship}
	err = d.run(ctx)
	return d.damaged, errors.Join(append(d.problems, err)...)
}

// drain is the state of one call of Drain.
type drain struct {
	spool    *Spool
	ship     func(context.Context, [][]byte) error
	lastID   int64 // of the newest segment visited
	damaged  int
	problems []error // those that do not stop the drain
}

// run seals only once the backlog is gone: while ship keeps failing, the
// active segment grows instead of being cut into a file for each attempt.
func (d *drain) run(ctx context.Context) error {
	s := d.spool
	s.mu.Lock()
	closed := s.closed
	s.mu.Unlock()
	if closed {
		return ErrClosed
	}

	if err := d.shipPending(ctx); err != nil {
		return err
	}
	if err := d.shipSealed(ctx); err != nil {
		return err
	}
	s.mu.Lock()
	d.problems = append(d.problems, s.spill())
	s.provideBuffer()
	if s.active != nil && s.active.recordBytes() > 0 {
		s.sealActive()
	}
	s.mu.Unlock()
	return d.shipSealed(ctx)
}

// shipSealed ships the segments sealed by now that this drain has not visited.
func (d *drain) shipSealed(ctx context.Context) error {
	s := d.spool
	s.mu.Lock()
	segments := slices.DeleteFunc(slices.Clone(s.sealed), func(g *segment) bool { return g.id <= d.lastID })
	if len(segments) > 0 {
		s.awaitFlush() // so that no flush touches them after they are deleted
	}
	s.mu.Unlock()

	for _, g := range segments {
		if s.pending.bytes+g.recordBytes() > s.segmentBytes {
			if err := d.shipPending(ctx); err != nil {
				return err
			}
		}
		d.load(g)
	}
	return d.shipPending(ctx)
}

func (d *drain) load(g *segment) {
	s := d.spool
	d.lastID = g.id
	records, damaged, err := g.read()
	switch {
	case errors.Is(err, os.ErrNotExist):
		s.log.Warn("spool segment was removed before it shipped", "segment", g.path)
		g.removeReceipt()
		s.forget(g)
		d.damaged++
	case err != nil:
		d.problems = append(d.problems, fmt.Errorf("read spool segment %s: %w", g.path, err))
	default:
		s.pending.records = append(s.pending.records, records...)
		s.pending.segments = append(s.pending.segments, loadedSegment{g, damaged})
		s.pending.bytes += g.recordBytes()
	}
}

func (d *drain) shipPending(ctx context.Context) error {
	s := d.spool
	if err := ctx.Err(); err != nil {
		return fmt.Errorf("drain spool: %w", err)
	}
	// One large Append makes a segment that needs several calls.
	for len(s.pending.records) > 0 {
		n := countFitting(s.pending.records, s.segmentBytes)
		if err := d.ship(ctx, s.pending.records[:n:n]); err != nil {
			return fmt.Errorf("ship %d spooled records: %w", n, err)
		}
		s.pending.records = s.pending.records[n:]
	}
	for _, g := range s.pending.segments {
		// A file that will not go is shipped again by the next process.
		if err := s.discard(g); err != nil {
			d.problems = append(d.problems, fmt.Errorf("discard shipped spool segment: %w", err))
		}
		s.forget(g.segment)
		d.damaged += g.damaged
	}
	s.pending = batch{}
	return nil
}

// countFitting returns how many leading records fit in limit bytes, at least one.
func countFitting(records [][]byte, limit int64) int {
	for i, record := range records {
		if limit -= int64(len(record)); limit < 0 {
			return max(i, 1)
		}
	}
	return len(records)
}

// discard deletes a shipped segment, or sets it aside if it is damaged.
func (s *Spool) discard(g loadedSegment) error {
	g.removeReceipt()
	if g.damaged == 0 {
		return os.Remove(g.path)
	}
	kept := filepath.Join(s.dir, damagedDir, filepath.Base(g.path))
	s.log.Warn("spool segment was damaged; its intact records have shipped", "stretches", g.damaged, "kept", kept)
	if err := os.MkdirAll(filepath.Dir(kept), 0o700); err != nil {
		return err
	}
	return os.Rename(g.path, kept)
}

func (s *Spool) forget(g *segment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.size -= g.recordBytes()
	s.sealed = slices.DeleteFunc(s.sealed, func(other *segment) bool { return other == g })
	s.commit.failures = slices.DeleteFunc(s.commit.failures, func(f syncFailure) bool { return f.segment == g })
}
