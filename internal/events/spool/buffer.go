package spool

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"
)

// The buffer file is a segment, then free room, then the segment's size as a uint32.
const (
	bufferName  = "buffer"
	bufferBytes = 64 << 10
	bufferRoom  = bufferBytes - 4
)

// A buffer gathers small appends without a system call. It is a file mapped
// into memory, so what it holds outlives the process.
type buffer struct {
	mapped []byte
	used   int // header included
}

func (s *Spool) bufferPath() string { return filepath.Join(s.dir, bufferName) }

// newBuffer replaces the file, which must hold no records.
func newBuffer(d disk, path string) (*buffer, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// Writing the zeros takes the disk's blocks now, while a refusal is an error and not a signal.
	b, content := &buffer{used: headerSize}, make([]byte, bufferBytes)
	copy(content, segmentHeader(formatVersion))
	if _, err = d.writeAt(file, content, 0); err == nil {
		b.mapped, err = syscall.Mmap(int(file.Fd()), 0, bufferBytes, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	return b, nil
}

// add reports whether the buffer took the records. The size goes in last, so a kill tears none.
func (b *buffer) add(framed []byte) bool {
	return len(framed) <= bufferRoom-b.used && touch(func() {
		copy(b.mapped[b.used:], framed)
		b.resize(b.used + len(framed))
	})
}

// empty also wipes the records, since their units may be erased.
func (b *buffer) empty() bool {
	return touch(func() {
		b.resize(headerSize)
		clear(b.mapped[headerSize:bufferRoom])
	})
}

func (b *buffer) resize(used int) {
	binary.LittleEndian.PutUint32(b.mapped[bufferRoom:], uint32(used))
	b.used = used
}

// touch survives the signal by which a mapping reports a failing disk, or a full one that copies on write.
func touch(access func()) (ok bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { ok = recover() == nil }()
	access()
	return true
}

// provideBuffer makes a buffer if there is none. Without one, as on a full
// disk, records go straight to a segment. It needs mu.
func (s *Spool) provideBuffer() {
	if s.buffer == nil && !s.closed {
		s.buffer, _ = newBuffer(s.disk, s.bufferPath()) // The next Drain tries again.
	}
}

// spill gets the buffer's records into a segment. It needs mu.
func (s *Spool) spill() error {
	b := s.buffer
	if b == nil || b.used == headerSize {
		return nil
	}
	if records := b.mapped[headerSize:b.used]; s.write(records) == nil {
		if b.empty() {
			return nil
		}
	} else if err := s.sealBufferFile(int64(b.used)); err != nil {
		return fmt.Errorf("keep the spool's buffer: %w", err)
	}
	return s.dropBuffer()
}

// dropBuffer lets go of a buffer whose records are in a segment. It needs mu.
func (s *Spool) dropBuffer() error {
	if s.buffer == nil {
		return nil
	}
	_ = os.Remove(s.bufferPath()) // It may have become that segment. What stays can only ship twice.
	mapped := s.buffer.mapped
	s.buffer = nil
	return syscall.Munmap(mapped)
}

// sealBufferFile turns the file itself into a segment, which takes no room on the disk. It needs mu.
func (s *Spool) sealBufferFile(size int64) error {
	file, err := os.OpenFile(s.bufferPath(), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	g := &segment{id: s.nextID(), file: file, size: size}
	g.path = filepath.Join(s.dir, segmentName(g.id))
	if err = file.Truncate(size); err == nil {
		err = os.Rename(s.bufferPath(), g.path)
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}
	if s.active != nil {
		s.sealActive() // Segments are sealed in the order of their ids.
	}
	s.active, s.commit.open = g, append(s.commit.open, g)
	s.sealActive()
	return nil
}

// recoverBuffer keeps what a killed process left in its buffer.
func (s *Spool) recoverBuffer() error {
	left, err := os.ReadFile(s.bufferPath())
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = checkVersion(left)
	}
	// A shorter file was killed on its way to being a segment.
	size := int64(len(left))
	if size == bufferBytes {
		size = int64(min(binary.LittleEndian.Uint32(left[bufferRoom:]), bufferRoom))
	}
	if err != nil || size <= headerSize {
		return err
	}
	s.size += size - headerSize
	return s.sealBufferFile(size)
}
