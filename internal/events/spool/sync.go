package spool

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

// syncInterval leaves half of the promised second for the fsync itself.
const syncInterval = 500 * time.Millisecond

// groupCommit lets concurrent callers share an fsync. Spool.mu guards it.
type groupCommit struct {
	changes  uint64 // appends and seals so far
	flushed  uint64 // how many of them a finished flush has covered
	running  bool
	finished sync.Cond

	open     []*segment    // segments whose file is open
	failures []syncFailure // of segments that have not shipped
}

type syncFailure struct {
	segment *segment
	err     error
}

// Sync returns once every earlier Append is on disk.
//
// An fsync that failed cannot be retried, since the kernel may have dropped the
// pages, and whoever appended to that segment may be yet to call Sync. So Sync
// keeps returning the failure until the segment has shipped.
func (s *Spool) Sync() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.awaitFlush()
	if len(s.commit.failures) > 0 {
		return s.commit.failures[0].err
	}
	return nil
}

func (s *Spool) syncPeriodically() {
	ticker := time.NewTicker(syncInterval)
	defer ticker.Stop()
	for {
		select {
		case <-s.stopSyncer:
			return
		case <-ticker.C:
			s.mu.Lock()
			_ = s.spill() // If it fails they stay in the buffer, and Drain reports it.
			s.awaitFlush()
			s.mu.Unlock()
		}
	}
}

// awaitFlush leads or joins flushes until one has covered every change so far.
// It needs mu, and releases it meanwhile.
func (s *Spool) awaitFlush() {
	for target := s.commit.changes; s.commit.flushed < target; {
		if s.commit.running {
			s.commit.finished.Wait()
			continue
		}
		s.commit.running = true
		covered := s.commit.changes
		for _, g := range slices.Clone(s.commit.open) {
			s.flushSegment(g)
		}
		s.commit.flushed, s.commit.running = covered, false
		s.commit.finished.Broadcast()
	}
}

// flushSegment syncs g, and closes it if it takes no more appends. It needs
// mu, and releases it meanwhile. Only the leader of a flush calls it.
func (s *Spool) flushSegment(g *segment) {
	size, sealed := g.size, g != s.active
	s.mu.Unlock()
	err := s.syncSegment(g, size)
	if err != nil {
		s.log.Error("spool segment may not be on disk", "segment", g.path, "error", err)
	}
	s.mu.Lock()

	if err != nil {
		s.commit.failures = append(s.commit.failures, syncFailure{g, err})
		if g == s.active {
			s.sealActive()
		}
	} else if !sealed {
		return
	}
	s.commit.open = slices.DeleteFunc(s.commit.open, func(other *segment) bool { return other == g })
	s.mu.Unlock()
	_ = g.file.Close() // The fsync has already told what became of the data.
	s.mu.Lock()
}

func (s *Spool) syncSegment(g *segment, size int64) error {
	if g.syncedSize == size {
		return nil
	}
	if err := s.disk.sync(g.file); err != nil {
		return fmt.Errorf("sync spool segment: %w", err)
	}
	if g.syncedSize == 0 {
		if err := s.disk.syncDir(s.dir); err != nil {
			return fmt.Errorf("sync spool directory: %w", err)
		}
	}
	g.syncedSize = size
	g.writeReceipt(size)
	return nil
}
