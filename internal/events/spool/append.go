package spool

import (
	"errors"
	"fmt"
	"syscall"
	"time"
)

// Append queues records framed by AppendRecord, all of them or none. They have
// reached the operating system on return, and the disk after Sync or within a second.
func (s *Spool) Append(framed []byte) error { return s.queue(framed, s.write) }

// Buffer is Append for records that Sync need not cover. It seldom makes a system call.
func (s *Spool) Buffer(framed []byte) error { return s.queue(framed, s.hold) }

func (s *Spool) queue(framed []byte, put func([]byte) error) error {
	size := int64(len(framed))

	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return ErrClosed
	case size == 0:
		return nil
	case s.size+size > s.maxBytes:
		return ErrFull
	}
	if err := put(framed); err != nil {
		return err
	}
	s.size += size
	return nil
}

// hold needs mu.
func (s *Spool) hold(framed []byte) error {
	if s.buffer != nil && s.buffer.add(framed) {
		return nil
	}
	_ = s.spill() // If it fails they stay in the buffer, and Drain reports it.
	return s.write(framed)
}

// write needs mu.
func (s *Spool) write(framed []byte) error {
	size := int64(len(framed))
	if s.active != nil && s.active.recordBytes() > 0 && s.active.recordBytes()+size > s.segmentBytes {
		s.sealActive()
	}
	if s.active == nil {
		if err := s.startSegment(); err != nil {
			return appendError("create spool segment", err)
		}
	}
	g := s.active
	if _, err := s.disk.writeAt(g.file, framed, g.size); err != nil {
		if truncateErr := g.file.Truncate(g.size); truncateErr != nil {
			s.sealActive()
			err = errors.Join(err, truncateErr)
		}
		return appendError("write spool segment", err)
	}
	g.size += size
	s.commit.changes++
	return nil
}

func appendError(step string, err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("%w: %s: %w", ErrFull, step, err)
	}
	return fmt.Errorf("%s: %w", step, err)
}

// nextID needs mu. Ids follow the clock, so that an emptied spool does not
// reuse a name kept among the damaged files.
func (s *Spool) nextID() int64 {
	s.lastID = max(s.lastID+1, time.Now().UnixNano())
	return s.lastID
}

// startSegment needs mu.
func (s *Spool) startSegment() error {
	g, err := createSegment(s.disk, s.dir, s.nextID())
	if err != nil {
		return err
	}
	s.active = g
	s.commit.open = append(s.commit.open, g)
	return nil
}

// sealActive needs mu. It leaves the file for the next flush to sync and close.
func (s *Spool) sealActive() {
	s.sealed = append(s.sealed, s.active)
	s.active = nil
	s.commit.changes++
}
