package warehouse

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// maxRemembered bounds the rows that a memory holds, at about 80 bytes each. Slices past it are read each time.
var maxRemembered = 4_000_000

// memory keeps the slices of a query as of some time, for scans that differ from it only in an earlier AsOf.
type memory struct {
	until int64

	// query and size are those of the first scan. Scans with one memory take turns.
	query *scan.Query
	size  scanSize

	mu     sync.Mutex
	slices map[sliceBound]*slice
	rows   int
}

type sliceBound struct{ low, high uint64 }

// Remembering returns a Reader for scans up to a time, one after the other. It reads their rows once.
func (r Reader) Remembering(until time.Time) Reader {
	r.memory = &memory{until: until.UnixNano()}
	return r
}

// sizeOf returns the query to read a scan's slices with, and its size.
func (r Reader) sizeOf(ctx context.Context, q scan.Query) (_ scan.Query, size scanSize, err error) {
	m := r.memory
	if m == nil {
		size, err = r.during(q).estimate(ctx, q)
		return q, size, err
	}
	q.AsOf = max(q.AsOf, m.until)
	if m.query == nil || !reflect.DeepEqual(*m.query, q) {
		size, err = r.during(q).estimate(ctx, q)
		if err != nil {
			return q, size, err
		}
		m.query, m.size = &q, size
		m.slices, m.rows = map[sliceBound]*slice{}, 0
	}
	return q, m.size, nil
}

// recall fills s with a slice that is kept, and reports whether there is one.
func (m *memory) recall(bound sliceBound, s *slice) bool {
	if m == nil {
		return false
	}
	m.mu.Lock()
	kept := m.slices[bound]
	m.mu.Unlock()
	if kept != nil {
		s.copyOf(kept)
	}
	return kept != nil
}

// keep remembers a slice, if there is room.
func (m *memory) keep(bound sliceBound, s *slice) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	const rowsPerExtra = 3
	if size := len(s.rows) + rowsPerExtra*len(s.extras); m.rows+size <= maxRemembered {
		m.rows += size
		m.slices[bound] = new(slice)
		m.slices[bound].copyOf(s)
	}
}
