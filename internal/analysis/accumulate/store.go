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

	"gonum.org/v1/gonum/floats"

	"github.com/evenhand-ab/evenhand/internal/base/guard"
	"github.com/evenhand-ab/evenhand/internal/base/scratch"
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
	// ByCluster, if it is set before the first table, has errors go by the clusters that units are in.
	ByCluster bool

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
	return &Store{ByCluster: s.ByCluster, ctx: s.ctx, limits: s.limits, allInMemory: s.allInMemory}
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
	// A column in memory has its small or its plain values. Any other is in the file, at offset.
	small  []byte
	plain  []float64
	offset int64
}

// isConstant looks at the first of some values, and each that lies a stride further on.
// Bits are compared, since NaN and the ids of units must come back as they were.
func isConstant(values []float64, stride int) bool {
	first := math.Float64bits(values[0])
	for i := stride; i < len(values); i += stride {
		if math.Float64bits(values[i]) != first {
			return false
		}
	}
	return true
}

// pack turns rows that lie one after another into columns.
func (s *Store) pack(into []packed, rows []float64, width int) []packed {
	if len(rows) == 0 {
		return append(into, make([]packed, width)...)
	}
	for c := range width {
		if isConstant(rows[c:], width) {
			into = append(into, packed{constant: rows[c]})
		} else {
			into = append(into, s.keep(squeeze(rows[c:], width)))
		}
	}
	return into
}

// squeeze takes the same values as isConstant.
func squeeze(values []float64, stride int) packed {
	length := (len(values) + stride - 1) / stride
	small, fits := make([]byte, length), true
	for i := 0; i < length && fits; i++ {
		small[i] = byte(values[i*stride])
		fits = math.Float64bits(values[i*stride]) == math.Float64bits(smallValues[small[i]])
	}
	if fits {
		return packed{bytesEach: 1, small: small}
	}
	plain := make([]float64, length)
	for i := range plain {
		plain[i] = values[i*stride]
	}
	return packed{bytesEach: 8, plain: plain}
}

// keep moves a column to the file once memory is full.
func (s *Store) keep(p packed) packed {
	if size := int64(len(p.small) + 8*len(p.plain)); s.allInMemory.Load() < s.limits.MemoryBytes {
		s.inMemory.Add(size)
		s.allInMemory.Add(size)
		return p
	}
	data := p.small
	if data == nil {
		data, _ = binary.Append(nil, binary.NativeEndian, p.plain) // it fails only on other types
	}
	offset, err := s.spill(data)
	if err != nil {
		s.fail(fmt.Errorf("keep a large report's rows in %s; set TMPDIR to a folder with more room: %w", os.TempDir(), err))
	}
	return packed{bytesEach: p.bytesEach, offset: offset}
}

func (s *Store) spill(data []byte) (offset int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.file, err = scratch.File(); err != nil {
			return 0, err
		}
	}
	offset, s.fileSize = s.fileSize, s.fileSize+int64(len(data))
	_, err = s.file.WriteAt(data, offset)
	return offset, err
}

// unpack returns so many values, in the block's scratch space unless they are in memory as they are.
func (p *packed) unpack(b *Block, length int) []float64 {
	switch {
	case p.plain != nil:
		return p.plain
	case p.bytesEach == 0:
		return b.constant(p.constant, length)
	}
	values, data := b.scratch(length), p.small
	if data == nil {
		data = b.bytes.take(p.bytesEach * length)
		if _, err := b.stored.store.file.ReadAt(data, p.offset); err != nil {
			guard.Abort(fmt.Errorf("read a large report's rows back: %w", err))
		}
	}
	if p.bytesEach == 8 {
		_, _ = binary.Decode(data, binary.NativeEndian, values) // the sizes match
		return values
	}
	for i, x := range data[:len(values)] {
		values[i] = smallValues[x]
	}
	return values
}

var smallValues = [256]float64(floats.Span(make([]float64, 256), 0, 255))

// resized reuses a slice's room, and leaves its contents undefined.
func resized[T any](list []T, length int) []T { return slices.Grow(list[:0], length)[:length] }
