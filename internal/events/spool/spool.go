// Package spool is a checksummed on-disk queue of opaque records.
//
// Delivery is at least once: a segment file is deleted only after its records
// have shipped, so a crash in between ships them again.
package spool

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
)

const (
	defaultMaxBytes     = 8 << 30
	defaultSegmentBytes = 16 << 20

	lockName   = "lock"
	damagedDir = "damaged"
)

var (
	// ErrLocked means that another Spool, in any process, holds the directory.
	ErrLocked = errors.New("spool is in use")
	// ErrFull means that the cap is reached or the disk is full.
	ErrFull = errors.New("spool is full")
	// ErrClosed means that Close has been called.
	ErrClosed = errors.New("spool is closed")
)

// Options configures a Spool. The zero value is ready to use.
type Options struct {
	// MaxBytes caps the unshipped bytes. The default is 8 GiB.
	MaxBytes int64
	// Log defaults to slog.Default.
	Log *slog.Logger
}

// A Spool is a queue in one directory. It is safe for concurrent use.
type Spool struct {
	dir          string
	maxBytes     int64
	segmentBytes int64
	log          *slog.Logger
	disk         disk
	lock         *flock.Flock

	stopSyncer chan struct{}
	syncer     sync.WaitGroup

	drainTurn chan struct{} // its one slot guards pending
	pending   batch

	mu     sync.Mutex // never held across an fsync
	buffer *buffer    // nil while the disk refuses one
	active *segment   // nil until something is appended
	sealed []*segment // oldest first
	lastID int64
	size   int64
	closed bool
	commit groupCommit
}

// Open takes the spool in dir, creating it if needed. It returns ErrLocked at
// once if the spool is held. Segments found there are shipped but never
// appended to, since their tail may be torn.
func Open(dir string, opts Options) (*Spool, error) {
	return openOn(realDisk, dir, opts)
}

func openOn(d disk, dir string, opts Options) (*Spool, error) {
	if opts.MaxBytes < 0 {
		return nil, fmt.Errorf("open spool: size cap %d is negative", opts.MaxBytes)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("resolve spool directory: %w", err)
	}
	if err := makeDir(d, dir); err != nil {
		return nil, fmt.Errorf("create spool directory: %w", err)
	}
	lock := flock.New(filepath.Join(dir, lockName))
	if held, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock spool: %w", err)
	} else if !held {
		return nil, ErrLocked
	}
	sealed, err := listSegments(dir)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("list spool segments: %w", err), lock.Unlock())
	}

	s := &Spool{
		dir:          dir,
		maxBytes:     cmp.Or(opts.MaxBytes, defaultMaxBytes),
		segmentBytes: defaultSegmentBytes,
		log:          cmp.Or(opts.Log, slog.Default()),
		disk:         d,
		lock:         lock,
		stopSyncer:   make(chan struct{}),
		drainTurn:    make(chan struct{}, 1),
		sealed:       sealed,
	}
	s.commit.finished.L = &s.mu
	for _, g := range sealed {
		s.size += g.recordBytes()
		s.lastID = g.id
	}
	if err := s.recoverBuffer(); err != nil {
		return nil, errors.Join(fmt.Errorf("recover the spool's buffer: %w", err), lock.Unlock())
	}
	s.provideBuffer()
	s.syncer.Go(s.syncPeriodically)
	return s, nil
}

// makeDir creates dir and its missing parents so that they survive a power cut.
func makeDir(d disk, dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if err := makeDir(d, parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return d.syncDir(parent)
}

// Size returns the bytes of framed records that have not shipped.
func (s *Spool) Size() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.size
}

// Close syncs, waits for a running Drain and releases the directory.
func (s *Spool) Close() error {
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return nil
	}
	s.closed = true
	bufferErr := s.spill()
	if bufferErr == nil {
		bufferErr = s.dropBuffer()
	}
	if s.active != nil {
		s.sealActive()
	}
	s.mu.Unlock()

	close(s.stopSyncer)
	s.syncer.Wait()
	syncErr := s.Sync()

	s.drainTurn <- struct{}{}
	defer func() { <-s.drainTurn }()
	s.pending = batch{}
	if err := errors.Join(bufferErr, syncErr, s.lock.Unlock()); err != nil {
		return fmt.Errorf("close spool: %w", err)
	}
	return nil
}
