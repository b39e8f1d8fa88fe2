package accumulate

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/evenhand-ab/evenhand/internal/base/guard"
)

// Limits bound the memory of one report. A zero field has its default.
type Limits struct {
	// MemoryBytes of packed rows stay in memory. The rest go to a temporary file.
	MemoryBytes int64
	// ExactRows is the most rows of a table that are sorted. More are put in bins.
	ExactRows int
}

// Unlimited is for rows that the caller holds in memory anyway.
var Unlimited = Limits{MemoryBytes: math.MaxInt64, ExactRows: math.MaxInt32}

// Store holds the columns of tables until it is closed. It is safe for concurrent use.
type Store struct {
	ctx    context.Context
	limits Limits
	// inMemory counts this store's bytes, and allInMemory those of its whole family.
	inMemory    atomic.Int64
	allInMemory *atomic.Int64

	mu       sync.Mutex
	file     *os.File
	fileSize int64
	err      error
}

// NewStore returns a store whose readers guard.Abort once ctx ends.
func NewStore(ctx context.Context, l Limits) *Store {
	l = Limits{MemoryBytes: cmp.Or(l.MemoryBytes, 192<<20), ExactRows: cmp.Or(l.ExactRows, 10_000_000)}
	return &Store{ctx: ctx, limits: l, allInMemory: new(atomic.Int64)}
}

// Scratch returns a store for tables with a shorter life, which shares the limits of s.
func (s *Store) Scratch() *Store {
	return &Store{ctx: s.ctx, limits: s.limits, allInMemory: s.allInMemory}
}

// Close gives up the tables.
func (s *Store) Close() {
	s.allInMemory.Add(-s.inMemory.Swap(0))
	if s.file != nil {
		_ = s.file.Close() // nothing more is read from it
	}
}

// Err is the first fault of a Writer, or else says that the context has ended.
func (s *Store) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.err, s.ctx.Err())
}

func (s *Store) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = cmp.Or(s.err, err)
}

// packed is a column of one block. Labels, counts and days take a byte a value, and a constant none.
type packed struct {
	bytesEach int
	constant  float64
	// data is nil for a column in the file, at offset.
	data   []byte
	offset int64
}

func (s *Store) pack(values []float64) (p packed) {
	differs := func(x, y float64) bool { return math.Float64bits(x) != math.Float64bits(y) }
	switch {
	case !slices.ContainsFunc(values, func(x float64) bool { return differs(x, values[0]) }):
		return packed{constant: values[0]}
	case !slices.ContainsFunc(values, func(x float64) bool { return differs(x, float64(byte(x))) }):
		p = packed{bytesEach: 1, data: make([]byte, len(values))}
		for i, x := range values {
			p.data[i] = byte(x)
		}
	default:
		p = packed{bytesEach: 8, data: make([]byte, 8*len(values))}
		for i, x := range values {
			binary.LittleEndian.PutUint64(p.data[8*i:], math.Float64bits(x))
		}
	}
	if size := int64(len(p.data)); s.allInMemory.Load() < s.limits.MemoryBytes {
		s.inMemory.Add(size)
		s.allInMemory.Add(size)
		return p
	}
	var err error
	if p.offset, err = s.spill(p.data); err != nil {
		s.fail(fmt.Errorf("keep a large report's rows in %s; set TMPDIR to a folder with more room: %w", os.TempDir(), err))
	}
	p.data = nil
	return p
}

func (s *Store) spill(data []byte) (offset int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "evenhand-rows"); err != nil {
			return 0, err
		}
		_ = os.Remove(s.file.Name()) // open but nameless, it cannot outlive a killed process
	}
	offset, s.fileSize = s.fileSize, s.fileSize+int64(len(data))
	_, err = s.file.WriteAt(data, offset)
	return offset, err
}

// unpack fills values. A column in the file passes through buffer.
func (s *Store) unpack(p *packed, values []float64, buffer *[]byte) {
	data := p.data
	if size := p.bytesEach * len(values); len(data) < size {
		*buffer = resized(*buffer, size)
		data = *buffer
		if _, err := s.file.ReadAt(data, p.offset); err != nil {
			guard.Abort(fmt.Errorf("read a large report's rows back: %w", err))
		}
	}
	switch p.bytesEach {
	case 0:
		for i := range values {
			values[i] = p.constant
		}
	case 1:
		for i, x := range data {
			values[i] = float64(x)
		}
	default:
		for i := range values {
			values[i] = math.Float64frombits(binary.LittleEndian.Uint64(data[8*i:]))
		}
	}
}

// resized reuses a slice's room, and leaves its contents undefined.
func resized[T any](list []T, length int) []T { return slices.Grow(list[:0], length)[:length] }
